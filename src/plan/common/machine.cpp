#include "plan/common/machine.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace scalarjit {

namespace {

/// From NVIDIA's data sheets and its programming guide.
struct Card {
  int capability;
  double multiprocessors;
  double threads;
  double blocks;
  double shared_kib;
  double l1_kib;
  double l2_megabytes;
  double gigahertz;
  double gigabytes_a_second;
};

constexpr auto cards = std::to_array<Card>({
    {75, 40, 1024, 16, 64, 96, 4, 1.59, 320},         // T4
    {80, 108, 2048, 32, 164, 192, 40, 1.41, 2039},    // A100
    {86, 82, 1536, 16, 100, 128, 6, 1.70, 936},       // RTX 3090
    {89, 128, 1536, 24, 100, 128, 72, 2.52, 1008},    // RTX 4090
    {90, 132, 2048, 32, 228, 256, 50, 1.98, 4800},    // H200
    {100, 148, 2048, 32, 228, 256, 126, 1.97, 8000},  // B200
    {110, 20, 1536, 24, 228, 256, 32, 1.57, 273},     // Jetson Thor
    {120, 170, 1536, 24, 100, 128, 96, 2.41, 1792},   // RTX 5090
});

}  // namespace

Machine machine_for(Architecture architecture) {
  constexpr double issued_a_cycle = 128;  // By the four warp schedulers of a multiprocessor.
  // What a memcpy reaches of the data sheet's bandwidth.
  constexpr double reached = 0.87;
  // Each half of L2 keeps its own copy of a byte, and stores take their share too. These are an H200's.
  constexpr double l2_keeps = 0.1;
  constexpr double l2_loses = 0.4;
  constexpr double l2_holds_problem = 0.32;

  if (architecture.is_cpu()) return {.is_cpu = true};
  Card card = cards.front();
  for (const Card& each : cards) {
    if (each.capability <= architecture.capability) card = each;
  }
  return {.multiprocessors = card.multiprocessors,
          .threads = card.threads,
          .blocks = card.blocks,
          .shared_bytes = card.shared_kib * 1024,
          .l1_bytes = card.l1_kib * 1024,
          .block_shared_bytes = most_shared_bytes(architecture),
          .cluster_blocks =
              most_shared_bytes(architecture) > usual_shared_bytes ? architecture.cluster_blocks : 1,
          .l2_keeps_bytes = l2_keeps * card.l2_megabytes * 1e6,
          .l2_loses_bytes = l2_loses * card.l2_megabytes * 1e6,
          .cached_traffic = l2_holds_problem * card.l2_megabytes * 1e6,
          .instructions_per_byte =
              card.multiprocessors * issued_a_cycle * card.gigahertz / (reached * card.gigabytes_a_second),
          .weights = weights_in_use()};
}

double resident_blocks(const Machine& machine, int threads, double registers, double shared_bytes) {
  constexpr double reserved_shared_bytes = 1024;
  const double by_threads = std::min(machine.threads, machine.registers / std::max(registers, 1.0)) / threads;
  const double by_shared_memory = machine.shared_bytes / (shared_bytes + reserved_shared_bytes);
  return std::max(1.0, std::floor(std::min({machine.blocks, by_threads, by_shared_memory})));
}

}  // namespace scalarjit
