#include <algorithm>
#include <cstdlib>

#include "plan/common/demand.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

constexpr int burst_bytes = 64;
/// About this many consecutive blocks reach DRAM together.
constexpr std::int64_t simultaneous_blocks = 16;

/// The bytes beyond a stretch in the units that it touches, for each of its own.
double waste(std::int64_t stretch, int alignment, int unit) {
  alignment = std::min(alignment, unit);
  return real(round_up(stretch, alignment) + unit - alignment) / real(stretch) - 1;
}

/// The pages past the first that an operand reaches within a box. Each takes an entry in the address caches.
double further_pages(const Problem::Operand& operand, const Sizes& box) {
  constexpr double page_bytes = 2 << 20;
  double pages = 1;
  for (const int axis : operand.order) {
    const double stride = real(std::abs(operand.strides[axis]));
    pages += real(box[axis] - 1) * std::min(pages, stride / page_bytes);
  }
  return pages - 1;
}

}  // namespace

Demand memory_demand(const Problem& problem, const Sizes& tile, const Axes& order, const Sizes& patch) {
  const Sizes box = patch_box(problem, tile, patch);
  Sizes together = box;
  std::int64_t blocks = std::max<std::int64_t>(1, simultaneous_blocks / product_of(patch));
  for (const int axis : order) {
    together[axis] = std::min(problem.extents[axis], blocks * box[axis]);
    blocks = std::max<std::int64_t>(1, blocks / divide_up(problem.extents[axis], box[axis]));
  }

  Demand demand;
  const double traffic = problem.traffic;
  const double tile_traffic = traffic * real(product_of(tile)) / real(problem.count());
  demand.repeated = repeated_traffic(problem, box, order) / traffic;
  demand.reordered = std::ranges::is_sorted(order) ? 0 : 1;
  for (const Problem::Operand& operand : problem.operands) {
    const double share = operand.bytes / traffic;
    const std::int64_t stretch = stretch_bytes(operand, tile);
    const std::int64_t joint_stretch = stretch_bytes(operand, together);
    const int alignment = stretch_alignment(problem, operand, tile, stretch, line_bytes);
    const double lines = share * waste(stretch, alignment, line_bytes);
    (operand.writes ? demand.written_pages : demand.read_pages) +=
        further_pages(operand, tile) / tile_traffic;
    if (operand.writes) {
      demand.written += share;
      demand.write_stretches += share / real(joint_stretch);
      demand.write_rows += share / real(stretch);
      demand.written_lines += lines;
    }
    if (!operand.reads) continue;
    demand.read_stretches += share / real(joint_stretch);
    demand.read_rows += share / real(stretch);

    // Lines that end inside a patch are shared at once, and the others whenever the next patch comes.
    const std::int64_t whole = patch.empty() ? stretch : stretch_bytes(operand, box);
    const double outer = joint_stretch > whole ? 0 : share * real(stretch) / real(whole);
    const double outer_lines = outer * waste(stretch, alignment, line_bytes);
    demand.shared_lines += lines - outer_lines;
    if (outer == 0) continue;
    const int next = continuing_axis(problem, operand, box);
    const double lost = next < 0 ? 1 : chance_evicted(problem, box, order, next);
    demand.cached_lines += (1 - lost) * outer_lines;
    demand.wasted_lines += lost * outer_lines;
    demand.wasted_bursts += lost * outer * waste(stretch, alignment, burst_bytes);
  }
  return demand;
}

}  // namespace scalarjit
