#include <algorithm>

#include "plan/common/demand.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

constexpr int line_bytes = 128;
constexpr int burst_bytes = 64;
/// About this many consecutive blocks reach DRAM together.
constexpr std::int64_t simultaneous_blocks = 16;

/// The bytes beyond a stretch in the units that it touches, for each of its own.
double waste(std::int64_t stretch, int alignment, int unit) {
  alignment = std::min(alignment, unit);
  return real(round_up(stretch, alignment) + unit - alignment) / real(stretch) - 1;
}

}  // namespace

Demand memory_demand(const Problem& problem, const Sizes& tile, const Axes& order) {
  Sizes together = tile;
  std::int64_t blocks = simultaneous_blocks;
  for (const int axis : order) {
    together[axis] = std::min(problem.extents[axis], blocks * tile[axis]);
    blocks = std::max<std::int64_t>(1, blocks / divide_up(problem.extents[axis], tile[axis]));
  }

  Demand demand;
  const double traffic = problem.traffic;
  demand.repeated = repeated_traffic(problem, tile, order) / traffic;
  demand.reordered = std::ranges::is_sorted(order) ? 0 : 1;
  for (const Problem::Operand& operand : problem.operands) {
    const double share = operand.bytes / traffic;
    const std::int64_t stretch = stretch_bytes(operand, tile);
    const std::int64_t joint_stretch = stretch_bytes(operand, together);
    const int alignment = stretch_alignment(problem, operand, tile, stretch, line_bytes);
    const double lines = share * waste(stretch, alignment, line_bytes);
    if (operand.writes) {
      demand.written += share;
      demand.write_stretches += share / real(joint_stretch);
      demand.write_rows += share / real(stretch);
      demand.written_lines += lines;
    }
    if (!operand.reads) continue;
    demand.read_stretches += share / real(joint_stretch);
    demand.read_rows += share / real(stretch);
    if (joint_stretch > stretch) {
      demand.shared_lines += lines;
      continue;
    }
    const int next = continuing_axis(problem, operand, tile);
    const double lost = next < 0 ? 1 : chance_evicted(problem, tile, order, next);
    demand.cached_lines += (1 - lost) * lines;
    demand.wasted_lines += lost * lines;
    demand.wasted_bursts += lost * share * waste(stretch, alignment, burst_bytes);
  }
  return demand;
}

}  // namespace scalarjit
