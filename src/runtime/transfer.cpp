#include "runtime/transfer.hpp"

#include <array>
#include <cstring>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/compact.hpp"
#include "runtime/copy_kernel.hpp"
#include "runtime/staging.hpp"

namespace scalarjit {
namespace {

/// Up to this many bytes for each one wanted, sending the gaps too beats gathering on the CPU.
constexpr std::int64_t tolerable_spread = 16;

std::byte* address_at(const TensorView& view, std::int64_t position) {
  return static_cast<std::byte*>(view.data) + position * size_of(view.dtype);
}

/// Whether the two are the same block of bytes, wherever it lies.
bool is_same_block(const TensorView& first, const TensorView& second) {
  return first.dtype == second.dtype && first.shape.is_dense() &&
         rebased(first.shape) == rebased(second.shape);
}

/// Moves everything from the source's lowest to its highest element.
void move_span(Device owner, const TensorView& destination, const TensorView& source, Stream stream) {
  const std::int64_t bytes = (source.shape.highest() - source.shape.lowest() + 1) * size_of(source.dtype);
  const DenseCopy span{address_at(destination, destination.shape.lowest()),
                       address_at(source, source.shape.lowest()), static_cast<std::size_t>(bytes)};
  backend_for(owner).transfer(span, destination.device, source.device, stream);
}

/// A dense host array that is freed at once, so the stream must be done with it.
struct HostBuffer {
  HostBuffer(DType dtype, const StridedShape& shape)
      : bytes(shape.count() * size_of(dtype)), view{bytes.data(), dtype, shape, Device::host()} {}

  std::vector<std::byte> bytes;
  TensorView view;
};

void pull_span(const TensorView& destination, const TensorView& source, Stream stream) {
  if (is_same_block(destination, source)) return move_span(destination.device, destination, source, stream);
  const ScratchTensor arrived(destination.device, source.layout(), stream);
  move_span(destination.device, arrived.view, source, stream);
  copy_kernel()({destination, arrived.view}, {}, stream);
}

}  // namespace

void move_on_host(const TensorView& destination, const TensorView& source) {
  const Span<std::int64_t> extents = source.shape.extents();
  int outer = source.shape.rank();
  std::int64_t run = 1;
  while (outer > 0 && destination.shape.stride(outer - 1) == run && source.shape.stride(outer - 1) == run) {
    run *= extents[--outer];
  }

  std::array<std::int64_t, max_rank> coordinates{};
  std::int64_t to = destination.shape.offset();
  std::int64_t from = source.shape.offset();
  for (std::int64_t done = 0; done < source.shape.count(); done += run) {
    std::memcpy(address_at(destination, to), address_at(source, from), run * size_of(source.dtype));
    for (int axis = outer - 1; axis >= 0; --axis) {
      const std::int64_t step = coordinates[axis] + 1 < extents[axis] ? 1 : -coordinates[axis];
      coordinates[axis] += step;
      to += step * destination.shape.strides()[axis];
      from += step * source.shape.strides()[axis];
      if (step == 1) break;
    }
  }
}

void pull(const TensorView& destination, const TensorView& source, Stream stream) {
  const Staging staging = stage_elements(source.shape);
  const bool is_sparse =
      source.shape.highest() - source.shape.lowest() > tolerable_spread * staging.source.count();
  if (!is_sparse || source.device.is_gpu()) return pull_span(destination, source, stream);

  synchronize(destination.device, stream);  // Earlier work may still be writing the source.
  const HostBuffer gathered(source.dtype, staging.destination);
  move_on_host(gathered.view, {source.data, source.dtype, staging.source, source.device});
  pull_span(destination, {gathered.view.data, source.dtype, staging.staged, source.device}, stream);
  synchronize(destination.device, stream);
}

void push_to_host(const TensorView& destination, const TensorView& source, Stream stream) {
  if (!destination.shape.is_dense()) {
    const HostBuffer arrived(destination.dtype, dense_like(destination.shape));
    push_to_host(arrived.view, source, stream);
    synchronize(source.device, stream);
    return move_on_host(destination, arrived.view);
  }
  if (is_same_block(destination, source)) return move_span(source.device, destination, source, stream);
  const ScratchTensor arranged(source.device, destination.layout(), stream);
  copy_kernel()({arranged.view, source}, {}, stream);
  move_span(source.device, destination, arranged.view, stream);
}

}  // namespace scalarjit
