#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace scalarjit {

enum class Counter : std::uint8_t { compiles, memory_hits, disk_hits, memcpys, launches };

inline std::atomic<std::uint64_t>& total_of(Counter counter) {
  static constinit std::array<std::atomic<std::uint64_t>, 5> totals{};
  return totals[static_cast<std::size_t>(counter)];
}

inline void increment(Counter counter) { total_of(counter).fetch_add(1, std::memory_order_relaxed); }

}  // namespace scalarjit
