#pragma once

#include <optional>

#include "plan/common/grouping.hpp"
#include "plan/common/schedule.hpp"
#include "plan/scan/demand.hpp"

namespace scalarjit {

/// How the threads that share a pack hold a chunk of its cells.
struct ChunkShape {
  /// With more cells, their addresses crowd the registers.
  static constexpr int max_unroll = 8;

  int width = 1;   ///< This many neighbouring threads belong to as many thread groups.
  int size = 1;    ///< The threads of a thread group.
  int unroll = 1;  ///< The cells that each of them holds.
  /// Whether each chunk is a part with a block of its own, which looks back at the earlier ones. If not, a
  /// thread group takes its pack's chunks in turn.
  bool looks_back = false;
  /// Whether such a block also asks L2 for a later part. That one's loads are then quick and take about the
  /// same time, so those who look back at it wait less.
  bool looks_ahead = false;

  [[nodiscard]] std::int64_t cells() const { return std::int64_t{size} * unroll; }
  [[nodiscard]] int lanes_in_warp() const { return std::max(1, warp_lanes / width); }
};

/// How many there are of each thing in one launch of a scan.
struct ScanCounts {
  std::int64_t packs = 1;
  std::int64_t items = 1;  ///< A pack's cells, whole or not.
  int size = 1;            ///< The threads of a thread group, which may be fewer than the plan allows for.
  std::int64_t chunks = 1;
  std::int64_t parts = 1;
  std::int64_t batches = 1;  ///< The blocks that have the same part.
  std::int64_t mailboxes = 0;
};

/// Thread groups scan chunks that they hold in registers. templates/scan.cuh runs it.
struct ScanPlan : CellGrouping {
  static constexpr Schedule schedule = Schedule::scan;
  static constexpr ScheduleLimits limits{.plain_elements = 2048};

  ChunkShape chunk;
  /// Whether the order of merging follows from a group's shape and the types alone, and the kernel suits any.
  bool is_general = false;
  /// For each pass that has scans, the most that one group's states take.
  std::vector<int> state_bytes{};

  /// Null if the GPU cannot run it.
  static std::optional<ScanPlan> with(const Problem& problem, CellGrouping grouping, int threads,
                                      ChunkShape chunk);
  static ScanPlan general(const Problem& problem);

  static bool accepts(const Problem& problem) { return problem.scans; }
  static Shortlist<ScanPlan> propose(const Request& request);
  [[nodiscard]] ScanDemand demand(const Problem& problem) const;
  Grid list_numbers(NumberLister& lister) const;
  [[nodiscard]] KernelConfig render(const Problem& problem) const;

  [[nodiscard]] Choices choices(const Problem& problem) const;
  static ScanPlan from(const Problem& problem, const Choices& choices);
  [[nodiscard]] const Sizes& owned_box() const { return cells.cell; }
  [[nodiscard]] std::string reason(const Problem& problem) const;

  /// The cells that cover an axis of that extent, wherever peeling makes them start.
  [[nodiscard]] std::int64_t covering_cells(const Problem& problem, int axis, std::int64_t extent) const;
  [[nodiscard]] ScanCounts counts_for(const Problem& problem, Span<std::int64_t> extents) const;
  /// Whether some launch of the kernel may have thread groups of several warps.
  [[nodiscard]] bool may_span_warps() const { return chunk.width == 1 || chunk.size > chunk.lanes_in_warp(); }
  /// How many parts on the one is that a block asks L2 for. It is 0 if even the next would be asked for too
  /// early.
  [[nodiscard]] std::int64_t parts_ahead(const Problem& problem, const ScanCounts& counts) const;
  /// About what one thread needs.
  [[nodiscard]] double registers(const Problem& problem) const;
  /// Into how many stripes a warp cuts its share of a chunk.
  [[nodiscard]] int stripes(const Problem& problem) const;
};

}  // namespace scalarjit
