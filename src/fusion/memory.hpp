#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fusion/partition.hpp"

namespace scalarjit::fusion {

/// Places in one workspace, each aligned to 256 bytes.
struct MemoryPlan {
  std::vector<std::size_t> buffers;  ///< For each, though an argument's means nothing.
  std::vector<std::size_t> scratch;  ///< For each step's own.
  std::size_t bytes = 0;
};

/// Temporaries share memory wherever no step lies within the lives of both.
MemoryPlan plan_memory(std::span<const Buffer> buffers, std::span<const std::size_t> scratch_bytes);

}  // namespace scalarjit::fusion
