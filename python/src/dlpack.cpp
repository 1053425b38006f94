#include "dlpack.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/dtype.hpp"
#include "core/fail.hpp"

namespace scalarjit::dlpack {
namespace {

enum TypeCode : std::uint8_t {
  signed_code = 0,
  unsigned_code = 1,
  float_code = 2,
  bfloat_code = 4,
  complex_code = 5,
  bool_code = 6,
  e4m3fn_code = 10,
  e5m2_code = 12,
  e8m0fnu_code = 14,
  e2m1fn_code = 17,
};

/// In the order of DType.
constexpr std::array<ElementType, all_dtypes.size()> element_types = {{
    {bool_code, 8, 1},      {signed_code, 8, 1},   {signed_code, 16, 1},   {signed_code, 32, 1},
    {signed_code, 64, 1},   {unsigned_code, 8, 1}, {unsigned_code, 16, 1}, {unsigned_code, 32, 1},
    {unsigned_code, 64, 1}, {float_code, 16, 1},   {bfloat_code, 16, 1},   {float_code, 32, 1},
    {float_code, 64, 1},    {e4m3fn_code, 8, 1},   {e5m2_code, 8, 1},      {complex_code, 64, 1},
    {complex_code, 128, 1}, {e8m0fnu_code, 8, 1},  {e2m1fn_code, 4, 2},    {signed_code, 4, 2},
}};

DType dtype_of(ElementType type, std::size_t operand) {
  const auto* found = std::ranges::find(element_types, type);
  if (found == element_types.end()) {
    fail(ErrorCode::type,
         "x{} has DLPack type code {} with {} x {} bits; the types are bool, integers of 8 to 64 bits, f16, "
         "bf16, f32, f64, f8e4m3, f8e5m2, f8e8m0, f4e2m1x2, i4x2, c64 and c128",
         operand, type.code, type.lanes, type.bits);
  }
  return all_dtypes[found - element_types.begin()];
}

Device device_of(const Tensor& tensor, std::size_t operand) {
  switch (tensor.device_type) {
    case DeviceType::cpu:
    case DeviceType::pinned: return Device::host();
    case DeviceType::cuda:
    case DeviceType::managed: return Device::cuda(tensor.device_index);
  }
  fail(ErrorCode::invalid_argument, "x{} is on DLPack device type {}, but must be on a CUDA GPU or the CPU",
       operand, static_cast<int>(tensor.device_type));
}

StridedShape shape_of(const Tensor& tensor) {
  const auto rank = static_cast<std::size_t>(tensor.rank);
  const Span<std::int64_t> extents(tensor.extents, rank);
  if (tensor.strides == nullptr || rank > max_rank) return StridedShape::row_major(extents);

  // CuPy divides byte strides by the element's size as unsigned numbers, which makes a negative one huge.
  // Going back to bytes restores its sign.
  const int shift = std::countr_zero(tensor.type.bits * tensor.type.lanes / 8U);
  std::array<std::int64_t, max_rank> strides;
  std::transform(tensor.strides, tensor.strides + rank, strides.begin(),
                 [&](std::int64_t stride) { return stride << shift >> shift; });
  return {extents, {strides.data(), rank}};
}

}  // namespace

TensorView view_of(const Tensor& tensor, std::size_t operand) {
  return {static_cast<std::byte*>(tensor.data) + tensor.byte_offset, dtype_of(tensor.type, operand),
          shape_of(tensor), device_of(tensor, operand)};
}

}  // namespace scalarjit::dlpack
