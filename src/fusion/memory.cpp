#include "fusion/memory.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace scalarjit::fusion {

// The largest goes first, and each into the lowest gap that it fits.
MemoryPlan plan_memory(std::span<const Buffer> buffers, std::span<const std::size_t> scratch_bytes) {
  constexpr std::size_t alignment = 256;
  std::vector<Buffer> all(buffers.begin(), buffers.end());
  for (int step = 0; step < std::ssize(scratch_bytes); ++step)
    all.push_back({no_number, scratch_bytes[step], step, step});
  for (Buffer& each : all)
    each.bytes = each.argument == no_number ? (each.bytes + alignment - 1) / alignment * alignment : 0;
  std::vector<std::size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t k) { return all[k].bytes; });

  MemoryPlan plan{std::vector<std::size_t>(all.size()), {}};
  std::multimap<std::size_t, const Buffer*> placed;
  for (const std::size_t k : order) {
    const Buffer& own = all[k];
    if (own.bytes == 0) break;
    std::size_t& offset = plan.buffers[k];
    for (const auto& [start, other] : placed) {
      if (start >= offset + own.bytes) break;
      if (other->first <= own.last && own.first <= other->last)
        offset = std::max(offset, start + other->bytes);
    }
    placed.emplace(offset, &own);
    plan.bytes = std::max(plan.bytes, offset + own.bytes);
  }
  plan.scratch.assign(plan.buffers.begin() + std::ssize(buffers), plan.buffers.end());
  plan.buffers.resize(buffers.size());
  return plan;
}

}  // namespace scalarjit::fusion
