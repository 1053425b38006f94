#include "runtime/run_shapes.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "core/fail.hpp"
#include "plan/overlap.hpp"

namespace scalarjit {
namespace {

void check_count(const Call& call, Span<std::int64_t> given) {
  std::size_t wanted = 0;
  for (const VaryingStrides& varying : call.varying) {
    if (varying.rule == StrideRule::given) wanted += varying.call_axes.size();
  }
  if (given.size() != wanted) {
    fail(ErrorCode::invalid_argument,
         "the op takes {} stride(s), one for each axis of each operand whose strides are declared given, but "
         "the run gives {}",
         wanted, given.size());
  }
}

/// Takes a given operand's strides from `next` on.
StridedShape shape_in_run(const Call& call, const VaryingStrides& varying, Span<std::int64_t> call_extents,
                          const std::int64_t*& next) {
  const Call::Operand& operand = call.operands[varying.operand];
  std::array<std::int64_t, max_rank> extents{};
  std::array<std::int64_t, max_rank> strides{};
  const std::size_t rank = call_extents.size();
  for (std::size_t axis = 0; axis < rank; ++axis)
    extents[axis] = (operand.lacked_axes >> axis & 1U) != 0 ? 1 : call_extents[axis];
  if (varying.rule == StrideRule::given) {
    for (const int axis : varying.call_axes) {
      if (axis >= 0) strides[axis] = *next;
      ++next;
    }
  } else {
    std::int64_t stride = 1;
    for (const int axis : varying.order) {
      strides[axis] = operand.shape.strides()[axis] < 0 ? -stride : stride;
      stride *= std::max<std::int64_t>(extents[axis], 1);
    }
  }
  try {
    return {{extents.data(), rank}, {strides.data(), rank}, operand.shape.offset()};
  } catch (const Error& error) {
    fail_for(varying.operand, error.code(), "{}: {}", call.expression->name_of(varying.operand),
             error.what());
  }
}

void check_shape(const Call& call, const VaryingStrides& varying, const StridedShape& shape) {
  if (shape.count() == 0) return;
  const std::string& name = call.expression->name_of(varying.operand);
  if (varying.bound != 0 && (shape.lowest() < 0 || shape.highest() >= varying.bound)) {
    fail_for(varying.operand, ErrorCode::shape,
             "{}, {}, reaches element {}, but its declared bound allows 0 to {}", name, to_string(shape),
             shape.lowest() < 0 ? shape.lowest() : shape.highest(), varying.bound - 1);
  }
  if (varying.rule == StrideRule::dense || !is_written(call.expression->kinds[varying.operand])) return;
  if (const Overlaps answer = overlaps_itself(shape); answer != Overlaps::no) {
    fail_for(varying.operand, answer == Overlaps::yes ? ErrorCode::overlap : ErrorCode::overlap_undecided,
             "output {}, {}, {} itself; each of its elements needs a place of its own", name,
             to_string(shape), answer == Overlaps::yes ? "overlaps" : "may overlap");
  }
}

}  // namespace

void RunShapes::work_out(const Call& call, Span<std::int64_t> extents, Span<std::int64_t> given) {
  check_count(call, given);
  for (const Call::Operand& operand : call.operands) std::construct_at(&shapes_[count_++], operand.shape);
  const std::int64_t* next = given.begin();
  for (const VaryingStrides& varying : call.varying) {
    shapes_[varying.operand] = shape_in_run(call, varying, extents, next);
    check_shape(call, varying, shapes_[varying.operand]);
  }
}

}  // namespace scalarjit
