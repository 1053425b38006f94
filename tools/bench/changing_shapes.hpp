#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "cases/case.hpp"

namespace scalarjit {

/// A direct copy into a dense matrix, whose extents change from call to call.
struct ChangingCopy {
  std::string_view name;
  DType dtype = DType::f32;
  StridedShape (*source)(std::int64_t rows, std::int64_t columns) = nullptr;

  [[nodiscard]] Case at(std::int64_t rows, std::int64_t columns) const;
};

std::vector<ChangingCopy> changing_copies();

struct ExtentRange {
  std::int64_t least = 1;
  std::int64_t most = 1;
};

/// The distinct kernels that this many calls take on sm_90, with both extents drawn from a range.
std::size_t count_kernels(const ChangingCopy& copy, ExtentRange range, int calls);

}  // namespace scalarjit
