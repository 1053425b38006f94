#pragma once

#include "index.cuh"

// Every instruction that touches an operand's memory, each beside its plain twin for the host backend.

namespace sj::detail {

using Byte = unsigned char;

/// One aligned access of 1, 2, 4, 8 or 16 bytes, held in 32-bit registers.
template <int Bytes>
struct Word {
  uint32_t parts[(Bytes + 3) / 4];

  template <class T>
  SJ_INLINE T get(int byte) const {
    const uint32_t low = parts[byte / 4] >> 8 * (byte % 4);
    if constexpr (is_same<T, bool>)
      return uint8_t(low) != 0;
    else if constexpr (sizeof(T) == 1)
      return bit_cast<T>(uint8_t(low));
    else if constexpr (sizeof(T) == 2)
      return bit_cast<T>(uint16_t(low));
    else if constexpr (sizeof(T) == 4)
      return bit_cast<T>(low);
    else if constexpr (sizeof(T) == 8)
      return bit_cast<T>(Word<8>{{low, parts[byte / 4 + 1]}});
    else
      return bit_cast<T>(*this);
  }

  /// The bytes must still be zero.
  template <class T>
  SJ_INLINE void put(int byte, const T& value) {
    if constexpr (sizeof(T) == 1) {
      parts[byte / 4] |= uint32_t(bit_cast<uint8_t>(value)) << 8 * (byte % 4);
    } else if constexpr (sizeof(T) == 2) {
      parts[byte / 4] |= uint32_t(bit_cast<uint16_t>(value)) << 8 * (byte % 4);
    } else {
      const auto source = bit_cast<Word<sizeof(T)>>(value);
#pragma unroll
      for (int k = 0; k < int(sizeof(T)) / 4; ++k) parts[byte / 4 + k] = source.parts[k];
    }
  }
};

#ifdef SCALARJIT_HOST

/// The accesses are typed, so that the alignment sanitizer checks what a GPU would.
struct Global {
  template <int Bytes>
  struct alignas(Bytes) Aligned {
    Byte bytes[Bytes];
  };

  static uint32_t address_bits(const Byte* p) { return uint32_t(reinterpret_cast<size_t>(p)); }

  template <int Bytes>
  static Word<Bytes> load(const Byte* from) {
    const Aligned<Bytes> bytes = *reinterpret_cast<const Aligned<Bytes>*>(from);
    Word<Bytes> word{};
    __builtin_memcpy(&word, &bytes, Bytes);
    return word;
  }

  template <int Bytes>
  static void store(Byte* to, const Word<Bytes>& word) {
    Aligned<Bytes> bytes;
    __builtin_memcpy(&bytes, &word, Bytes);
    *reinterpret_cast<Aligned<Bytes>*>(to) = bytes;
  }
};

struct Shared : Global {
  static Byte* base() { return sj_host_shared_memory(); }
};

#else

// In PTX, because the compiler is free to split a vector that is written in C++.
#define SJ_MEMORY_SPACE(space, address)                                                                      \
  template <int Bytes>                                                                                       \
  static SJ_INLINE Word<Bytes> load(const Byte* p) {                                                         \
    Word<Bytes> word;                                                                                        \
    uint32_t* r = word.parts;                                                                                \
    if constexpr (Bytes == 1) asm volatile("ld." space ".u8 %0, [%1];" : "=r"(r[0]) : address);              \
    if constexpr (Bytes == 2) asm volatile("ld." space ".u16 %0, [%1];" : "=r"(r[0]) : address);             \
    if constexpr (Bytes == 4) asm volatile("ld." space ".u32 %0, [%1];" : "=r"(r[0]) : address);             \
    if constexpr (Bytes == 8)                                                                                \
      asm volatile("ld." space ".v2.u32 {%0, %1}, [%2];" : "=r"(r[0]), "=r"(r[1]) : address);                \
    if constexpr (Bytes == 16)                                                                               \
      asm volatile("ld." space ".v4.u32 {%0, %1, %2, %3}, [%4];"                                             \
                   : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                                          \
                   : address);                                                                               \
    return word;                                                                                             \
  }                                                                                                          \
  template <int Bytes>                                                                                       \
  static SJ_INLINE void store(Byte* p, const Word<Bytes>& word) {                                            \
    const uint32_t* r = word.parts;                                                                          \
    if constexpr (Bytes == 1) asm volatile("st." space ".u8 [%0], %1;" ::address, "r"(r[0]));                \
    if constexpr (Bytes == 2) asm volatile("st." space ".u16 [%0], %1;" ::address, "r"(r[0]));               \
    if constexpr (Bytes == 4) asm volatile("st." space ".u32 [%0], %1;" ::address, "r"(r[0]));               \
    if constexpr (Bytes == 8)                                                                                \
      asm volatile("st." space ".v2.u32 [%0], {%1, %2};" ::address, "r"(r[0]), "r"(r[1]));                   \
    if constexpr (Bytes == 16)                                                                               \
      asm volatile("st." space ".v4.u32 [%0], {%1, %2, %3, %4};" ::address, "r"(r[0]), "r"(r[1]), "r"(r[2]), \
                   "r"(r[3]));                                                                               \
  }

struct Global {
  static SJ_INLINE uint32_t address_bits(const Byte* p) { return uint32_t(reinterpret_cast<size_t>(p)); }
  SJ_MEMORY_SPACE("global", "l"(p))
};

struct Shared {
  static SJ_INLINE Byte* base() {
    extern __shared__ __align__(16) Byte shared_memory[];
    return shared_memory;
  }
  static SJ_INLINE uint32_t address_bits(const Byte* p) { return uint32_t(__cvta_generic_to_shared(p)); }
  SJ_MEMORY_SPACE("shared", "r"(address_bits(p)))
};

#undef SJ_MEMORY_SPACE

#endif

/// Starts copying 16 bytes from global to shared memory, past the registers where the GPU can.
SJ_INLINE void start_copy(Byte* to, const Byte* from) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(Shared::address_bits(to)), "l"(from));
#else
  Shared::store(to, Global::load<16>(from));
#endif
}

SJ_INLINE void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// Under dependent launch a grid starts early. This waits for the one before, and lets the next one start.
SJ_INLINE void follow_previous_grid() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace sj::detail
