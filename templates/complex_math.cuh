#pragma once

#include "complex.cuh"

// The rest of <complex>. The inverse functions follow Kahan, so the sign of a zero picks the side of a branch
// cut.

namespace sj {
namespace detail {

/// A product in which zero wins over infinity and NaN, as a part that is exactly zero should.
template <class Real>
SJ_INLINE Real scaled(Real part, Real factor) {
  return part == 0 ? (factor < 0 ? -part : part) : part * factor;
}

/// `part * cosh(x)` and `part * sinh(x)`, which may be finite although the second factor is not.
template <class Real>
SJ_INLINE Real times_cosh(Real part, Real x) {
  if (!(::fabs(x) > 40)) return scaled(part, ::cosh(x));
  const Real root = ::exp(::fabs(x) / 2);
  return scaled(scaled(part / 2, root), root);
}
template <class Real>
SJ_INLINE Real times_sinh(Real part, Real x) {
  if (x == 0) return scaled(x, part);
  return ::fabs(x) > 40 ? times_cosh(x < 0 ? -part : part, x) : scaled(part, ::sinh(x));
}

/// Beside such a number 1 is lost, and its square may overflow.
template <class Real>
SJ_INLINE bool is_huge(complex<Real> z) {
  return ::fmax(::fabs(z.re), ::fabs(z.im)) > Real(1e18);
}

/// `log(2 * abs(z))`, which does not overflow.
template <class Real>
SJ_INLINE Real log_of_twice(complex<Real> z) {
  return ::log(abs(z / 2)) + Real(1.38629436111989061883);
}

template <class Real>
SJ_INLINE complex<Real> turned_left(complex<Real> z) {
  return {-z.im, z.re};
}
template <class Real>
SJ_INLINE complex<Real> turned_right(complex<Real> z) {
  return {z.im, -z.re};
}

}  // namespace detail

namespace words {

template <class A, class B = A, class Real = detail::RealFor<A, B>>
SJ_INLINE complex<Real> polar(A radius, B angle = B(0)) {
  return {Real(radius) * ::cos(Real(angle)), detail::scaled(::sin(Real(angle)), Real(radius))};
}

template <class Real>
SJ_INLINE complex<Real> proj(complex<Real> z) {
  return ::isinf(z.re) || ::isinf(z.im) ? complex<Real>(INFINITY, ::copysign(Real(0), z.im)) : z;
}

template <class Real>
SJ_INLINE complex<Real> log10(complex<Real> z) {
  return log(z) * Real(0.43429448190325182765);
}

/// A small whole power is found by multiplying, so that the square of 1 + i is 2i exactly.
template <class A, class B, class Z = typename detail::Meet<A, B>::Type>
SJ_INLINE Z pow(A base, B exponent) {
  const Z x(base), y(exponent);
  if (y == 0) return 1;
  if (x == 0) return y.re > 0 ? Z(0) : Z(NAN, NAN);
  if (y.im != 0 || y.re != ::trunc(y.re) || ::fabs(y.re) >= 100) return exp(y * log(x));
  int bits = int(::fabs(y.re));
  Z square = x;
  for (; bits % 2 == 0; bits /= 2) square *= square;
  Z power = square;
  while (bits /= 2) {
    square *= square;
    if (bits % 2 != 0) power *= square;
  }
  return y.re < 0 ? 1 / power : power;
}

template <class Real>
SJ_INLINE complex<Real> sinh(complex<Real> z) {
  return {detail::times_sinh(::cos(z.im), z.re), detail::times_cosh(::sin(z.im), z.re)};
}

template <class Real>
SJ_INLINE complex<Real> cosh(complex<Real> z) {
  return {detail::times_cosh(::cos(z.im), z.re), detail::times_sinh(::sin(z.im), z.re)};
}

template <class Real>
SJ_INLINE complex<Real> tanh(complex<Real> z) {
  const Real sine = ::sin(z.im), cosine = ::cos(z.im);
  if (::isinf(z.re) || (::fabs(z.re) > 20 && ::isfinite(z.im))) {
    return {::copysign(Real(1), z.re), detail::scaled(::exp(-2 * ::fabs(z.re)), 4 * sine * cosine)};
  }
  const Real rising = ::sinh(z.re), divisor = rising * rising + cosine * cosine;
  return {z.re == 0 ? z.re : rising * ::cosh(z.re) / divisor, z.im == 0 ? z.im : sine * cosine / divisor};
}

template <class Real>
SJ_INLINE complex<Real> sin(complex<Real> z) {
  return detail::turned_right(words::sinh(detail::turned_left(z)));
}

template <class Real>
SJ_INLINE complex<Real> cos(complex<Real> z) {
  return words::cosh(detail::turned_left(z));
}

template <class Real>
SJ_INLINE complex<Real> tan(complex<Real> z) {
  return detail::turned_right(words::tanh(detail::turned_left(z)));
}

template <class Real>
SJ_INLINE complex<Real> asin(complex<Real> z) {
  if (detail::is_huge(z)) return {::atan2(z.re, ::fabs(z.im)), ::copysign(detail::log_of_twice(z), z.im)};
  const complex<Real> below = sqrt(complex<Real>(1 - z.re, -z.im)),
                      above = sqrt(complex<Real>(1 + z.re, z.im));
  return {::atan2(z.re, below.re * above.re - below.im * above.im),
          ::asinh(below.re * above.im - below.im * above.re)};
}

template <class Real>
SJ_INLINE complex<Real> acos(complex<Real> z) {
  if (detail::is_huge(z)) return {::atan2(::fabs(z.im), z.re), ::copysign(detail::log_of_twice(z), -z.im)};
  const complex<Real> below = sqrt(complex<Real>(1 - z.re, -z.im)),
                      above = sqrt(complex<Real>(1 + z.re, z.im));
  return {2 * ::atan2(below.re, above.re), ::asinh(above.re * below.im - above.im * below.re)};
}

template <class Real>
SJ_INLINE complex<Real> asinh(complex<Real> z) {
  return detail::turned_left(words::asin(detail::turned_right(z)));
}

template <class Real>
SJ_INLINE complex<Real> acosh(complex<Real> z) {
  const complex<Real> angle = words::acos(z);
  return {::fabs(angle.im), ::copysign(angle.re, z.im)};
}

template <class Real>
SJ_INLINE complex<Real> atanh(complex<Real> z) {
  const Real x = ::fabs(z.re), y = z.im;
  if (detail::is_huge(z)) {
    const Real size = abs(z);
    return {::copysign(::isinf(size) ? 0 : x / size / size, z.re),
            y != y ? y : ::copysign(Real(M_PI / 2), y)};
  }
  // Next to 1, the square of the distance may underflow.
  const Real distance = ::hypot(1 - x, y);
  const Real ratio =
      distance < Real(1e-9) ? ::log(Real(2)) - ::log(distance) : ::log1p(4 * x / (distance * distance)) / 2;
  return {::copysign(ratio / 2, z.re), ::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

template <class Real>
SJ_INLINE complex<Real> atan(complex<Real> z) {
  return detail::turned_right(words::atanh(detail::turned_left(z)));
}

}  // namespace words
}  // namespace sj
