#include "plan/common/in_place.hpp"

#include <algorithm>

namespace scalarjit {
namespace {

bool is_input_of_its_size(const Call& call, std::size_t input, const Call::Operand& output) {
  return call.expression->kinds[input] == OperandKind::in &&
         size_of(call.operands[input].dtype) == size_of(output.dtype);
}

/// Whether some run may give the two the same stride on every axis that it steps along.
bool may_be_same_view(const Call& call, const Call::Operand& input, const Call::Operand& output) {
  for (int axis = 0; axis < output.shape.rank(); ++axis) {
    const bool has_dynamic_stride =
        ((input.dynamic_stride_axes | output.dynamic_stride_axes) >> axis & 1U) != 0;
    const bool is_open =
        std::ranges::count(call.dynamic_axes, axis) > 0 || (has_dynamic_stride && !call.is_reduced(axis));
    if (call.extents[axis] > 1 && input.shape.stride(axis) != output.shape.stride(axis) && !is_open)
      return false;
  }
  return true;
}

}  // namespace

bool may_be_overwritten(const Call& call, std::size_t input, std::size_t output) {
  const Call::Operand& own = call.operands[output];
  return is_input_of_its_size(call, input, own) && may_be_same_view(call, call.operands[input], own);
}

bool may_run_in_place(const Call& call) {
  for (std::size_t operand = 0; operand < call.operands.size(); ++operand) {
    const OperandKind kind = call.expression->kinds[operand];
    if (!is_written(kind) || !is_ordinary(kind)) continue;
    if (is_read(kind)) return true;
    for (std::size_t k = 0; k < call.operands.size(); ++k) {
      if (may_be_overwritten(call, k, operand)) return true;
    }
  }
  return false;
}

bool is_read_once_a_group(const Call& call, std::size_t input) {
  const auto varying = std::ranges::find(call.varying, static_cast<int>(input), &VaryingStrides::operand);
  const bool is_given = varying != call.varying.end() && varying->rule == StrideRule::given;
  for (int axis = 0; axis < std::ssize(call.extents); ++axis) {
    const bool may_move = call.operands[input].shape.stride(axis) != 0 ||
                          (is_given && std::ranges::count(varying->call_axes, axis) > 0);
    if (call.is_reduced(axis) && call.extents[axis] > 1 && may_move) return false;
  }
  return true;
}

InPlaceUpdate update_of(const Call& call, std::size_t operand) {
  const Call::Operand& output = call.operands[operand];
  if (!output.per_group) return InPlaceUpdate::never;
  if (is_read(call.expression->kinds[operand])) return InPlaceUpdate::possible;
  InPlaceUpdate update = InPlaceUpdate::never;
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    if (!is_input_of_its_size(call, k, output)) continue;
    // The same bits in any layout need the same answer for any.
    if (call.batch_invariant) return InPlaceUpdate::possible;
    if (!may_be_same_view(call, call.operands[k], output)) continue;
    if (is_read_once_a_group(call, k)) return InPlaceUpdate::possible;
    update = InPlaceUpdate::of_single_members;
  }
  return update;
}

}  // namespace scalarjit
