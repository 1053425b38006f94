#pragma once

#include "prelude.cuh"

// CUDA's math functions take only floats or only doubles. These take any mix of real types, as <cmath>'s do.

namespace sj {

#define SJ_ANY_REAL(name)                                                      \
  template <class... T>                                                        \
  SJ_INLINE auto name(T... x)->decltype(::name(detail::RealFor<T...>(x)...)) { \
    return ::name(detail::RealFor<T...>(x)...);                                \
  }
// clang-format off
SJ_ANY_REAL(sqrt);  SJ_ANY_REAL(rsqrt); SJ_ANY_REAL(cbrt);   SJ_ANY_REAL(hypot); SJ_ANY_REAL(fma);
SJ_ANY_REAL(exp);   SJ_ANY_REAL(exp2);  SJ_ANY_REAL(exp10);  SJ_ANY_REAL(expm1);  SJ_ANY_REAL(erf);   SJ_ANY_REAL(erfc);
SJ_ANY_REAL(log);   SJ_ANY_REAL(log2);  SJ_ANY_REAL(log10);  SJ_ANY_REAL(log1p);  SJ_ANY_REAL(lgamma); SJ_ANY_REAL(tgamma);
SJ_ANY_REAL(sin);   SJ_ANY_REAL(cos);   SJ_ANY_REAL(tan);    SJ_ANY_REAL(asin);   SJ_ANY_REAL(acos);  SJ_ANY_REAL(atan);
SJ_ANY_REAL(sinh);  SJ_ANY_REAL(cosh);  SJ_ANY_REAL(tanh);   SJ_ANY_REAL(asinh);  SJ_ANY_REAL(acosh); SJ_ANY_REAL(atanh);
SJ_ANY_REAL(floor); SJ_ANY_REAL(ceil);  SJ_ANY_REAL(trunc);  SJ_ANY_REAL(round);  SJ_ANY_REAL(rint);  SJ_ANY_REAL(nearbyint);
SJ_ANY_REAL(fabs);  SJ_ANY_REAL(fmod);  SJ_ANY_REAL(fdim);   SJ_ANY_REAL(atan2);  SJ_ANY_REAL(copysign); SJ_ANY_REAL(remainder);
SJ_ANY_REAL(lrint); SJ_ANY_REAL(llrint);
SJ_ANY_REAL(sinpi); SJ_ANY_REAL(cospi); SJ_ANY_REAL(erfinv); SJ_ANY_REAL(normcdf); SJ_ANY_REAL(lround); SJ_ANY_REAL(llround);
// clang-format on
#undef SJ_ANY_REAL

// Some of CUDA's give an int.
#define SJ_TEST_OF_REAL(name)                                               \
  template <class T, class = detail::Only<detail::is_real<detail::Sum<T>>>> \
  SJ_INLINE bool name(T x) {                                                \
    return ::name(detail::RealFor<T>(x));                                   \
  }
// clang-format off
SJ_TEST_OF_REAL(isnan); SJ_TEST_OF_REAL(isinf); SJ_TEST_OF_REAL(isfinite); SJ_TEST_OF_REAL(signbit);
// clang-format on
#undef SJ_TEST_OF_REAL

template <class T>
SJ_INLINE auto abs(T x) -> decltype(-x) {
  if constexpr (detail::is_float<decltype(+x)>) {
    return ::fabs(+x);
  } else {
    return T(0) < x ? +x : -x;
  }
}

template <class A, class B>
SJ_INLINE auto fmin(A a, B b) -> decltype(sj::min(a, b)) {
  return sj::min(a, b);
}
template <class A, class B>
SJ_INLINE auto fmax(A a, B b) -> decltype(a + b) {
  return sj::max(a, b);
}

/// CUDA's pow may be off by an ulp, which a cast to an integer turns into a whole unit. So a whole power that
/// a double can hold is found by multiplying.
template <class A, class B>
SJ_INLINE auto pow(A base, B exponent)
    -> decltype(::pow(detail::RealFor<A, B>(base), detail::RealFor<A, B>(exponent))) {
  using Real = detail::RealFor<A, B>;
  const Real x = Real(base), y = Real(exponent);
  if constexpr (detail::is_same<Real, double>) {
    if (x == ::trunc(x) && y == ::trunc(y) && y >= 0 && y < 64) {
      double power = 1, square = x;
      for (int bits = int(y); bits != 0; bits >>= 1, square *= square) power *= bits & 1 ? square : 1;
      if (::fabs(power) <= 0x1p53) return power;
    }
  }
  return ::pow(x, y);
}

}  // namespace sj
