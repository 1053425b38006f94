#pragma once

#include "prelude.cuh"

// Divisions that the library prints in place of the text's own.

namespace sj {

/// A NaN if the divisor is so large or small that the steps below could overflow or underflow.
SJ_INLINE float sj_reciprocal(float divisor) {
  return ::fabsf(divisor) >= 0x1p-30f && ::fabsf(divisor) <= 0x1p60f ? 1 / divisor : NAN;
}

/// The product with the rounded reciprocal is near the quotient, and an fma gives its remainder exactly. One
/// correction then rounds as the division does (Brisebarre, Muller and Raina, 2004), unless the remainder
/// underflows.
SJ_INLINE float sj_share(float dividend, float divisor, float reciprocal) {
  const float near = dividend * reciprocal;
  return ::fmaf(-::fmaf(divisor, near, -dividend), reciprocal, near);
}

/// The bits of `dividend / divisor`, for any values.
SJ_INLINE float sj_quotient(float dividend, float divisor, float reciprocal) {
#ifdef SCALARJIT_CPU
  // A vector would take both ways below.
  return dividend / divisor;
#endif
  const float quotient = sj_share(dividend, divisor, reciprocal);
  if (__builtin_expect(::fabsf(quotient) >= 0x1p-64f, true)) return quotient;
  return dividend == 0 && reciprocal > 0 ? dividend : dividend / divisor;
}

/// Coordinates are worked out even where the text would not come to them, so no divisor may trap. This one is
/// for a remainder, which is 0 by -1 and by 1 alike.
template <class B>
SJ_INLINE auto sj_divisor(B b) {
  return b == 0 || (b < 0 && b == B(-1)) ? 1 : +b;
}
template <class B, class A, class T = detail::Sum<A, B>>
SJ_INLINE T sj_divisor(B b, A a) {
  const bool is_lowest = a < 0 && detail::as_unsigned(T(a)) << 1 == 0;
  return b == 0 || (is_lowest && T(b) < 0 && T(b) == T(-1)) ? T(1) : T(b);
}

}  // namespace sj
