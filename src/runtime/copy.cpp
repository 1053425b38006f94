#include "scalarjit/copy.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "plan/broadcast.hpp"
#include "runtime/arguments.hpp"
#include "runtime/compact.hpp"
#include "runtime/copy_kernel.hpp"
#include "runtime/transfer.hpp"

namespace scalarjit {
namespace {

void copy_between_devices(const TensorView& destination, const TensorView& source, Stream stream,
                          bool non_blocking) {
  make_call(copy_expression(), {destination.layout(), source.layout()});
  const bool is_needed = destination.shape.count() > 0;
  check_pointer(*copy_expression(), 0, destination.data, destination.dtype, is_needed);
  check_pointer(*copy_expression(), 1, source.data, source.dtype, is_needed);
  if (!is_needed) return;

  // The simulator stands for a GPU beside the host, and for the host beside a GPU.
  const bool is_push =
      destination.device == Device::host() || (source.device.is_gpu() && !destination.device.is_gpu());
  if (is_push) {
    push_to_host(destination, source, stream);
  } else {
    // No stream of one GPU waits for the default stream of another.
    if (source.device.is_gpu() && !non_blocking) synchronize(source.device);
    pull(destination, source, stream);
  }
  if (!non_blocking) synchronize(is_push ? source.device : destination.device, stream);
}

DeviceTensor copy_to_new(Device device, const Layout& layout, const TensorView& source, Stream stream,
                         bool non_blocking = false) {
  DeviceTensor result = DeviceTensor::empty(device, layout, stream);
  copy_(result, source, stream, non_blocking);
  return result;
}

StridedShape channels_last_shape(const StridedShape& shape, int rank, std::string_view format) {
  if (shape.rank() != rank) {
    fail(ErrorCode::shape, "{} needs rank {}, but the shape is {}", format, rank,
         tuple_text(shape.extents()));
  }
  std::vector<std::int64_t> stored(shape.extents().begin(), shape.extents().end());
  std::rotate(stored.begin() + 1, stored.begin() + 2, stored.end());
  const StridedShape memory = StridedShape::row_major(stored);
  return rank == 4 ? memory.permute({0, 3, 1, 2}) : memory.permute({0, 4, 1, 2, 3});
}

StridedShape formatted_shape(const StridedShape& shape, MemoryFormat format) {
  switch (format) {
    case MemoryFormat::preserve: return dense_like(shape);
    case MemoryFormat::contiguous: return StridedShape::row_major(shape.extents());
    case MemoryFormat::channels_last: return channels_last_shape(shape, 4, "channels_last");
    case MemoryFormat::channels_last_3d: return channels_last_shape(shape, 5, "channels_last_3d");
  }
  fail(ErrorCode::invalid_argument, "{} is not the number of a memory format", static_cast<int>(format));
}

StridedShape transposed_shape(const StridedShape& shape) {
  if (shape.rank() > 2) {
    fail(ErrorCode::shape, "t_copy takes rank 0 to 2, but the shape is {}; permute orders more axes",
         tuple_text(shape.extents()));
  }
  return shape.rank() == 2 ? shape.permute({1, 0}) : shape;
}

struct FillKernels {
  FillKernels() {
    for (const DType dtype : all_dtypes) by_dtype.emplace_back("*x0 = s0", KernelOptions{.scalars = {dtype}});
  }

  std::vector<ScalarKernel> by_dtype;
};

struct CopyThroughFloat {
  ScalarKernel kernel{"*x0 = convert<float>(*x1)"};
};

}  // namespace

const ScalarKernel& torch_copy_kernel(DType destination, DType source) {
  const bool fits_float = size_of(source) < 4 || source == DType::f32 || source == DType::c64;
  return is_narrow_float(destination) && !fits_float ? immortal<CopyThroughFloat>().kernel : copy_kernel();
}

void warn_if_imaginary_is_lost(DType destination, DType source) {
  if (is_complex(source) && !is_complex(destination) && destination != DType::boolean) {
    static const std::string subject = "complex to real";
    warn_once(subject, "copying complex values to a real type discards their imaginary parts");
  }
}

void copy_(const TensorView& destination, const TensorView& source, Stream stream, bool non_blocking) {
  warn_if_imaginary_is_lost(destination.dtype, source.dtype);
  if (destination.device != source.device)
    return copy_between_devices(destination, source, stream, non_blocking);
  copy_kernel()({destination, source}, {}, stream);
}

DeviceTensor copy(const TensorView& source, Stream stream) {
  return copy_to_new(source.device, to_copy_layout(source.layout()), source, stream);
}

DeviceTensor copy_like(const TensorView& source, const TensorView& like, Stream stream) {
  return copy_to_new(like.device, copy_like_layout(like.layout()), source, stream);
}

DeviceTensor to_copy(const TensorView& source, std::optional<DType> dtype, std::optional<Device> device,
                     MemoryFormat memory_format, Stream stream, bool non_blocking) {
  return copy_to_new(device.value_or(source.device), to_copy_layout(source.layout(), dtype, memory_format),
                     source, stream, non_blocking);
}

DeviceTensor t_copy(const TensorView& source, Stream stream) {
  DeviceTensor result = DeviceTensor::empty(source.device, t_copy_layout(source.layout()), stream);
  t_copy_out(result, source, stream);
  return result;
}

void t_copy_out(const TensorView& destination, const TensorView& source, Stream stream) {
  const StridedShape shape = transposed_shape(source.shape);
  if (!std::ranges::equal(destination.shape.extents(), shape.extents())) {
    fail(ErrorCode::shape, "t_copy's result has shape {}, but the destination has {}",
         tuple_text(shape.extents()), tuple_text(destination.shape.extents()));
  }
  if (destination.dtype != source.dtype) {
    fail(ErrorCode::type, "t_copy's result is {}, but the destination is {}; copy_ converts",
         name_of(source.dtype), name_of(destination.dtype));
  }
  copy_(destination, {source.data, source.dtype, shape, source.device}, stream);
}

void fill(const TensorView& destination, Scalar value, Stream stream) {
  const DType dtype = destination.dtype;
  (void)size_of(dtype);  // Refuses a number that is no type.
  const double* real = std::get_if<double>(&value.value());
  if (real != nullptr && (is_signed_integer(dtype) || is_unsigned_integer(dtype))) value = std::trunc(*real);
  const ScalarKernel& kernel = immortal<FillKernels>().by_dtype[static_cast<std::size_t>(dtype)];
  kernel({{destination.data, dtype, without_repeats(destination.shape), destination.device}}, {value},
         stream);
}

Layout to_copy_layout(const Layout& source, std::optional<DType> dtype, MemoryFormat memory_format) {
  return {dtype.value_or(source.dtype), formatted_shape(source.shape, memory_format)};
}

Layout copy_like_layout(const Layout& like) {
  return {like.dtype,
          overlaps_itself(like.shape) == Overlaps::no ? rebased(like.shape) : dense_like(like.shape)};
}

Layout t_copy_layout(const Layout& source) {
  return {source.dtype, StridedShape::row_major(transposed_shape(source.shape).extents())};
}

PreparedOp prepare_copy(Device device, const Layout& destination, const Layout& source,
                        const PrepareOptions& options) {
  warn_if_imaginary_is_lost(destination.dtype, source.dtype);
  return copy_kernel().prepare(device, {destination, source}, options);
}

}  // namespace scalarjit
