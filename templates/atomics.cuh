#pragma once

#include "prelude.cuh"

// Atomic updates of every real type, under our names and CUDA's. Each returns the old value.

namespace sj {
namespace detail {

template <int Bytes>
struct UnsignedOf {
  using Type = uint64_t;
};
template <>
struct UnsignedOf<1> {
  using Type = uint8_t;
};
template <>
struct UnsignedOf<2> {
  using Type = uint16_t;
};
template <>
struct UnsignedOf<4> {
  using Type = uint32_t;
};

/// Returns what was there, which is `expected` if it has been replaced.
template <class Bits>
SJ_INLINE Bits compare_and_swap(Bits* address, Bits expected, Bits wanted) {
#ifdef SCALARJIT_HOST
  __atomic_compare_exchange_n(address, &expected, wanted, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#else
  if constexpr (sizeof(Bits) >= 4) {
    return ::atomicCAS(address, expected, wanted);
  } else if constexpr (sizeof(Bits) == 2) {
    asm volatile("atom.global.cas.b16 %0, [%1], %0, %2;"
                 : "+h"(expected)
                 : "l"(address), "h"(wanted)
                 : "memory");
    return expected;
  } else {
    // No instruction swaps one byte, so its neighbour is put back as it was found.
    const int shift = 8 * int(size_t(address) % 2);
    uint16_t* const pair = (uint16_t*)(address - shift / 8);
    for (uint16_t seen = *(volatile uint16_t*)pair;;) {
      if (Bits(seen >> shift) != expected) return Bits(seen >> shift);
      const uint16_t found = compare_and_swap(pair, seen, uint16_t(seen ^ (expected ^ wanted) << shift));
      if (found == seen) return expected;
      seen = found;
    }
  }
#endif
}

/// For an update that has no instruction.
template <class T, class Update>
SJ_INLINE T swap_until_done(T* address, const Update& update) {
  using Bits = typename UnsignedOf<sizeof(T)>::Type;
  for (Bits seen = *(volatile Bits*)address;;) {
    T old;
    if constexpr (is_same<T, bool>) {
      old = seen != 0;
    } else {
      old = bit_cast<T>(seen);
    }
    const Bits wanted = bit_cast<Bits>(update(old));
    const Bits found = wanted == seen ? seen : compare_and_swap((Bits*)address, seen, wanted);
    if (found == seen) return old;
    seen = found;
  }
}

/// For any element. No instruction swaps 16 bytes, so the parts of a complex128 go one at a time. That is
/// right for a change that treats them apart, as an addition does.
template <class T, class Change>
SJ_INLINE T update_atomically(T* address, const Change& change) {
  if constexpr (sizeof(T) <= 8) {
    return swap_until_done(address, change);
  } else {
    T old = *address;
    old.re = swap_until_done(&address->re, [&](double re) { return change(T(re, old.im)).re; });
    old.im = swap_until_done(&address->im, [&](double im) { return change(T(old.re, im)).im; });
    return old;
  }
}

// An operation takes its argument with `operand`, gives the new value with `of`, and makes the update with
// `at`.

struct Add {
  template <class T, class Value>
  static SJ_INLINE const Value& operand(const Value& given) {
    return given;
  }

  /// Whether the GPU's instruction, which flushes subnormals, gives the true sum. Beside a value this large
  /// a subnormal is rounded away, and no sum is one.
  static SJ_INLINE bool is_safe_from_flushing(float value) { return !(::fabsf(value) < 0x1p-101f); }

  template <class T>
  static SJ_INLINE T of(T old, T value) {
    if constexpr (is_integer<T>) {
      return T(as_unsigned(old) + as_unsigned(value));
    } else {
      return T(old + value);
    }
  }

  template <class T>
  static SJ_INLINE T at(T* address, T value) {
#ifdef __CUDA_ARCH__
    if constexpr (is_float<T>) {
      if (sizeof(T) == 8 || is_safe_from_flushing(value)) return ::atomicAdd(address, value);
      return swap_until_done(address, [&](T old) { return of(old, value); });
    } else if constexpr (sizeof(T) >= 4) {
      using Bits = typename UnsignedOf<sizeof(T)>::Type;
      return T(::atomicAdd((Bits*)address, Bits(value)));
    } else if constexpr (is_short_float<T, 10>) {
      asm volatile("atom.global.add.noftz.f16 %0, [%1], %0;" : "+h"(value.bits) : "l"(address) : "memory");
      return value;
    } else if constexpr (is_short_float<T, 7> && __CUDA_ARCH__ >= 900) {
      asm volatile("atom.global.add.noftz.bf16 %0, [%1], %0;" : "+h"(value.bits) : "l"(address) : "memory");
      return value;
    } else
#endif
      return swap_until_done(address, [&](T old) { return of(old, value); });
  }
};

struct Subtract : Add {
  template <class T>
  static SJ_INLINE T of(T old, T value) {
    return Add::of(old, T(-value));
  }
  template <class T>
  static SJ_INLINE T at(T* address, T value) {
    return Add::at(address, T(-value));
  }
};

/// NaN wins and -0 is below 0, so the order of the updates does not show in the result.
template <bool IsMax>
struct AtomicExtreme {
  /// An integer that the element cannot hold becomes the nearest that it can, so that they compare by value.
  template <class T, class Value>
  static SJ_INLINE auto operand(const Value& given) {
    if constexpr (is_integer<T> && is_integer<Value>) {
      constexpr T highest = T(~0ull >> (64 - 8 * sizeof(T) + is_signed_integer<T>));
      constexpr T lowest = is_signed_integer<T> ? T(~highest) : T(0);
      return is_less(given, lowest) ? lowest : is_less(highest, given) ? highest : T(given);
    } else {
      return given;
    }
  }

  template <class T>
  static SJ_INLINE T of(T old, T value) {
    const auto a = +old;
    const auto b = +value;
    if constexpr (!is_integer<T>) {
      if (a != a || b != b) return a != a ? old : value;
      if (a == b) return bool(::signbit(a)) == IsMax ? value : old;
    }
    return (a < b) == IsMax ? value : old;
  }

  template <class T>
  static SJ_INLINE T at(T* address, T value) {
#ifdef __CUDA_ARCH__
    if constexpr (is_one_of<T, int32_t, uint32_t, int64_t, uint64_t>) {
      return IsMax ? ::atomicMax(address, value) : ::atomicMin(address, value);
    } else
#endif
      return swap_until_done(address, [&](T old) { return of(old, value); });
  }
};

template <class Operation, class T, class Value>
SJ_INLINE T atomically(T* address, const Value& given) {
  static_assert(is_real<T>, "an atomic needs a real element that may be written");
  const T value = given;
#ifdef __CUDA_ARCH__
  // A local variable is one thread's own, and the instructions refuse its address.
  if (!__isGlobal(address)) {
    const T old = *address;
    *address = Operation::of(old, value);
    return old;
  }
#endif
  return Operation::at(address, value);
}

/// For the address of an indexed operand's element, which is no pointer.
template <class Operation, class Address, class Value>
SJ_INLINE auto atomically(const Address& address, const Value& value)
    -> decltype(address.template update<Operation>(value)) {
  return address.template update<Operation>(value);
}

}  // namespace detail

#define SJ_ATOMIC_AT_ADDRESS(name, Operation)                                                                \
  template <class Address, class Value,                                                                      \
            class T = decltype(detail::atomically<Operation>(detail::any<Address>(), detail::any<Value>()))> \
  SJ_INLINE T name(Address address, Value value) {                                                           \
    return detail::atomically<Operation>(address, Operation::operand<T>(value));                             \
  }
#define SJ_ATOMIC(name, cuda_name, Operation)                                     \
  SJ_ATOMIC_AT_ADDRESS(cuda_name, Operation)                                      \
  template <class Element, class Value>                                           \
  SJ_INLINE auto name(Element&& element, Value value) {                           \
    using T = decltype(detail::atomically<Operation>(&element, value));           \
    return detail::atomically<Operation>(&element, Operation::operand<T>(value)); \
  }

SJ_ATOMIC(atomic_add, atomicAdd, detail::Add)
SJ_ATOMIC(atomic_min, atomicMin, detail::AtomicExtreme<false>)
SJ_ATOMIC(atomic_max, atomicMax, detail::AtomicExtreme<true>)
SJ_ATOMIC_AT_ADDRESS(atomicSub, detail::Subtract)
#undef SJ_ATOMIC
#undef SJ_ATOMIC_AT_ADDRESS

}  // namespace sj
