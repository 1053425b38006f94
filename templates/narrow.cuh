#pragma once

#include "prelude.cuh"

// Floats of under four bytes. They compute in float and round to nearest even at each assignment.

// sm_89 has the instructions, but the compiler takes them there only from 12.1 on.
#if __CUDA_ARCH__ >= 900 || \
    (__CUDA_ARCH__ == 890 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201)
#define SJ_CONVERTS_FP8
#endif

namespace sj {
namespace detail {

/// A float from which a narrow type rounds as it would from the value itself: the value is cut short, and the
/// last bit tells whether anything was lost.
SJ_INLINE float round_to_odd(double value) {
  const float nearest = float(value);
  if (!(::fabs(double(nearest) - value) > 0)) return nearest;
  return __uint_as_float((__float_as_uint(nearest) - (::fabs(double(nearest)) > ::fabs(value))) | 1);
}

template <class Integer>
SJ_INLINE float round_to_odd(Integer value) {
  auto magnitude = value < 0 ? 0 - as_unsigned(value) : as_unsigned(value);
  const int length = sizeof(value) == 4 ? 32 - __clz(int(magnitude)) : 64 - __clzll(int64_t(magnitude));
  const auto lost = (decltype(magnitude)(1) << sj::max(length - 24, 0)) - 1;
  magnitude = (magnitude | ((magnitude & lost) + lost)) & ~lost;
  return value < 0 ? -float(magnitude) : float(magnitude);
}

/// Whether an instruction rounds a double to the format.
template <class Encoding, class = Only<true>>
constexpr bool encodes_doubles = false;
template <class Encoding>
constexpr bool encodes_doubles<Encoding, Only<sizeof(Encoding::encode_double(0.0)) != 0>> = true;

/// Rounds once, whatever the type of the value.
template <class Encoding, class T>
SJ_INLINE auto encode_nearest(T value) {
  if constexpr (is_same<T, double> && encodes_doubles<Encoding>) {
    return Encoding::encode_double(value);
  } else if constexpr (is_same<T, double> ||
                       (is_integer<T> && sizeof(T) >= 4 && Encoding::has_floats_range)) {
    return Encoding::encode(round_to_odd(value));
  } else {
    return Encoding::encode(float(value));
  }
}

}  // namespace detail

namespace formats {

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
  static constexpr bool has_floats_range = rebias == 0;
  static constexpr bool is_signed = true;
  static constexpr int digits = MantissaBits + 1;

  static SJ_INLINE uint32_t sign_of(float value) {
    return (__float_as_uint(value) & 0x80000000u) >> sign_shift;
  }

  // Both are a few operations with no branch, which a CPU's compiler turns into vectors.

  static SJ_INLINE Bits encode(float value) {
    const uint32_t bits = __float_as_uint(value);
    if constexpr (has_floats_range) {
      const uint32_t rounded = bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1);
      return Bits((value != value ? 0x7fffffffu : rounded) >> dropped);
    } else {
      const int32_t magnitude = bits & 0x7fffffffu;
      // A normal value has an anchor of its own, whose distance from the subnormals' gives its exponent.
      const int32_t capped = sj::min(magnitude, int32_t((Largest << dropped) + rebias));
      const uint32_t anchor = sj::max(capped & 0x7f800000, int32_t(smallest_normal)) + (dropped << 23);
      const uint32_t code = __float_as_uint(__uint_as_float(capped) + __uint_as_float(anchor)) - anchor +
                            ((anchor - subnormal_anchor) >> dropped);
      const uint32_t nan = magnitude_mask | (sizeof(Bits) == 1 ? sign_of(value) : 0);
      const uint32_t is_nan = uint32_t((0x7f800000 - magnitude) >> 31);
      return Bits(((code | sign_of(value)) & ~is_nan) | (nan & is_nan));
    }
  }

  static SJ_INLINE float decode(Bits bits) {
    const int32_t high = uint32_t(bits) << sign_shift;
    const int32_t code = uint32_t(high & 0x7fffffff) >> (sign_shift - dropped);
    // Read as if it were normal, a subnormal is halfway between its value and the smallest normal.
    const float normal = __uint_as_float(code + rebias);
    const float subnormal = normal + normal - __uint_as_float(smallest_normal);
    uint32_t result = __float_as_uint(subnormal < normal ? subnormal : normal) | (high & 0x80000000u);
    if constexpr (has_infinity) result |= (int32_t(Largest << dropped) - 1 - code) >> 31 & 0x7f800000u;
    return __uint_as_float(code > int32_t(Largest << dropped) ? 0x7fffffffu : result);
  }
};

struct Half : Format<uint16_t, 10, 0x7c00> {
  static constexpr float highest = 65504;
#ifdef __CUDA_ARCH__
  static SJ_INLINE Bits encode(float value) {
    Bits bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
  static SJ_INLINE Bits encode_double(double value) {
    Bits bits;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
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
  static constexpr float highest = 0x1.fep127f;
#if __CUDA_ARCH__ >= 800
  static SJ_INLINE Bits encode(float value) {
    Bits bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
#endif
#if __CUDA_ARCH__ >= 900
  static SJ_INLINE Bits encode_double(double value) {
    Bits bits;
    asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    return bits;
  }
#endif
  static SJ_INLINE float decode(Bits bits) { return __uint_as_float(uint32_t(bits) << 16); }
};

struct E4M3 : Format<uint8_t, 3, 0x7e> {
  static constexpr float highest = 448;
#ifdef SJ_CONVERTS_FP8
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
  static constexpr float highest = 57344;
#ifdef SJ_CONVERTS_FP8
  static SJ_INLINE Bits encode(float value) {
    uint16_t pair;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    // The instruction saturates where rounding gives infinity.
    return Bits((::fabsf(value) >= 61440.0f ? 0x7c : pair) | sign_of(value));
  }
#endif
  static SJ_INLINE float decode(Bits bits) { return Half::decode(uint16_t(bits << 8)); }
};

/// A power of two from 2^-127 to 2^127, or a NaN. As in PyTorch, the sign is dropped, a tie rounds up, and
/// what is too large becomes the NaN.
struct E8M0 {
  using Bits = uint8_t;
  static constexpr bool is_signed = false;
  static constexpr bool has_floats_range = true;
  static constexpr float highest = 0x1p127f;

  static SJ_INLINE Bits encode(float value) {
    const uint32_t magnitude = __float_as_uint(value) & 0x7fffffffu;
    return Bits(magnitude <= 0x400000u ? 0 : sj::min((magnitude + 0x400000u) >> 23, 0xffu));
  }
  static SJ_INLINE float decode(Bits bits) {
    return __uint_as_float(uint32_t(bits) << 23 | (bits == 0 || bits == 0xff ? 0x400000u : 0));
  }
};

template <class Kind>
struct Narrow {
  using Encoding = Kind;
  typename Encoding::Bits bits;

  Narrow() = default;
  template <class T, class = decltype(float(T()))>
  SJ_INLINE Narrow(T value) : bits(detail::encode_nearest<Encoding>(value)) {}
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

}  // namespace formats

namespace detail {

template <class Encoding>
constexpr bool is_narrow<Narrow<Encoding>> = true;
template <>
inline constexpr bool has_zero<Narrow<formats::E8M0>> = false;

}  // namespace detail

using half = formats::Narrow<formats::Half>;
using float16 = half;
using bfloat16 = formats::Narrow<formats::Brain>;
using float8_e4m3 = formats::Narrow<formats::E4M3>;
using float8_e5m2 = formats::Narrow<formats::E5M2>;
using float8_e8m0 = formats::Narrow<formats::E8M0>;
using f8e8m0 = float8_e8m0;

/// `float(bfloat16(value))`. The instruction for a pair is several times as quick as that for one value, and
/// with a zero in its low half the pair is the float.
SJ_INLINE float sj_round_to_bfloat16(float value) {
#if __CUDA_ARCH__ >= 800
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, 0f00000000;" : "=r"(pair) : "f"(value));
  return __uint_as_float(pair);
#else
  return bfloat16(value);
#endif
}

/// `c ? narrow : 0` is ambiguous, since each branch converts to the other. So an opaque branch is printed as
/// `(sj::Beside<type of the other>{}, branch)`, which makes a narrow float a float beside any other type.
/// Otherwise that is the ordinary comma, so branches stay lvalues, or void.
template <class Other>
struct Beside {
  template <class T, class = detail::Only<detail::is_narrow<T> && !detail::is_same<T, detail::Plain<Other>>>>
  SJ_INLINE float operator,(T value) const {
    return value;
  }
};

}  // namespace sj
