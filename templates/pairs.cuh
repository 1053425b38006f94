#pragma once

#include "arithmetic.cuh"
#include "narrow.cuh"

// Two 4-bit values in a byte. The first of them is in the low bits. Of what `encode` gives, only the low byte
// counts.

namespace sj {
namespace formats {

/// Signed integers from -8 to 7.
struct Int4 {
  template <class T>
  static SJ_INLINE uint32_t encode(T value) {
    return words::clamp(words::saturate<int32_t>(value), -8, 7) & 15;
  }
  /// The code is in the top four bits.
  static SJ_INLINE int decode(uint32_t top) { return int32_t(top) >> 28; }
};

/// 0, 0.5, 1, 1.5, 2, 3, 4 and 6, with a sign. A NaN becomes 6, as on the GPUs that have an instruction for
/// it.
struct E2M1 {
  static SJ_INLINE uint32_t encode(double value) { return encode(detail::round_to_odd(value)); }
  template <class T>
  static SJ_INLINE uint32_t encode(T value) {
    const float capped = ::fminf(float(value), 6);
    // The code rises in three straight stretches, each of which is measured exactly. A value has a fraction
    // in only one of them, and adding that to 2^23 leaves the sum, rounded, in the low bits.
    const auto stretch = [&](float below) { return __saturatef(__fmaf_rn(::fabsf(capped), 0.5f, -below)); };
    const float code = __fmaf_rn(stretch(1), 2, __fmaf_rn(stretch(0), 4, 0x1p23f)) + stretch(2);
    return (__float_as_uint(capped) >> 31) * 8 + __float_as_uint(code);
  }

  /// The code's bits, put at the end of a float's exponent, are its value over 2^126.
  static SJ_INLINE float decode(uint32_t top) {
    float value = __uint_as_float(int32_t(top) >> 6 & 0x81c00000u);
#ifdef __CUDA_ARCH__
    asm("mul.rn.f32 %0, %0, 0f7e800000;" : "+f"(value));  // Under fast_math a plain product would flush 0.5.
    return value;
#else
    return value * 0x1p126f;
#endif
  }
};

template <class Encoding>
struct Pair {
  uint8_t bits;

  Pair() = default;
  /// Each value rounds to nearest even, and saturates.
  template <class Low, class High>
  SJ_INLINE Pair(Low low, High high) : bits(uint8_t(Encoding::encode(low) + Encoding::encode(high) * 16)) {}

  SJ_INLINE auto low() const { return Encoding::decode(uint32_t(bits) << 28); }
  SJ_INLINE auto high() const { return Encoding::decode(uint32_t(bits) << 24); }
};

}  // namespace formats

using float4_e2m1x2 = formats::Pair<formats::E2M1>;
using int4x2 = formats::Pair<formats::Int4>;
using f4e2m1x2 = float4_e2m1x2;
using i4x2 = int4x2;

}  // namespace sj
