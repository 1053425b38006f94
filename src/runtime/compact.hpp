#pragma once

#include "scalarjit/strided_shape.hpp"

// The shapes of new buffers that stand in for a view. Each starts at position 0.

namespace scalarjit {

/// The same extents and strides, with the lowest element at position 0.
StridedShape rebased(const StridedShape& shape);

/// The same extents in one block with positive strides, in the order of the shape's own strides.
StridedShape dense_like(const StridedShape& shape);

/// The shape with each axis of stride 0 cut to one element.
StridedShape without_repeats(const StridedShape& shape);

/// How to move a view into a buffer: copy `source` to `destination`, then see the buffer as `staged`.
struct Staging {
  StridedShape source;
  StridedShape destination;
  StridedShape staged;
};

/// Only the view's own elements, each once. A dense view keeps its strides, so that the copy is a memcpy.
Staging stage_elements(const StridedShape& shape);

/// Everything from the lowest to the highest element, which keeps the strides valid.
Staging stage_span(const StridedShape& shape);

}  // namespace scalarjit
