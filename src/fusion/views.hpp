#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "scalarjit/strided_shape.hpp"

// The algebra of strided maps. A StridedShape maps coordinates to a position. It also maps positions to
// positions, by way of the coordinates that have a position in row-major order, and so two can be composed.

namespace scalarjit::fusion {

using Extents = std::vector<std::int64_t>;

inline Extents extents_of(const StridedShape& shape) {
  return {shape.extents().begin(), shape.extents().end()};
}

/// The axes of more than one element, and those of them along which the position changes.
std::uint32_t long_axes(Span<std::int64_t> extents);
std::uint32_t moving_axes(const StridedShape& shape);

/// How many positions it reaches, unless strides overlap.
double reach_of(const StridedShape& shape);

/// With extent 1 on all other axes.
Extents keeping(Span<std::int64_t> extents, std::uint32_t axes);

/// The row-major position among these axes alone.
StridedShape position_along(Span<std::int64_t> extents, std::uint32_t axes);

/// Makes two axes of one, of which the second has `inner` elements.
struct AxisSplit {
  int axis = 0;
  std::int64_t inner = 1;
};
StridedShape split(const StridedShape& shape, AxisSplit where);

/// The map that applies `view` and then `layout`. Where that is not strided, it gives a split of the view
/// that may make it so, or nothing if there is none.
using Composition = std::variant<std::monostate, StridedShape, AxisSplit>;
Composition compose(const StridedShape& layout, const StridedShape& view);

/// The layout that gives `wanted` when it is composed with `view`. There is none unless the view reaches each
/// of `count` positions once.
std::optional<StridedShape> layout_giving(const StridedShape& wanted, const StridedShape& view,
                                          std::int64_t count);

/// Maps from one domain into those of two views, under which the two reach the same positions. The first
/// map's axes are in their own order. A view repeats along the axes that only the other has.
std::optional<std::pair<StridedShape, StridedShape>> align(const StridedShape& first,
                                                           const StridedShape& second);

/// A dense shape whose axes lie in the order of these strides.
StridedShape dense_in_order(Span<std::int64_t> extents, Span<std::int64_t> strides);

}  // namespace scalarjit::fusion
