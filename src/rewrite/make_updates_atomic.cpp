#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "analysis/affine.hpp"
#include "analysis/variation.hpp"
#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "ir/rewriter.hpp"
#include "ir/types.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

/// A load and a store of one element, with the arithmetic that leads from one to the other.
struct Update {
  Id load = none;
  Id store = none;
  std::set<Id> between;
};

/// `first` is where the search ends: just after the last write to the same operand.
std::optional<Update> update_at(const ir::Program& program, Id store, Id first) {
  const ir::Instruction& own = program[store];
  Update update{.store = store, .between = {own.inputs[1]}};
  const auto is_old_value = [&](Id id) {
    return program[id].op == Op::load && program[id].inputs[0] == own.inputs[0];
  };
  for (Id id = store - 1; id >= first; --id) {
    // What a loop carries is what it is, however the round before came by it.
    if (!update.between.contains(id) || program[id].looks_ahead()) continue;
    if (is_old_value(id) && program[id].scope == own.scope) update.load = id;
    update.between.insert(program[id].inputs.begin(), program[id].inputs.end());
    update.between.insert(program[id].scope);
  }
  if (update.load == none) return {};
  // The update happens where the load stood, so nothing up to the store may see the element by another way.
  for (Id id = update.load; id < store; ++id) {
    const bool reads_table = (program[id].op == Op::load || program[id].op == Op::load_or_zero) &&
                             program.table_of(id) == program.table_of(store);
    if (program[id].opaque != none || (reads_table && !is_old_value(id))) return {};
  }
  update.between.erase(update.between.begin(), update.between.upper_bound(update.load));
  const auto may_repeat = [&](Id id) {
    return is_pure(program, program[id]) || is_old_value(id) ||
           (program[id].op >= Op::branch && program[id].op <= Op::join);
  };
  return std::ranges::all_of(update.between, may_repeat) ? std::optional(update) : std::nullopt;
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
  if (!subtracts && !sum.is(Op::binary, "+")) return {none, false};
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

  std::map<Id, Id> copies = {{update.load, old}, {program[update.load].scope, rewriter.scope}};
  const auto copy_of = [&](Id id) { return copies.contains(id) ? copies[id] : rewriter(id); };
  for (const Id id : update.between) {
    if (increment != none && id > increment) break;
    ir::Instruction own = program[id];
    const bool is_old_value = own.op == Op::load && !is_pure(program, own);
    for (Id& input : own.inputs) input = copy_of(input);
    rewriter.scope = copy_of(own.scope);
    copies[id] = is_old_value ? old : rewriter.add(std::move(own));
  }
  rewriter.scope = outer;
  if (increment == none) return rewriter.close(old, copy_of(program[update.store].inputs[1])), old;

  Id amount = rewriter.cast(copy_of(increment), ir::promoted(rewriter[place].type.value_or(DType::f32)));
  if (subtracts) amount = rewriter.add({.op = Op::unary, .inputs = {amount}, .name = "-"});
  return rewriter.add({.op = Op::atomic, .inputs = {place, amount}, .name = "atomic_add"});
}

}  // namespace

ir::Program make_updates_atomic(const ir::Program& program, std::uint32_t long_axes) {
  const std::uint32_t exempt = private_tables(program, long_axes);
  std::map<Id, Update> by_load;
  std::set<Id> stores;
  std::vector<Id> after_last_write(program.operands.size());
  for (Id id = 0; id < program.size(); ++id) {
    if (program[id].op < Op::store || program[id].op > Op::update) continue;
    const int table = program.table_of(id);
    const Id first = std::exchange(after_last_write[table], id + 1);
    if (program[id].op != Op::store || has_bit(exempt, table) || is_raw(program.operands[table].kind))
      continue;
    if (const std::optional<Update> update = update_at(program, id, first)) {
      stores.insert(id);
      by_load[update->load] = *update;
    }
  }

  ir::Rewriter rewriter(program);
  Id latest = none;  // The load of the latest update, for the later loads that it takes in.
  return rewriter.apply([&](Id id) {
    if (by_load.contains(id)) return emit(program, rewriter, by_load[latest = id]);
    if (latest != none && program[id].op == Op::load && program[id].inputs == program[latest].inputs &&
        id < by_load[latest].store)
      return rewriter(latest);
    return stores.contains(id) ? none : rewriter.copy(id);
  });
}

}  // namespace scalarjit::rewrite
