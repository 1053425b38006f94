#include "plan/window/cell_builder.hpp"

#include <algorithm>
#include <utility>

#include "core/dtype.hpp"
#include "ir/builtins.hpp"
#include "ir/slice.hpp"
#include "ir/types.hpp"

namespace scalarjit {
namespace {

using analysis::Interval;
using analysis::Linear;
using ir::Id;
using ir::none;
using ir::Op;

/// Arithmetic on floats stays where the text put it, since it may be long and is seldom shared.
bool may_run_early(const ir::Program& program, const ir::Instruction& own) {
  return own.op <= Op::select && is_pure(program, own) && !may_trap(program, own) &&
         (own.op == Op::cast || is_integer(own.type.value_or(DType::f32)));
}

/// Whether it would turn a narrow float into a float itself.
bool promotes(const ir::Instruction& own) {
  using enum ir::Result;
  const ir::Result result = own.op == Op::call ? ir::builtin(own.name).result : unknown;
  return own.op == Op::binary || (own.op == Op::select && own.type == DType::f32) || result == sum ||
         result == signed_sum || result == clamped || result == real;
}

}  // namespace

Id CellBuilder::add(ir::Instruction instruction, bool is_in_coordinate) {
  instruction.type = type_of(program(), instruction);
  if (const std::optional<bool> outcome = integers_.outcome(instruction)) return truth(*outcome);
  if (const std::optional<Linear> form = integers_.exact_form(instruction)) {
    const DType type = instruction.type.value_or(DType::i64);
    if (size_of(type) == 8 || integers_.range(*form).is_within(Interval::of(type)) ||
        (is_in_coordinate && type == DType::i32 && require_int(*form)))
      return sum(*form, type);
  }
  for (Id& input : instruction.inputs) {
    if (is_narrow_float(builder_[input].type.value_or(DType::f32)) && promotes(instruction))
      input = cast(input, DType::f32);
  }
  return may_run_early(program(), instruction) ? add_early(std::move(instruction))
                                               : builder_.add(std::move(instruction));
}

Id CellBuilder::add_early(ir::Instruction instruction) {
  // All those scopes lie around the present one, so the latest is the innermost.
  Id home = none;
  for (const Id input : instruction.inputs) home = std::max(home, builder_[input].scope);
  const Id present = std::exchange(builder_.scope, home);
  const Id id = builder_.add(std::move(instruction));
  builder_.scope = present;
  return id;
}

Id CellBuilder::operation(std::string_view sign, Id a, Id b) {
  return add_early({.op = Op::binary, .inputs = {a, b}, .name = sign});
}

Id CellBuilder::cast(Id value, DType type) {
  return add_early({.op = Op::cast, .inputs = {value}, .type = type});
}

/// In an `int` where no step can overflow that, and otherwise in 64 bits that wrap.
Id CellBuilder::sum_of_terms(const Linear::Terms& terms) {
  const auto [known, is_new] = sums_.try_emplace(terms, none);
  if (!is_new) return known->second;
  double largest = 0;
  for (const auto& term : terms) {
    const Interval range = integers_.range(Linear{{term}});
    largest += std::max({-range.low, range.high, std::abs(static_cast<double>(term.second))});
  }
  const bool is_int =
      terms.size() == 1 && terms[0].second == 1 && builder_[terms[0].first].type == DType::i32;
  const DType type = is_int || largest <= Interval::of(DType::i32).high ? DType::i32 : DType::u64;
  Id total = none;
  for (const auto& [value, factor] : terms) {
    const Id term =
        factor == 1 ? cast(value, type) : operation("*", cast(value, type), integer(factor, type));
    total = total == none ? term : operation("+", total, term);
  }
  return known->second = total;
}

Id CellBuilder::sum(const Linear& form, DType type) {
  if (form.terms.empty()) return integer(form.constant, type);
  if (form.constant == 0 && form.terms == Linear::Terms{{form.terms[0].first, 1}})
    return cast(form.terms[0].first, type);
  Id total = sum_of_terms(form.terms);
  if (form.constant != 0) {
    constexpr std::int64_t small = 1 << 30;
    if (!integers_.range(form).is_within(Interval::of(DType::i32)) || std::abs(form.constant) > small)
      total = cast(total, DType::u64);
    total = operation(form.constant < 0 ? "-" : "+", total,
                      integer(std::abs(form.constant), builder_[total].type.value_or(type)));
  }
  total = cast(total, type);
  integers_.assume(total, form);
  return total;
}

/// One test serves all the sums that differ by small constants.
bool CellBuilder::require_int(const Linear& form) {
  constexpr std::int64_t margin = 1 << 20;
  constexpr std::int64_t reach = (std::int64_t{1} << 31) - margin;
  const auto is_index = [&](const auto& term) { return builder_[term.first].op == Op::index; };
  if (std::abs(form.constant) >= margin || std::ranges::none_of(form.terms, is_index)) return false;
  const Id moved = operation("+", cast(sum_of_terms(form.terms), DType::u64), integer(reach, DType::u64));
  const Id fits = operation("<", moved, integer(2 * reach, DType::u64));
  if (required_.insert(fits).second) add_early({.op = Op::call, .inputs = {fits}, .name = "sj_require"});
  return true;
}

Id CellBuilder::both(Id a, Id b) {
  if (program().integer(a) == 1 || program().integer(b) == 0) return b;
  if (program().integer(b) == 1 || program().integer(a) == 0) return a;
  return add_early({.op = Op::select, .inputs = {a, b, truth(false)}});
}

void CellBuilder::learn(Id condition, bool is_true) {
  const ir::Instruction& own = builder_[condition];
  if (is_true) known_.emplace(condition, builder_.scope);
  if (own.is(Op::unary, "!")) learn(own.inputs[0], !is_true);
  if (is_true && own.op == Op::select && program().integer(own.inputs[2]) == 0) {
    for (const Id part : {own.inputs[0], own.inputs[1]}) {
      if (!is_known(part)) learn(part, true);
    }
  }
}

bool CellBuilder::is_known(Id condition) const {
  const auto [first, end] = known_.equal_range(condition);
  return program().integer(condition) == 1 ||
         std::any_of(first, end, [&](const auto& fact) { return is_in(fact.second); });
}

void CellBuilder::expect(Id condition) {
  if (is_known(condition)) return;
  builder_.add({.op = Op::call, .inputs = {condition}, .name = "sj_expect"});
  learn(condition, true);
}

bool CellBuilder::is_in(Id scope) const {
  return scope == builder_.scope || (builder_.scope != none && program().is_within(builder_.scope, scope));
}

Id CellBuilder::enter(ir::Instruction scope) {
  const Id id = builder_.scope = builder_.add(std::move(scope));
  const ir::Instruction& own = builder_[id];
  if (own.op == Op::branch) learn(own.inputs[0], true);
  if (own.op == Op::otherwise) learn(builder_[own.inputs[0]].inputs[0], false);
  return id;
}

void CellBuilder::leave() {
  const ir::Instruction& own = builder_[builder_.scope];
  ends_[builder_.scope] = program().size();
  if (own.op == Op::otherwise) ends_[own.inputs[0]] = program().size();
  builder_.scope = own.scope;
}

ir::Program CellBuilder::finish(std::vector<Id>& positions) {
  const ir::Slice live = live_code(program());
  ir::Program finished = builder_.finish();
  std::vector<ir::Instruction> code = std::exchange(finished.code, {});
  std::map<Id, std::vector<Id>> members;
  for (Id id = 0; id < std::ssize(code); ++id) {
    if (live[id] || code[id].op == Op::constant) members[code[id].scope].push_back(id);
  }
  positions.assign(code.size(), none);
  const auto place = [&](Id scope, const auto& place_within) -> void {
    std::ranges::stable_sort(members[scope], {},
                             [&](Id id) { return is_scope(code[id].op) ? ends_[id] : id; });
    for (const Id id : members[scope]) {
      positions[id] = finished.size();
      finished.code.push_back(code[id]);
      if (is_scope(code[id].op)) place_within(id, place_within);
    }
  };
  place(none, place);
  for (ir::Instruction& own : finished.code) {
    for (Id& input : own.inputs) input = positions[input];
    if (own.scope != none) own.scope = positions[own.scope];
  }
  return finished;
}

}  // namespace scalarjit
