#pragma once

#include "plan/common/schedule.hpp"

namespace scalarjit {

/// Each thread has one cell, and nothing leaves its registers. templates/direct.cuh runs it, or
/// templates/sharing.cuh if lanes share out the awkward cells.
struct DirectPlan {
  static constexpr Schedule schedule = Schedule::direct;
  /// Up to that size, the plain kernel is one block a multiprocessor.
  static constexpr ScheduleLimits limits{.plain_elements = 32768, .tile_elements = max_cell_elements};

  Cells cells;

  /// With 0 threads, the usual number.
  static DirectPlan with(const Problem& problem, const Sizes& cell, bool wraps, int threads,
                         bool shares = false);

  /// The cells along an axis, or its elements if cells wrap.
  [[nodiscard]] std::int64_t items_along(const Problem& problem, int axis, std::int64_t extent) const;

  static bool accepts(const Problem& problem) { return !problem.reduces; }
  static Shortlist<DirectPlan> propose(const Request& request);
  [[nodiscard]] Demand demand(const Problem& problem) const;
  Grid list_numbers(NumberLister& lister) const;
  [[nodiscard]] KernelConfig render(const Problem& problem) const;

  [[nodiscard]] Choices choices(const Problem& problem) const;
  static DirectPlan from(const Problem& problem, const Choices& choices);
  [[nodiscard]] const Sizes& owned_box() const { return cells.cell; }
  [[nodiscard]] std::string reason(const Problem& problem) const;
};

}  // namespace scalarjit
