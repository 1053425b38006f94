#include "plan/common/machine.hpp"

#include <algorithm>
#include <cmath>

namespace scalarjit {

Machine machine_for(Architecture architecture) {
  Machine machine;
  machine.block_shared_bytes = most_shared_bytes(architecture);
  if (machine.block_shared_bytes > usual_shared_bytes) machine.cluster_blocks = 8;
  return machine;
}

double resident_blocks(const Machine& machine, int threads, double registers, double shared_bytes) {
  constexpr double most_blocks = 32;
  constexpr double least_registers = 32;  // With fewer, the limit on threads is reached first.
  constexpr double reserved_shared_bytes = 1024;
  const double by_threads = machine.registers / std::max(registers, least_registers) / threads;
  const double by_shared_memory = machine.shared_bytes / (shared_bytes + reserved_shared_bytes);
  return std::max(1.0, std::floor(std::min({most_blocks, by_threads, by_shared_memory})));
}

}  // namespace scalarjit
