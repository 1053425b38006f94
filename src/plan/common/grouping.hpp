#pragma once

#include <optional>
#include <set>

#include "plan/common/passes.hpp"
#include "plan/common/staging.hpp"
#include "plan/common/warp.hpp"

// How groups fall into cells. A cell holds a few members of each of a few groups, and those groups are a
// pack.

namespace scalarjit {

/// When a thread loads an operand. templates/walk.cuh has the device's side of it.
enum class LoadTime : std::uint8_t { late, early, group_input, group_output };

/// How many there are of each thing in a launch.
struct Counts {
  std::int64_t packs = 1;
  std::int64_t items = 1;  ///< A pack's whole cells.
  std::int64_t row_remainders =
      0;                        ///< The most elements that they leave over in one row along the ragged axis.
  std::int64_t remainders = 0;  ///< The same for all of a pack's rows.
};

struct CellGrouping {
  Cells cells;   ///< Its lane order has every axis.
  Sizes groups;  ///< The cell, cut to one member.
  std::vector<LoadTime> roles;
  /// The reduced axis, if any, along which whole cells leave elements over.
  int ragged_axis = -1;
  /// If set, each row's cells start where this operand's address is a multiple of `peeled_bytes`.
  int anchor = -1;
  int peeled_bytes = 0;
  /// The kept axis, if any, that the cell does not divide. Its last pack moves back to fit, and so repeats
  /// some groups.
  int overlap_axis = -1;

  /// Null if the problem does not allow such cells. `rows` has an entry for each operand, or is empty.
  static std::optional<CellGrouping> of(const Problem& problem, const Sizes& cell, const Axes& order,
                                        bool peels, const std::vector<std::optional<StagedRows>>& rows = {});

  [[nodiscard]] int group_count() const { return static_cast<int>(product_of(groups)); }
  [[nodiscard]] int members() const { return static_cast<int>(product_of(cells.cell)) / group_count(); }
  /// The lane order's reduced axes, or its kept ones.
  [[nodiscard]] Axes order(const Problem& problem, bool reduced) const;

  /// The whole cells along an axis of that extent.
  [[nodiscard]] std::int64_t cells_along(int axis, std::int64_t extent) const {
    return axis == overlap_axis ? divide_up(extent, cells.cell[axis]) : extent / cells.cell[axis];
  }
  /// With `at_most`, the remainders are the most for any extents up to these.
  [[nodiscard]] Counts count(const Problem& problem, Span<std::int64_t> extents, bool at_most = false) const;

  /// For each lane of the first warp, its cell's number along each axis. `width` neighbouring threads belong
  /// to as many thread groups, each of `size` threads whose cells lie `step` apart.
  [[nodiscard]] std::vector<Lanes> deal_to_warp(const Problem& problem, const Sizes& extents, int width,
                                                int size, int step = 1) const;

  /// What one cell of the operands that are loaded early takes of a thread's registers.
  [[nodiscard]] std::int64_t early_bytes(const Problem& problem) const;
  /// The most cells whose code compiles quickly enough. It may be 0.
  [[nodiscard]] std::int64_t most_unroll(const Problem& problem) const;
};

/// Bit p is set if pass p needs the operand's values.
std::uint32_t readers_of(const Problem& problem, const Problem::Operand& operand);

/// Whether the operand makes much of the traffic, so that it is not found in a cache.
bool is_large(const Problem& problem, const Problem::Operand& operand);

/// Whether peeling would give some operand wider words.
bool gains_from_peeling(const CellGrouping& plain, const CellGrouping& peeled);

/// For the same bits in every shape, a cell has as many members as the types decide, along the last reduced
/// axis.
Sizes invariant_cell(const Problem& problem, const Axes& order);

/// The cells and the orders of axes that are worth weighing.
std::set<Sizes> promising_cells(const Problem& problem);
std::set<Axes> promising_orders(const Problem& problem);

}  // namespace scalarjit
