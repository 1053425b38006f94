#include "dlpack.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/dtype.hpp"

namespace scalarjit::dlpack {
namespace {

/// In the order of DType.
constexpr std::array<DLDataType, all_dtypes.size()> element_types = {{
    {kDLBool, 8, 1},          {kDLInt, 8, 1},           {kDLInt, 16, 1},
    {kDLInt, 32, 1},          {kDLInt, 64, 1},          {kDLUInt, 8, 1},
    {kDLUInt, 16, 1},         {kDLUInt, 32, 1},         {kDLUInt, 64, 1},
    {kDLFloat, 16, 1},        {kDLBfloat, 16, 1},       {kDLFloat, 32, 1},
    {kDLFloat, 64, 1},        {kDLFloat8_e4m3fn, 8, 1}, {kDLFloat8_e5m2, 8, 1},
    {kDLComplex, 64, 1},      {kDLComplex, 128, 1},     {kDLFloat8_e8m0fnu, 8, 1},
    {kDLFloat4_e2m1fn, 4, 2}, {kDLInt, 4, 2},
}};

DType dtype_of(DLDataType type, python::Argument array) {
  const std::optional<DType> found = find_dtype(type);
  if (!found) {
    array.refuse(
        ErrorCode::type,
        "has DLPack type code {} with {} x {} bits; the types are bool, integers of 8 to 64 bits, f16, "
        "bf16, f32, f64, f8e4m3, f8e5m2, f8e8m0, f4e2m1x2, i4x2, c64 and c128",
        type.code, type.lanes, type.bits);
  }
  return *found;
}

Device device_of(const DLTensor& tensor, python::Argument array) {
  switch (tensor.device.device_type) {
    case kDLCPU:
    case kDLCUDAHost: return Device::host();
    case kDLCUDA:
    case kDLCUDAManaged: return Device::cuda(tensor.device.device_id);
    default: break;
  }
  array.refuse(ErrorCode::invalid_argument,
               "is on DLPack device type {}, but must be on a CUDA GPU or the CPU",
               static_cast<int>(tensor.device.device_type));
}

StridedShape shape_of(const DLTensor& tensor) {
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  const Span<std::int64_t> extents(tensor.shape, rank);
  if (tensor.strides == nullptr || rank > max_rank) return StridedShape::row_major(extents);

  // CuPy divides byte strides by the element's size as unsigned numbers, which makes a negative one huge.
  // Going back to bytes restores its sign.
  const int shift = std::countr_zero(tensor.dtype.bits * tensor.dtype.lanes / 8U);
  std::array<std::int64_t, max_rank> strides;
  std::transform(tensor.strides, tensor.strides + rank, strides.begin(),
                 [&](std::int64_t stride) { return stride << shift >> shift; });
  return {extents, {strides.data(), rank}};
}

}  // namespace

std::optional<DType> find_dtype(DLDataType type) {
  const auto* found = std::ranges::find(element_types, std::bit_cast<std::uint32_t>(type),
                                        [](DLDataType own) { return std::bit_cast<std::uint32_t>(own); });
  if (found == element_types.end()) return std::nullopt;
  return all_dtypes[found - element_types.begin()];
}

DLDataType type_of(DType dtype) { return element_types[static_cast<std::size_t>(dtype)]; }

TensorView view_of(const DLTensor& tensor, python::Argument array) {
  return {static_cast<std::byte*>(tensor.data) + tensor.byte_offset, dtype_of(tensor.dtype, array),
          shape_of(tensor), device_of(tensor, array)};
}

}  // namespace scalarjit::dlpack
