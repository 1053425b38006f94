#pragma once

#include "../scans.cuh"
#include "group_loops.hpp"

// The CPU's schedule for a text that scans. Its tiles, strips and parts are those of a reduction. One walk
// runs all the passes, unless a tile has several parts: each pass then has a launch that finds their totals.

namespace sj::detail {

/// The states of a few groups' members so far, in three levels, so that no long sum takes its terms singly.
template <class All, int Groups>
struct RunningTotals {
  static constexpr int radix = 64;
  Buffer<All, Groups> oldest;
  Buffer<All, Groups> recent;
  Buffer<All, Groups> before;  // Those two together.
  Buffer<All, Groups> since;
  int64_t groups;
  int64_t settled = 0;

  SJ_INLINE explicit RunningTotals(int64_t count) : groups(count) {
    for (int64_t g = 0; g < groups; ++g) oldest.at[g] = recent.at[g] = before.at[g] = since.at[g] = All();
  }

  SJ_INLINE void settle() {
    for (int64_t g = 0; g < groups; ++g) {
      recent.at[g].merge(since.at[g]);
      before.at[g] = merged(oldest.at[g], recent.at[g]);
      since.at[g] = All();
    }
    if (++settled % radix != 0) return;
    for (int64_t g = 0; g < groups; ++g) {
      oldest.at[g] = before.at[g];
      recent.at[g] = All();
    }
  }
};

template <class Plan>
struct ScanLoops : GroupLoops<Plan> {
  using Share = typename GroupLoops<Plan>::Share;

  template <class Text, class Each, class... Operands>
  SJ_INLINE void run(const Text& text, Each, const Operands&... operands) const {
    this->for_each_share(
        [&](const Share& share) {
          RunningTotals<Totals<Each>, GroupLoops<Plan>::most_groups> totals(share.groups);
          run_step<0, Totals<Each>>(share, totals, text, operands...);
        },
        operands...);
  }

 private:
  template <int Pass, class All, class Running, class Text, class... Operands>
  SJ_INLINE void run_step(const Share& share, Running& totals, const Text& text,
                          const Operands&... operands) const {
    if constexpr (!Plan::splits || Pass == All::passes) {
      walk<All::passes, true>(share, totals, text, operands...);
    } else {
      using One = Plain<decltype(All().template of<Pass>())>;
      if (this->step == Pass) {
        if (share.part + 1 == this->parts) return;
        walk<Pass, false>(share, totals, text, operands...);
        totals.settle();
        for (int64_t g = 0; g < share.groups; ++g)
          this->template left_by<Pass, One>(share.tile, share.part)[g] =
              totals.before.at[g].template of<Pass>();
        return;
      }
      for (int64_t g = 0; g < share.groups; ++g) {
        One& earlier = totals.oldest.at[g].template of<Pass>();
        for (int64_t part = 0; part < share.part; ++part)
          earlier.merge(this->template left_by<Pass, One>(share.tile, part)[g]);
        totals.before.at[g] = totals.oldest.at[g];
      }
      run_step<Pass + 1, All>(share, totals, text, operands...);
    }
  }

  template <int Pass, bool Stores, class Running, class Text, class... Operands>
  SJ_INLINE void walk(const Share& share, Running& totals, const Text& text,
                      const Operands&... operands) const {
    int64_t members = 0;
    this->for_each_strip(share, [&](const Point<Plan>& first, int64_t count) {
      if constexpr (Plan::lanes_are_groups) {
        const auto take = [&](int64_t g, auto&... values) {
          totals.since.at[g].template take<Pass>(totals.before.at[g], text, Known<>(), values...);
        };
        run_strip<Plan, Stores>(count, take, cursor_of(operands, first)...);
        if (++members % Running::radix == 0) totals.settle();
      } else {
        // No store can alias these copies, so they stay in registers.
        const auto before = totals.before.at[0];
        auto since = totals.since.at[0];
        const auto take = [&](int64_t, auto&... values) {
          since.template take<Pass>(before, text, Known<>(), values...);
        };
        run_strip<Plan, Stores>(count, take, cursor_of(operands, first)...);
        totals.since.at[0] = since;
        totals.settle();
      }
    });
  }
};

}  // namespace sj::detail
