#pragma once

#include <memory>

#include "plan/common/cost.hpp"
#include "plan/common/schedule.hpp"

namespace scalarjit {

struct CellCode;

struct WindowDemand : Demand {
  double registers = 0;  ///< That a thread needs.
};
double cost_of(const WindowDemand& demand, const Machine& machine);

/// A direct schedule for a text that reads many elements of its tables, as a window or a loop does. The text
/// is written out for a whole cell, whose elements share their loads, checks, branches and loops.
/// templates/window.cuh runs it.
struct WindowPlan {
  static constexpr Schedule schedule = Schedule::direct;
  static constexpr std::string_view name = "window";
  static constexpr ScheduleLimits limits{};

  Cells cells;
  std::shared_ptr<const CellCode> code;

  static bool accepts(const Problem& problem);
  static Shortlist<WindowPlan> propose(const Request& request);
  [[nodiscard]] WindowDemand demand(const Problem& problem) const;
  Grid list_numbers(NumberLister& lister) const;
  [[nodiscard]] KernelConfig render(const Problem& problem) const;

  [[nodiscard]] Choices choices(const Problem& problem) const;
  static WindowPlan from(const Problem& problem, const Choices& choices);
  [[nodiscard]] const Sizes& owned_box() const { return cells.cell; }
  [[nodiscard]] std::string reason(const Problem& problem) const;
};

}  // namespace scalarjit
