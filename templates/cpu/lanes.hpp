#pragma once

#include "../passes.cuh"

// A pass writes its terms into a buffer, and a second loop folds that into one state for each lane:
//
//     lane        0   1   2  ...
//     terms      t00 t01 t02 ...      Eight rows are merged in pairs, and then into the lane's state.
//                t10 t11 t12 ...      A row is either some members of one group, whose lanes are merged at
//                ...                  the end, or one member of each of several groups.
//
// So the order of a sum follows from the plan alone, and not from what the compiler vectorises.

namespace sj::detail {

/// A state for each lane, word by word, so that a vector holds the same member of several.
template <class State, int Lanes>
struct StateRow {
  using Word = Either<alignof(State) >= 8, uint64_t, uint32_t>;
  static constexpr int count = sizeof(State) / sizeof(Word);
  Word words[count][Lanes];

  SJ_INLINE State get(int64_t lane) const {
    Array<Word, count> own;
    for (int k = 0; k < count; ++k) own.at[k] = words[k][lane];
    return bit_cast<State>(own);
  }
  SJ_INLINE void set(int64_t lane, const State& state) {
    const auto own = bit_cast<Array<Word, count>>(state);
    for (int k = 0; k < count; ++k) words[k][lane] = own.at[k];
  }
};

/// One reduction's terms and states.
template <class Plan, class Term>
struct Accumulator {
  using Position = typename Plan::Count;
  using Value = decltype(Term::value);
  using State = typename Term::template StateFor<Position>;
  using Row = StateRow<State, Plan::lanes>;
  static constexpr int rows = 8;
  /// A long sum stays as accurate as a pairwise one: every 16 folds, the states move up a level.
  static constexpr int radix = 16;
  static constexpr int depth = 8;

  /// The compiler vectorises a bool that comes from a comparison, but not one from memory.
  alignas(64) Buffer<Either<is_same<Value, bool>, uint8_t, Value>, Plan::capacity> terms;
  alignas(64) Row states;
  Row levels[depth];

  SJ_INLINE void clear(int64_t lanes) {
    for (int64_t lane = 0; lane < lanes; ++lane) states.set(lane, State());
  }

  /// Takes the first `count` terms. Their positions grow by `lane_step` along a row, and `row_step` down.
  SJ_INLINE void fold(int64_t count, int64_t lanes, Position first, Position lane_step, Position row_step) {
    int64_t done = 0;
#pragma GCC unroll 1
    for (; done + rows * Plan::lanes <= count; done += rows * Plan::lanes, first += rows * row_step)
      fold_rows(done, lanes, first, lane_step, row_step, Below<rows>());
#pragma GCC unroll 1
    for (; done < count; done += Plan::lanes, first += row_step)
      fold_rows(done, min(lanes, count - done), first, lane_step, row_step, List<0>());
  }

  /// Follows the fold with this number, counted from 1.
  SJ_INLINE void cascade(uint64_t folds, int64_t lanes) {
    if (folds % radix != 0) return;
#pragma GCC unroll 1
    for (uint64_t level = 0, number = folds / radix - 1; level < depth; ++level, number /= radix) {
      if (number % radix != 0) merge(levels[level], 0, lanes);
      if ((number + 1) % radix == 0) continue;
      for (int64_t lane = 0; lane < lanes; ++lane) levels[level].set(lane, states.get(lane));
      return clear(lanes);
    }
  }

  /// Leaves each group's whole state in its first lane.
  SJ_INLINE void finish(uint64_t folds, int64_t lanes) {
#pragma GCC unroll 1
    for (uint64_t level = 0, number = folds / radix; number != 0; ++level, number /= radix) {
      if (number % radix != 0) merge(levels[level], 0, lanes);
    }
    if constexpr (!Plan::lanes_are_groups) halve<Plan::lanes / 2>();
  }

 private:
  template <int... R>
  SJ_INLINE void fold_rows(int64_t start, int64_t lanes, Position first, Position lane_step,
                           Position row_step, List<R...>) {
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < lanes; ++lane) {
      State few;
      few.take(Array<Value, sizeof...(R)>{Value(terms.at[start + R * Plan::lanes + lane])...},
               Position(first + Position(lane) * lane_step), row_step);
      State state = states.get(lane);
      state.merge(few);
      states.set(lane, state);
    }
  }

  SJ_INLINE void merge(const Row& others, int first, int64_t lanes) {
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < lanes; ++lane) {
      State state = states.get(lane);
      state.merge(others.get(first + lane));
      states.set(lane, state);
    }
  }

  template <int Half>
  SJ_INLINE void halve() {
    merge(states, Half, Half);
    if constexpr (Half > 1) halve<Half / 2>();
  }
};

/// Those of all the reductions of a pass.
template <class Plan, class PassStates>
struct Accumulators;
template <class Plan, int... Key, class... Terms, class Position>
struct Accumulators<Plan, States<Slots<List<Key...>, Terms...>, Position>>
    : Slot<Key, Accumulator<Plan, Terms>>... {
  template <class Visitor>
  SJ_INLINE void for_each(const Visitor& visit) {
    (visit(get<Key>(*this)), ...);
  }

  SJ_INLINE void put(int64_t k, const Tuple<Terms...>& terms) {
    (get<Key>(*this).terms.put(k, get<Key>(terms).value), ...);
  }

  SJ_INLINE auto states_of(int64_t group) const {
    States<Slots<List<Key...>, Terms...>, Position> states;
    ((get<Key>(states) = get<Key>(*this).states.get(group)), ...);
    return states;
  }
};

}  // namespace sj::detail
