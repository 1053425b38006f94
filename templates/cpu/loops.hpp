#pragma once

#include "tiles.hpp"

// The CPU's schedule for a text that does not reduce. The loop around a tile's strips runs along
// Plan::across, and is vectorised in their place if they are very short.

namespace sj::detail {

template <class Plan>
struct Loops : Tiles<Plan> {
  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, const Operands&... operands) const {
    const int64_t first = this->block * this->tiles_per_block;
    const int64_t end = min(first + this->tiles_per_block, this->tiles);
    this->template for_each_tile<typename Plan::Order>(
        first, end, {}, [&](const Point<Plan>& corner) { run_tile(corner, statement, operands...); });
  }

  template <class Statement, class... Operands>
  SJ_INLINE void run_tile(const Point<Plan>& corner, const Statement& statement,
                          const Operands&... operands) const {
    const Tile<Plan> tile = this->tile_at(corner, Below<Plan::rank + 1>());
    const int64_t width = tile.sizes.at[Plan::inner];
    const int64_t height = tile.sizes.at[Plan::across];
    const int64_t ahead = width < 256 ? 6 : 2;
    (open_tile(operands, tile), ...);
    Tile<Plan> edge = tile;
    edge.sizes.at[Plan::across] = 1;
    edge.for_each_strip([&](const Point<Plan>& top) {
      for (int64_t row = 0; row < height; ++row) {
        Point<Plan> first = top;
        first.at[Plan::across] += row;
        Point<Plan> later = first;
        later.at[Plan::across] += ahead;
        if (row + ahead < height) (announce_strip(operands, later, width), ...);
        run_strip<Plan, true>(
            width, [&](int64_t, auto&... values) { statement(values...); }, cursor_of(operands, first)...);
      }
    });
    (close_tile(operands, tile), ...);
  }
};

}  // namespace sj::detail
