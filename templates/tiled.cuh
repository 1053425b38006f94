#pragma once

#include "staging.cuh"

// The tiled schedule: a block owns a box of elements. It stages inputs in, computes its cells, and stages
// outputs out. Operands that are not staged stay in global memory.

namespace sj::detail {

template <class Plan>
struct Tiled : TileGrid<Plan> {
  using Cell = typename Plan::Cell;
  using Where = Site<uint32_t, Cell, typename Plan::Ragged>;
  static constexpr int rank = Cell::rank;

  Array<Divisor<uint32_t>, rank> cells;  // Cells along each axis of a tile.
  int tiles;  // If blocks persist, how many tiles there are, and how many blocks to share them.
  int blocks;

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, const Operands&... operands) const {
    follow_previous_grid();
    if constexpr (Plan::persists) {
      // With one block on a multiprocessor, DRAM would idle while it stores. So it loads its next tile
      // meanwhile.
      const int stride = min(multiprocessors(), blocks);
      if (int(this->block) >= stride) return;
#pragma unroll 1
      for (int next = this->block; next < tiles + stride; next += stride) {
        const Tile<Plan> own = numbered(next - stride);
        const Tile<Plan> coming = numbered(next);
        if (next >= stride) compute_tile(own, statement, moved_to(own, operands)...);
        if (next < tiles) load_tile(coming, moved_to(coming, operands)...);
        if (next >= stride) (stage<out>(own, moved_to(own, operands)), ...);
      }
    } else {
      const Tile<Plan> own = numbered(this->block);
      if (this->exists(own, typename Plan::Patched())) run_tile(own, statement, moved_to(own, operands)...);
    }
  }

  SJ_INLINE Tile<Plan> numbered(uint32_t number) const {
    return this->tile_at(this->place_of(number, typename Plan::Patched()), Below<rank>());
  }

  template <class Operand>
  static SJ_INLINE Operand moved_to(const Tile<Plan>& own, Operand operand) {
    operand.move_origin(own.start);
    return operand;
  }

  template <class Statement, class... Operands>
  SJ_INLINE void run_tile(const Tile<Plan>& own, const Statement& statement,
                          const Operands&... operands) const {
    load_tile(own, operands...);
    compute_tile(own, statement, operands...);
    (stage<out>(own, operands), ...);
  }

  template <class... Operands>
  SJ_INLINE void load_tile(const Tile<Plan>& own, const Operands&... operands) const {
    (stage<in>(own, operands), ...);
    if constexpr (((Operands::staged == 0 && Operands::prefetches) || ...)) {
      for_each_cell(
          own, [&](const Where& site) { ((Operands::staged == 0 ? operands.prefetch(site) : void()), ...); });
    }
  }

  template <class Statement, class... Operands>
  SJ_INLINE void compute_tile(const Tile<Plan>& own, const Statement& statement,
                              const Operands&... operands) const {
    if constexpr (((Operands::staged & in) || ...)) {
      finish_copies();
      __syncthreads();
    }
    for_each_cell(own, [&](const Where& site) SJ_INLINE_LAMBDA {
      compute<Plan::is_harmless, Plan::inlined>(site, statement, nearest(operands)...);
    });
    if constexpr (((Operands::staged & out) || ...)) __syncthreads();
  }

  template <class Visit>
  SJ_INLINE void for_each_cell(const Tile<Plan>& own, const Visit& visit) const {
    for_each_item<Plan::threads>(cell_count(Below<rank>()), [&](uint32_t item) SJ_INLINE_LAMBDA {
      const Where site = site_of(item, own, Below<rank>());
      if (is_below(site.first, own.size, typename Plan::Partial())) visit(site);
    });
  }

  template <int... Axis>
  SJ_INLINE uint32_t cell_count(List<Axis...>) const {
    return (cells.at[Axis].value * ...);
  }

  template <int... Axis>
  SJ_INLINE Where site_of(uint32_t item, const Tile<Plan>& own, List<Axis...> axes) const {
    Where site = Where::of_cell(split(item, cells, typename Plan::LaneOrder()), axes);
    site.room = {own.size.at[Axis] - int(site.first.at[Axis])...};
    return site;
  }
};

}  // namespace sj::detail
