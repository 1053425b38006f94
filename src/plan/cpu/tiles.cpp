#include <algorithm>
#include <bit>
#include <cstdlib>
#include <functional>
#include <limits>
#include <numeric>

#include "plan/cpu/rules.hpp"

namespace scalarjit::cpu {
namespace {

using Streamed = std::vector<const Problem::Operand*>;

/// The axis along which an operand has the rest of the cache lines that a strip touches, or -1 if it uses
/// them whole.
int axis_within_lines(const Problem& problem, const Problem::Operand& operand) {
  const std::int64_t step = std::abs(operand.strides[0]);
  const auto found = std::ranges::find_if(operand.order, [](int axis) { return axis != 0; });
  if (found == operand.order.end()) return -1;
  const std::int64_t next = std::abs(operand.strides[*found]);
  const bool is_short = step == 0 ? problem.extents[0] <= short_loop : step * problem.extents[0] < line_bytes;
  return next < step || (is_short && next < line_bytes) ? *found : -1;
}

/// Whether it is better to stage an operand than to read it by its stride. A few long runs are not, as the
/// compiler then shuffles them into vectors.
bool wants_buffer(const Problem& problem, const Problem::Operand& operand) {
  constexpr int vector_bytes = 16;
  const int axis = axis_within_lines(problem, operand);
  const std::int64_t step = std::abs(operand.strides[0]);
  if (axis < 0 || step <= std::abs(operand.strides[axis]) || !may_stage(problem, operand)) return false;
  const bool turns = std::abs(operand.strides[axis]) == operand.size &&
                     std::min(problem.extents[0], problem.extents[axis]) >=
                         std::max(vector_bytes / operand.size, short_step + 1);
  return turns || (step >= line_bytes && problem.extents[0] > short_loop);
}

/// The smallest tile in which every operand has stretches of this many bytes, as far as it has any.
Sizes tile_for_stretches(const Problem& problem, const Streamed& streamed, std::int64_t bytes) {
  Sizes tile(problem.rank(), 1);
  tile[0] = std::min<std::int64_t>(problem.extents[0], 2 * short_loop);
  for (const Problem::Operand* operand : streamed) {
    std::int64_t covered = operand->size;
    for (const int axis : operand->order) {
      const std::int64_t stride = std::abs(operand->strides[axis]);
      if (covered >= bytes || stride > covered + line_bytes) break;
      const auto wanted = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(divide_up(bytes, stride)));
      tile[axis] = std::max(tile[axis], std::min(wanted, problem.extents[axis]));
      covered = stride * tile[axis];
    }
  }
  return tile;
}

/// With the longest stretches that leave a tile in L2 and in its buffers.
std::optional<Sizes> largest_tile(const Problem& problem, const Streamed& streamed) {
  constexpr std::int64_t page_bytes = 4096;
  constexpr std::int64_t most_bytes = 128 << 10;
  for (std::int64_t bytes = page_bytes; bytes >= 1; bytes /= 2) {
    const Sizes tile = tile_for_stretches(problem, streamed, bytes);
    const std::int64_t strips =
        std::accumulate(tile.begin() + 1, tile.end(), std::int64_t{1}, std::multiplies());
    const auto fits = [&](const Problem::Operand* operand) {
      return strips * tile[0] * std::max(operand->size, 2) <= most_bytes &&
             (!wants_buffer(problem, *operand) || fits_buffer(*operand, tile[0], strips));
    };
    if (std::ranges::all_of(streamed, fits)) return tile;
  }
  return std::nullopt;
}

/// Tiles follow each other along the axis on which some operand's next one is nearest.
void order_by_nearness(LoopPlan& plan, const Streamed& streamed) {
  std::ranges::stable_sort(plan.order, {}, [&](int axis) {
    std::int64_t nearest = std::numeric_limits<std::int64_t>::max();
    for (const Problem::Operand* operand : streamed) {
      if (operand->strides[axis] != 0)
        nearest = std::min(nearest, std::abs(operand->strides[axis]) * plan.tile[axis]);
    }
    return nearest;
  });
}

}  // namespace

void choose_tiles(LoopPlan& plan, const Problem& problem) {
  constexpr std::int64_t long_strip = LoopPlan::block_elements / 4;
  const Streamed streamed = streamed_operands(problem);
  const bool disagrees =
      !plan.is_plain && std::ranges::any_of(streamed, [&](const Problem::Operand* operand) {
        return axis_within_lines(problem, *operand) > 0;
      });
  const std::optional<Sizes> tile = disagrees ? largest_tile(problem, streamed) : std::nullopt;
  plan.across = 1;
  if (!tile) {
    plan.tile[0] = long_strip;
    if (problem.rank() > 1) plan.tile[1] = std::max<std::int64_t>(long_strip / problem.extents[0], 1);
    return;
  }

  plan.tile = *tile;
  if (plan.tile[1] < vector_lanes)
    plan.across =
        static_cast<int>(std::max_element(plan.tile.begin() + 1, plan.tile.end()) - plan.tile.begin());
  Axes spanned;
  for (int axis = 1; axis < problem.rank(); ++axis) {
    if (plan.tile[axis] > 1) spanned.push_back(axis);
  }
  for (const Problem::Operand* operand : streamed) {
    if (wants_buffer(problem, *operand)) stage(plan, *operand, spanned);
  }
  plan.jumps = problem.extents[0] > short_loop && (plan.tile[0] < problem.extents[0] || plan.across != 1);
  order_by_nearness(plan, streamed);
}

}  // namespace scalarjit::cpu
