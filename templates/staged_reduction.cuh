#pragma once

#include "reduction.cuh"
#include "staging.cuh"

// A reduction whose block owns a tile of whole groups, so that operands can pass through shared memory.

namespace sj::detail {

template <class Plan>
struct StagedReduction : Reduction<Plan>, TileGrid<Plan> {
  using TileGrid<Plan>::block;

  template <class Text, class Each, class... Operands>
  SJ_INLINE void run(const Text& text, Each passes, const Operands&... operands) const {
    start_later(*this, text, passes, operands...);
  }

  template <class Text, class Each, class... Operands>
  SJ_INLINE void start(const Text& text, Each passes, Operands... operands) const {
    follow_previous_grid();
    const Tile<Plan> own = this->tile_at(this->own_place(), Below<Plan::Cell::rank>());
    (operands.move_origin(own.start), ...);
    (stage<in>(own, operands), ...);
    if constexpr (((Operands::staged & in) || ...)) {
      finish_copies();
      __syncthreads();
    }

#pragma unroll 1
    for (uint32_t first = 0; first < this->packs; first += this->thread_groups()) {
      const uint32_t pack = first + this->thread_group();
      auto home = this->home_of(pack);
      home.exists = (pack < this->packs) & is_below(home.first, own.size, typename Plan::Partial());
      this->reduce(text, passes, home, pack, 0, nearest(operands)...);
    }

    if constexpr (((Operands::staged & out) || ...)) {
      __syncthreads();
      (stage<out>(own, operands), ...);
    }
  }
};

}  // namespace sj::detail
