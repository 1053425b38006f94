#pragma once

#include "prelude.cuh"

namespace sj {

/// Its functions are friends, found through their arguments, so they hide none of CUDA's real ones.
template <class Real>
struct alignas(2 * sizeof(Real)) complex {
  Real re;
  Real im;

  complex() = default;
  SJ_INLINE complex(Real real, Real imaginary) : re(real), im(imaginary) {}
  template <class T, class = decltype(Real(T()))>
  SJ_INLINE complex(T real) : re(Real(real)), im(0) {}
  template <class Other>
  SJ_INLINE complex(complex<Other> z) : re(Real(z.re)), im(Real(z.im)) {}

  SJ_INLINE Real real() const { return re; }
  SJ_INLINE Real imag() const { return im; }
  SJ_INLINE void real(Real part) { re = part; }
  SJ_INLINE void imag(Real part) { im = part; }
  SJ_INLINE explicit operator bool() const { return re != 0 || im != 0; }
  SJ_INLINE complex operator+() const { return *this; }
  SJ_INLINE complex operator-() const { return {-re, -im}; }

  template <class T>
  SJ_INLINE complex& operator+=(T other) {
    return *this = *this + other;
  }
  template <class T>
  SJ_INLINE complex& operator-=(T other) {
    return *this = *this - other;
  }
  template <class T>
  SJ_INLINE complex& operator*=(T other) {
    return *this = *this * other;
  }
  template <class T>
  SJ_INLINE complex& operator/=(T other) {
    return *this = *this / other;
  }

  friend SJ_INLINE Real real(complex z) { return z.re; }
  friend SJ_INLINE Real imag(complex z) { return z.im; }
  friend SJ_INLINE Real norm(complex z) { return z.re * z.re + z.im * z.im; }
  friend SJ_INLINE Real abs(complex z) { return ::hypot(z.re, z.im); }
  friend SJ_INLINE Real arg(complex z) { return ::atan2(z.im, z.re); }
  friend SJ_INLINE complex conj(complex z) { return {z.re, -z.im}; }
  friend SJ_INLINE complex log(complex z) {
    const Real large = ::fmax(::fabs(z.re), ::fabs(z.im)), small = ::fmin(::fabs(z.re), ::fabs(z.im));
    const Real size = abs(z);
    // Near the unit circle, the rounded size has lost most of its logarithm.
    if (size > Real(0.75) && size < 2)
      return {::log1p((large - 1) * (large + 1) + small * small) / 2, arg(z)};
    return {::isinf(size) ? ::log(abs(complex(z.re / 2, z.im / 2))) + ::log(Real(2)) : ::log(size), arg(z)};
  }
  friend SJ_INLINE complex exp(complex z) {
    const Real radius = ::exp(z.re);
    return {radius * ::cos(z.im), z.im == 0 ? z.im : radius * ::sin(z.im)};
  }
  friend SJ_INLINE complex sqrt(complex z) {
    if (::isinf(z.im)) return {::fabs(z.im), z.im};
    // A tiny number is scaled up and any other down, so that the sum neither loses bits nor overflows.
    const bool is_tiny = ::fabs(z.re) + ::fabs(z.im) < Real(0x1p-100);
    const Real scale = Real(is_tiny ? 0x1p60 : 0.25);
    const Real sum = abs(complex(z.re * scale, z.im * scale)) + ::fabs(z.re * scale);
    const Real larger = ::sqrt(sum / 2) * Real(is_tiny ? 0x1p-30 : 2);
    const Real smaller = larger == 0 ? 0 : ::fabs(z.im) / (2 * larger);
    return {z.re < 0 ? smaller : larger, ::copysign(z.re < 0 ? larger : smaller, z.im)};
  }
};

/// `complex<decltype(*x1)>` is the complex type of that element's.
template <class Real>
struct complex<Real&> : complex<detail::Plain<Real>> {
  using complex<detail::Plain<Real>>::complex;
};

using complex64 = complex<float>;
using complex128 = complex<double>;
namespace thrust = ::sj;  // Where CuPy's kernels seek them.

namespace detail {

template <class Real>
constexpr bool is_complex<complex<Real>> = true;

/// The complex type in which A and B meet. It exists only if one of them is complex.
template <class A, class B, bool = is_complex<A> || is_complex<B>>
struct Meet {};
template <class A, class B>
struct Meet<A, B, true> {
  template <class T>
  static __device__ T part(T);
  template <class Real>
  static __device__ Real part(complex<Real>);
  using Type = complex<decltype(part(A()) + part(B()))>;
};

}  // namespace detail

template <class A, class B, class Z = typename detail::Meet<A, B>::Type>
SJ_INLINE Z operator+(A a, B b) {
  return {Z(a).re + Z(b).re, Z(a).im + Z(b).im};
}

template <class A, class B, class Z = typename detail::Meet<A, B>::Type>
SJ_INLINE Z operator-(A a, B b) {
  return {Z(a).re - Z(b).re, Z(a).im - Z(b).im};
}

template <class A, class B, class Z = typename detail::Meet<A, B>::Type>
SJ_INLINE Z operator*(A a, B b) {
  const Z x(a), y(b);
  if constexpr (!detail::is_complex<A>)
    return {x.re * y.re, x.re * y.im};
  else if constexpr (!detail::is_complex<B>)
    return {x.re * y.re, x.im * y.re};
  else
    return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

/// Scales by the divisor's larger part, so that no square overflows.
template <class A, class B, class Z = typename detail::Meet<A, B>::Type>
SJ_INLINE Z operator/(A a, B b) {
  Z x(a), y(b);
  if (y.im == 0) return {x.re / y.re, x.im / y.re};
  if (::fabs(y.re) < ::fabs(y.im)) x = {x.im, -x.re}, y = {y.im, -y.re};
  const auto ratio = y.im / y.re;
  const auto scale = y.re + y.im * ratio;
  return {(x.re + x.im * ratio) / scale, (x.im - x.re * ratio) / scale};
}

template <class A, class B, class Z = typename detail::Meet<A, B>::Type>
SJ_INLINE bool operator==(A a, B b) {
  return Z(a).re == Z(b).re && Z(a).im == Z(b).im;
}

template <class A, class B, class Z = typename detail::Meet<A, B>::Type>
SJ_INLINE bool operator!=(A a, B b) {
  return !(Z(a) == Z(b));
}

/// A real type takes the real part, except that bool sees both.
template <class Wanted, class Real, class To = detail::Plain<Wanted>>
SJ_INLINE To convert(complex<Real> z) {
  if constexpr (detail::is_complex<To> || detail::is_same<To, bool>) {
    return To(z);
  } else {
    return convert<To>(z.re);
  }
}

}  // namespace sj
