#pragma once

#include "reduction.cuh"

// Reductions within groups, beside sums across them. A thread group takes many packs in turn, and each of its
// threads meets the same members of all of them. So it keeps their sums in registers, and stores them once,
// as one of many copies that a later kernel adds up.
//
//     groups    a a b b c c d d      thread group 0, of the threads a to d
//               e e f f g g h h      thread group 1
//               a a b b c c d d      thread group 0 again
//               ...
//     copies    a a b b c c d d
//               e e f f g g h h

namespace sj::detail {

/// An operand that the text adds to.
template <class Plan, class Memory>
struct PartialSum : Memory {
  using Memory::Memory;
  using Value = Plain<decltype(any<Memory>().load(Site<typename Plan::Count, typename Plan::Cell>()).at[0])>;
  template <class Loop>
  using Sums = Array<Array<Value, Loop::Cell::count>, Loop::unroll>;

  mutable Sums<typename Plan::Whole> whole{};
  mutable Sums<typename Plan::RemainderLoop> remainder{};

  template <class Loop>
  SJ_INLINE Sums<Loop>& of() const {
    if constexpr (is_same<Loop, typename Plan::Whole>) {
      return whole;
    } else {
      return remainder;
    }
  }
};

template <class Plan, class Loop, int K, class Memory>
struct OperandLoader<Plan, Loop, K, PartialSum<Plan, Memory>, false> {
  using Where = Site<typename Plan::Count, typename Loop::Cell>;

  const PartialSum<Plan, Memory>& operand;
  int latest = 0;  // The cell that was taken last, and so is the next to be stored.

  template <class Home>
  SJ_INLINE OperandLoader(const PartialSum<Plan, Memory>& own, const Home&) : operand(own) {}

  template <int Pass, class Sites>
  SJ_INLINE void fetch(const Sites&) {}

  template <int Pass>
  SJ_INLINE auto take(const Where&, int u, uint32_t) {
    return operand.template of<Loop>().at[latest = u];
  }

  template <class Values>
  SJ_INLINE void store(const Where&, const Values& values) const {
    operand.template of<Loop>().at[latest] = values;
  }
};

template <class Plan>
struct CrossedReduction : Reduction<Plan> {
  using Count = typename Plan::Count;
  using Home = typename Reduction<Plan>::Home;

  Count copies;    // The thread groups of all blocks.
  uint64_t pitch;  // The elements from one copy to the next.

  template <class Text, class Each, class... Operands>
  SJ_INLINE void run(const Text& text, Each passes, const Operands&... operands) const {
    start_later(*this, text, passes, operands...);
  }

  template <class Text, class Each, class... Operands>
  SJ_INLINE void start(const Text& text, Each passes, const Operands&... operands) const {
    follow_previous_grid();
    const Tuple<const Operands&...> all{{operands}...};
    const Count first = Count(this->block) * this->thread_groups();
#pragma unroll 1
    for (Count batch = first; batch < this->packs; batch += copies) {
      const Count pack = batch + this->thread_group();
      Home home = this->home_of(pack);
      home.exists = pack < this->packs;
      this->reduce(text, passes, home, pack, 0, operands...);
    }
    (store_sums(operands, first + this->thread_group(), all), ...);
  }

 private:
  /// Calls visit(site, u) for each of this thread's whole cells, or for each of its remainders.
  template <class Loop, class All, class Visit>
  SJ_INLINE void for_each_site(const Home& home, const All& operands, const Visit& visit) const {
#pragma unroll
    for (int u = 0; u < Loop::unroll; ++u) {
      const Count item = this->thread_rank() + (Count(u) << this->rank_bits);
      if constexpr (is_same<Loop, typename Plan::Whole>) {
        if (const auto site = this->whole_site(item, home, item < this->items, operands); site.exists)
          visit(site, u);
      } else {
        if (const auto site = this->remainder_site(item, home, item < this->remainders, operands);
            site.exists)
          visit(site, u);
      }
    }
  }

  template <class Operand, class All>
  SJ_INLINE void store_sums(const Operand&, Count, const All&) const {}

  /// A thread group that had no pack stores zeros.
  template <class Memory, class All>
  SJ_INLINE void store_sums(const PartialSum<Plan, Memory>& sums, Count copy, const All& operands) const {
    Memory memory = sums;
    memory.origin += copy * pitch * sizeof(sums.whole.at[0].at[0]);
    const Home home = this->home_of(copy);
    for_each_site<typename Plan::Whole>(home, operands, [&](const auto& site, int u) SJ_INLINE_LAMBDA {
      memory.store(site, sums.whole.at[u]);
    });
    if constexpr (Plan::ragged_axis >= 0) {
      for_each_site<typename Plan::RemainderLoop>(
          home, operands,
          [&](const auto& site, int u) SJ_INLINE_LAMBDA { memory.store(site, sums.remainder.at[u]); });
    }
  }
};

}  // namespace sj::detail
