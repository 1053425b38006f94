#pragma once

#include "passes.cuh"

// What scans compute. They have the states of the reductions, whose `merge` keeps its two sides in order. An
// element needs only the results at itself, so it goes through all the passes at once.

namespace sj {

enum sj_Exclusion { exclusive };

namespace detail {

template <class Inclusive>
struct ExclusiveTerm : Inclusive {};
template <class Term>
constexpr bool is_exclusive = false;
template <class Inclusive>
constexpr bool is_exclusive<ExclusiveTerm<Inclusive>> = true;

template <class State>
SJ_INLINE State merged(State earlier, const State& later) {
  earlier.merge(later);
  return earlier;
}

/// Gives a scan's result at one element, and takes its term into `since`. The earlier members are those of
/// `before` and then those of `since`, so that a large sum does not swallow small terms one by one.
template <class State, class Term>
SJ_INLINE auto scan_step(const State& before, State& since, const Term& term) -> decltype(before.result(0)) {
  const State earlier = since;
  State own;
  own.take(Array<decltype(term.value), 1>{term.value}, 0u, 0u);
  since.merge(own);
  const State whole = merged(before, is_exclusive<Term> ? earlier : since);
  if constexpr (is_exclusive<Term> && State::has_own_identity) {
    if (whole.is_set == 0) return term.value.identity;
  }
  return whole.result(0);
}

/// The states of all the scans of a text, for some consecutive members of one group.
template <class Each>
struct Totals;

template <class Last>
struct Totals<Passes<Last>> {
  static constexpr int passes = 0;

  SJ_INLINE void merge(const Totals&) {}

  template <int Pass, class Text, class Results, class... Values>
  SJ_INLINE void take(const Totals&, const Text& text, const Results& known, Values&... values) {
    text(Last(), known, values...);
  }
};

template <class Own, class Next, class... Rest>
struct Totals<Passes<Own, Next, Rest...>> : Totals<Passes<Next, Rest...>> {
  using Later = Totals<Passes<Next, Rest...>>;
  static constexpr int passes = 1 + Later::passes;  // Those that have scans.

  StatesOf<Own, uint32_t> states;

  template <int Pass>
  SJ_INLINE auto& of() {
    if constexpr (Pass == 0) {
      return states;
    } else {
      return Later::template of<Pass - 1>();
    }
  }

  SJ_INLINE void merge(const Totals& other) {
    states.merge(other.states);
    Later::merge(other);
  }

  /// Takes in the next member, by running the passes up to number Pass. Only the text's last pass can change
  /// the values.
  template <int Pass, class Text, class Results, class... Values>
  SJ_INLINE void take(const Totals& before, const Text& text, const Results& known, Values&... values) {
    const auto terms = [&](auto... copies)
                           SJ_INLINE_LAMBDA { return text(Own(), known, copies...); }(values...);
    const auto next = step(before, known, terms);
    if constexpr (Pass > 0) Later::template take<Pass - 1>(before, text, next, values...);
  }

 private:
  template <class Results, int... Key, class... Terms>
  SJ_INLINE auto step(const Totals& before, const Results& known,
                      const Slots<List<Key...>, Terms...>& terms) {
    return known.with(scan_step(get<Key>(before.states), get<Key>(states), get<Key>(terms))...);
  }
};

}  // namespace detail

#define SJ_SCAN(name, reduction)                                                \
  template <class T>                                                            \
  SJ_INLINE auto name(T value) {                                                \
    return reduction(value);                                                    \
  }                                                                             \
  template <class T>                                                            \
  SJ_INLINE auto name(T value, sj_Exclusion) {                                  \
    return detail::ExclusiveTerm<decltype(reduction(value))>{reduction(value)}; \
  }
// clang-format off
SJ_SCAN(scan_sum, reduce_sum); SJ_SCAN(scan_prod, reduce_prod); SJ_SCAN(scan_logsumexp, reduce_logsumexp);
SJ_SCAN(scan_min, reduce_min); SJ_SCAN(scan_max, reduce_max);
// clang-format on
#undef SJ_SCAN

template <class Value, class Identity, class Combine>
SJ_INLINE auto scan(Value value, Identity identity, Combine combine) {
  return sj::reduce(value, identity, combine);
}
template <class Value, class Identity, class Combine>
SJ_INLINE auto scan(Value value, Identity identity, Combine combine, sj_Exclusion) {
  const auto term = sj::reduce(value, identity, combine);
  return detail::ExclusiveTerm<detail::Plain<decltype(term)>>{term};
}

}  // namespace sj
