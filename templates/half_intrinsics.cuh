#pragma once

#include "narrow.cuh"

// The scalar functions of cuda_fp16.h and cuda_bf16.h, so that CUDA code can be pasted in. Each serves every
// narrow float. A float has bits enough that working in it and then rounding gives the nearest result.

namespace sj {
namespace detail {

/// The first narrow float among the types.
template <class... T>
struct NarrowAmong {};
template <class First, class... Rest>
struct NarrowAmong<First, Rest...> : NarrowAmong<Rest...> {};
template <class Encoding, class... Rest>
struct NarrowAmong<Narrow<Encoding>, Rest...> {
  using Type = Narrow<Encoding>;
};

/// `a * b + c`, rounded as by `round_to_odd`. The product of two narrow floats is exact.
SJ_INLINE float fma_to_odd(float a, float b, float c) {
  const float sum = ::fmaf(a, b, c), part = sum - a * b;
  const float lost = (a * b - (sum - part)) + (c - part);
  if (!(::fabsf(lost) > 0)) return sum;
  return __uint_as_float((__float_as_uint(sum) - ((lost < 0) != (sum < 0))) | 1);
}

}  // namespace detail

using __half = half;
using __nv_bfloat16 = bfloat16;
using nv_bfloat16 = bfloat16;

#define SJ_UNARY(Result, name, ...)                                   \
  template <class A, class T = typename detail::NarrowAmong<A>::Type> \
  SJ_INLINE Result name(A x) {                                        \
    const float a = x;                                                \
    return __VA_ARGS__;                                               \
  }
#define SJ_BINARY(Result, name, ...)                                              \
  template <class A, class B, class T = typename detail::NarrowAmong<A, B>::Type> \
  SJ_INLINE Result name(A x, B y) {                                               \
    const float a = T(x), b = T(y);                                               \
    return __VA_ARGS__;                                                           \
  }

// clang-format off
SJ_BINARY(T, __hadd, a + b)  SJ_BINARY(T, __hadd_rn, a + b)  SJ_BINARY(T, __hadd_sat, __saturatef(a + b))
SJ_BINARY(T, __hsub, a - b)  SJ_BINARY(T, __hsub_rn, a - b)  SJ_BINARY(T, __hsub_sat, __saturatef(a - b))
SJ_BINARY(T, __hmul, a * b)  SJ_BINARY(T, __hmul_rn, a * b)  SJ_BINARY(T, __hmul_sat, __saturatef(a * b))
SJ_BINARY(T, __hdiv, a / b)
SJ_BINARY(T, __hmax, ::fmaxf(a, b))  SJ_BINARY(T, __hmax_nan, a != a || b != b ? NAN : ::fmaxf(a, b))
SJ_BINARY(T, __hmin, ::fminf(a, b))  SJ_BINARY(T, __hmin_nan, a != a || b != b ? NAN : ::fminf(a, b))

SJ_BINARY(bool, __heq, a == b)          SJ_BINARY(bool, __hequ, !(a < b || a > b))
SJ_BINARY(bool, __hne, a < b || a > b)  SJ_BINARY(bool, __hneu, a != b)
SJ_BINARY(bool, __hlt, a < b)           SJ_BINARY(bool, __hltu, !(a >= b))
SJ_BINARY(bool, __hle, a <= b)          SJ_BINARY(bool, __hleu, !(a > b))
SJ_BINARY(bool, __hgt, a > b)           SJ_BINARY(bool, __hgtu, !(a <= b))
SJ_BINARY(bool, __hge, a >= b)          SJ_BINARY(bool, __hgeu, !(a < b))
SJ_UNARY(bool, __hisnan, a != a)        SJ_UNARY(int, __hisinf, (a == INFINITY) - (a == -INFINITY))

SJ_UNARY(T, __hneg, -a)           SJ_UNARY(T, __habs, ::fabsf(a))   SJ_UNARY(T, hrcp, 1 / a)
SJ_UNARY(T, hsqrt, ::sqrtf(a))    SJ_UNARY(T, hrsqrt, ::rsqrtf(a))  SJ_UNARY(T, htanh, ::tanhf(a))
SJ_UNARY(T, hexp, ::expf(a))      SJ_UNARY(T, hexp2, ::exp2f(a))    SJ_UNARY(T, hexp10, ::exp10f(a))
SJ_UNARY(T, hlog, ::logf(a))      SJ_UNARY(T, hlog2, ::log2f(a))    SJ_UNARY(T, hlog10, ::log10f(a))
SJ_UNARY(T, hsin, ::sinf(a))      SJ_UNARY(T, hcos, ::cosf(a))      SJ_UNARY(T, hrint, ::rintf(a))
SJ_UNARY(T, hfloor, ::floorf(a))  SJ_UNARY(T, hceil, ::ceilf(a))    SJ_UNARY(T, htrunc, ::truncf(a))
    // clang-format on

    template <class A, class B, class C, class T = typename detail::NarrowAmong<A, B, C>::Type>
    SJ_INLINE T __hfma(A a, B b, C c) {
  return detail::fma_to_odd(T(a), T(b), T(c));
}

/// On integers, CUDA's function of this name is their average.
template <class A, class B, class = detail::Only<detail::is_integer<A> && detail::is_integer<B>>>
SJ_INLINE int __hadd(A a, B b) {
  return int((int64_t(int(a)) + int(b)) >> 1);
}

#define SJ_CONVERSIONS(T)                                                    \
  SJ_INLINE float __##T##2float(T value) { return value; }                   \
  SJ_INLINE T __float2##T(float value) { return value; }                     \
  SJ_INLINE T __float2##T##_rn(float value) { return value; }                \
  SJ_INLINE T __double2##T(double value) { return value; }                   \
  SJ_INLINE T __int2##T##_rn(int value) { return value; }                    \
  SJ_INLINE T __uint2##T##_rn(unsigned value) { return value; }              \
  SJ_INLINE int __##T##2int_rn(T value) { return __float2int_rn(value); }    \
  SJ_INLINE int __##T##2int_rz(T value) { return __float2int_rz(value); }    \
  SJ_INLINE int __##T##2int_rd(T value) { return __float2int_rd(value); }    \
  SJ_INLINE int __##T##2int_ru(T value) { return __float2int_ru(value); }    \
  SJ_INLINE short __##T##_as_short(T value) { return short(value.bits); }    \
  SJ_INLINE unsigned short __##T##_as_ushort(T value) { return value.bits; } \
  SJ_INLINE T __short_as_##T(short bits) { return bit_cast<T>(bits); }       \
  SJ_INLINE T __ushort_as_##T(unsigned short bits) { return bit_cast<T>(bits); }
SJ_CONVERSIONS(half)
SJ_CONVERSIONS(bfloat16)

#undef SJ_UNARY
#undef SJ_BINARY
#undef SJ_CONVERSIONS

}  // namespace sj
