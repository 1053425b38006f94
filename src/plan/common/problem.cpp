#include "plan/common/problem.hpp"

namespace scalarjit {

std::vector<int> Problem::Operand::slots() const {
  const auto* interleaved = std::get_if<InterleavedOperand>(&variety);
  return interleaved != nullptr ? interleaved->slots : std::vector{slot};
}

std::int64_t Problem::count() const { return product_of(extents); }

DType kernel_type(const Problem& problem, DType dtype) {
  if (!problem.is_copy) return dtype;
  switch (size_of(dtype)) {
    case 1: return DType::u8;
    case 2: return DType::u16;
    case 4: return DType::u32;
    case 8: return DType::u64;
    default: return dtype;
  }
}

std::int64_t index_stride(const Problem& problem, int index, int caller_axis, Span<std::int64_t> extents) {
  if (index >= 0) return index == caller_axis ? 1 : 0;
  const auto counts = [&](std::size_t axis) {
    return index == flat_index || (problem.reduced_axes >> axis & 1U) != 0;
  };
  std::int64_t stride = counts(caller_axis) ? 1 : 0;
  for (std::size_t axis = caller_axis + 1; axis < extents.size(); ++axis)
    stride *= counts(axis) ? extents[axis] : 1;
  return stride;
}

}  // namespace scalarjit
