#pragma once

#include "staging.cuh"

// The tiled schedule: a block owns a box of elements. It stages inputs in, computes its cells, and stages
// outputs out. Operands that are not staged stay in global memory.

namespace sj::detail {

template <class Plan>
struct Tiled : Tiling<Plan> {
  using Cell = typename Plan::Cell;
  using Where = Site<uint32_t, Cell, typename Plan::Ragged>;
  static constexpr int rank = Cell::rank;

  Array<Divisor<uint32_t>, rank> cells;  // Cells along each axis of a tile.

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, Operands... operands) const {
    follow_previous_grid();
    const Tile<Plan> own = this->tile_at(this->own_place(), Below<rank>());
    (operands.move_origin(own.start), ...);

    (stage<in>(own, operands), ...);
    if constexpr (((Operands::staged == 0 && Operands::prefetches) || ...)) {
      for_each_cell(
          own, [&](const Where& site) { ((Operands::staged == 0 ? operands.prefetch(site) : void()), ...); });
    }
    if constexpr (((Operands::staged & in) || ...)) {
      finish_copies();
      __syncthreads();
    }

    for_each_cell(own, [&](const Where& site) SJ_INLINE_LAMBDA {
      compute<Plan::is_harmless>(site, statement, nearest(operands)...);
    });

    if constexpr (((Operands::staged & out) || ...)) {
      __syncthreads();
      (stage<out>(own, operands), ...);
    }
  }

  template <class Visit>
  SJ_INLINE void for_each_cell(const Tile<Plan>& own, const Visit& visit) const {
    for_each_item<Plan::threads, false>(
        cell_count(Below<rank>()), [&](uint32_t item, bool exists) SJ_INLINE_LAMBDA {
          const Where site = site_of(item, own, Below<rank>());
          if (exists && is_below(site.first, own.size, typename Plan::Partial())) visit(site);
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
