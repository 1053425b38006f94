#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit::batches {

/// A batch whose operands all lie in one arena, which their offsets count from.
struct Workload {
  std::string name;
  ScalarKernel kernel;
  std::vector<Scalar> scalars{};
  std::vector<std::vector<Layout>> items{};
  std::int64_t arena_bytes = 0;

  /// A new row-major tensor, aligned as an allocator would.
  Layout take(DType dtype, Span<std::int64_t> extents);
  /// The bytes that the items read and write.
  [[nodiscard]] std::int64_t traffic() const;
};

/// Sizes are divided by `shrink`, for the host backend.
std::vector<Workload> workloads(std::int64_t shrink);

}  // namespace scalarjit::batches
