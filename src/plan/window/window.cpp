#include "plan/window/window.hpp"

#include "analysis/loops.hpp"
#include "analysis/variation.hpp"
#include "core/dtype.hpp"
#include "core/limits.hpp"
#include "ir/rewriter.hpp"
#include "ir/slice.hpp"
#include "plan/common/traffic.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

/// The value of an instruction that asks for a table's size, or for its extent along a constant axis.
std::optional<std::int64_t> known_extent(const Problem& problem, const ir::Program& program, Id id) {
  const ir::Instruction& own = program[id];
  if ((own.op != Op::size && own.op != Op::extent) || own.number == ir::whole_call) return {};
  const StridedShape& shape = table_in(problem, own.number).shape;
  if (own.op == Op::size) return shape.count();
  const std::optional<std::int64_t> axis = program.integer(own.inputs[0]);
  if (!axis) return {};
  return *axis >= -shape.rank() && *axis < shape.rank() ? shape.extent(static_cast<int>(*axis)) : 0;
}

/// A table's extent that sets a loop's rounds becomes a constant if it is small, so that the loop can unroll.
ir::Program with_constant_bounds(const Problem& problem, const ir::Program& program) {
  constexpr std::int64_t largest_bound = 128;
  std::vector<Id> bounds;
  for (Id id = 0; id < program.size(); ++id) {
    if (const auto loop = program[id].op == Op::loop ? analysis::counted_loop(program, id) : std::nullopt)
      bounds.insert(bounds.end(), {loop->first, loop->bound});
  }
  const ir::Slice bounding = slice_of(program, bounds, [&](Id id) { return program[id].op > Op::select; });
  ir::Rewriter rewriter(program);
  return rewriter.apply([&](Id id) {
    const std::optional<std::int64_t> extent =
        bounding[id] ? known_extent(problem, program, id) : std::nullopt;
    return extent && *extent <= largest_bound ? rewriter.integer(*extent, DType::i64) : rewriter.copy(id);
  });
}

/// For each loop that runs equally often for every element, how often.
std::map<Id, std::int64_t> known_rounds(const Problem& problem, const ir::Program& program) {
  analysis::Integers integers = integers_of(problem, program);
  std::map<Id, std::int64_t> rounds;
  for (Id id = 0; id < program.size(); ++id) {
    const auto loop = program[id].op == Op::loop ? analysis::counted_loop(program, id) : std::nullopt;
    if (!loop || loop->may_leave_early || program[id].name.ends_with("unroll 1")) continue;
    // Signed arithmetic cannot wrap around. Any other must be seen not to.
    const auto is_signed = [&](Id value) {
      return is_signed_integer(program[value].type.value_or(DType::f32));
    };
    const auto is_small = [&](Id value) { return integers.range(value).is_within({0, 0x1p30}); };
    if (!(is_signed(loop->first) && is_signed(loop->bound)) &&
        !(is_small(loop->first) && is_small(loop->bound) && loop->step > 0))
      continue;
    const auto form_of = [&](Id value) {
      const bool is_sum = program[value].op == Op::binary && is_signed(value);
      return (is_sum ? integers.exact_form(program[value]) : std::nullopt).value_or(integers.form(value));
    };
    const std::optional<analysis::Linear> distance = form_of(loop->bound).plus(-1, form_of(loop->first));
    if (distance && integers.range(*distance).is_point() && std::abs(integers.range(*distance).low) < 0x1p30)
      rounds[id] = static_cast<std::int64_t>(loop->rounds(integers.range(*distance).low));
  }
  return rounds;
}

std::uint32_t axes_changing(const Problem& problem, const Inputs& inputs) {
  std::uint32_t axes = 0;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const auto moves = [&](const Problem::Operand& operand) {
      return operand.is<OrdinaryOperand>() && has_bit(inputs.operands, operand.slot) &&
             (operand.strides[axis] != 0 || has(operand.dynamic_strides, axis));
    };
    const int caller_axis = problem.axes[axis].caller_axis;
    if (inputs.uses_flat_index || (caller_axis >= 0 && has_bit(inputs.coordinates, caller_axis)) ||
        std::ranges::any_of(problem.operands, moves))
      axes |= bit(axis);
  }
  return axes;
}

std::vector<bool> parts_of_coordinates(const ir::Program& program) {
  std::vector<bool> is_part(program.size());
  for (Id id = program.size(); id-- > 0;) {
    const ir::Instruction& own = program[id];
    const bool is_sum = own.op == Op::cast || lex::Token{.text = own.name}.is_any({"+", "-", "*"});
    if (own.op != Op::place && !(is_part[id] && is_sum)) continue;
    for (const Id input : own.inputs) is_part[input] = true;
  }
  return is_part;
}

}  // namespace

bool reads_many(const Problem& problem) {
  // Up to this many places of one table move as well as rows of their own.
  constexpr int most_rows = 2;
  const ir::Program& program = problem.expression->program;
  if (problem.tables.empty() || program.opaque_text) return false;
  const ir::Slice live = live_code(program);
  std::array<int, max_operands> loads{};
  for (Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    const auto is_whole = [&](Id input) { return is_integer(program[input].type.value_or(DType::f32)); };
    if (own.op == Op::place && !std::ranges::all_of(own.inputs, is_whole)) return false;
    if (!live[id] || (own.op != Op::load && own.op != Op::load_or_zero) ||
        program.operands[program.table_of(id)].kind != OperandKind::indexed)
      continue;
    Id loop = own.scope;
    while (loop != none && program[loop].op != Op::loop) loop = program[loop].scope;
    loads.at(program.table_of(id)) += loop == none ? 1 : most_rows + 1;
  }
  return std::ranges::max(loads) > most_rows;
}

ir::Program unrolled_program(const Problem& problem) {
  const ir::Program bounded = with_constant_bounds(problem, problem.expression->program);
  return rewrite::unroll_loops(bounded, known_rounds(problem, bounded));
}

analysis::Integers integers_of(const Problem& problem, const ir::Program& program) {
  return analysis::Integers(program, [&](Id id) -> std::optional<analysis::Interval> {
    if (program[id].op == Op::index) return range_of_index(problem, static_cast<int>(program[id].number));
    const std::optional<std::int64_t> extent = known_extent(problem, program, id);
    return extent ? std::optional(analysis::Interval{real(*extent), real(*extent)}) : std::nullopt;
  });
}

Window window_of(const Problem& problem) {
  Window window{unrolled_program(problem)};
  const ir::Program& program = window.program;
  for (const Inputs& inputs : analysis::inputs_of(program))
    window.varies.push_back(axes_changing(problem, inputs));
  window.is_in_coordinate = parts_of_coordinates(program);
  const ir::Slice live = live_code(program);
  for (Id id = 0; id < program.size(); ++id) {
    if (live[id] && !program[id].is_leaf()) window.members[program[id].scope].push_back(id);
  }
  return window;
}

std::optional<int> step_of_index(const Problem& problem, int index, int axis) {
  const int caller_axis = problem.axes[axis].caller_axis;
  if (caller_axis < 0 || (index != flat_index && index != caller_axis)) return 0;
  const auto is_later = [&](const Problem::Axis& other) { return other.caller_axis > caller_axis; };
  if (index == flat_index && std::ranges::any_of(problem.axes, is_later)) return {};
  return has_bit(problem.flipped, caller_axis) ? -1 : 1;
}

analysis::Interval range_of_index(const Problem& problem, int index) {
  if (index == flat_index) return {0, real(problem.count() - 1)};
  // An axis whose index is used merges with no other.
  const auto axis = std::ranges::find(problem.axes, index, &Problem::Axis::caller_axis);
  return {0, axis == problem.axes.end() ? 0 : real(problem.extents[axis - problem.axes.begin()] - 1)};
}

const Problem::TableLayout& table_in(const Problem& problem, std::int64_t slot) {
  return *std::ranges::find(problem.tables, slot, &Problem::TableLayout::slot);
}

}  // namespace scalarjit
