#pragma once

#include "strips.hpp"

// The CPU's schedule for a text that does not reduce. A tile is a few strips, side by side along
// Plan::across.

namespace sj::detail {

/// Most operands are read where they lie.
template <class Operand, class Where>
SJ_INLINE void fetch_tile(const Operand&, const Where&, int64_t, int64_t) {}

/// And the processor foresees where their next strips are.
template <class Operand, class Where>
SJ_INLINE void announce_strip(const Operand&, const Where&, int64_t) {}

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
    const int64_t width = this->template size_along<Plan::inner>(corner);
    const int64_t height = this->template size_along<Plan::across>(corner);
    const int64_t ahead = width < 256 ? 6 : 2;
    (fetch_tile(operands, corner, width, height), ...);
    for (int64_t row = 0; row < height; ++row) {
      Point<Plan> first = corner;
      first.at[Plan::across] += row;
      Point<Plan> later = first;
      later.at[Plan::across] += ahead;
      if (row + ahead < height) (announce_strip(operands, later, width), ...);
      run_strip<Plan, true>(
          width, [&](int64_t, auto&... values) { statement(values...); }, cursor_of(operands, first)...);
    }
  }
};

}  // namespace sj::detail
