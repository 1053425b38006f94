#pragma once

#include <cstdint>

#include "scalarjit/device.hpp"
#include "scalarjit/dtype.hpp"
#include "scalarjit/span.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit {

/// An operand without its memory.
struct Layout {
  DType dtype = DType::f32;
  StridedShape shape{};

  bool operator==(const Layout&) const = default;
};

/// Borrowed memory seen as a tensor. Element (0, 0, ...) lies shape.offset() elements after `data`.
/// The view functions mean what they do on StridedShape.
struct TensorView {
  void* data = nullptr;
  DType dtype = DType::f32;
  StridedShape shape{};
  Device device{};

  [[nodiscard]] Layout layout() const { return {dtype, shape}; }

  [[nodiscard]] TensorView slice(int axis, std::int64_t start, std::int64_t stop,
                                 std::int64_t step = 1) const {
    return {data, dtype, shape.slice(axis, start, stop, step), device};
  }
  [[nodiscard]] TensorView index(int axis, std::int64_t position) const {
    return {data, dtype, shape.index(axis, position), device};
  }
  [[nodiscard]] TensorView flip(int axis) const { return {data, dtype, shape.flip(axis), device}; }
  [[nodiscard]] TensorView permute(Span<int> order) const {
    return {data, dtype, shape.permute(order), device};
  }
  [[nodiscard]] TensorView broadcast(Span<std::int64_t> extents) const {
    return {data, dtype, shape.broadcast(extents), device};
  }
  [[nodiscard]] TensorView repeat(int axis, std::int64_t count) const {
    return {data, dtype, shape.repeat(axis, count), device};
  }
  [[nodiscard]] TensorView view(Span<std::int64_t> extents) const {
    return {data, dtype, shape.view(extents), device};
  }
};

}  // namespace scalarjit
