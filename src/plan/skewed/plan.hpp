#pragma once

#include "plan/common/schedule.hpp"

namespace scalarjit {

/// A direct schedule whose kernel knows only that rows are contiguous, and finds their alignment as it runs.
/// One kernel then serves items that would each have their own. templates/skewed.cuh runs it.
struct SkewedPlan {
  static constexpr Schedule schedule = Schedule::direct;
  static constexpr std::string_view name = "skewed";
  static constexpr ScheduleLimits limits{};

  Cells cells;
  int leader = 0;  ///< Which of the problem's operands the cells are aligned to.
  int cells_per_thread = 1;

  /// Whether it can run the problem, and well enough to need no rival.
  static bool accepts(const Problem& problem);

  /// It answers only for Form::general.
  static Shortlist<SkewedPlan> propose(const Request& request);
  [[nodiscard]] Demand demand(const Problem& problem) const;
  Grid list_numbers(NumberLister& lister) const;
  [[nodiscard]] KernelConfig render(const Problem& problem) const;

  [[nodiscard]] Choices choices(const Problem& problem) const;
  static SkewedPlan from(const Problem& problem, const Choices& choices);
  [[nodiscard]] const Sizes& owned_box() const { return cells.cell; }
  [[nodiscard]] std::string reason(const Problem& problem) const;
};

}  // namespace scalarjit
