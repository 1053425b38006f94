#pragma once

#include "../narrow.cuh"
#include "strips.hpp"

// A compiler does not vectorise the processor's conversions of halves. So where the text cannot tell, it sees
// floats in a buffer, and whole strips are converted before and after it.

namespace sj::detail {

/// Calls convert_eight(k) for vectors that cover `count` elements, the last of which moves back to fit.
template <class Convert>
SJ_INLINE void in_eights(int64_t count, const Convert& convert_eight) {
#pragma GCC unroll 4
  for (int64_t k = 0; k + 8 < count; k += 8) convert_eight(k);
  convert_eight(count - 8);
}

typedef short EightHalves __attribute__((vector_size(16), aligned(1)));
typedef float EightFloats __attribute__((vector_size(32), aligned(1)));

SJ_INLINE void widen(float* to, const half* from, int64_t step, int64_t count) {
#ifdef __F16C__
  if (step == 1 && count >= 8) {
    return in_eights(count, [&](int64_t k) {
      *(EightFloats*)(to + k) = __builtin_ia32_vcvtph2ps256(*(const EightHalves*)(from + k));
    });
  }
#endif
  for (int64_t k = 0; k < count; ++k) to[k] = from[k * step];
}

SJ_INLINE void narrow(half* to, int64_t step, const float* from, int64_t count) {
#ifdef __F16C__
  if (step == 1 && count >= 8) {
    return in_eights(count, [&](int64_t k) {
      // Every NaN becomes the one that `half` gives.
      const EightFloats values = *(const EightFloats*)(from + k);
      const EightFloats nan = EightFloats{} + __uint_as_float(0x7fffffffu);
      *(EightHalves*)(to + k) = __builtin_ia32_vcvtps2ph256(values == values ? values : nan, 0);
    });
  }
#endif
  for (int64_t k = 0; k < count; ++k) to[k * step] = from[k];
}

template <bool Reads, bool Writes, bool Announces, uint32_t Needs>
struct WidenedCursor : Cursor<float, Reads, Writes, false> {
  half* elements;
  int64_t step;
};

template <int Pass, bool Reads, bool Writes, bool Announces, uint32_t Needs>
SJ_INLINE void begin_strip(const WidenedCursor<Reads, Writes, Announces, Needs>& cursor, int64_t count) {
  if (Pass != any_pass && (Needs >> min(Pass, 31) & 1) == 0) return;
  // Memory would idle while the text runs. So it is asked for this strip's output, and for what follows its
  // input.
  if constexpr (Announces) prefetch(cursor.elements + (Reads ? count : 0), count * sizeof(half));
  if constexpr (Reads) widen(cursor.target, cursor.elements, cursor.step, count);
}

template <bool Reads, bool Writes, bool Announces, uint32_t Needs>
SJ_INLINE void end_strip(const WidenedCursor<Reads, Writes, Announces, Needs>& cursor, int64_t count) {
  if constexpr (Writes) narrow(cursor.elements, cursor.step, cursor.target, count);
}

/// Halves is the operand as it would be otherwise. Bit k of Needs is set if pass k needs it, and the last
/// bit stands for all from there on.
template <class Plan, bool Reads, bool Writes, uint32_t Needs, class Halves>
struct Widened : Halves {
  alignas(line_bytes) mutable float floats[Plan::tile_width];

  SJ_INLINE explicit Widened(const void* pointer) : Halves((const half*)pointer) {}

  SJ_INLINE WidenedCursor<Reads, Writes, !Plan::jumps, Needs> cursor(const Point<Plan>& first) const {
    const auto halves = Halves::cursor(first);
    return {{floats, 1, floats, 1}, halves.target, halves.target_step};
  }
};

}  // namespace sj::detail
