#include "plan/search.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "plan/cost.hpp"
#include "plan/direct.hpp"
#include "plan/staging.hpp"
#include "plan/tiled.hpp"
#include "plan/tiles.hpp"

namespace scalarjit {
namespace {

/// Up to here the plain kernel is one block a multiprocessor, so a better one would save little and cost a
/// compile.
constexpr std::int64_t small_problem = 32768;
/// No tile could do better than a direct mapping with this cost.
constexpr double good_enough = 1.03;
constexpr std::int64_t max_tile_elements = 1 << 20;

/// The tuning's tile in the problem's axis order, cut to the extents.
Sizes forced_box(const Problem& problem, const Tuning& tuning) {
  if (tuning.tile.empty()) return {};
  if (std::ssize(tuning.tile) != problem.rank() || std::ranges::min(tuning.tile) < 1) {
    Sizes extents;
    for (const Problem::Axis& axis : problem.axes) extents.insert(extents.begin(), axis.extent);
    fail(ErrorCode::invalid_argument, "tile {} needs one positive extent for each of the merged axes {}",
         tuple_text(tuning.tile), tuple_text(extents));
  }
  Sizes box(tuning.tile.rbegin(), tuning.tile.rend());
  for (int axis = 0; axis < problem.rank(); ++axis)
    box[axis] = std::min(box[axis], problem.axes[axis].extent);
  const std::int64_t most = tuning.schedule == Schedule::direct ? max_cell_elements : max_tile_elements;
  if (product_of(box) > most) {
    fail(ErrorCode::invalid_argument, "tile {} has {} elements, and this schedule takes at most {}",
         tuple_text(tuning.tile), product_of(box), most);
  }
  return box;
}

void sort_by_cost(const Problem& problem, std::vector<Mapping>& mappings) {
  for (Mapping& mapping : mappings) mapping.cost = cost_of(demand_of(problem, mapping));
  std::ranges::stable_sort(mappings, {}, &Mapping::cost);
}

/// Adds the tiled mappings. Conflicts only add to a cost, so those already dearer than the best are not
/// padded.
void weigh_tiles(const Problem& problem, const std::vector<Sizes>& tiles, int threads, Search search,
                 std::vector<Mapping>& weighed) {
  std::vector<Mapping> hopeful;
  for (const Sizes& tile : tiles)
    std::ranges::move(tiled_mappings(problem, tile, threads), std::back_inserter(hopeful));
  sort_by_cost(problem, hopeful);
  double best = weighed.empty() ? std::numeric_limits<double>::infinity() : weighed.front().cost;
  for (Mapping& mapping : hopeful) {
    if (search == Search::quick && mapping.cost >= best && &mapping != hopeful.data()) break;
    lay_out_shared_memory(problem, mapping, true);
    if (mapping.shared_bytes > max_shared_bytes) continue;
    mapping.cost = cost_of(demand_of(problem, mapping));
    best = std::min(best, mapping.cost);
    weighed.push_back(std::move(mapping));
  }
  std::ranges::stable_sort(weighed, {}, &Mapping::cost);
}

}  // namespace

bool takes_plain_kernel(const Problem& problem, const PlanOptions& options) {
  const Tuning& tuning = options.tuning;
  const bool is_tuned = tuning.schedule == Schedule::direct || tuning.schedule == Schedule::tiled ||
                        !tuning.tile.empty() || tuning.threads != 0;
  return options.form == Form::plain || problem.is_empty || (problem.count() <= small_problem && !is_tuned);
}

std::vector<Mapping> search_mappings(const Problem& problem, const PlanOptions& options, Search search) {
  const Tuning& tuning = options.tuning;
  if (tuning.threads < 0 || tuning.threads > 1024 || tuning.threads % warp_lanes != 0) {
    fail(ErrorCode::invalid_argument, "a block cannot have {} threads; give a multiple of 32 up to 1024",
         tuning.threads);
  }
  std::vector<Mapping> weighed;
  if (search == Search::quick && takes_plain_kernel(problem, options)) {
    weighed.push_back(plain_mapping(problem));
    sort_by_cost(problem, weighed);
    return weighed;
  }

  const Sizes box = forced_box(problem, tuning);
  const bool only_direct = tuning.schedule == Schedule::direct;
  const bool only_tiled = tuning.schedule == Schedule::tiled || (!only_direct && !box.empty());
  if (!only_tiled) weighed = direct_mappings(problem, box, tuning.threads);
  sort_by_cost(problem, weighed);
  if (only_direct || (!only_tiled && search == Search::quick && weighed.front().cost <= good_enough))
    return weighed;

  const std::vector<Sizes> tiles =
      box.empty() ? propose_tiles(problem, search == Search::quick ? 3 : 12) : std::vector<Sizes>(1, box);
  weigh_tiles(problem, tiles, tuning.threads, search, weighed);
  if (weighed.empty()) {
    fail(ErrorCode::invalid_argument,
         "tile {} needs more than the {} bytes of shared memory that a block has",
         tuple_text(Sizes(tiles[0].rbegin(), tiles[0].rend())), max_shared_bytes);
  }
  return weighed;
}

}  // namespace scalarjit
