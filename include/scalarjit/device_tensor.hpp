#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "scalarjit/device.hpp"
#include "scalarjit/export.h"
#include "scalarjit/span.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit {

/// A tensor that owns its memory, on a GPU or the host. Copies and views of it share that memory. The last of
/// them frees it in the order of the stream that allocated it, so that stream must still exist, and must have
/// been made to wait for any use on other streams.
class SCALARJIT_API DeviceTensor {
 public:
  /// Row-major and uninitialised.
  [[nodiscard]] static DeviceTensor empty(Device device, Span<std::int64_t> extents, DType dtype,
                                          Stream stream = {});
  /// With the layout's strides. The offset becomes that which puts the lowest element first in memory.
  [[nodiscard]] static DeviceTensor empty(Device device, const Layout& layout, Stream stream = {});

  /// The view borrows, and does not keep the memory alive.
  operator const TensorView&() const { return view_; }

  /// The start of the memory, which the shape's offset counts from.
  [[nodiscard]] void* data() const { return view_.data; }
  [[nodiscard]] DType dtype() const { return view_.dtype; }
  [[nodiscard]] const StridedShape& shape() const { return view_.shape; }
  [[nodiscard]] Device device() const { return view_.device; }
  [[nodiscard]] Layout layout() const { return view_.layout(); }

  /// These mean what they do on StridedShape.
  [[nodiscard]] DeviceTensor slice(int axis, std::int64_t start, std::int64_t stop,
                                   std::int64_t step = 1) const;
  [[nodiscard]] DeviceTensor index(int axis, std::int64_t position) const;
  [[nodiscard]] DeviceTensor flip(int axis) const;
  [[nodiscard]] DeviceTensor permute(Span<int> order) const;
  [[nodiscard]] DeviceTensor broadcast(Span<std::int64_t> extents) const;
  [[nodiscard]] DeviceTensor repeat(int axis, std::int64_t count) const;
  [[nodiscard]] DeviceTensor view(Span<std::int64_t> extents) const;

  /// The same values in new memory, as copy() gives them.
  [[nodiscard]] DeviceTensor deep_clone(Stream stream = {}) const;
  /// copy_(*this, source, stream).
  void copy_from(const TensorView& source, Stream stream = {}) const;

  /// Blocking copies from and to a row-major host array of this tensor's type, which must be exactly `bytes`
  /// long. For other layouts and types, or not to block, pass copy_() a TensorView on Device::host().
  void copy_from_host(const void* source, std::size_t bytes, Stream stream = {}) const;
  void copy_to_host(void* destination, std::size_t bytes, Stream stream = {}) const;

 private:
  DeviceTensor(std::shared_ptr<void> memory, const TensorView& view);

  std::shared_ptr<void> memory_;
  TensorView view_;
};

}  // namespace scalarjit
