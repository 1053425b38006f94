#pragma once

#include "walk.cuh"

// The passes of a text, one after another, as one thread sees them.

namespace sj::detail {

/// Keeps a long sum as accurate as a pairwise one. Every 64 rounds a state moves here, and every 64 of those
/// move up a level. That is rare enough for local memory.
template <class T>
struct Cascade {
  static constexpr int bits = 6;
  static constexpr int depth = 5;
  Stored<T> levels[depth];
  uint32_t count = 0;

  template <class Count>
  SJ_INLINE void offer(T& state, Count rounds) {
    if (rounds % (1 << bits) != 0) return;
#pragma unroll 1
    for (uint32_t level = 0, number = count++;; ++level, number >>= bits) {
      if (number % (1 << bits) != 0) state = merged(level, state);
      levels[level] = Stored<T>::of(state);
      if ((number + 1) % (1 << bits) != 0) break;
    }
    state = T();
  }

  SJ_INLINE void finish(T& state) const {
#pragma unroll 1
    for (uint32_t level = 0, number = count; number != 0; ++level, number >>= bits) {
      if (number % (1 << bits) != 0) state = merged(level, state);
    }
  }

  SJ_INLINE T merged(uint32_t level, const T& later) const {
    T state = levels[level].state();
    state.merge(later);
    return state;
  }
};

/// The thread's rank is counted through all the parts of its thread group.
template <class Plan, class Schedule, class Text>
struct Replay {
  using Count = typename Plan::Count;
  using Groups = typename Plan::Groups;
  using EachGroup = Below<Groups::count>;

  const Schedule& schedule;
  const Text& text;
  Count pack;
  Count thread_rank;
  bool exists;

  /// Runs the passes from number Pass on. first() gives the walk over the groups' first members.
  template <int Pass, class Known, class Own, class... Later, class First, class... Walks>
  SJ_INLINE void from(const Array<Known, Groups::count>& known, Passes<Own, Later...>, const First& first,
                      Walks&... walks) const {
    if constexpr (sizeof...(Later) == 0 && Plan::finishes_all) {
      (finish_walk<Own>(known, walks), ...);
    } else if constexpr (sizeof...(Later) == 0) {
      auto walk = first();
      finish_walk<Own>(known, walk);
    } else {
      static_assert(sizeof(StatesOf<Own, Count>) <= Plan::most_state_bytes,
                    "a reducer's row understates its size");
      PackStates<StatesOf<Own, Count>, Groups::count> states;
      if (!Plan::splits || schedule.step == Pass) {
        (add_walk<Pass, Own>(states, known, walks), ...);
      } else {
        add_parts<Pass>(states);
      }
      states = schedule.template merge_all<Pass>(states);
      if (Plan::splits && schedule.step == Pass) {
        if (exists && schedule.thread_rank() == 0)
          *part_of<Pass>(states, thread_rank >> schedule.rank_bits) = Stored<decltype(states)>::of(states);
        return;
      }
      from<Pass + 1>(after<Own>(known, states, EachGroup()), Passes<Later...>(), first, walks...);
    }
  }

  /// The last pass: the whole text for every element, and the stores.
  template <class Last, class Known, class Walk>
  SJ_INLINE void finish_walk(const Array<Known, Groups::count>& known, Walk& walk) const {
    using Cell = typename Walk::Cell;
    const auto visit = [&](const auto& site, auto... values) SJ_INLINE_LAMBDA {
      finish_cell<Last, Cell>(known, Below<Cell::count>(), values...);
      walk.store(site, values...);
    };
    walk.template for_each_cell<Plan::passes>(visit, [](Count) {});
  }

  /// The passes for groups that are empty, of which `walk` has the one cell.
  template <int Pass, class Known, class Own, class... Later, class Walk>
  SJ_INLINE void without_members(const Array<Known, Groups::count>& known, Passes<Own, Later...>,
                                 Walk& walk) const {
    if constexpr (sizeof...(Later) == 0) {
      finish_walk<Own>(known, walk);
    } else {
      using One = StatesOf<Own, Count>;
      PackStates<One, Groups::count> states;
      if constexpr (One::has_own_identity) {
        const auto visit = [&](const auto&, auto... values) {
          for (int g = 0; g < Groups::count; ++g)
            states.at[g].set_identities(text(Own(), known.at[g], values.at[g]...));
        };
        walk.template for_each_cell<Pass>(visit, [](Count) {});
      }
      without_members<Pass + 1>(after<Own>(known, states, EachGroup()), Passes<Later...>(), walk);
    }
  }

 private:
  template <int Pass, class Own, class All, class Known, class Walk>
  SJ_INLINE void add_walk(All& states, const Known& known, Walk& walk) const {
    using Cell = typename Walk::Cell;
    constexpr bool cascades = Plan::cascades && !Walk::is_held;
    All own = cascades ? All() : states;
    const auto visit = [&](const auto& site, auto... values) SJ_INLINE_LAMBDA {
      add_cell<Own, Cell>(own, known, dot(site.first, schedule.positions), EachGroup(), values...);
    };
    if constexpr (cascades) {
      Cascade<All> cascade;
      walk.template for_each_cell<Pass>(visit,
                                        [&](Count rounds) SJ_INLINE_LAMBDA { cascade.offer(own, rounds); });
      cascade.finish(own);
      states.merge(own);
    } else {
      walk.template for_each_cell<Pass>(visit, [](Count) {});
      states = own;
    }
  }

  template <class Own, class Cell, class All, class Known, int... G, class... Values>
  SJ_INLINE void add_cell(All& states, const Known& known, Count position, List<G...>,
                          Values&... values) const {
    (add_group<Own, Cell, G>(states.at[G], known.at[G], position, Below<Cell::count / Groups::count>(),
                             values...),
     ...);
  }

  /// What the text stores goes to the copies of the values, and no further.
  template <class Own, class Cell, int G, class One, class Known, int... M, class... Values>
  SJ_INLINE void add_group(One& state, const Known& known, Count position, List<M...>,
                           Values&... values) const {
    const auto terms = [&](int element)
                           SJ_INLINE_LAMBDA { return text(Own(), known, values.at[element]...); };
    state.add(position, schedule.position_step, terms(detail::known<Cell::template join<Groups>(G, M)>)...);
  }

  template <class Last, class Cell, class Known, int... E, class... Values>
  SJ_INLINE void finish_cell(const Known& known, List<E...>, Values&... values) const {
    const auto evaluate = [&](int element, int group)
                              SJ_INLINE_LAMBDA { text(Last(), known.at[group], values.at[element]...); };
    (evaluate(E, detail::known<Cell::template project<Groups>(E)>), ...);
  }

  /// Where a part of this pack leaves its states for the later steps.
  template <int Pass, class All>
  SJ_INLINE Stored<All>* part_of(const All&, Count part) const {
    return reinterpret_cast<Stored<All>*>(schedule.scratch + Pass * schedule.pass_bytes) +
           (part * schedule.packs + pack);
  }

  template <int Pass, class All>
  SJ_INLINE void add_parts(All& states) const {
    if constexpr (Plan::splits) {
#pragma unroll 4
      for (uint32_t part = schedule.thread_rank(); exists && part < schedule.parts;
           part += schedule.threads_per_group()) {
        states.merge(part_of<Pass>(states, part)->state());
      }
    }
  }

  template <class Own, class Known, class All, int... G>
  SJ_INLINE auto after(const Known& known, const All& states, List<G...>) const {
    using Next = decltype(text.conclude(Own(), states.at[0].after(known.at[0], 0)));
    return Array<Next, Groups::count>{
        text.conclude(Own(), states.at[G].after(known.at[G], schedule.group_size))...};
  }
};

}  // namespace sj::detail
