#include "plan/common/warp.hpp"

#include <algorithm>
#include <limits>

namespace scalarjit {

std::vector<Lanes> deal_cells(const Sizes& box, const Sizes& cell, const Axes& order) {
  std::vector<Lanes> numbers(box.size(), Lanes{});
  int period = 1;
  for (const int axis : order) {
    const auto cells = static_cast<int>(std::min<std::int64_t>(divide_up(box[axis], cell[axis]), warp_lanes));
    for (int lane = period; lane < warp_lanes; ++lane) numbers[axis][lane] = lane / period % cells;
    period = std::min(period * cells, warp_lanes);
  }
  return numbers;
}

Lanes cell_addresses(const Sizes& box, const Cells& cells, const Sizes& strides) {
  Lanes addresses{};
  std::int64_t period = 1;
  for (const int axis : cells.lane_order) {
    const std::int64_t end =
        std::min<std::int64_t>(period * divide_up(box[axis], cells.cell[axis]), warp_lanes);
    for (std::int64_t lane = period; lane < end; ++lane)
      addresses[lane] = addresses[lane - period] + cells.cell[axis] * strides[axis];
    period = end;
  }
  return addresses;
}

int shared_wavefronts(const Lanes& addresses, int word) {
  // The banks serve 128 bytes a pass, so wide words go a half or a quarter of the warp at a time.
  const int shift = word == 16 ? 4 : word == 8 ? 3 : 2;
  const int group = 128 >> shift;
  int total = 0;
  for (int first = 0; first < warp_lanes; first += group) {
    std::array<std::int64_t, warp_lanes> latest{};
    std::array<int, warp_lanes> passes{};
    int most = 1;
    for (int lane = first; lane < first + group; ++lane) {
      const std::int64_t slot = addresses[lane] >> shift;
      const std::int64_t bank = slot & (group - 1);
      if (passes[bank] == 0 || latest[bank] != slot) most = std::max(most, ++passes[bank]);
      latest[bank] = slot;
    }
    total += most;
  }
  return total;
}

int distinct_blocks(Lanes addresses, int bytes) {
  for (std::int64_t& address : addresses) address &= -bytes;
  if (!std::ranges::is_sorted(addresses)) std::ranges::sort(addresses);
  return static_cast<int>(std::unique(addresses.begin(), addresses.end()) - addresses.begin());
}

double touched_blocks(const Lanes& addresses, std::int64_t length, int alignment, int bytes) {
  // Counted in steps of the alignment, a piece reaches as far as the blocks that it may begin or end in.
  const std::int64_t step = std::min(alignment, bytes);
  std::int64_t covered = 0;
  std::int64_t end = std::numeric_limits<std::int64_t>::min();
  for (const std::int64_t address : addresses) {
    const std::int64_t begin = std::max(address & -step, end);
    end = ((address + length - 1) & -step) + bytes;
    covered += end - begin;
  }
  return static_cast<double>(covered) / bytes;
}

}  // namespace scalarjit
