#include "scalarjit/device_tensor.hpp"

#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "runtime/allocator.hpp"
#include "runtime/compact.hpp"
#include "scalarjit/copy.hpp"

namespace scalarjit {
namespace {

TensorView host_array_for(const TensorView& tensor, void* data, std::size_t bytes) {
  const std::int64_t needed = tensor.shape.count() * size_of(tensor.dtype);
  if (std::cmp_not_equal(bytes, needed)) {
    fail(ErrorCode::invalid_argument, "the host buffer has {} bytes, but {} elements of shape {} take {}",
         bytes, name_of(tensor.dtype), tuple_text(tensor.shape.extents()), needed);
  }
  return {data, tensor.dtype, StridedShape::row_major(tensor.shape.extents()), Device::host()};
}

}  // namespace

DeviceTensor::DeviceTensor(std::shared_ptr<void> memory, const TensorView& view)
    : memory_(std::move(memory)), view_(view) {}

DeviceTensor DeviceTensor::empty(Device device, Span<std::int64_t> extents, DType dtype, Stream stream) {
  return empty(device, {dtype, StridedShape::row_major(extents)}, stream);
}

DeviceTensor DeviceTensor::empty(Device device, const Layout& layout, Stream stream) {
  const StridedShape shape = rebased(layout.shape);
  const std::int64_t elements = shape.count() == 0 ? 0 : shape.highest() + 1;
  const std::shared_ptr<void> memory = allocate_memory(device, elements * size_of(layout.dtype), stream);
  return {memory, {memory.get(), layout.dtype, shape, device}};
}

DeviceTensor DeviceTensor::slice(int axis, std::int64_t start, std::int64_t stop, std::int64_t step) const {
  return {memory_, view_.slice(axis, start, stop, step)};
}

DeviceTensor DeviceTensor::index(int axis, std::int64_t position) const {
  return {memory_, view_.index(axis, position)};
}

DeviceTensor DeviceTensor::flip(int axis) const { return {memory_, view_.flip(axis)}; }

DeviceTensor DeviceTensor::permute(Span<int> order) const { return {memory_, view_.permute(order)}; }

DeviceTensor DeviceTensor::broadcast(Span<std::int64_t> extents) const {
  return {memory_, view_.broadcast(extents)};
}

DeviceTensor DeviceTensor::repeat(int axis, std::int64_t count) const {
  return {memory_, view_.repeat(axis, count)};
}

DeviceTensor DeviceTensor::view(Span<std::int64_t> extents) const { return {memory_, view_.view(extents)}; }

DeviceTensor DeviceTensor::deep_clone(Stream stream) const { return copy(view_, stream); }

void DeviceTensor::copy_from(const TensorView& source, Stream stream) const { copy_(view_, source, stream); }

void DeviceTensor::copy_from_host(const void* source, std::size_t bytes, Stream stream) const {
  copy_(view_, host_array_for(view_, const_cast<void*>(source), bytes), stream);
}

void DeviceTensor::copy_to_host(void* destination, std::size_t bytes, Stream stream) const {
  copy_(host_array_for(view_, destination, bytes), view_, stream);
}

}  // namespace scalarjit
