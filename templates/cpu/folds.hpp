#pragma once

#include "../reducers.cuh"
#include "strips.hpp"

// A pass writes its terms into a buffer. Each built-in reduction then turns those into a state for each group
// with a fold or two, whose order follows from the plan alone, and not from what the compiler vectorises.
//
//     Members      t0 t1 t2 ...       Columns      group   0   1   2  ...
//                  of one group                           t00 t01 t02 ...
//                                                         t10 t11 t12 ...
//
// `fold(out, identity, map, merge)` merges map(term, k, group) over each group's terms, which k numbers. Both
// functions must take single values and vectors alike.

namespace sj::detail {

template <class T>
using IndexFor =
    Either<sizeof(T) == 1, int8_t, Either<sizeof(T) == 2, int16_t, Either<sizeof(T) == 4, int32_t, int64_t>>>;

template <class T>
struct VectorOf {
  static constexpr int lanes = 32 / sizeof(T);
  typedef T Type __attribute__((vector_size(32), aligned(alignof(T))));
};

/// The buffer has room for a vector after them.
template <class T>
struct Members {
  static constexpr int most_groups = 1;
  static constexpr int64_t groups = 1;
  T* at;
  int64_t count;

  template <class Function>
  SJ_INLINE void replace(const Function& function) const {
    for (int64_t k = 0; k < count; ++k) at[k] = function(at[k], 0);
  }

  template <class Out, class Map, class Merge>
  SJ_INLINE void fold(Out* out, Out identity, const Map& map, const Merge& merge) const {
    using Index = IndexFor<T>;
    using Vector = typename VectorOf<T>::Type;
    using Outs = typename VectorOf<Out>::Type;
    constexpr int lanes = VectorOf<Out>::lanes;
    const auto numbers = counting<typename VectorOf<Index>::Type>(Below<lanes>());
    const auto mapped = [&](int64_t k) -> Outs {
      return map(*(const Vector*)(at + k), numbers + Index(k), 0);
    };
    const Outs none = identity - Outs{};
    // Four of them hide a merge's latency.
    Outs a = none, b = none, c = none, d = none;
    int64_t k = 0;
    for (; k + 4 * lanes <= count; k += 4 * lanes) {
      a = merge(a, mapped(k));
      b = merge(b, mapped(k + lanes));
      c = merge(c, mapped(k + 2 * lanes));
      d = merge(d, mapped(k + 3 * lanes));
    }
#pragma GCC unroll 1
    for (; k < count; k += lanes) a = merge(a, numbers < Index(min(count - k, lanes)) ? mapped(k) : none);
    *out = merge_lanes<lanes / 2, Outs>(merge(merge(a, b), merge(c, d)), merge, Below<lanes>());
  }

 private:
  template <class Indices, int... Lane>
  static SJ_INLINE Indices counting(List<Lane...>) {
    return Indices{Lane...};
  }

  template <int Distance, class Outs, class Merge, int... Lane>
  static SJ_INLINE auto merge_lanes(Outs values, const Merge& merge, List<Lane...> each) {
    if constexpr (Distance == 0) {
      return values[0];
    } else {
      return merge_lanes<Distance / 2, Outs>(merge(values, shuffled<(Lane ^ Distance)...>(values, values)),
                                             merge, each);
    }
  }
};

template <class T, int Pitch>
struct Columns {
  static constexpr int most_groups = Pitch;
  T* at;
  int64_t count;
  int64_t groups;

  template <class Function>
  SJ_INLINE void replace(const Function& function) const {
    for (int64_t k = 0; k < count; ++k) {
#pragma GCC ivdep
      for (int64_t g = 0; g < groups; ++g) at[k * Pitch + g] = function(at[k * Pitch + g], g);
    }
  }

  template <class Out, class Map, class Merge>
  SJ_INLINE void fold(Out* out, Out identity, const Map& map, const Merge& merge) const {
    for (int64_t g = 0; g < groups; ++g) out[g] = merge(identity, Out(map(at[g], IndexFor<T>(0), g)));
    for (int64_t k = 1; k < count; ++k) {
#pragma GCC ivdep
      for (int64_t g = 0; g < groups; ++g)
        out[g] = merge(out[g], Out(map(at[k * Pitch + g], IndexFor<T>(k), g)));
    }
  }
};

// A fold has the type in which terms are `Stored`, and `run`s over some of them. It ends in
// states.add(fill), where fill(state, group) sets a group's state.

namespace folds {

constexpr auto same = [](auto term, auto, int64_t) { return term; };
constexpr auto plus = [](auto a, auto b) -> decltype(a) { return a + b; };

/// NaN wins.
template <class T, bool IsMax>
constexpr auto better = [](auto a, auto b) -> decltype(a) {
  if constexpr (is_float<T>) return (IsMax ? b > a : b < a) | (b != b) ? b : a;
  return (IsMax ? b > a : b < a) ? b : a;
};

/// The narrowest type that compares as T does.
template <class T>
using Compared = Either<is_same<T, bool>, uint8_t, Either<is_integer<T>, T, decltype(+T())>>;

template <class T, bool IsMax>
SJ_INLINE T worst() {
  if constexpr (is_float<T>) {
    return reducers::Extreme<T, IsMax>::worst();
  } else {
    constexpr T lowest = T(-1) < 1 ? T(1ull << (8 * sizeof(T) - 1)) : 0;
    return IsMax ? lowest : T(~lowest);
  }
}

/// For any state, one term at a time.
template <class T>
struct Any {
  using Stored = T;

  template <class Terms, class States, class Position>
  static SJ_INLINE void run(const Terms& terms, States& states, Position first, Position step) {
    // Few roundings follow each other.
    constexpr int64_t few = 32;
    for (int64_t begin = 0; begin < terms.count; begin += few) {
      states.add(terms.groups, [&](auto& state, int64_t g) {
        for (int64_t k = begin; k < min(begin + few, terms.count); ++k) {
          Plain<decltype(state)> one;
          one.take(Array<T, 1>{terms.at[k * Terms::most_groups + g]}, Position(first + k * step), step);
          state.merge(one);
        }
      });
    }
  }
};

template <class T, class Total>
struct Sum {
  using Stored = Either<(sizeof(T) < 4), decltype(+T()), Total>;

  template <class Terms, class States, class Position>
  static SJ_INLINE void run(const Terms& terms, States& states, Position, Position) {
    Stored totals[Terms::most_groups];
    terms.fold(totals, Stored(0), same, plus);
    states.add(terms.groups, [&](auto& state, int64_t g) { state.total = totals[g]; });
  }
};

template <class Factor>
struct Product {
  using Stored = Factor;

  template <class Terms, class States, class Position>
  static SJ_INLINE void run(const Terms& terms, States& states, Position, Position) {
    Factor products[Terms::most_groups];
    terms.fold(products, Factor(1), same, [](auto a, auto b) { return a * b; });
    states.add(terms.groups, [&](auto& state, int64_t g) { state.product = products[g]; });
  }
};

template <class T, bool IsMax>
struct Extreme {
  using Stored = Compared<T>;

  template <class Terms, class States, class Position>
  static SJ_INLINE void run(const Terms& terms, States& states, Position, Position) {
    Stored best[Terms::most_groups];
    terms.fold(best, worst<Stored, IsMax>(), same, better<Stored, IsMax>);
    states.add(terms.groups, [&](auto& state, int64_t g) { state.value = best[g]; });
  }
};

template <bool Wanted>
struct Search {
  using Stored = uint8_t;

  template <class Terms, class States, class Position>
  static SJ_INLINE void run(const Terms& terms, States& states, Position, Position) {
    uint8_t best[Terms::most_groups];
    terms.fold(best, uint8_t(!Wanted), same, better<uint8_t, Wanted>);
    states.add(terms.groups, [&](auto& state, int64_t g) { state.found = best[g] ^ !Wanted; });
  }
};

template <class T, bool IsMax>
struct Winner {
  using Stored = Either<sizeof(Compared<T>) == 1, int16_t, Compared<T>>;  // As wide as a term's number.
  using Index = IndexFor<Stored>;

  template <class Terms, class States, class Position>
  static SJ_INLINE void run(const Terms& terms, States& states, Position first, Position step) {
    Stored best[Terms::most_groups];
    terms.fold(best, worst<Stored, IsMax>(), same, better<Stored, IsMax>);
    if constexpr (Terms::most_groups == 1) {
      // Most of a long group cannot win.
      const auto known = states.get(0);
      if (reducers::Extreme<T, IsMax>::beats(known.value, best[0]) ||
          (known.value == best[0] && known.position < first))
        return;
    }
    constexpr Index never = 0x7fff;
    const auto number_if_best = [&](auto term, auto k, int64_t g) -> decltype(k) {
      return (term == best[g]) | (term != term) ? k : never + decltype(k){};
    };
    Index found[Terms::most_groups];
    terms.fold(found, never, number_if_best, better<Index, false>);
    states.add(terms.groups, [&](auto& state, int64_t g) {
      state.value = best[g];
      state.position = first + Position(found[g]) * step;
    });
  }
};

template <class State>
struct LogSumExp {
  using Stored = typename State::Real;

  template <class Terms, class States, class Position>
  static SJ_INLINE void run(const Terms& terms, States& states, Position, Position) {
    Stored tops[Terms::most_groups], sums[Terms::most_groups];
    // A NaN shows in the sum.
    terms.fold(tops, -State::largest, same, [](auto a, auto b) { return b > a ? b : a; });
    for (int64_t g = 0; g < terms.groups; ++g) tops[g] = tops[g] < State::largest ? tops[g] : State::largest;
    terms.replace([&](Stored term, int64_t g) { return State::weight(term - tops[g]); });
    terms.fold(sums, Stored(0), same, plus);
    states.add(terms.groups, [&](State& state, int64_t g) {
      state.top = tops[g];
      state.sum = sums[g];
    });
  }
};

template <class State>
struct Variance {
  using Stored = typename State::Real;

  template <class Terms, class States, class Position>
  static SJ_INLINE void run(const Terms& terms, States& states, Position, Position) {
    constexpr int most = Terms::most_groups;
    Stored origins[most], means[most], squares[most], counts[most];
    const Stored share = Stored(1) / Stored(terms.count);
    for (int64_t g = 0; g < terms.groups; ++g) counts[g] = Stored(terms.count);
    for (bool may_shrink = State::may_overflow;; may_shrink = false) {
      for (int64_t g = 0; g < terms.groups; ++g) origins[g] = terms.at[g];
      const auto distance = [&](auto term, auto, int64_t g) { return term - origins[g]; };
      terms.fold(means, Stored(0), distance, plus);
      for (int64_t g = 0; g < terms.groups; ++g) means[g] *= share;
      const auto square = [&](auto term, auto k, int64_t g) {
        const auto deviation = distance(term, k, g) - means[g];
        return deviation * deviation;
      };
      terms.fold(squares, Stored(0), square, plus);
      if (!may_shrink) break;

      const auto is_safe = [&](int64_t g) {
        return ::fma(origins[g], origins[g], squares[g]) <= State::safe_squares;
      };
      IndexFor<Stored> unsafe = 0;
      for (int64_t g = 0; g < terms.groups; ++g) unsafe += is_safe(g) ? 0 : 1;
      if (unsafe == 0) break;
      for (int64_t g = 0; g < terms.groups; ++g) counts[g] = is_safe(g) ? counts[g] : -counts[g];
      terms.replace([&](Stored term, int64_t g) { return counts[g] < 0 ? term * State::shrink : term; });
    }
    states.add(terms.groups, [&](State& state, int64_t g) {
      state.origin = origins[g];
      state.mean = means[g];
      state.variance = squares[g] * share;
      state.count = counts[g];
    });
  }
};

/// Only their types are used. The nearest base of a state decides.
template <class T>
Any<T> fold_of(const reducers::State&);
template <class T, class P, class Total>
Either<is_complex<Total>, Any<T>, Sum<T, Total>> fold_of(const reducers::SumIn<T, P, Total>&);
template <class T, class P>
Either<is_complex<T>, Any<T>, Product<typename reducers::Product<T, P>::Factor>> fold_of(
    const reducers::Product<T, P>&);
template <class T, bool IsMax>
Extreme<T, IsMax> fold_of(const reducers::Extreme<T, IsMax>&);
template <class T, bool Wanted>
Search<Wanted> fold_of(const reducers::Search<Wanted>&);
template <class T, class P, bool IsMax>
Winner<T, IsMax> fold_of(const reducers::Winner<T, P, IsMax>&);
template <class T, class P>
LogSumExp<reducers::LogSumExp<T, P>> fold_of(const reducers::LogSumExp<T, P>&);
template <class T, class P>
Variance<reducers::Variance<T, P>> fold_of(const reducers::Variance<T, P>&);

}  // namespace folds
}  // namespace sj::detail
