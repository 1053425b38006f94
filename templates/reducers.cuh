#pragma once

#include "index.cuh"

// What reductions compute. Each has a state, which starts as that of no values. `take` sets it from a few
// values, whose positions are `first`, `first + step`, ...; `merge` adds a later set, and `result` answers.

namespace sj::detail {

/// Merges value_of(first), ... in pairs, so that few roundings follow each other and many can be under way.
template <int Count, class ValueOf, class Merge>
SJ_INLINE auto in_pairs(const ValueOf& value_of, const Merge& merge, int first = 0) {
  if constexpr (Count == 1) {
    return value_of(first);
  } else {
    return merge(in_pairs<Count / 2>(value_of, merge, first),
                 in_pairs<Count - Count / 2>(value_of, merge, first + Count / 2));
  }
}

template <int Count, class ValueOf>
SJ_INLINE auto sum_of(const ValueOf& value_of) {
  return in_pairs<Count>(value_of, [](auto a, auto b) SJ_INLINE_LAMBDA { return a + b; });
}

namespace reducers {

/// The types in which values of type T are compared, added up, and averaged.
template <class T>
struct Arithmetic {
  using Promoted = decltype(+T());
  static constexpr bool is_unsigned = is_one_of<T, uint8_t, uint16_t, uint32_t, unsigned long, uint64_t>;
  static constexpr bool is_integer = is_unsigned || is_one_of<Promoted, int32_t, long, int64_t>;
  static constexpr bool is_real = is_integer || is_float<Promoted>;
  // The planner leaves room for the states of these alone.
  static_assert(is_real || is_complex<Promoted>, "this takes numbers; use reduce or scan for any other type");
  using Total = Either<is_integer, Either<is_unsigned, uint64_t, int64_t>, Promoted>;
  using Real = Either<is_integer, double, Promoted>;
};

struct State {
  /// Whether a.merge(b) and b.merge(a) have the same bits.
  static constexpr bool is_symmetric = false;
  /// Whether the text gives the result for an empty group.
  static constexpr bool has_own_identity = false;
};

template <class T, class Position, class Total = typename Arithmetic<T>::Total>
struct SumIn : State {
  static constexpr bool is_symmetric = true;
  Total total = Total(0);

  template <int N>
  SJ_INLINE void take(const Array<T, N>& values, Position, Position) {
    using Few = Either<(sizeof(T) < 4), typename Arithmetic<T>::Promoted, Total>;
    total = Total(sum_of<N>([&](int k) SJ_INLINE_LAMBDA { return Few(values.at[k]); }));
  }
  SJ_INLINE void merge(const SumIn& other) { total += other.total; }
  SJ_INLINE Total result(int64_t) const { return total; }
};

template <class T, class Position>
struct Sum : SumIn<T, Position> {};

/// The sum of 64-bit integers may overflow where their mean does not.
template <class T, class Position, class Real = typename Arithmetic<T>::Real>
struct MeanIn : SumIn<T, Position, Either<sizeof(T) == 8, Real, typename Arithmetic<T>::Total>> {
  SJ_INLINE Real result(int64_t count) const { return Real(this->total) / decltype(abs(Real()))(count); }
};

template <class T, class Position>
struct Mean : MeanIn<T, Position> {};

template <class T, class Position>
struct Product : State {
  using Total = typename Arithmetic<T>::Total;
  using Factor = Either<Arithmetic<T>::is_integer, uint64_t, Total>;  // It wraps.
  static constexpr bool is_symmetric = Arithmetic<T>::is_real;
  Factor product = Factor(1);

  template <int N>
  SJ_INLINE void take(const Array<T, N>& values, Position, Position) {
    product = in_pairs<N>([&](int k) SJ_INLINE_LAMBDA { return Factor(Total(values.at[k])); },
                          [](Factor a, Factor b) SJ_INLINE_LAMBDA { return a * b; });
  }
  SJ_INLINE void merge(const Product& other) { product *= other.product; }
  SJ_INLINE Total result(int64_t) const { return Total(product); }
};

/// Values are counted from one of them, so that a large mean costs no digits. Two sets merge as in Chan's
/// formula, but as averages. A set whose squares might overflow is that of its values times `shrink`.
template <class T, class Position>
struct Variance : State {
  static_assert(Arithmetic<T>::is_real, "reduce_var takes real numbers");
  using Real = typename Arithmetic<T>::Real;
  static constexpr bool may_overflow = !Arithmetic<T>::is_integer && !is_short_float<T, 10>;
  static constexpr Real shrink = sizeof(Real) == 4 ? 0x1p-70 : 0x1p-518;
  static constexpr Real safe_squares = sizeof(Real) == 4 ? 0x1p118 : 0x1p1014;
  Real origin = 0;
  Real mean = 0;
  Real variance = 0;
  Real count = 0;  // Negative if the set is shrunk.

  template <int N>
  SJ_INLINE void take(const Array<T, N>& values, Position, Position) {
    const Real squares = measure(values, 1);
    count = N;
    if (may_overflow && __builtin_expect(!(::fma(origin, origin, squares) <= safe_squares), 0)) {
      measure(values, shrink);
      count = -N;
    }
  }
  SJ_INLINE void merge(Variance other) {
    if (may_overflow && __builtin_expect(count < 0 || other.count < 0, 0)) {
      make_shrunk();
      other.make_shrunk();
    }
    const bool is_first = count == 0;
    count += other.count;
    const Real share = is_first ? 1 : fraction(other.count, count);
    origin = is_first ? other.origin : origin;
    const Real gap = other.count == 0 ? 0 : (other.origin - origin) + (other.mean - mean);
    const Real move = gap * share;
    mean += move;
    variance = ::fma(move, gap - move, ::fma(other.variance - variance, share, variance));
  }
  SJ_INLINE Real result(int64_t) const {
    if (may_overflow && count < 0) return variance * (1 / shrink) * (1 / shrink);
    return count == 0 ? Real(NAN) : variance;
  }

  /// Gives the sum of the squared distances from the mean. Those from an outlying origin would cancel.
  template <int N>
  SJ_INLINE Real measure(const Array<T, N>& values, Real scale) {
    origin = Real(values.at[0]) * scale;
    const auto distance = [&](int k) SJ_INLINE_LAMBDA { return Real(values.at[k]) * scale - origin; };
    mean = sum_of<N>(distance) * (Real(1) / N);
    Real squares = 0;
#pragma unroll
    for (int k = 0; k < N; ++k) squares = ::fma(distance(k) - mean, distance(k) - mean, squares);
    variance = squares * (Real(1) / N);
    return squares;
  }
  SJ_INLINE void make_shrunk() {
    if (count <= 0) return;
    origin *= shrink;
    mean *= shrink;
    variance = variance * shrink * shrink;
    count = -count;
  }

  static SJ_INLINE Real fraction(Real part, Real whole) {
#ifdef __CUDA_ARCH__
    if constexpr (is_same<Real, float>) return __fdividef(part, whole);
#endif
    return part / whole;
  }
};

/// The largest value or the smallest. NaN wins.
template <class T, bool IsMax>
struct Extreme : State {
  static_assert(Arithmetic<T>::is_real, "a minimum or a maximum takes real numbers");
  using Value = typename Arithmetic<T>::Promoted;
#if __CUDA_ARCH__ >= 800
  static constexpr bool is_symmetric = !is_same<Value, double>;
#endif
  Value value = worst();

  template <int N, class Position>
  SJ_INLINE void take(const Array<T, N>& values, Position, Position) {
    value = in_pairs<N>([&](int k) SJ_INLINE_LAMBDA { return Value(values.at[k]); },
                        [](Value a, Value b) SJ_INLINE_LAMBDA { return better(a, b); });
  }
  SJ_INLINE void merge(const Extreme& other) { value = better(value, other.value); }
  SJ_INLINE Value result(int64_t) const { return value; }

  static SJ_INLINE Value worst() {
    if constexpr (is_float<Value>) {
      return IsMax ? -INFINITY : INFINITY;
    } else {
      constexpr Value lowest = Value(-1) < 1 ? Value(1ull << (8 * sizeof(Value) - 1)) : 0;
      return IsMax ? lowest : ~lowest;
    }
  }
  static SJ_INLINE bool beats(Value a, Value b) { return IsMax ? a > b : a < b; }
  static SJ_INLINE Value better(Value a, Value b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (is_same<Value, float>) {
      if constexpr (IsMax) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      if constexpr (!IsMax) asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
#endif
    return beats(b, a) | (b != b) ? b : a;
  }
};

/// The sum of exp(value - top). The top is kept finite, so that infinities need no case of their own.
template <class T, class Position>
struct LogSumExp : State {
  static_assert(Arithmetic<T>::is_real, "a logsumexp takes real numbers");
  using Real = typename Arithmetic<T>::Real;
  static constexpr Real largest = sizeof(Real) == 4 ? 3.402823466e38 : 1.7976931348623157e308;
  Real top = -largest;
  Real sum = 0;

  template <int N>
  SJ_INLINE void take(const Array<T, N>& values, Position, Position) {
    const auto value = [&](int k) SJ_INLINE_LAMBDA { return Real(values.at[k]); };
    // The compiler shares this work with a maximum of the same values.
    const auto larger = [](Real a, Real b) SJ_INLINE_LAMBDA { return Extreme<Real, true>::better(a, b); };
    top = ::fmin(::fmax(top, in_pairs<N>(value, larger)), Real(largest));
    sum = sum_of<N>([&](int k) SJ_INLINE_LAMBDA { return weight(value(k) - top); });
  }
  SJ_INLINE void merge(const LogSumExp& other) {
    const bool rises = top < other.top;
    sum = ::fma(rises ? sum : other.sum, weight(-::fabs(top - other.top)), rises ? other.sum : sum);
    top = rises ? other.top : top;
  }
  SJ_INLINE Real result(int64_t) const { return top + ::log(sum); }

  /// The quick exponential loses digits only far below 0, where the weight is too small to matter.
  static SJ_INLINE Real weight(Real exponent) {
#ifdef __CUDA_ARCH__
    if constexpr (is_same<Real, float>) {
      asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(exponent) : "f"(exponent * 1.442695041f));
      return exponent;
    }
#endif
    return ::exp(exponent);
  }
};

/// The sum of exp(value - maximum), with no pass to find the maximum first.
template <class T, class Position>
struct SumOfExp : LogSumExp<T, Position> {
  /// Beside an infinite maximum, some difference is a NaN.
  SJ_INLINE T result(int64_t count) const {
    return (this->sum == 0 && count > 0) || ::isinf(this->sum) ? T(NAN) : this->sum;
  }
};

template <class T, class Position>
struct Maximum : Extreme<T, true> {};
template <class T, class Position>
struct Minimum : Extreme<T, false> {};

/// The first position of an extreme.
template <class T, class Position, bool IsMax>
struct Winner : State {
  using Best = Extreme<T, IsMax>;
  using Value = typename Best::Value;
  Value value = Best::worst();
  Position position = ~Position(0);

  template <int N>
  SJ_INLINE void take(const Array<T, N>& values, Position first, Position step) {
    Best best;
    best.take(values, first, step);
    value = best.value;
    const auto first_where = [&](const auto& matches) SJ_INLINE_LAMBDA {
      int found = N - 1;
#pragma unroll
      for (int k = N - 2; k >= 0; --k) found = matches(Value(values.at[k])) ? k : found;
      return found;
    };
    int found = first_where([&](Value each) SJ_INLINE_LAMBDA { return each == value; });
    if (__builtin_expect(value != value, 0)) found = first_where([](Value each) { return each != each; });
    position = first + found * step;
  }
  SJ_INLINE void merge(const Winner& other) {
    const bool wins = Best::beats(other.value, value) | (other.value != other.value);
    const bool loses = Best::beats(value, other.value) | (value != value);
    const bool takes = (wins & !loses) | ((wins == loses) & (other.position < position));
    value = takes ? other.value : value;
    position = takes ? other.position : position;
  }
  SJ_INLINE int64_t result(int64_t) const { return int64_t(position); }
};

template <class T, class Position>
struct ArgMax : Winner<T, Position, true> {};
template <class T, class Position>
struct ArgMin : Winner<T, Position, false> {};

/// Whether some value is `Wanted`. It gives `Wanted` if so.
template <bool Wanted>
struct Search : State {
  static constexpr bool is_symmetric = true;
  uint32_t found = 0;

  template <int N, class Position>
  SJ_INLINE void take(const Array<bool, N>& values, Position, Position) {
    found = in_pairs<N>([&](int k) SJ_INLINE_LAMBDA { return values.at[k] == Wanted; },
                        [](bool a, bool b) SJ_INLINE_LAMBDA { return bool(a | b); });
  }
  SJ_INLINE void merge(const Search& other) { found |= other.found; }
  SJ_INLINE bool result(int64_t) const { return (found != 0) == Wanted; }
};

template <class T, class Position>
struct Any : Search<true> {};
template <class T, class Position>
struct All : Search<false> {};

/// The arguments of `reduce`.
template <class T, class Combine>
struct OwnTerm {
  T value;
  T identity;
  Combine combine;
};

/// A user's reduction. A thread that has met no value has no function either, so the function travels with
/// the value. Neither need have a default constructor, so both are held as bytes.
template <class Term, class Position>
struct Own : State {
  using T = decltype(Term::value);
  using Combine = decltype(Term::combine);
  static_assert(__is_trivially_copyable(T) && __is_trivially_copyable(Combine),
                "reduce and scan take a trivially copyable value and function");
  static_assert(sizeof(T) + sizeof(Combine) <= 256 && alignof(T) <= 16,
                "the value of reduce or scan and what its function captures may take 256 bytes");
  static constexpr bool has_own_identity = true;
  template <class U>
  struct alignas(U) Bytes {
    unsigned char at[sizeof(U)];
  };
  Bytes<T> value{};
  Bytes<Combine> combine{};
  uint32_t is_set = 0;

  template <int N>
  SJ_INLINE void take(const Array<Term, N>& terms, Position, Position) {
    Combine function = terms.at[0].combine;
    set(in_pairs<N>([&](int k) SJ_INLINE_LAMBDA { return terms.at[k].value; },
                    [&](T a, T b) SJ_INLINE_LAMBDA { return T(function(a, b)); }));
    combine = reinterpret_cast<const Bytes<Combine>&>(function);
    is_set = 1;
  }
  SJ_INLINE void merge(const Own& other) {
    if (is_set == 0) {
      *this = other;
    } else if (other.is_set != 0) {
      set(T(reinterpret_cast<Combine&>(combine)(result(0), other.result(0))));
    }
  }
  SJ_INLINE T result(int64_t) const { return bit_cast<T>(value); }
  SJ_INLINE void set(const T& next) { value = bit_cast<Bytes<T>>(next); }
};

}  // namespace reducers

/// What one element adds to a reduction.
template <template <class, class> class Reducer, class T>
struct Term {
  template <class Position>
  using StateFor = Reducer<T, Position>;
  T value;
};

}  // namespace sj::detail

namespace sj {

#define SJ_REDUCTION(name, Reducer, Value)                                 \
  template <class T>                                                       \
  SJ_INLINE detail::Term<detail::reducers::Reducer, Value> name(T value) { \
    return {Value(value)};                                                 \
  }
// clang-format off
SJ_REDUCTION(reduce_sum, Sum, T);       SJ_REDUCTION(reduce_prod, Product, T);  SJ_REDUCTION(reduce_mean, Mean, T);
SJ_REDUCTION(reduce_min, Minimum, T);   SJ_REDUCTION(reduce_argmin, ArgMin, T); SJ_REDUCTION(reduce_var, Variance, T);
SJ_REDUCTION(reduce_max, Maximum, T);   SJ_REDUCTION(reduce_argmax, ArgMax, T); SJ_REDUCTION(reduce_any, Any, bool);
SJ_REDUCTION(reduce_logsumexp, LogSumExp, T); SJ_REDUCTION(sj_sum_of_exp, SumOfExp, T); SJ_REDUCTION(reduce_all, All, bool);
// clang-format on
#undef SJ_REDUCTION

template <class Value, class Identity, class Combine>
SJ_INLINE auto reduce(Value value, Identity identity, Combine combine) {
  using T = detail::Plain<decltype(combine(identity, value))>;
  return detail::Term<detail::reducers::Own, detail::reducers::OwnTerm<T, Combine>>{
      {T(value), T(identity), combine}};
}

}  // namespace sj
