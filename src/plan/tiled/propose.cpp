#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <tuple>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "plan/tiled/variants.hpp"

namespace scalarjit {
namespace {

/// The most that the right number of threads takes off a first estimate.
constexpr double refining_gain = 1.01;
/// Likewise for a tweak.
constexpr double tweaking_gain = 1.05;
/// Where no operand runs across the output, tiles that promise less than this are no faster, and compile
/// slowly.
constexpr double least_lengthwise_gain = 1.03;
constexpr std::array block_sizes = {256, 512, 128};
constexpr std::array large_block_sizes = {1024, 512};
/// More tiles, and more variants of each, find slightly better plans at the price of planning time.
constexpr std::size_t most_tiles = 3;
constexpr std::size_t most_large_tiles = 2;
constexpr int most_refined = 4;

bool has_operand_across(const Problem& problem) {
  return std::ranges::any_of(problem.operands, [](const Problem::Operand& operand) {
    return operand.strides[0] != 0 && operand.order[0] != 0;
  });
}

/// Whether a rival is too close to dense streaming to be worth a search for tiles. The model is surer of that
/// when no operand runs across the output.
bool is_good_enough(const Problem& problem, double cost) {
  return cost <= (has_operand_across(problem) ? 1.01 : 1.045) * streaming_cost(problem);
}

/// Whether a search among larger tiles is worth its time: the best so far is slow, and they would still be
/// many.
bool wants_room(const Problem& problem, double cost, Room room) {
  return std::isinf(cost) || (cost > 1.25 * streaming_cost(problem) && problem.traffic > 500.0 * room.most);
}

double best_cost(const Request& request, const Shortlist<TiledPlan>& shortlist) {
  return shortlist.empty() ? request.rival : std::min(request.rival, shortlist.front().cost);
}

/// Sets the threads to the cheapest of some numbers, and returns the cost with them.
double choose_threads(const Problem& problem, TiledPlan& plan, const Demand& memory, Span<int> choices) {
  double least = std::numeric_limits<double>::infinity();
  int best = 0;
  for (const int threads : choices) {
    set_threads(problem, plan, threads);
    const double cost = cost_of(plan.demand_with(problem, memory), problem.machine);
    if (cost < least) std::tie(least, best) = std::tuple{cost, threads};
  }
  set_threads(problem, plan, best);
  return least;
}

/// Adds a tile's variants. A quick search pads and refines only those that look cheapest without conflicts.
void weigh_tile(const Request& request, const TileShape& tile, Shortlist<TiledPlan>& shortlist) {
  const Problem& problem = request.problem;
  const bool is_quick = request.search == SearchEffort::quick;
  const auto is_hopeless = [&](double cost) {
    return is_quick && cost > refining_gain * best_cost(request, shortlist);
  };
  const Demand memory = memory_demand(problem, tile.extents, tile.block_order, tile.patch);
  const bool is_large = tile.room.most > usual_shared_bytes;
  const Span<int> sizes = is_large ? Span<int>(large_block_sizes) : Span<int>(block_sizes);

  Shortlist<TiledPlan> hopeful;
  const auto estimate_variant = [&](TiledPlan& plan) {
    const bool has_many_cells = product_of(plan.tiling.box) / product_of(plan.cells.cell) > 256;
    const int likely = is_large ? 1024 : has_many_cells ? 512 : 256;
    const double cost =
        choose_threads(problem, plan, memory, request.threads == 0 ? likely : request.threads);
    const bool is_among_best = std::ssize(hopeful) < most_refined || cost < hopeful[most_refined - 1].cost;
    if (!is_quick || (is_among_best && !is_hopeless(cost / tweaking_gain))) add_to(hopeful, {plan, cost});
  };
  for_each_variant(problem, tile, estimate_variant);
  if (is_quick && std::ssize(hopeful) > most_refined) hopeful.resize(most_refined);
  for (auto& [plan, estimate] : Shortlist<TiledPlan>(hopeful))
    for_each_tweak(problem, std::move(plan), estimate_variant);

  int refined = 0;
  for (auto& [plan, estimate] : hopeful) {
    if (is_hopeless(estimate) || (is_quick && refined == most_refined)) break;
    pad(problem, plan);
    if (plan.tiling.shared_bytes < tile.room.least || plan.tiling.shared_bytes > tile.room.most) continue;
    const double cost =
        choose_threads(problem, plan, memory, request.threads == 0 ? sizes : Span<int>(request.threads));
    if (may_persist(problem, plan)) {
      TiledPlan persistent = plan;
      persistent.persists = true;
      weigh(problem, std::move(persistent), shortlist);
    }
    add_to(shortlist, {std::move(plan), cost});
    ++refined;
  }
}

}  // namespace

Shortlist<TiledPlan> TiledPlan::propose(const Request& request) {
  const Problem& problem = request.problem;
  const bool is_quick = request.search == SearchEffort::quick;
  if (request.form == Form::plain || (is_quick && is_good_enough(problem, request.rival))) return {};

  Shortlist<TiledPlan> shortlist;
  const std::set<Sizes> shapes = request.box.empty() ? tile_shapes(problem) : std::set<Sizes>();
  std::vector<TileShape> tiles;
  for (const Room room : rooms) {
    if (room.most > problem.machine.block_shared_bytes) break;
    if (room.least > 0 && !wants_room(problem, best_cost(request, shortlist), room)) break;
    const std::size_t most = (room.least > 0 ? most_large_tiles : most_tiles) * (is_quick ? 1 : 5);
    tiles = request.box.empty() ? propose_tiles(problem, shapes, room, most)
                                : std::vector{tile_of(problem, request.box, room)};
    for (const TileShape& tile : tiles) {
      if (!is_quick || room.least == 0 || tile.promise < best_cost(request, shortlist))
        weigh_tile(request, tile, shortlist);
    }
  }
  if (shortlist.empty() && request.schedule) {
    fail(ErrorCode::invalid_argument,
         "tile {} needs more than the {} bytes of shared memory that a block has",
         tuple_text(Sizes(tiles[0].extents.rbegin(), tiles[0].extents.rend())),
         problem.machine.block_shared_bytes);
  }
  if (is_quick && !has_operand_across(problem) &&
      least_lengthwise_gain * best_cost(request, shortlist) > request.rival)
    return {};
  return shortlist;
}

}  // namespace scalarjit
