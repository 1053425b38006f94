#pragma once

#include "reducers.cuh"

// A text that reduces runs in passes. Each but the last returns the terms of some reductions, given the
// results of the earlier ones. The last knows every result, and does all that has an effect.

namespace sj::detail {

template <int Key, class T>
struct Slot {
  T value;
};
template <class Keys, class... T>
struct Slots;
template <int... Key, class... T>
struct Slots<List<Key...>, T...> : Slot<Key, T>... {};
template <class... T>
using Tuple = Slots<Below<sizeof...(T)>, T...>;

template <int Key, class T>
SJ_INLINE T& get(Slot<Key, T>& slot) {
  return slot.value;
}
template <int Key, class T>
SJ_INLINE const T& get(const Slot<Key, T>& slot) {
  return slot.value;
}

template <class... T>
SJ_INLINE Tuple<T...> terms(T... each) {
  return {{each}...};
}

/// The results so far for one group. In opaque text, `at<k>` stands in for a reduction whose result is known.
template <class... Results>
struct Known {
  Tuple<Results...> results;

  template <int Key, class... Argument>
  SJ_INLINE auto at(const Argument&...) const {
    return get<Key>(results);
  }
  /// A type that the text declares is another type in each pass.
  template <int Key, class Value, class Identity, class Combine, class... Options>
  SJ_INLINE auto own(const Value& value, const Identity& identity, const Combine& combine, Options...) const {
    return bit_cast<decltype(sj::reduce(value, identity, combine).value.value)>(get<Key>(results));
  }

  template <class... More>
  SJ_INLINE Known<Results..., More...> with(More... more) const {
    return joined(Below<sizeof...(Results)>(), more...);
  }
  template <int... Key, class... More>
  SJ_INLINE Known<Results..., More...> joined(List<Key...>, More... more) const {
    return {{{get<Key>(results)}..., {more}...}};
  }
};

/// The states of one pass's reductions, for one group.
template <class Terms, class Position>
struct States;
template <int... Key, class... Terms, class Position>
struct States<Slots<List<Key...>, Terms...>, Position>
    : Slot<Key, typename Terms::template StateFor<Position>>... {
  static constexpr bool is_symmetric = (Terms::template StateFor<Position>::is_symmetric && ...);
  static constexpr bool has_own_identity = (Terms::template StateFor<Position>::has_own_identity || ...);

  /// Merges in the terms of a few elements.
  template <class... Elements>
  SJ_INLINE void add(Position first, Position step, const Elements&... elements) {
    (add_to<Key>(get<Key>(*this), first, step, elements...), ...);
  }
  SJ_INLINE void merge(const States& other) { (get<Key>(*this).merge(get<Key>(other)), ...); }

  /// For an empty group.
  SJ_INLINE void set_identities(const Tuple<Terms...>& element) {
    const auto set = [](auto& state, const auto& term) {
      if constexpr (Plain<decltype(state)>::has_own_identity) state.set(term.value.identity);
    };
    (set(get<Key>(*this), get<Key>(element)), ...);
  }

  template <class Before>
  SJ_INLINE auto after(const Before& known, int64_t count) const {
    return known.with(get<Key>(*this).result(count)...);
  }

  template <int Own, class One, class First, class... Rest>
  static SJ_INLINE void add_to(One& state, Position first, Position step, const First& element,
                               const Rest&... rest) {
    using T = decltype(get<Own>(element).value);
    One few;
    few.take(Array<T, 1 + sizeof...(Rest)>{get<Own>(element).value, get<Own>(rest).value...}, first, step);
    state.merge(few);
  }
};

template <class Function>
struct Signature;
template <class Terms, class Before, class... Arguments>
struct Signature<Terms(const Before&, Arguments...)> {
  template <class Position>
  using StatesFor = States<Terms, Position>;
  using After = decltype(StatesFor<uint32_t>().after(*static_cast<const Before*>(nullptr), 0));
};

template <class Pass, class Position>
using StatesOf = typename Signature<decltype(Pass::sj_run)>::template StatesFor<Position>;
/// The results of the passes so far, with the values that follow from them and are the same for the whole
/// group.
template <class Pass, class... Invariant>
using KnownAfter =
    decltype(any<typename Signature<decltype(Pass::sj_run)>::After>().with(any<Invariant>()...));

/// text(pass, known, values...) runs a pass for one element. text.conclude(pass, found) adds its invariants.
template <class Run, class Conclude>
struct Text : Run {
  Conclude conclude;
};
template <class Run, class Conclude>
SJ_INLINE Text<Run, Conclude> text_of(const Run& run, const Conclude& conclude) {
  return {run, conclude};
}

template <class... Each>
struct Passes {};

/// The states of the groups in one cell.
template <class One, int Groups>
struct PackStates {
  static constexpr bool is_symmetric = One::is_symmetric;
  One at[Groups];

  SJ_INLINE void merge(const PackStates& other) {
#pragma unroll
    for (int group = 0; group < Groups; ++group) at[group].merge(other.at[group]);
  }
};

}  // namespace sj::detail

namespace sj {

template <int Key, class Known>
SJ_INLINE auto result(const Known& known) {
  return detail::get<Key>(known.results);
}

}  // namespace sj
