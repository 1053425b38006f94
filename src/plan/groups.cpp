#include "plan/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "analysis/variation.hpp"
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"
#include "fusion/views.hpp"
#include "ir/builtins.hpp"

namespace scalarjit {
namespace {

std::uint32_t empty_axes(Span<std::int64_t> extents) {
  std::uint32_t axes = 0;
  for (int axis = 0; axis < std::ssize(extents); ++axis) axes |= extents[axis] == 0 ? bit(axis) : 0;
  return axes;
}

/// How many bytes of an operand lie together within one group.
double run_bytes(const Call& call, const Call::Operand& operand) {
  double run = 1;
  for (bool grew = true; std::exchange(grew, false);) {
    for (int axis = 0; axis < std::ssize(call.extents); ++axis) {
      if (!call.is_reduced(axis) || call.extents[axis] <= 1 ||
          std::abs(static_cast<double>(operand.shape.stride(axis))) != run)
        continue;
      run *= static_cast<double>(call.extents[axis]);
      grew = true;
    }
  }
  return run * size_of(operand.dtype);
}

/// What must stay on the chip between passes: a group, and as many others as share its cache lines.
double bytes_to_hold(const Call& call) {
  constexpr double line = 128;
  const auto members = static_cast<double>(group_size(call.reduced_axes, call.extents));
  double most = 0;
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    const Call::Operand& operand = call.operands[k];
    if (!is_ordinary(call.expression->kinds[k]) || operand.per_group || operand.broadcasts_in_group) continue;
    bool is_broadcast = false;
    for (int axis = 0; axis < std::ssize(call.extents); ++axis)
      is_broadcast |= call.extents[axis] > 1 && operand.shape.stride(axis) == 0;
    if (is_broadcast) continue;
    most = std::max(most, members * size_of(operand.dtype) * std::max(1.0, line / run_bytes(call, operand)));
  }
  return most;
}

/// With `along`, only the call shows what is reduced already, and which outputs may lack which axes.
void check_along(const Call& call) {
  const ir::Program& program = call.expression->untyped->program;
  const std::vector<Inputs> inputs = analysis::inputs_of(program);
  analysis::CallAxes axes = axes_of_call(call);
  const std::vector<std::uint32_t> varying = varying_axes(program, axes);
  std::ranges::fill(axes.of_operands, axes.all());
  const std::vector<std::uint32_t> unreduced = varying_axes(program, axes);
  for (ir::Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    if (own.op == ir::Op::reduce && inputs[own.inputs[0]].uses_results &&
        (unreduced[own.inputs[0]] & axes_of(own, axes)) == 0)
      own.where.reject(
          fmt::format("the argument of {} is reduced already along its axes; name others, as in "
                      "reduce_min(reduce_sum(v, along(2)), along(1))",
                      own.name));
    if (own.op != ir::Op::output || !call.is_split) continue;
    std::uint32_t wrong = varying[id] & call.operands[own.number].lacked_axes;
    for (int axis = 0; axis < axes.rank; ++axis) wrong &= call.extents[axis] > 1 ? ~0U : ~bit(axis);
    if (wrong == 0) continue;
    fail_for(own.number, ErrorCode::shape,
             "output {0} has one value along axis {1}, but what it is given varies along that axis; reduce "
             "it with "
             "along({1}), or give {0} extent {2} there",
             call.expression->name_of(own.number), std::countr_zero(wrong),
             call.extents[std::countr_zero(wrong)]);
  }
}

}  // namespace

std::vector<int> axes_from(Span<std::int64_t> values) {
  std::vector<int> axes;
  for (const std::int64_t value : values) {
    if (!std::in_range<int>(value)) fail(ErrorCode::shape, "no call has an axis {} to reduce", value);
    axes.push_back(static_cast<int>(value));
  }
  return axes;
}

void check_reduce_axes(const Expression& expression, Span<int> axes) {
  if (axes.empty()) {
    const auto lacks_axes = [](const ir::Instruction& own) {
      return is_collective(own.op) && own.along.empty();
    };
    const auto found = std::ranges::find_if(expression.program.code, lacks_axes);
    if (found == expression.program.code.end()) return;
    const ir::Instruction& first = *found;
    const std::string message = fmt::format(
        "{0} needs axes to {1}; write {0}(v, along(-1)) for the last, or give the kernel reduce_axes",
        first.name, first.op == ir::Op::scan ? "run along" : "reduce over");
    throw Error(ErrorCode::invalid_argument, first.where.complaint(message), {{}, first.where.place()});
  }
  if (!expression.passes.empty()) return;
  check_calls(expression);
  fail(ErrorCode::invalid_argument,
       "the kernel has reduce_axes, but its expression has no reduction; write one, as in "
       "'{}', or give no axes",
       expression.program.is_named ? "y = reduce_sum(x)" : "*x0 = reduce_sum(*x1)");
}

std::vector<std::int64_t> per_group_extents(std::uint32_t reduced_axes, Span<std::int64_t> extents) {
  std::vector<std::int64_t> kept(extents.begin(), extents.end());
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if ((reduced_axes >> axis & 1U) != 0) kept[axis] = 1;
  }
  return kept;
}

std::int64_t group_size(std::uint32_t reduced_axes, Span<std::int64_t> extents) {
  std::uint64_t size = 1;  // Beside a kept extent of 0, the product may be past any limit.
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if ((reduced_axes >> axis & 1U) != 0) size *= extents[axis];
  }
  return static_cast<std::int64_t>(size);
}

bool is_touched(const Call& call, std::size_t operand, Span<std::int64_t> extents) {
  const Call::Operand& own = call.operands[operand];
  const OperandKind kind = call.expression->kinds[operand];
  const bool needs_no_members =
      is_ordinary(kind) ? (empty_axes(extents) & ~own.lacked_axes) == 0 : !is_written(kind);
  return own.shape.count() > 0 && (needs_no_members ? has_work(call, extents) : empty_axes(extents) == 0);
}

bool has_work(const Call& call, Span<std::int64_t> extents) {
  const std::uint32_t empty = empty_axes(extents);
  return empty == 0 || std::ranges::any_of(call.operands, [&](const Call::Operand& operand) {
           return operand.per_group && (empty & ~operand.lacked_axes) == 0;
         });
}

void check_groups(const Call& call, Span<std::int64_t> extents) {
  const std::uint32_t empty = empty_axes(extents);
  for (const ir::Instruction& own : call.expression->program.code) {
    if (empty == 0 || own.op != ir::Op::reduce || ir::find_reducer(own.name)->has_identity) continue;
    const std::uint32_t axes = own.along.empty() ? call.reduced_axes : own.along.from_start;
    if ((empty & ~axes) != 0) continue;
    fail(ErrorCode::shape,
         "{} has no value for an empty group, and the shape {} has extent 0 on a reduced axis", own.name,
         tuple_text(extents));
  }
}

analysis::CallAxes axes_of_call(const Call& call) {
  analysis::CallAxes axes{static_cast<int>(call.extents.size()), call.stated_axes};
  std::uint32_t open = empty_axes(call.extents);
  for (const int axis : call.dynamic_axes) open |= bit(axis);
  for (const Call::Operand& operand : call.operands)
    axes.of_operands.push_back((fusion::moving_axes(operand.shape) | open) & ~operand.lacked_axes &
                               axes.all());
  return axes;
}

void check_group_outputs(const Call& call) {
  if ((call.is_split || call.expression->untyped->names_axes) && !call.expression->program.opaque_text)
    check_along(call);
  if (call.is_split) return;
  const Expression& expression = *call.expression;
  for (std::size_t output = 0; output < call.operands.size(); ++output) {
    const Inputs& inputs = expression.output_inputs[output];
    for (int axis = 0; axis < std::ssize(call.extents) && call.operands[output].per_group; ++axis) {
      if (!call.is_reduced(axis) || call.extents[axis] <= 1) continue;
      std::string cause = inputs.is_erratic                   ? "an atomic"
                          : inputs.uses_flat_index            ? "i"
                          : has_bit(inputs.coordinates, axis) ? fmt::format("i{}", axis)
                                                              : "";
      for (std::size_t k = 0; k < call.operands.size(); ++k) {
        const Call::Operand& other = call.operands[k];
        if (has_bit(inputs.operands, k) && is_ordinary(expression.kinds[k]) && !other.per_group &&
            other.shape.stride(axis) != 0)
          cause = expression.name_of(k);
      }
      if (cause.empty()) continue;
      fail_for(output, ErrorCode::shape,
               "output {0} has one value a group, but what it is given depends on {1}, which varies along "
               "the reduced axis {2}; use "
               "{1} only within a reduction, or give {0} the call's shape {3}",
               expression.name_of(output), cause, axis, tuple_text(call.extents));
    }
  }
}

rewrite::Merges merges_for(const Call& call) {
  if (!call.reduces || call.is_split) return {};
  // With batch_invariant, neither a layout nor a dynamic axis may change how a group rounds.
  if (call.batch_invariant) return {.softmax = true};
  // One pass for two takes more work an element, so it pays where it saves reading the group again.
  constexpr double most_bytes_on_chip = 1 << 18;
  const bool is_read_again = bytes_to_hold(call) > most_bytes_on_chip;
  // Its exponential is also the quick one, though a short group cannot spread a merge's over many terms.
  const bool is_less_work = !call.expression->fast_math && group_size(call.reduced_axes, call.extents) >= 128;
  return {.softmax = is_read_again || is_less_work, .moments = is_read_again};
}

}  // namespace scalarjit
