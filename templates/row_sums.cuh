#pragma once

#include "atomics.cuh"
#include "memory.cuh"

// Adds a word of elements to memory, atomically for each element. From sm_90 on, floats go as vectors.

namespace sj::detail {

struct Adding {
  template <class T, int Bytes>
  static SJ_INLINE void put(Byte* to, const Word<Bytes>& word, int enabled) {
#ifdef SCALARJIT_HOST
    // For the alignment sanitizer, which would otherwise see only elements.
    GlobalSpace::load<Bytes>(to, enabled);
#elif __CUDA_ARCH__ >= 900 && (__CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MINOR__ >= 1)
#define SJ_ADD_VECTOR(rule, type)                                                                        \
  const uint32_t* r = word.parts;                                                                        \
  if constexpr (Bytes == 4)                                                                              \
    asm volatile(SJ_IF("%1", "red.global.add" rule type " [%0], %2")::"l"(to), "r"(enabled), "r"(r[0])); \
  if constexpr (Bytes == 8)                                                                              \
    asm volatile(SJ_IF("%1", "red.global.add" rule ".v2" type " [%0], {%2, %3}")::"l"(to), "r"(enabled), \
                 "r"(r[0]), "r"(r[1]));                                                                  \
  if constexpr (Bytes == 16)                                                                             \
  asm volatile(SJ_IF("%1", "red.global.add" rule ".v4" type " [%0], {%2, %3, %4, %5}")::"l"(to),         \
               "r"(enabled), "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3]))
    if constexpr (is_same<T, float>) {
      if (__builtin_expect(enabled && may_be_flushed(word, Below<Bytes / 4>()), false))
        return add<T>(to, word, Below<Bytes / 4>());
      SJ_ADD_VECTOR("", ".f32");
    } else if constexpr (is_short_float<T, 10> && Bytes >= 4) {
      SJ_ADD_VECTOR(".noftz", ".f16x2");
    } else if constexpr (is_short_float<T, 7> && Bytes >= 4) {
      SJ_ADD_VECTOR(".noftz", ".bf16x2");
    } else
#undef SJ_ADD_VECTOR
#endif
    if (enabled) {
      add<T>(to, word, Below<Bytes / sizeof(T)>());
    }
  }

 private:
  template <int Bytes, int... K>
  static SJ_INLINE bool may_be_flushed(const Word<Bytes>& word, List<K...>) {
    return (!Add::is_safe_from_flushing(__uint_as_float(word.parts[K])) | ...);
  }

  template <class T, int Bytes, int... E>
  static SJ_INLINE void add(Byte* to, const Word<Bytes>& word, List<E...>) {
    static_assert(is_real<T>, "an atomic needs a real element");
    if constexpr (is_integer<T> && !is_same<T, bool> && sizeof(T) < 4 && Bytes >= 4) {
      // Narrow integers have no instruction, so one swap serves all that share 4 bytes.
      constexpr uint32_t tops = sizeof(T) == 1 ? 0x80808080 : 0x80008000;
#pragma unroll
      for (int k = 0; k < Bytes / 4; ++k) {
        const uint32_t part = word.parts[k];
        swap_until_done((uint32_t*)to + k, [&](uint32_t old) {
          return ((old & ~tops) + (part & ~tops)) ^ ((old ^ part) & tops);
        });
      }
    } else {
      (Add::at((T*)to + E, word.template get<T, E * sizeof(T)>()), ...);
    }
  }
};

}  // namespace sj::detail
