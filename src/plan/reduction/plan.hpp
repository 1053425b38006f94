#pragma once

#include <optional>

#include "plan/common/grouping.hpp"
#include "plan/common/schedule.hpp"
#include "plan/reduction/demand.hpp"

namespace scalarjit {

/// Where a thread keeps its cells from one pass to the next. templates/walk.cuh has the device's side of it.
enum class Residence : std::uint8_t { in_memory, in_shared, in_registers };

/// How a thread goes through its cells: this many at a time.
struct LoopShape {
  int unroll = 1;
  Residence keep = Residence::in_memory;
};

/// The threads that share a pack. templates/thread_group.cuh has the device's side of it.
struct ThreadGroupShape {
  int width = 1;  ///< This many neighbouring threads belong to as many thread groups.
  int size = 1;   ///< Its threads in one block.
  int parts = 1;  ///< Its blocks. They make a cluster, unless it splits.
  /// Whether the parts meet in scratch memory, with a launch for each pass.
  bool splits = false;

  [[nodiscard]] int cluster() const { return splits ? 1 : parts; }
  [[nodiscard]] int lanes_in_warp() const { return std::max(1, warp_lanes / width); }
};

/// Threads replay the text over their groups. templates/reduction.cuh runs it.
struct ReductionPlan : CellGrouping {
  static constexpr Schedule schedule = Schedule::reduction;
  /// The plain kernel has few threads for its elements.
  static constexpr ScheduleLimits limits{.plain_elements = 2048};
  /// A thread adds up this many cells one after another, as in templates/replay.cuh. More need a cascade.
  static constexpr std::int64_t plain_rounds = 64;

  ThreadGroupShape thread_group;
  LoopShape whole;      ///< Through a pack's whole cells.
  LoopShape remainder;  ///< Through what those leave over along the ragged axis.
  /// Set if a block owns a tile of whole groups, so that operands can be staged.
  std::optional<Tiling> tiling{};
  /// Whether the thread group follows from each launch's extents alone, and the kernel suits any.
  bool is_general = false;
  /// If there are partial sums, the blocks. Each of their thread groups then takes many packs in turn.
  std::int64_t blocks = 0;

  /// Null if the GPU cannot run it. A tiling need not be laid out yet.
  static std::optional<ReductionPlan> with(const Problem& problem, CellGrouping grouping, int threads,
                                           ThreadGroupShape thread_group, LoopShape loop,
                                           std::optional<Tiling> tiling = {});
  void make_general();
  /// The thread group that sums each group in an order that its shape and the types alone decide.
  static ThreadGroupShape general_thread_group(const Problem& problem, const Counts& counts, int members);

  static bool accepts(const Problem& problem) { return problem.reduces && !problem.scans; }
  static Shortlist<ReductionPlan> propose(const Request& request);
  [[nodiscard]] ReductionDemand demand(const Problem& problem) const;
  Grid list_numbers(NumberLister& lister) const;
  [[nodiscard]] KernelConfig render(const Problem& problem) const;

  [[nodiscard]] Choices choices(const Problem& problem) const;
  static ReductionPlan from(const Problem& problem, const Choices& choices);
  [[nodiscard]] const Sizes& owned_box() const { return tiling ? tiling->tile : cells.cell; }
  [[nodiscard]] std::string reason(const Problem& problem) const;

  /// The cells that one thread takes of a pack's `items`.
  [[nodiscard]] std::int64_t rounds(std::int64_t items) const {
    return divide_up(items, std::int64_t{thread_group.size} * thread_group.parts);
  }
  /// The copies of each partial sum.
  [[nodiscard]] std::int64_t partial_sums() const { return blocks * (cells.threads / thread_group.size); }
  /// Whether every launch of the kernel has thread groups of this size.
  [[nodiscard]] bool has_fixed_thread_group() const {
    return !is_general && (thread_group.size == 1 || blocks > 0);
  }
  /// Whether some launch of the kernel may have thread groups of several warps.
  [[nodiscard]] bool may_span_warps() const {
    return is_general || (thread_group.width == 1 && !has_fixed_thread_group()) ||
           thread_group.size > thread_group.lanes_in_warp();
  }
  /// For each lane of the first warp, its cell's number along each axis.
  [[nodiscard]] std::vector<Lanes> first_warp(const Problem& problem) const {
    return deal_to_warp(problem, tiling ? tiling->tile : problem.extents, thread_group.width,
                        thread_group.size);
  }
  /// Where each operand's cell lies among the bytes that a thread keeps in shared memory for one round. The
  /// last number is their total.
  [[nodiscard]] std::vector<int> stash(const Problem& problem) const;
  /// About what one thread needs.
  [[nodiscard]] double registers(const Problem& problem) const;
  /// How many blocks the compiler is to leave registers for on a multiprocessor.
  [[nodiscard]] int resident(const Problem& problem) const;
  /// What a launch asks for, and the most that the compiler adds to it for merging states.
  [[nodiscard]] std::int64_t shared_bytes(const Problem& problem) const;
  [[nodiscard]] std::int64_t merging_bytes(const Problem& problem, bool at_most) const;
};

}  // namespace scalarjit
