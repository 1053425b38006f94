#pragma once

#include "index.cuh"

// Every instruction that touches an operand's memory, each beside its plain twin for the host backend.

namespace sj::detail {

using Byte = unsigned char;

/// One aligned access of 1, 2, 4, 8 or 16 bytes, held in 32-bit registers.
template <int Bytes>
struct Word {
  uint32_t parts[(Bytes + 3) / 4];

  template <class T, int At = 0>
  SJ_INLINE T get() const {
    const uint32_t part = parts[At / 4];
    if constexpr (is_same<T, bool>) {
      return (part & 0xffu << 8 * (At % 4)) != 0;
    } else if constexpr (sizeof(T) == 1) {
      return bit_cast<T>(uint8_t(part >> 8 * (At % 4)));
    } else if constexpr (sizeof(T) == 2) {
      return bit_cast<T>(uint16_t(part >> 8 * (At % 4)));
    } else if constexpr (sizeof(T) == 4) {
      return bit_cast<T>(part);
    } else if constexpr (sizeof(T) == 8) {
      return bit_cast<T>(part | uint64_t(parts[At / 4 + 1]) << 32);
    } else {
      return bit_cast<T>(*this);
    }
  }

  /// The bytes must still be zero.
  template <int At = 0, class T>
  SJ_INLINE void put(T value) {
    if constexpr (sizeof(T) == 1) {
      parts[At / 4] |= uint32_t(bit_cast<uint8_t>(value)) << 8 * (At % 4);
    } else if constexpr (sizeof(T) == 2) {
      parts[At / 4] |= uint32_t(bit_cast<uint16_t>(value)) << 8 * (At % 4);
    } else if constexpr (sizeof(T) == 4) {
      parts[At / 4] = bit_cast<uint32_t>(value);
    } else if constexpr (sizeof(T) == 8) {
      parts[At / 4] = uint32_t(bit_cast<uint64_t>(value));
      parts[At / 4 + 1] = uint32_t(bit_cast<uint64_t>(value) >> 32);
    } else {
      *this = bit_cast<Word>(value);
    }
  }
};

#ifdef SCALARJIT_HOST

/// The accesses are typed, so that the alignment sanitizer checks what a GPU would.
struct GlobalSpace {
  using Address = Byte*;
  template <int Bytes>
  struct alignas(Bytes) AlignedBytes {
    Byte bytes[Bytes];
  };

  template <int Bytes>
  static Word<Bytes> load(Address from, bool enabled = true) {
    Word<Bytes> word{};
    const auto bytes = enabled ? *reinterpret_cast<const AlignedBytes<Bytes>*>(from) : AlignedBytes<Bytes>{};
    __builtin_memcpy(&word, &bytes, Bytes);
    return word;
  }

  template <int Bytes>
  static void store(Address to, const Word<Bytes>& word, bool enabled = true) {
    AlignedBytes<Bytes> bytes;
    __builtin_memcpy(&bytes, &word, Bytes);
    if (enabled) *reinterpret_cast<AlignedBytes<Bytes>*>(to) = bytes;
  }
};

struct SharedSpace : GlobalSpace {
  static Address base() { return sj_host_shared_memory(); }
};

#else

// In PTX, because the compiler is free to split a vector written in C++. They take a predicate, because given
// a branch it works out each address afresh inside.
#define SJ_IF(flag, instruction) "{ .reg .pred p; setp.ne.u32 p, " flag ", 0; @p " instruction "; }"
#define SJ_MEMORY_SPACE(space, A)                                                                     \
  template <int Bytes>                                                                                \
  static SJ_INLINE Word<Bytes> load(Address from, int enabled = true) {                               \
    Word<Bytes> word{};                                                                               \
    uint32_t* r = word.parts;                                                                         \
    if constexpr (Bytes == 1)                                                                         \
      asm volatile(SJ_IF("%2", "ld." space ".u8 %0, [%1]") : "+r"(r[0]) : A(from), "r"(enabled));     \
    if constexpr (Bytes == 2)                                                                         \
      asm volatile(SJ_IF("%2", "ld." space ".u16 %0, [%1]") : "+r"(r[0]) : A(from), "r"(enabled));    \
    if constexpr (Bytes == 4)                                                                         \
      asm volatile(SJ_IF("%2", "ld." space ".u32 %0, [%1]") : "+r"(r[0]) : A(from), "r"(enabled));    \
    if constexpr (Bytes == 8)                                                                         \
      asm volatile(SJ_IF("%3", "ld." space ".v2.u32 {%0, %1}, [%2]")                                  \
                   : "+r"(r[0]), "+r"(r[1])                                                           \
                   : A(from), "r"(enabled));                                                          \
    if constexpr (Bytes == 16)                                                                        \
      asm volatile(SJ_IF("%5", "ld." space ".v4.u32 {%0, %1, %2, %3}, [%4]")                          \
                   : "+r"(r[0]), "+r"(r[1]), "+r"(r[2]), "+r"(r[3])                                   \
                   : A(from), "r"(enabled));                                                          \
    return word;                                                                                      \
  }                                                                                                   \
  template <int Bytes>                                                                                \
  static SJ_INLINE void store(Address to, const Word<Bytes>& word, int enabled = true) {              \
    const uint32_t* r = word.parts;                                                                   \
    if constexpr (Bytes == 1)                                                                         \
      asm volatile(SJ_IF("%1", "st." space ".u8 [%0], %2")::A(to), "r"(enabled), "r"(r[0]));          \
    if constexpr (Bytes == 2)                                                                         \
      asm volatile(SJ_IF("%1", "st." space ".u16 [%0], %2")::A(to), "r"(enabled), "r"(r[0]));         \
    if constexpr (Bytes == 4)                                                                         \
      asm volatile(SJ_IF("%1", "st." space ".u32 [%0], %2")::A(to), "r"(enabled), "r"(r[0]));         \
    if constexpr (Bytes == 8)                                                                         \
      asm volatile(SJ_IF("%1", "st." space ".v2.u32 [%0], {%2, %3}")::A(to), "r"(enabled), "r"(r[0]), \
                   "r"(r[1]));                                                                        \
    if constexpr (Bytes == 16)                                                                        \
      asm volatile(SJ_IF("%1", "st." space ".v4.u32 [%0], {%2, %3, %4, %5}")::A(to), "r"(enabled),    \
                   "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3]));                                       \
  }

struct GlobalSpace {
  using Address = Byte*;
  SJ_MEMORY_SPACE("global", "l")
};

struct SharedWords {
  using Address = uint32_t;
  SJ_MEMORY_SPACE("shared", "r")
};

struct SharedSpace : SharedWords {
  using SharedWords::store;

  /// Given these in PTX, the compiler would first clear the rest of the register.
  static SJ_INLINE void store(Address to, const Word<1>& word, bool enabled = true) {
    if (enabled) *static_cast<volatile uint8_t*>(__cvta_shared_to_generic(to)) = uint8_t(word.parts[0]);
  }
  static SJ_INLINE void store(Address to, const Word<2>& word, bool enabled = true) {
    if (enabled) *static_cast<volatile uint16_t*>(__cvta_shared_to_generic(to)) = uint16_t(word.parts[0]);
  }

  static SJ_INLINE Address base() {
    extern __shared__ __align__(16) Byte shared_memory[];
    return Address(__cvta_generic_to_shared(shared_memory));
  }
};

#endif

/// The same address, which the compiler cannot use any earlier than this.
SJ_INLINE Byte* from_now_on(Byte* address) {
#ifndef SCALARJIT_HOST
  asm volatile("" : "+l"(address));
#endif
  return address;
}

/// For memory that the kernel does not write. The compiler may merge equal loads, and drop those that are not
/// used.
template <int Bytes>
SJ_INLINE Word<Bytes> load_constant(GlobalSpace::Address from, int enabled) {
#ifndef SCALARJIT_HOST
  Word<Bytes> word{};
  uint32_t* r = word.parts;
  if constexpr (Bytes == 1) asm(SJ_IF("%2", "ld.global.u8 %0, [%1]") : "+r"(r[0]) : "l"(from), "r"(enabled));
  if constexpr (Bytes == 2) asm(SJ_IF("%2", "ld.global.u16 %0, [%1]") : "+r"(r[0]) : "l"(from), "r"(enabled));
  if constexpr (Bytes == 4) asm(SJ_IF("%2", "ld.global.u32 %0, [%1]") : "+r"(r[0]) : "l"(from), "r"(enabled));
  if constexpr (Bytes == 8)
    asm(SJ_IF("%3", "ld.global.v2.u32 {%0, %1}, [%2]") : "+r"(r[0]), "+r"(r[1]) : "l"(from), "r"(enabled));
  if constexpr (Bytes == 16)
    asm(SJ_IF("%5", "ld.global.v4.u32 {%0, %1, %2, %3}, [%4]")
        : "+r"(r[0]), "+r"(r[1]), "+r"(r[2]), "+r"(r[3])
        : "l"(from), "r"(enabled));
  return word;
#else
  return GlobalSpace::load<Bytes>(from, enabled);
#endif
}

/// How far an address is past a multiple of Bytes.
template <int Bytes, class Address>
SJ_INLINE int skew_of(Address address) {
  return int(size_t(address) % Bytes);
}

/// Starts copying 16 bytes from global to shared memory, past the registers where the GPU can.
template <bool ThroughL1, int FetchBytes>
SJ_INLINE void start_copy(SharedSpace::Address to, GlobalSpace::Address from) {
#if __CUDA_ARCH__ >= 800
#define SJ_COPY(level, fetch) \
  asm volatile("cp.async." level ".shared.global" fetch " [%0], [%1], 16;" ::"r"(to), "l"(from))
  if constexpr (ThroughL1 && FetchBytes == 32) SJ_COPY("ca", "");
  if constexpr (ThroughL1 && FetchBytes == 128) SJ_COPY("ca", ".L2::128B");
  if constexpr (ThroughL1 && FetchBytes == 256) SJ_COPY("ca", ".L2::256B");
  if constexpr (!ThroughL1 && FetchBytes == 32) SJ_COPY("cg", "");
  if constexpr (!ThroughL1 && FetchBytes == 128) SJ_COPY("cg", ".L2::128B");
  if constexpr (!ThroughL1 && FetchBytes == 256) SJ_COPY("cg", ".L2::256B");
#else
  SharedSpace::store(to, GlobalSpace::load<16>(from));
#endif
}

/// Asks L2 for the sector that holds a byte.
SJ_INLINE void prefetch_sector(GlobalSpace::Address byte, int enabled) {
#ifdef SCALARJIT_HOST
  GlobalSpace::load<1>(byte, enabled);
#else
  asm volatile(SJ_IF("%1", "prefetch.global.L2 [%0]")::"l"(byte), "r"(enabled));
#endif
}

SJ_INLINE void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// The card's own count, which a plan does not know.
SJ_INLINE int multiprocessors() {
  int count = 3;
#ifndef SCALARJIT_HOST
  asm("mov.u32 %0, %%nsmid;" : "=r"(count));
#endif
  return count;
}

/// Under dependent launch a grid starts while the one before is ending, and must wait for its results.
/// Letting the next grid start any earlier measures slower.
SJ_INLINE void follow_previous_grid() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace sj::detail
