#include "runtime/compact.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

#include "core/limits.hpp"

namespace scalarjit {
namespace {

/// Only the stride of an axis that is never stepped along can be past the limit.
std::int64_t stride_size(const StridedShape& shape, int axis) {
  return std::abs(std::max(shape.stride(axis), -max_position));
}

/// The axes from the fastest on. An axis of stride 0 has no order, so it keeps its row-major place.
std::vector<int> axes_by_stride(const StridedShape& shape) {
  std::vector<int> axes(shape.rank());
  std::iota(axes.rbegin(), axes.rend(), 0);
  std::vector<int> ordered = axes;
  std::erase_if(ordered, [&](int axis) { return shape.stride(axis) == 0; });
  std::ranges::stable_sort(ordered, {},
                           [&](int axis) { return std::pair(stride_size(shape, axis), shape.extent(axis)); });
  auto next = ordered.begin();
  for (int& axis : axes) {
    if (shape.stride(axis) != 0) axis = *next++;
  }
  return axes;
}

}  // namespace

StridedShape rebased(const StridedShape& shape) {
  return {shape.extents(), shape.strides(), shape.offset() - shape.lowest()};
}

StridedShape dense_like(const StridedShape& shape) {
  std::array<std::int64_t, max_rank> strides{};
  if (shape.is_dense()) {
    // Frameworks tell memory formats apart even by the strides of axes of length 1.
    for (int axis = 0; axis < shape.rank(); ++axis) strides[axis] = stride_size(shape, axis);
  } else {
    std::int64_t stride = 1;
    for (const int axis : axes_by_stride(shape))
      strides[axis] = std::exchange(stride, stride * shape.extent(axis));
  }
  return {shape.extents(), {strides.data(), shape.extents().size()}};
}

StridedShape without_repeats(const StridedShape& shape) {
  StridedShape distinct = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape.stride(axis) == 0 && shape.extent(axis) > 1) distinct = distinct.slice(axis, 0, 1);
  }
  return distinct;
}

Staging stage_elements(const StridedShape& shape) {
  const StridedShape source = without_repeats(shape);
  StridedShape destination = dense_like(source);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape.stride(axis) < 0) destination = destination.flip(axis);
  }
  return {source, destination, destination.broadcast(shape.extents())};
}

Staging stage_span(const StridedShape& shape) {
  const std::int64_t length = shape.count() == 0 ? 0 : shape.highest() - shape.lowest() + 1;
  return {StridedShape({length}, {1}, shape.lowest()), StridedShape{length}, rebased(shape)};
}

}  // namespace scalarjit
