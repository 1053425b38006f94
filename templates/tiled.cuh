#pragma once

#include "staging.cuh"

// The tiled schedule: a block owns a box of elements. It stages inputs in, computes its cells, and stages
// outputs out. Operands that are not staged stay in global memory.

namespace sj::detail {

/// The directions in which an operand is staged.
template <class Operand>
constexpr int staging = 0;
template <class Plan, class T, Use Usage, class Access, class Layout>
constexpr int staging<Staged<Plan, T, Usage, Access, Layout>> = Usage;

template <class Plan>
struct Tiled {
  using Count = typename Plan::Count;
  using Cell = typename Plan::Cell;
  using Where = Site<uint32_t, Cell, typename Plan::Ragged>;
  static constexpr int rank = Cell::rank;

  Array<Divisor<uint32_t>, rank> grid;   // Tiles along each axis.
  Array<uint32_t, rank> tile;            // Elements from one tile to the next.
  Array<Divisor<uint32_t>, rank> box;    // Elements in a tile and its halo.
  Array<Divisor<uint32_t>, rank> cells;  // Cells along each axis of a tile.
  Array<Count, rank> extents;

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, Operands... operands) const {
    follow_previous_grid();
    const Tile<Plan> own =
        tile_at(split(uint32_t(blockIdx.x), grid, typename Plan::BlockOrder()), Below<rank>());
    (operands.move_origin(own.start), ...);

    (stage<in>(own, operands), ...);
    if constexpr (((staging<Operands> == 0 && Operands::prefetches) || ...)) {
      for_each_cell(own, [&](const Where& site) {
        ((staging<Operands> == 0 ? operands.prefetch(site) : void()), ...);
      });
    }
    if constexpr (((staging<Operands> & in) || ...)) {
      finish_copies();
      __syncthreads();
    }

    for_each_cell(own, [&](const Where& site) SJ_INLINE_LAMBDA {
      compute<Plan::is_harmless>(site, statement, nearest(operands)...);
    });

    if constexpr (((staging<Operands> & out) || ...)) {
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
  SJ_INLINE Tile<Plan> tile_at(const Array<uint32_t, rank>& place, List<Axis...>) const {
    const Array<Count, rank> start = {Count(place.at[Axis]) * tile.at[Axis]...};
    const Array<int, rank> size = {int(Plan::Partial::template has<Axis>
                                           ? min(extents.at[Axis] - start.at[Axis], box.at[Axis].value)
                                           : box.at[Axis].value)...};
    return {start, tile, box, size};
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

  template <Use Direction, class Operand>
  static SJ_INLINE void stage(const Tile<Plan>& own, const Operand& operand) {
    if constexpr (Direction == in && staging<Operand> != 0) operand.prepare(own);
    if constexpr ((staging<Operand> & Direction) == out) operand.stage_out(own);
  }

  /// Where threads find an operand's cells.
  template <class Operand>
  static SJ_INLINE auto nearest(const Operand& operand) {
    if constexpr (staging<Operand> != 0) {
      return operand.shared();
    } else {
      return operand;
    }
  }
};

}  // namespace sj::detail
