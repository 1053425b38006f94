#include <algorithm>

#include "plan/common/access.hpp"
#include "plan/skewed/plan.hpp"

namespace scalarjit {
namespace {

/// From here on, rows are skewed for the sake of whole sectors too, since a spare cell or two cost little.
constexpr std::int64_t long_row_bytes = 1024;

/// How many axes make up a row in this launch. The planner has merged all that always do.
int axes_in_row(const NumberLister& lister) {
  const Problem& problem = lister.problem();
  std::int64_t length = lister.extent(0).value;
  int axis = 1;
  for (; axis < problem.rank() && problem.indices.empty(); length *= lister.extent(axis++).value) {
    const auto continues = [&](const Problem::Operand& operand) {
      return lister.stride(operand, axis).value == operand.strides[0] * length;
    };
    if (lister.extent(axis).value > 1 && !std::ranges::all_of(problem.operands, continues)) break;
  }
  return axis;
}

}  // namespace

Grid SkewedPlan::list_numbers(NumberLister& lister) const {
  const int rank = lister.problem().rank();
  const Problem::Operand& output = lister.problem().operands[leader];
  const int row_axes = axes_in_row(lister);
  std::int64_t length = 1;
  std::int64_t rows = 1;
  Alignment starts;
  starts &= output.alignment;
  starts &= output.origin;
  for (int axis = 0; axis < rank; ++axis) {
    (axis < row_axes ? length : rows) *= lister.extent(axis).value;
    if (axis >= row_axes) starts &= lister.stride(output, axis).value;
  }

  // The kernel is right with or without a skew. A single row always has one, since it is free there
  // and covers any pointer that a prepared op may get.
  const std::int64_t cell_bytes = cells.cell[0] * output.size;
  const std::int64_t row_bytes = length * output.size;
  const std::int64_t wanted = row_bytes >= long_row_bytes ? sector_bytes : cell_bytes;
  const bool skews = cells.cell[0] > 1 && (rows == 1 || starts.bytes(sector_bytes) < wanted);
  const std::int64_t in_row = divide_up(
      skews ? round_up(row_bytes + sector_bytes - output.size, sector_bytes) : row_bytes, cell_bytes);

  lister.put({}, "items", lister.count_type(), {in_row * rows, true});
  if (rank > 1) {
    lister.put_each({}, "grid", lister.divisor_type(), [&](int axis) {
      if (axis == rank - 1) return NumberLister::literal(1);
      return Number{axis == 0 ? in_row : axis < row_axes ? 1 : lister.extent(axis).value, true};
    });
  }
  lister.put({}, "length", lister.offset_type(), {length, true});
  lister.put({}, "skew_mask", NumberType::u32, {skews ? sector_bytes - 1 : 0, true});
  lister.put_operands(cells);
  return {divide_up(in_row * rows, std::int64_t{cells.threads} * cells_per_thread)};
}

}  // namespace scalarjit
