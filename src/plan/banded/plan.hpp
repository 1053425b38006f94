#pragma once

#include "plan/common/schedule.hpp"

namespace scalarjit {

/// A direct schedule for a batch's item that writes narrow rows from dense inputs. Items that lie side by
/// side write their rows together. templates/banded.cuh runs it.
struct BandedPlan {
  static constexpr Schedule schedule = Schedule::direct;
  static constexpr std::string_view name = "banded";
  static constexpr ScheduleLimits limits{};

  Cells cells;
  int cells_per_thread = 1;

  static bool accepts(const Problem& problem);
  static const Problem::Operand& output_of(const Problem& problem);
  /// The elements in a row. The last axis counts the rows.
  static std::int64_t length_of(const Problem& problem) {
    return problem.rank() == 1 ? 1 : problem.extents[0];
  }

  /// It answers only for an item of a batch.
  static Shortlist<BandedPlan> propose(const Request& request);
  [[nodiscard]] Demand demand(const Problem& problem) const;
  /// The grid is that of an item with no neighbours.
  Grid list_numbers(NumberLister& lister) const;
  [[nodiscard]] KernelConfig render(const Problem& problem) const;

  [[nodiscard]] Choices choices(const Problem& problem) const;
  static BandedPlan from(const Problem& problem, const Choices& choices);
  [[nodiscard]] const Sizes& owned_box() const { return cells.cell; }
  [[nodiscard]] std::string reason(const Problem& problem) const;
};

}  // namespace scalarjit
