#include <algorithm>
#include <bit>

#include "plan/common/passes.hpp"
#include "plan/cpu/plan.hpp"
#include "plan/groups.hpp"
#include "plan/lookups/tallies.hpp"

namespace scalarjit {
namespace {

/// How a launch's elements fall into tiles.
struct TileCounts {
  std::int64_t tiles = 1;
  std::int64_t strips = 1;    ///< Along the reduced axes.
  std::int64_t elements = 1;  ///< Of a whole tile.
};

TileCounts count_tiles(const LoopPlan& plan, const NumberLister& lister) {
  TileCounts counts;
  for (int axis = 0; axis < lister.problem().rank(); ++axis) {
    const bool is_reduced = lister.problem().axes[axis].is_reduced();
    const std::int64_t extent = lister.extent(axis).value;
    (is_reduced ? counts.strips : counts.tiles) *= divide_up(extent, plan.tile[axis]);
    counts.elements *= is_reduced ? extent : std::min(extent, plan.tile[axis]);
  }
  return counts;
}

void put_count(NumberLister& lister, std::string_view name, std::int64_t value) {
  lister.put({}, name, NumberType::i64, {value, true});
}

void put_members(NumberLister& lister, const TileCounts& counts) {
  const Problem& problem = lister.problem();
  const std::int64_t members = group_size(problem.reduced_axes, lister.caller_extents());
  put_count(lister, "strips", members == 0 ? 0 : counts.strips);
  put_count(lister, "group_size", members);
  if (!problem.expression->finds_positions) return;
  lister.put_each({}, "positions", NumberType::i64, [&](int axis) {
    if (!problem.axes[axis].is_reduced()) return NumberLister::literal(0);
    return Number{index_stride(problem, group_index, problem.axes[axis].caller_axis, lister.caller_extents()),
                  true};
  });
}

/// The parts grow with every extent, so no launch needs more scratch than the largest.
Grid put_parts(const LoopPlan& plan, NumberLister& lister, const TileCounts& counts) {
  const Problem& problem = lister.problem();
  const std::int64_t parts =
      std::clamp<std::int64_t>(counts.elements / LoopPlan::block_elements, 1, plan.most_parts);
  const Step step = lister.step();
  put_count(lister, "parts", parts);
  put_count(lister, "step", step.number);
  lister.put({}, "scratch", NumberType::u64, {std::bit_cast<std::int64_t>(step.scratch), true});

  const int passes = reducing_passes(problem);
  const std::int64_t groups = plan.lanes_are_groups(problem) ? plan.tile[plan.inner] : 1;
  return {.blocks = counts.tiles * (step.number < passes || finishes_all(problem) ? parts : 1),
          .steps = passes + 1,
          .scratch_bytes = round_up(passes * counts.tiles * parts * groups * most_state_bytes(problem),
                                    scratch_alignment)};
}

}  // namespace

Grid LoopPlan::list_numbers(NumberLister& lister) const {
  const Problem& problem = lister.problem();
  const TileCounts counts = count_tiles(*this, lister);
  // Merging one element of a private table takes as long as many updates.
  const std::int64_t least_elements = std::max(block_elements, 128 * private_elements(problem, cells));
  const std::int64_t tiles_per_block =
      most_parts > 1 ? 1 : divide_up(least_elements, std::max<std::int64_t>(counts.elements, 1));
  lister.put_each({}, "extents", NumberType::i64, [&](int axis) { return lister.extent(axis); });
  lister.put_each({}, "tile", NumberType::i64, [&](int axis) {
    const bool is_side = !problem.reduces && (axis == inner || axis == across || tile[axis] > 1);
    return is_side ? lister.fixed(tile[axis]) : NumberLister::literal(tile[axis]);
  });
  put_count(lister, "tiles", counts.tiles);
  put_count(lister, "tiles_per_block", tiles_per_block);
  if (problem.reduces) put_members(lister, counts);
  const Grid grid =
      most_parts > 1 ? put_parts(*this, lister, counts) : Grid{divide_up(counts.tiles, tiles_per_block)};
  if (cells.private_tables != 0) put_private_blocks(lister, cells, grid.blocks, grid.blocks);
  lister.put_operands(cells);
  return grid;
}

}  // namespace scalarjit
