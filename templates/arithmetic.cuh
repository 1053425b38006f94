#pragma once

#include "prelude.cuh"

// Limits, choices, Python's arithmetic and activations. Mixed arguments meet in the type of their sum, except
// that a signed integer keeps its value beside an unsigned one.

namespace sj::detail {

/// For coordinates the compiler mostly knows this, and then works in 32 bits alone.
SJ_INLINE bool both_fit_int(int64_t a, int64_t b) { return (int(a) == a) & (int(b) == b); }

/// An integer's distance from 0, in an unsigned type that holds it.
template <class Unsigned, class T>
SJ_INLINE Unsigned magnitude_of(T value) {
  return value < 0 ? 0 - Unsigned(value) : Unsigned(value);
}

/// The type of a remainder that has the sign of B.
template <class A, class B>
using Remainder = Either<is_signed_integer<B>, SignedSum<A, B>, Sum<A, B>>;

}  // namespace sj::detail

namespace sj::words {

/// The largest finite value.
template <class Wanted, class T = detail::Plain<Wanted>>
SJ_INLINE constexpr T highest() {
  static_assert(detail::is_real<T>, "only a real type has limits");
  if constexpr (detail::is_narrow<T>) {
    return T::Encoding::highest;
  } else if constexpr (detail::is_float<T>) {
    return T(sizeof(T) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023);
  } else {
    return T(~0ull >> (64 - 8 * sizeof(T) + (T(-1) < 0)));
  }
}

/// The least finite value.
template <class Wanted, class T = detail::Plain<Wanted>>
SJ_INLINE constexpr T lowest() {
  if constexpr (detail::is_narrow<T>) {
    return T::Encoding::is_signed ? -T::Encoding::highest : 0.0f;
  } else if constexpr (detail::is_float<T>) {
    return -highest<T>();
  } else {
    return T(-1) < 0 ? T(~highest<T>()) : T(0);
  }
}

/// A NaN wins, and 0.0 is above -0.0.
template <class A, class B, class T = detail::Sum<A, B>>
SJ_INLINE T maximum(A a, B b) {
  const T x = T(a), y = T(b);
  if constexpr (detail::is_float<T>) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) == 4) {
      float larger;
      asm("max.NaN.f32 %0, %1, %2;" : "=f"(larger) : "f"(x), "f"(y));
      return larger;
    }
#endif
    if (x != x || y != y) return T(__uint_as_float(0x7fffffffu));
    if (x == y) return ::signbit(x) ? y : x;
  }
  return detail::is_less(a, b) ? y : x;
}

template <class A, class B, class T = detail::SignedSum<A, B>>
SJ_INLINE T minimum(A a, B b) {
  const T x = T(a), y = T(b);
  if constexpr (detail::is_float<T>) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) == 4) {
      float smaller;
      asm("min.NaN.f32 %0, %1, %2;" : "=f"(smaller) : "f"(x), "f"(y));
      return smaller;
    }
#endif
    if (x != x || y != y) return T(__uint_as_float(0x7fffffffu));
    if (x == y) return ::signbit(x) ? x : y;
  }
  return detail::is_less(b, a) ? y : x;
}

/// If the bounds cross, `high` wins.
template <class V, class Low, class High, class T = detail::Sum<V, Low, High>>
SJ_INLINE auto clamp(V value, Low low, High high) {
  if constexpr (detail::is_float<T>) {
    return words::minimum(words::maximum(T(value), T(low)), T(high));
  } else {
    return words::minimum(words::maximum(value, low), high);
  }
}

template <class V, class T = detail::Sum<V>>
SJ_INLINE T sign(V value) {
  const T x = T(value);
  return x > 0 ? T(1) : x < 0 ? T(-1) : x == 0 ? T(0) : x;
}

/// The remainder with the divisor's sign.
template <class A, class B, class T = detail::Remainder<A, B>>
SJ_INLINE T floor_mod(A a, B b) {
  if constexpr (detail::mixes_signs<A, B>) {
    const auto n = detail::magnitude_of<detail::Sum<A, B>>(b);
    auto rest = n == 0 ? 0 : detail::magnitude_of<detail::Sum<A, B>>(a) % n;
    if (rest != 0 && (a < 0) != (b < 0)) rest = n - rest;
    return b < 0 ? 0 - T(rest) : T(rest);
  }
  const T x = T(a), y = T(b);
  T rest;
  if constexpr (detail::is_float<T>) {
    rest = ::fmod(x, y);
    if (rest == 0) return ::copysign(T(0), y);
  } else {
    if (y == 0 || (y < 0 && y == T(-1))) return 0;  // The lowest value over -1 would trap.
    rest = x % y;
  }
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/// The quotient that goes with `floor_mod`, which `floor(a / b)` is not where the division rounds up.
template <class A, class B, class T = detail::SignedSum<A, B>>
SJ_INLINE T floor_div(A a, B b) {
  const T x = T(a), y = T(b);
  if constexpr (detail::is_float<T>) {
    if (y == 0) return x / y;
    const T rest = ::fmod(x, y);
    const T quotient = (x - rest) / y - T(rest != 0 && (rest < 0) != (y < 0));
    if (quotient == 0) return ::copysign(T(0), x / y);
    const T whole = ::floor(quotient);
    return quotient - whole > T(0.5) ? whole + 1 : whole;
  } else if constexpr (detail::mixes_signs<A, B>) {
    const auto m = detail::magnitude_of<detail::Sum<A, B>>(a), n = detail::magnitude_of<detail::Sum<A, B>>(b);
    if (n == 0) return 0;
    return T((a < 0) == (b < 0) ? m / n : 0 - uint64_t(m / n) - (m % n != 0));
  } else {
    if (y == 0) return 0;
    if (y < 0 && y == T(-1)) return T(0 - detail::as_unsigned(x));
    return x / y - T(x % y != 0 && (x < 0) != (y < 0));
  }
}

/// Wraps at 64 bits. A negative exponent gives the true power, cut towards zero.
template <class A, class B, class T = detail::Sum<A, int64_t>>
SJ_INLINE T ipow(A base, B exponent) {
  static_assert(detail::is_integer<A> && detail::is_integer<B>, "ipow takes integers; pow takes the rest");
  if (exponent < 0 && !(base == 1 || (base < 0 && base == A(-1)))) return 0;
  uint64_t power = 1, square = uint64_t(base);
  for (auto bits = detail::as_unsigned(exponent); bits != 0; bits >>= 1, square *= square) {
    if (bits & 1) power *= square;
  }
  return T(power);
}

/// `floor_mod`, which does not divide within one period of the range.
template <class V, class N, class T = detail::Remainder<V, N>>
SJ_INLINE T wrap(V value, N extent) {
  using Both = detail::Sum<V, N>;
  if constexpr (detail::is_one_of<Both, long, int64_t>) {
    if (detail::both_fit_int(value, extent) && extent > 0)
      return uint32_t(words::wrap(int(value), int(extent)));
  }
  if constexpr (detail::is_integer<Both>) {
    const auto x = detail::as_unsigned(Both(value)), n = detail::as_unsigned(Both(extent));
    const auto near = value < 0 ? x + n : x >= n ? x - n : x;
    if (extent > 0) return T(near < n ? near : value < 0 ? n - 1 - ~x % n : x % n);
  }
  return words::floor_mod(value, extent);
}

/// Mirrors into [0, extent - 1] without repeating the edge.
template <class V, class N, class T = detail::Sum<V, N>>
SJ_INLINE T reflect(V value, N extent) {
  if constexpr (detail::is_one_of<T, long, int64_t>) {
    if (detail::both_fit_int(value, extent)) return uint32_t(words::reflect(int(value), int(extent)));
  }
  if constexpr (detail::is_float<T>) {
    if (extent <= 1) return 0;
    const T last = T(extent) - 1, x = ::fmod(::fabs(T(value)), 2 * last);
    return x > last ? 2 * last - x : x;
  } else {
    const auto last = extent <= 1 ? 0 : detail::as_unsigned(T(extent)) - 1;
    auto x = value < 0 ? 0 - detail::as_unsigned(T(value)) : detail::as_unsigned(T(value));
    if (x / 2 >= last) x = last == 0 ? 0 : x % (2 * last);
    return T(x > last ? 2 * last - x : x);
  }
}

template <class V, class Real = detail::RealFor<V>>
SJ_INLINE Real sigmoid(V value) {
  const Real x = Real(value), small = ::exp(-::fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

template <class V, class Real = detail::RealFor<V>>
SJ_INLINE Real softplus(V value) {
  const Real x = Real(value);
  return ::fmax(x, Real(0)) + ::log1p(::exp(-::fabs(x)));
}

/// The nearest finite value of a type. A NaN stays one, or gives 0 in an integer.
template <class Wanted, class V, class T = detail::Plain<Wanted>>
SJ_INLINE T saturate(V value) {
  using namespace detail;
  using From = Sum<V>;
  const From x = From(value);
  if constexpr (is_integer<T> && is_integer<From>) {
    if (x < 0) return int64_t(x) < int64_t(lowest<T>()) ? lowest<T>() : T(x);
    return uint64_t(x) > uint64_t(highest<T>()) ? highest<T>() : T(x);
  } else if constexpr (is_integer<T> && sizeof(T) < 4) {
    return saturate<T>(saturate<int32_t>(x));
  } else if constexpr (is_integer<T>) {
    using Wide = decltype(as_unsigned(T()));
#ifdef __CUDA_ARCH__
    if constexpr (is_same<From, float> && is_same<T, int32_t>) return __float2int_rn(x);
#endif
    if (x != x) return 0;
    if constexpr (T(-1) > 0) return T(truncate<Wide>(::rint(x)));
    return sizeof(T) == 4 ? T(truncate<int32_t>(::rint(x))) : T(truncate<int64_t>(::rint(x)));
  } else if constexpr (is_integer<From>) {
    const float near = float(x);
    return near > highest<T>() ? highest<T>() : near < lowest<T>() ? lowest<T>() : T(x);
  } else {
    return T(words::clamp(x, +lowest<T>(), +highest<T>()));
  }
}

/// The nearest finite value of a type that is not below this one, or else its highest.
template <class Wanted, class V, class T = detail::Plain<Wanted>>
SJ_INLINE T round_up(V value) {
  using namespace detail;
  static_assert(is_narrow<T> || is_integer<T>, "this rounds to an integer, or to a float of 8 or 16 bits");
  if constexpr (is_integer<T>) {
    if constexpr (is_integer<Sum<V>>) return saturate<T>(value);
    return saturate<T>(::ceil(Sum<V, float>(value)));
  } else {
    T near = saturate<T>(value);
    // A narrow float is a sign and a magnitude, so its neighbours' codes are next to its own.
    if (float(near) < +value && float(near) < float(highest<T>())) near.bits += +value < 0 ? -1 : 1;
    return near;
  }
}

/// One of the two values of a type around this one, so that their mean over a uniform `chance` is this one.
template <class Wanted, class V, class Chance, class T = detail::Plain<Wanted>>
SJ_INLINE T round_stochastic(V value, Chance chance) {
  using namespace detail;
  using Real = Sum<V, float>;
  const Real x = Real(value);
  const T above = round_up<T>(value);
  if (!(Real(above) > x) || Real(above) == Real(lowest<T>())) return above;
  T below = above;
  if constexpr (is_integer<T>) {
    below -= 1;
  } else {
    below.bits += x < 0 ? 1 : -1;
  }
  return chance * (Real(above) - Real(below)) < x - Real(below) ? above : below;
}

}  // namespace sj::words
