#pragma once

#include "../narrow.cuh"
#include "strips.hpp"

// A compiler does not vectorise the processor's conversions of halves. So where the text cannot tell, it sees
// floats in a buffer, and whole strips are converted before and after it.

namespace sj::detail {

/// Calls convert_eight(k) for vectors that cover `count` elements, the last of which moves back to fit.
template <class Convert>
SJ_INLINE void in_eights(int64_t count, const Convert& convert_eight) {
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

template <bool Reads, bool Writes>
struct WidenedCursor : Cursor<float, Reads, Writes, false> {
  half* elements;
  int64_t step;
};

template <bool Reads, bool Writes>
SJ_INLINE void begin_strip(const WidenedCursor<Reads, Writes>& cursor, int64_t count) {
  // Memory would idle while the text runs. So it is asked for this strip's output, and for what follows its
  // input.
  const half* const soon = cursor.elements + (Reads ? count : 0);
  for (int64_t k = 0; k < count; k += 32) __builtin_prefetch(soon + k);
  if constexpr (Reads) widen(cursor.target, cursor.elements, cursor.step, count);
}

template <bool Reads, bool Writes>
SJ_INLINE void end_strip(const WidenedCursor<Reads, Writes>& cursor, int64_t count) {
  if constexpr (Writes) narrow(cursor.elements, cursor.step, cursor.target, count);
}

template <class Plan, bool Reads, bool Writes, class Steps>
struct Widened : Strided<Plan, half, Reads, Writes, Steps> {
  alignas(64) mutable float buffer[Plan::tile_width];

  SJ_INLINE explicit Widened(const void* pointer) : Widened::Strided((const half*)pointer) {}

  SJ_INLINE WidenedCursor<Reads, Writes> cursor(const Point<Plan>& first) const {
    return {{buffer, 1, buffer, 1}, this->address(first), this->template step<Plan::inner>()};
  }
};

}  // namespace sj::detail
