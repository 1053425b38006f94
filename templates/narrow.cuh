#pragma once

#include "math.cuh"

// Floats of under four bytes. They compute in float and round to nearest even at each assignment.

namespace sj {
namespace detail {

/// A binary floating-point format in integer arithmetic, for where there is no instruction.
/// `Largest` is the code that everything too large becomes, and any code above it is a NaN.
template <class Storage, int MantissaBits, uint32_t Largest>
struct Format {
  using Bits = Storage;
  static constexpr int sign_shift = 32 - 8 * sizeof(Bits);
  static constexpr uint32_t magnitude_mask = 0x7fffffffu >> sign_shift;
  static constexpr int dropped = 23 - MantissaBits;
  static constexpr uint32_t rebias = (127 - (magnitude_mask >> (MantissaBits + 1))) << 23;
  static constexpr uint32_t smallest_normal = rebias + (1u << 23);
  // Adding this power of two leaves a subnormal's code, rounded, in the low bits of the sum.
  static constexpr uint32_t subnormal_anchor = smallest_normal + (dropped << 23);
  static constexpr bool has_infinity = Largest % (1u << MantissaBits) == 0;

  static SJ_INLINE uint32_t sign_of(float value) {
    return (__float_as_uint(value) & 0x80000000u) >> sign_shift;
  }

  static SJ_INLINE Bits encode(float value) {
    const uint32_t magnitude = __float_as_uint(value) & 0x7fffffffu;
    if (magnitude > 0x7f800000u) return Bits(magnitude_mask | (sizeof(Bits) == 1 ? sign_of(value) : 0));
    uint32_t code = (magnitude - rebias + (1u << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
    if (rebias != 0 && magnitude < smallest_normal) {
      code =
          __float_as_uint(__uint_as_float(magnitude) + __uint_as_float(subnormal_anchor)) - subnormal_anchor;
    }
    return Bits(sj::min(code, Largest) | sign_of(value));
  }

  static SJ_INLINE float decode(Bits bits) {
    const uint32_t code = bits & magnitude_mask;
    uint32_t magnitude = (code << dropped) + rebias;
    if (code > Largest) return __uint_as_float(0x7fffffffu);
    if (has_infinity && code == Largest) magnitude = 0x7f800000u;
    if (code < 1u << MantissaBits) {
      magnitude =
          __float_as_uint(__uint_as_float(subnormal_anchor + code) - __uint_as_float(subnormal_anchor));
    }
    return __uint_as_float(magnitude | (bits - code) << sign_shift);
  }
};

struct Half : Format<uint16_t, 10, 0x7c00> {
#ifdef __CUDA_ARCH__
  static SJ_INLINE Bits encode(float value) {
    Bits bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
  static SJ_INLINE float decode(Bits bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
#endif
};

struct Brain : Format<uint16_t, 7, 0x7f80> {
#if __CUDA_ARCH__ >= 800
  static SJ_INLINE Bits encode(float value) {
    Bits bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
#endif
  static SJ_INLINE float decode(Bits bits) { return __uint_as_float(uint32_t(bits) << 16); }
};

struct E4M3 : Format<uint8_t, 3, 0x7e> {
#if __CUDA_ARCH__ >= 890
  static SJ_INLINE Bits encode(float value) {
    uint16_t pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    return Bits(pair | sign_of(value));  // The instruction drops a NaN's sign.
  }
  static SJ_INLINE float decode(Bits bits) {
    uint32_t pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(uint16_t(bits)));
    return Half::decode(uint16_t(pair));
  }
#endif
};

struct E5M2 : Format<uint8_t, 2, 0x7c> {
#if __CUDA_ARCH__ >= 890
  static SJ_INLINE Bits encode(float value) {
    uint16_t pair;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    // The instruction saturates where rounding gives infinity.
    return Bits((::fabsf(value) >= 61440.0f ? 0x7c : pair) | sign_of(value));
  }
#endif
  static SJ_INLINE float decode(Bits bits) { return Half::decode(uint16_t(bits << 8)); }
};

template <class Encoding>
struct Narrow {
  typename Encoding::Bits bits;

  Narrow() = default;
  template <class T, class = decltype(float(T()))>
  SJ_INLINE Narrow(T value) : bits(Encoding::encode(float(value))) {}
  SJ_INLINE operator float() const { return Encoding::decode(bits); }

  template <class T>
  SJ_INLINE Narrow& operator+=(T other) {
    return *this = *this + other;
  }
  template <class T>
  SJ_INLINE Narrow& operator-=(T other) {
    return *this = *this - other;
  }
  template <class T>
  SJ_INLINE Narrow& operator*=(T other) {
    return *this = *this * other;
  }
  template <class T>
  SJ_INLINE Narrow& operator/=(T other) {
    return *this = *this / other;
  }
  SJ_INLINE Narrow& operator++() { return *this += 1; }
  SJ_INLINE Narrow& operator--() { return *this -= 1; }
  SJ_INLINE Narrow operator++(int) {
    const Narrow old = *this;
    return ++*this, old;
  }
  SJ_INLINE Narrow operator--(int) {
    const Narrow old = *this;
    return --*this, old;
  }
};

template <class T>
constexpr bool is_narrow = false;
template <class Encoding>
constexpr bool is_narrow<Narrow<Encoding>> = true;
template <class T>
constexpr bool is_narrow<const T> = is_narrow<T>;
template <class T>
constexpr bool is_narrow<T&> = is_narrow<T>;

struct Widen {
  template <class T>
  __device__ constexpr decltype(auto) operator=(T&& value) const {
    if constexpr (is_narrow<T>) {
      return float(value);
    } else {
      return static_cast<T>(value);
    }
  }
};

}  // namespace detail

using half = detail::Narrow<detail::Half>;
using bfloat16 = detail::Narrow<detail::Brain>;
using float8_e4m3 = detail::Narrow<detail::E4M3>;
using float8_e5m2 = detail::Narrow<detail::E5M2>;

/// `c ? narrow : 0` is ambiguous, since each branch converts to the other. So branches are rendered as
/// `sj::wide = branch`, which makes a narrow float a float and leaves anything else as it is.
__device__ constexpr detail::Widen wide{};

}  // namespace sj
