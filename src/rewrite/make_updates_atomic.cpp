#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "analysis/affine.hpp"
#include "analysis/variation.hpp"
#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "ir/rewriter.hpp"
#include "ir/slice.hpp"
#include "ir/types.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

/// A load and a store of one element, with what leads from one to the other.
struct Update {
  Id load = none;
  Id store = none;
  /// Where it happens. In place of the load, all who use the old value get the one that it replaced.
  Id at = none;
  /// What it works out again whenever another element has come first.
  std::set<Id> between{};
  /// The branches around the store that the old value decides, from the inside out.
  std::vector<Id> guards{};
};

bool reads_element_of(const ir::Program& program, Id id, Id store) {
  return program[id].op == Op::load && program[id].inputs[0] == program[store].inputs[0];
}

/// Whether it is a loop around the store, or what that carries. Such a value is what it is, however the round
/// before came by it.
bool is_carried_to(const ir::Program& program, Id id, Id store) {
  return program[id].looks_ahead() &&
         program.is_within(store, program[id].op == Op::carry ? program[id].scope : id);
}

/// The instructions that follow from the element's old value, if a load from `first` on gives it.
ir::Slice followers_of(const ir::Program& program, Id store, Id first) {
  ir::Slice follows(program.size());
  const auto does = [&](Id id) { return id != none && follows[id]; };
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (Id id = first; id < store; ++id) {
      if (follows[id] || is_carried_to(program, id, store)) continue;
      follows[id] = reads_element_of(program, id, store) || std::ranges::any_of(program[id].inputs, does);
      has_grown |= follows[id];
    }
  }
  return follows;
}

/// Whether anything up to the store may see the element by another way.
bool is_seen_meanwhile(const ir::Program& program, const Update& update) {
  for (Id id = update.load; id < update.store; ++id) {
    const bool reads_table = is_access(program[id].op) && program[id].op != Op::contains &&
                             program.table_of(id) == program.table_of(update.store);
    if (program[id].opaque != none || (reads_table && !reads_element_of(program, id, update.store)))
      return true;
  }
  return false;
}

/// `first` is where the search ends: just after the last write to the same operand.
std::optional<Update> update_at(const ir::Program& program, Id store, Id first) {
  const ir::Slice follows = followers_of(program, store, first);
  Update update{.store = store};
  std::vector<Id> wanted = {program[store].inputs[1]};
  for (Id scope = program[store].scope; scope >= first; scope = program[scope].scope) {
    if (program[scope].op == Op::loop) break;
    if (follows[scope]) update.guards.push_back(wanted.emplace_back(scope));
  }
  const auto stands_before = [&](Id id) { return program.is_within(store, program[id].scope); };
  const auto is_old_value = [&](Id id) { return id >= first && reads_element_of(program, id, store); };
  const auto is_source = [&](Id id) {
    return id < first || is_old_value(id) || is_carried_to(program, id, store);
  };
  const ir::Slice needed = slice_of(program, wanted, is_source);
  for (Id id = store - 1; id >= first; --id) {
    if (needed[id] && is_old_value(id)) update.load = id;
  }
  if (update.load == none) return {};
  // A later round of a loop finds what an earlier one stored, and not what was loaded before them.
  for (Id scope = program[store].scope; scope > update.load; scope = program[scope].scope) {
    if (program[scope].op == Op::loop) return {};
  }

  for (const Id at : {update.load, store}) {
    if (at == update.load &&
        (program[at].scope != program[store].scope || is_seen_meanwhile(program, update)))
      continue;
    const auto is_at_hand = [&](Id id) {
      return id < at && !follows[id] && stands_before(id) &&
             (!is_scope(program[id].op) || program.is_within(store, id));
    };
    const ir::Slice repeated =
        slice_of(program, wanted, [&](Id id) { return is_source(id) || is_at_hand(id); });
    update.at = at;
    update.between.clear();
    for (Id id = first; id < store; ++id) {
      if (repeated[id] && !is_at_hand(id) && id != update.load) update.between.insert(id);
    }
    const auto may_repeat = [&](Id id) {
      return is_pure(program, program[id]) || is_old_value(id) ||
             (program[id].op >= Op::branch && program[id].op <= Op::after);
    };
    if (std::ranges::all_of(update.between, may_repeat)) return update;
  }
  program[store].where.reject(
      fmt::format(
          "this updates an element of {} that others may update too, but it cannot be done at once, as "
          "an atomic or another read that may change lies between the old value and the new; use "
          "atomicCAS in a loop, or two calls",
          program.operands[program.table_of(store)].name),
      program.table_of(store));
}

/// The operands that are reached at one place alone, which differs for every element of the call.
std::uint32_t private_tables(const ir::Program& program, std::uint32_t long_axes) {
  const std::vector<analysis::Affine> forms = analysis::affine_forms(program, analysis::inputs_of(program));
  std::uint32_t seen = 0;
  std::uint32_t shared = 0;
  for (Id id = 0; id < program.size(); ++id) {
    if (program[id].opaque != none) shared |= program.opaque_of(id).reach.operands;
    if (program[id].op != Op::place) continue;
    std::uint32_t told = 0;  // The axes whose coordinates it gives away.
    for (const Id coordinate : program[id].inputs) {
      const analysis::Affine& form = forms[coordinate];
      // A loop's counter is uniform too, so only a constant will do.
      if (form.terms.size() == 1 && std::isfinite(form.rest_size) && !form.is_narrowed)
        told |= form.terms.begin()->first == ir::flat_index ? ~0U : bit(form.terms.begin()->first);
    }
    const std::uint32_t table = bit(program[id].number);
    if ((long_axes & ~told) != 0 || (seen & table) != 0) shared |= table;
    seen |= table;
  }
  return ~shared;
}

/// What the update adds or takes away, if the hardware's addition gives the same. Otherwise it is `none`.
std::pair<Id, bool> increment_of(const ir::Program& program, const Update& update) {
  const ir::Instruction& value = program[program[update.store].inputs[1]];
  const ir::Instruction& sum = value.op == Op::cast ? program[value.inputs[0]] : value;
  const bool subtracts = sum.is(Op::binary, "-");
  if ((!subtracts && !sum.is(Op::binary, "+")) || !update.guards.empty()) return {none, false};
  const bool is_second = !subtracts && sum.inputs[1] == update.load;
  const Id other = sum.inputs[is_second ? 0 : 1];
  const auto takes_old_value = [&](Id id) {
    return id <= other &&
           (!is_pure(program, program[id]) || std::ranges::count(program[id].inputs, update.load) > 0);
  };
  if (sum.inputs[is_second ? 1 : 0] != update.load || other == update.load ||
      std::ranges::any_of(update.between, takes_old_value))
    return {none, false};

  const DType element = program[update.load].type.value_or(DType::boolean);
  const DType given = program[other].type.value_or(DType::boolean);
  const bool rounds_alike = is_integer(element) ? is_integer(given) : given == element || sum.type == element;
  return {rounds_alike && element != DType::boolean && !is_complex(element) ? other : none, subtracts};
}

/// Gives the element's old value.
Id emit(const ir::Program& program, ir::Rewriter& rewriter, const Update& update) {
  const Id place = rewriter(program[update.load].inputs[0]);
  const auto [increment, subtracts] = increment_of(program, update);
  const Id outer = rewriter.scope;
  const Id old =
      increment != none ? none : rewriter.scope = rewriter.add({.op = Op::update, .inputs = {place}});

  std::map<Id, Id> copies = {{update.load, old}};
  const auto copy_of = [&](Id id) { return copies.contains(id) ? copies[id] : rewriter(id); };
  const Id inner = rewriter.scope;
  // The scopes that are not copied are those around the store.
  const auto scope_for = [&](Id id) {
    Id scope = program[id].scope;
    while (scope != none && !copies.contains(scope)) scope = program[scope].scope;
    return scope == none ? inner : copies[scope];
  };
  for (const Id id : update.between) {
    if (increment != none && id > increment) break;
    ir::Instruction own = program[id];
    if (own.looks_ahead()) own.inputs.pop_back();
    for (Id& input : own.inputs) input = copy_of(input);
    rewriter.scope = scope_for(id);
    copies[id] = reads_element_of(program, id, update.store) ? old : rewriter.add(std::move(own));
  }
  if (increment == none) {
    for (const Id id : update.between) {
      if (program[id].looks_ahead()) rewriter.close(copies[id], copy_of(program[id].inputs.back()));
    }
    Id value = copy_of(program[update.store].inputs[1]);
    for (const Id guard : update.guards) {
      rewriter.scope = scope_for(guard);
      value = rewriter.add({.op = Op::join,
                            .inputs = program[guard].op == Op::branch
                                          ? std::vector{copies[guard], value, old}
                                          : std::vector{copies[program[guard].inputs[0]], old, value}});
    }
    rewriter.scope = outer;
    return rewriter.close(old, value), old;
  }

  rewriter.scope = outer;
  Id amount = rewriter.cast(copy_of(increment), ir::promoted(rewriter[place].type.value_or(DType::f32)));
  if (subtracts) amount = rewriter.add({.op = Op::unary, .inputs = {amount}, .name = "-"});
  return rewriter.add({.op = Op::atomic, .inputs = {place, amount}, .name = "atomic_add"});
}

}  // namespace

ir::Program make_updates_atomic(const ir::Program& program, std::uint32_t long_axes) {
  const std::uint32_t exempt = private_tables(program, long_axes);
  std::map<Id, Update> updates;
  std::set<Id> stores;
  std::vector<Id> after_last_write(program.operands.size());
  for (Id id = 0; id < program.size(); ++id) {
    for (int k = 0; program[id].opaque != none && k < std::ssize(program.operands); ++k) {
      if (has_bit(program.opaque_of(id).reach.operands, k)) after_last_write[k] = id + 1;
    }
    if (program[id].op < Op::store || program[id].op > Op::update) continue;
    const int table = program.table_of(id);
    const Id first = std::exchange(after_last_write[table], id + 1);
    if (program[id].op != Op::store || has_bit(exempt, table) || is_raw(program.operands[table].kind))
      continue;
    if (const std::optional<Update> update = update_at(program, id, first)) {
      stores.insert(id);
      updates[update->at] = *update;
    }
  }

  ir::Rewriter rewriter(program);
  Id latest = none;  // Where the latest update happens, for the later loads that it takes in.
  return rewriter.apply([&](Id id) {
    if (updates.contains(id)) return emit(program, rewriter, updates[latest = id]);
    if (latest != none && id < updates[latest].store && reads_element_of(program, id, updates[latest].store))
      return rewriter(latest);
    return stores.contains(id) ? none : rewriter.copy(id);
  });
}

}  // namespace scalarjit::rewrite
