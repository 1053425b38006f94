#pragma once

#include "../passes.cuh"
#include "folds.hpp"

// What a tile's groups have gathered. Each group has a lane in every row here, so that a vector holds the
// same thing of several.

namespace sj::detail {

/// A state for each lane, word by word.
template <class State, int Lanes>
struct StateRow {
  using Word = Either<alignof(State) >= 8, uint64_t, uint32_t>;
  static constexpr int count = sizeof(State) / sizeof(Word);
  Word words[count][Lanes];
  bool is_empty;  // If so, the words mean nothing.

  SJ_INLINE State get(int64_t lane) const { return is_empty ? State() : at(lane, Below<count>()); }

  /// Merges in the states that fill(state, lane) sets.
  template <class Fill>
  SJ_INLINE void add(int64_t lanes, const Fill& fill) {
    const auto update = [&](const auto& combine) {
      for (int64_t lane = 0; lane < lanes; ++lane) {
        State few;
        fill(few, lane);
        set(lane, combine(few, lane), Below<count>());
      }
    };
    if (is_empty) {
      update([](const State& few, int64_t) { return few; });
    } else {
      update([&](const State& few, int64_t lane) {
        State state = at(lane, Below<count>());
        state.merge(few);
        return state;
      });
    }
    is_empty = false;
  }

  /// Moves another row's states into this one.
  SJ_INLINE void take(int64_t lanes, StateRow& other) {
    if (!other.is_empty)
      add(lanes, [&](State& state, int64_t lane) { state = other.at(lane, Below<count>()); });
    other.is_empty = true;
  }

 private:
  template <int... K>
  SJ_INLINE State at(int64_t lane, List<K...>) const {
    return bit_cast<State>(Array<Word, count>{words[K][lane]...});
  }
  template <int... K>
  SJ_INLINE void set(int64_t lane, const State& state, List<K...>) {
    const auto own = bit_cast<Array<Word, count>>(state);
    ((words[K][lane] = own.at[K]), ...);
  }
};

/// One reduction's terms and states.
template <class Plan, class Term>
struct Accumulator {
  using Position = typename Plan::Position;
  using State = typename Term::template StateFor<Position>;
  using Fold = decltype(folds::fold_of<decltype(Term::value)>(any<State>()));
  using Stored = typename Fold::Stored;
  /// A long sum stays as accurate as a pairwise one: every 16 folds, the states move up a level.
  static constexpr int radix = 16;
  static constexpr int depth = 8;

  alignas(line_bytes) Buffer<Stored, Plan::capacity + 32 / sizeof(Stored)> terms;
  StateRow<State, Plan::lanes> levels[depth];

  SJ_INLINE Accumulator() {
    for (auto& level : levels) level.is_empty = true;
  }

  /// Takes the first `count` terms. Their positions grow by `step` within a group.
  SJ_INLINE void fold(int64_t count, int64_t lanes, Position first, Position step) {
    if constexpr (Plan::lanes_are_groups) {
      Fold::run(Columns<Stored, Plan::lanes>{terms.at, count / Plan::lanes, lanes}, levels[0], first, step);
    } else {
      Fold::run(Members<Stored>{terms.at, count}, levels[0], first, step);
    }
  }

  /// Follows the fold with this number, counted from 1. After the last, the first level has the whole states.
  SJ_INLINE void cascade(uint64_t folds, bool is_last, int64_t lanes) {
#pragma GCC unroll 1
    for (int level = 1; level < depth && (is_last ? folds >= radix : folds % radix == 0);
         ++level, folds /= radix)
      levels[is_last ? 0 : level].take(lanes, levels[is_last ? level : level - 1]);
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
    (get<Key>(*this).terms.put(k, typename Accumulator<Plan, Terms>::Stored(get<Key>(terms).value)), ...);
  }

  SJ_INLINE auto states_of(int64_t group) const {
    States<Slots<List<Key...>, Terms...>, Position> states;
    ((get<Key>(states) = get<Key>(*this).levels[0].get(group)), ...);
    return states;
  }
};

/// The results so far for each lane, one result at a time.
template <class Results, int Lanes>
struct KnownRow;
template <class... Results, int Lanes>
struct KnownRow<Known<Results...>, Lanes> {
  Tuple<Buffer<Results, Lanes>...> rows;

  SJ_INLINE Known<Results...> at(int64_t lane) const { return at(lane, Below<sizeof...(Results)>()); }
  SJ_INLINE void put(int64_t lane, const Known<Results...>& known) {
    put(lane, known, Below<sizeof...(Results)>());
  }

 private:
  template <int... Key>
  SJ_INLINE Known<Results...> at(int64_t lane, List<Key...>) const {
    return {{{get<Key>(rows).at[lane]}...}};
  }
  template <int... Key>
  SJ_INLINE void put(int64_t lane, const Known<Results...>& known, List<Key...>) {
    (get<Key>(rows).put(lane, get<Key>(known.results)), ...);
  }
};

}  // namespace sj::detail
