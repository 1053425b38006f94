#include "plan/search.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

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
/// The most that the right number of threads takes off a first estimate.
constexpr double refining_gain = 1.01;
/// The usual room, and then all that two blocks or one can have of a multiprocessor. Fewer blocks hide
/// latency less well, and need more threads each.
constexpr std::array<Room, 3> rooms = {
    {{0, usual_shared_bytes}, {usual_shared_bytes + 1, 113 * 1024}, {113 * 1024 + 1, 227 * 1024}}};
constexpr std::array block_sizes = {256, 512, 128};
constexpr std::array large_block_sizes = {1024, 512};
/// More tiles, and more mappings of each, find slightly better plans at the price of planning time.
constexpr std::size_t most_tiles = 4;
constexpr int most_refined = 6;
constexpr std::int64_t max_tile_elements = 1 << 20;

/// The tuning's tile in the problem's axis order, cut to the extents.
Sizes forced_box(const Problem& problem, const Tuning& tuning) {
  if (tuning.tile.empty()) return {};
  if (std::ssize(tuning.tile) != problem.rank() || std::ranges::min(tuning.tile) < 1) {
    const Sizes extents(problem.extents.rbegin(), problem.extents.rend());
    fail(ErrorCode::invalid_argument, "tile {} needs one positive extent for each of the merged axes {}",
         tuple_text(tuning.tile), tuple_text(extents));
  }
  Sizes box(tuning.tile.rbegin(), tuning.tile.rend());
  for (int axis = 0; axis < problem.rank(); ++axis) box[axis] = std::min(box[axis], problem.extents[axis]);
  const std::int64_t most = tuning.schedule == Schedule::direct ? max_cell_elements : max_tile_elements;
  if (product_of(box) > most) {
    fail(ErrorCode::invalid_argument, "tile {} has {} elements, and this schedule takes at most {}",
         tuple_text(tuning.tile), product_of(box), most);
  }
  return box;
}

/// Whether a direct mapping is too close to dense streaming to be worth a search for tiles. The model is
/// surer of that when no operand runs across the output.
bool is_good_enough(const Problem& problem, const Mapping& direct) {
  const auto runs_across = [](const Problem::Operand& operand) {
    return operand.strides[0] != 0 && operand.order[0] != 0;
  };
  return direct.cost <=
         (std::ranges::any_of(problem.operands, runs_across) ? 1.01 : 1.045) * streaming_cost(problem);
}

/// Whether a search among larger tiles is worth its time: the best so far is slow, and they would still be
/// many.
bool wants_room(const Problem& problem, const Mapping& best, Room room) {
  return best.cost > 1.25 * streaming_cost(problem) && problem.traffic > 500.0 * room.most;
}

void sort_by_cost(const Problem& problem, std::vector<Mapping>& mappings) {
  for (Mapping& mapping : mappings) mapping.cost = cost_of(demand_of(problem, mapping));
  std::ranges::stable_sort(mappings, {}, &Mapping::cost);
}

/// Sets the threads to the cheapest of some numbers, and the cost with them.
void choose_threads(const Problem& problem, Mapping& mapping, const Demand& memory, Span<int> choices) {
  mapping.cost = std::numeric_limits<double>::infinity();
  int best = 0;
  for (const int threads : choices) {
    set_threads(mapping, threads);
    Demand demand = memory;
    add_block_demand(problem, mapping, demand);
    const double cost = cost_of(demand);
    if (cost < mapping.cost) std::tie(mapping.cost, best) = std::tuple{cost, threads};
  }
  set_threads(mapping, best);
}

/// Adds a tile's mappings. A quick search pads and refines only those that look cheapest without conflicts.
void weigh_tile(const Problem& problem, const Tile& tile, int threads, Search search,
                std::vector<Mapping>& weighed) {
  const auto is_hopeless = [&](double cost) {
    return search == Search::quick && !weighed.empty() && cost > refining_gain * weighed.front().cost;
  };
  const Demand memory = memory_demand(problem, tile.extents, tile.block_order);
  const bool is_large = tile.room.most > usual_shared_bytes;
  const Span<int> sizes = is_large ? Span<int>(large_block_sizes) : Span<int>(block_sizes);
  std::vector<Mapping> hopeful;
  for_each_tiled_mapping(problem, tile, [&](Mapping& mapping) {
    const bool has_many_cells = product_of(mapping.box) / product_of(mapping.structure.cell) > 256;
    const int likely = is_large ? 1024 : has_many_cells ? 512 : 256;
    choose_threads(problem, mapping, memory, threads == 0 ? likely : threads);
    const auto place = std::ranges::upper_bound(hopeful, mapping.cost, {}, &Mapping::cost);
    if (search == Search::wide || (place - hopeful.begin() < most_refined && !is_hopeless(mapping.cost))) {
      hopeful.insert(place, mapping);
    }
  });

  int refined = 0;
  for (Mapping& mapping : hopeful) {
    if (is_hopeless(mapping.cost) || (search == Search::quick && refined == most_refined)) break;
    lay_out_shared_memory(problem, mapping, true);
    if (mapping.shared_bytes < tile.room.least || mapping.shared_bytes > tile.room.most) continue;
    choose_threads(problem, mapping, memory, threads == 0 ? sizes : Span<int>(threads));
    const auto place = std::ranges::upper_bound(weighed, mapping.cost, {}, &Mapping::cost);
    weighed.insert(place, std::move(mapping));
    ++refined;
  }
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
  if (only_direct || (!only_tiled && search == Search::quick && is_good_enough(problem, weighed.front())))
    return weighed;

  const int most_shared = most_shared_bytes(options.architecture);
  std::vector<Tile> tiles;
  for (const Room room : rooms) {
    if (room.most > most_shared) break;
    if (room.least > 0 && !weighed.empty() && !wants_room(problem, weighed.front(), room)) break;
    tiles = box.empty() ? propose_tiles(problem, room, search == Search::quick ? most_tiles : 4 * most_tiles)
                        : std::vector{tile_of(problem, box, room)};
    for (const Tile& tile : tiles) weigh_tile(problem, tile, tuning.threads, search, weighed);
  }
  if (weighed.empty()) {
    fail(ErrorCode::invalid_argument,
         "tile {} needs more than the {} bytes of shared memory that a block has",
         tuple_text(Sizes(tiles[0].extents.rbegin(), tiles[0].extents.rend())), most_shared);
  }
  return weighed;
}

}  // namespace scalarjit
