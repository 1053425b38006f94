#pragma once

// The types and conversions that an expression can use.

#ifndef INFINITY
#define INFINITY (__uint_as_float(0x7f800000u))
#endif
#ifndef NAN
#define NAN (__uint_as_float(0x7fc00000u))
#endif

#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif

#ifdef SCALARJIT_HOST
#define SJ_INLINE inline
#define SJ_INLINE_LAMBDA
#else
#define SJ_INLINE __device__ __forceinline__
#define SJ_INLINE_LAMBDA __attribute__((always_inline))
#endif

namespace sj {

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long long;
using size_t = decltype(sizeof(0));

// C++ also seeks a function beside its arguments' types. These two keep that from finding ours, so that a
// helper hides a word of its name whatever it is given.
namespace words {}
namespace formats {}
using namespace words;

namespace detail {

using namespace formats;

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

template <class T, class... Options>
constexpr bool is_one_of = (is_same<T, Options> || ...);
template <class T>
constexpr bool is_float = is_one_of<T, float, double>;
template <class T>
constexpr bool is_narrow = false;
/// Whether zero bits mean 0.
template <class T>
constexpr bool has_zero = true;
template <class T>
constexpr bool is_complex = false;
template <class T>
constexpr bool is_integer = is_one_of<T, bool, char, int8_t, int16_t, int32_t, long, int64_t, uint8_t,
                                      uint16_t, uint32_t, unsigned long, uint64_t>;
template <class T>
constexpr bool is_real = is_integer<T> || is_float<T> || is_narrow<T>;

/// A value of any type, for use in `decltype`.
template <class T>
__device__ T any();

/// The type in which mixed values meet.
template <class... T>
using Sum = decltype((0 + ... + any<T>()));

template <bool Condition, class A, class B>
struct Choice {
  using Type = A;
};
template <class A, class B>
struct Choice<false, A, B> : Choice<true, B, A> {};
template <bool Condition, class A, class B>
using Either = typename Choice<Condition, A, B>::Type;

template <class T>
constexpr bool is_signed_integer =
    is_one_of<Sum<T>, int32_t, long, int64_t> && !is_one_of<T, bool, uint8_t, uint16_t>;

/// Whether their sum would make a signed integer unsigned.
template <class A, class B, class T = Sum<A, B>>
constexpr bool mixes_signs = is_one_of<T, uint32_t, unsigned long, uint64_t> &&
                             (is_signed_integer<A> || is_signed_integer<B>);

/// The type of a result that may be negative if either argument is.
template <class A, class B>
using SignedSum = Either<mixes_signs<A, B>, int64_t, Sum<A, B>>;

/// `a < b`, by value.
template <class A, class B>
SJ_INLINE bool is_less(A a, B b) {
  if constexpr (mixes_signs<A, B>) {
    if ((a < 0) != (b < 0)) return a < 0;
  }
  return Sum<A, B>(a) < Sum<A, B>(b);
}

/// The type that math on them is done in: float stays float, and all else is double.
template <class T>
struct RealOf {
  using Type = double;
};
template <>
struct RealOf<float> {
  using Type = float;
};
template <class... T>
using RealFor = typename RealOf<Sum<T...>>::Type;

/// A type that exists only if the condition holds, to keep a template out of other calls.
template <bool Condition>
using Only = char[Condition ? 1 : -1];

/// Whether T is the float of two bytes whose mantissa has this many bits: 10 for half, and 7 for bfloat16.
template <class T, int MantissaBits, class = char[1]>
constexpr bool is_short_float = false;
template <class T, int MantissaBits>
constexpr bool is_short_float<T, MantissaBits, Only<is_narrow<T> && sizeof(T) == 2>> =
    T::Encoding::dropped == 23 - MantissaBits;

template <class T>
struct PlainOf {
  using Type = T;
};
template <class T>
struct PlainOf<const T> : PlainOf<T> {};
template <class T>
struct PlainOf<T&> : PlainOf<T> {};
template <class T>
struct PlainOf<T&&> : PlainOf<T> {};

/// `decltype(*x0)` is a reference, so each template that takes a type from the user makes it plain.
template <class T>
using Plain = typename PlainOf<T>::Type;

/// The size of a value, or of what it points to.
template <class T>
constexpr size_t bytes_behind = sizeof(T);
template <class T>
constexpr size_t bytes_behind<T*> = sizeof(Either<is_same<Plain<T>, void>, char, T>);

/// Whether two types are the same, but for `const` and for whether 64 bits are spelt `long`.
template <class A, class B>
constexpr bool is_alike = is_same<Plain<A>, B> || (is_same<Plain<A>, long> && is_same<B, int64_t>) ||
                          (is_same<Plain<A>, unsigned long> && is_same<B, uint64_t>);

/// An integer as an unsigned one of 32 or 64 bits, whose arithmetic wraps.
template <class T>
SJ_INLINE auto as_unsigned(T value) {
  if constexpr (sizeof(T) == 8) {
    return uint64_t(value);
  } else {
    return uint32_t(value);
  }
}

/// Rounds toward zero and saturates. NaN gives 0, or the top bit alone if either type has 64 bits.
template <class To, class From>
SJ_INLINE To truncate(From value) {
#ifdef SCALARJIT_HOST
  constexpr To top_bit = To(1ull << (8 * sizeof(To) - 1));
  constexpr To lowest = To(-1) < 0 ? top_bit : 0;
  constexpr To highest = ~lowest;
  if (value != value) return sizeof(To) == 8 || sizeof(From) == 8 ? top_bit : 0;
  return value <= From(lowest) ? lowest : value >= From(highest) ? highest : To(value);
#else
  // A cast would give the same instruction, but the optimiser may assume that it is in range.
  if constexpr (is_same<From, float>) {
    if constexpr (is_same<To, int32_t>) return __float2int_rz(value);
    if constexpr (is_same<To, uint32_t>) return __float2uint_rz(value);
    if constexpr (is_same<To, int64_t>) return __float2ll_rz(value);
    if constexpr (is_same<To, uint64_t>) return __float2ull_rz(value);
  } else {
    if constexpr (is_same<To, int32_t>) return __double2int_rz(value);
    if constexpr (is_same<To, uint32_t>) return __double2uint_rz(value);
    if constexpr (is_same<To, int64_t>) return __double2ll_rz(value);
    if constexpr (is_same<To, uint64_t>) return __double2ull_rz(value);
  }
#endif
}

/// What opaque text calls `index`. A negative axis counts from the end, and one that is not there gives 0.
template <class... Index>
SJ_INLINE auto indices_of(Index... indices) {
  return [=](int64_t axis) SJ_INLINE_LAMBDA {
    int64_t later = axis < 0 ? axis + int(sizeof...(Index)) : axis;
    int64_t found = 0;
    ((found = later-- == 0 ? indices : found), ...);
    return found;
  };
}

/// What opaque text calls `_ind`, after CuPy's indexer.
template <int Rank>
struct Indexer {
  using index_t = long;
  static constexpr int ndim = Rank;
  int64_t count;
  index_t coordinates[Rank + 1];

  SJ_INLINE int64_t size() const { return count; }
  SJ_INLINE const index_t* get() const { return coordinates; }
};

}  // namespace detail

template <class Wanted, class From, class To = detail::Plain<Wanted>>
SJ_INLINE To bit_cast(const From& value) {
  static_assert(sizeof(To) == sizeof(From), "bit_cast needs two types of one size");
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 4
  struct Whole {  // It can be copied even if From is an array.
    From value;
  };
  const union {
    Whole from;
    To to;
  } both = {reinterpret_cast<const Whole&>(value)};
  return both.to;
#else
  return __builtin_bit_cast(To, value);
#endif
}

/// A conversion that is defined for every value, as PyTorch does it on CUDA, except that it rounds only once.
template <class Wanted, class From, class To = detail::Plain<Wanted>>
SJ_INLINE To convert(From value) {
  using namespace detail;
  if constexpr (is_narrow<To>) {
    return To(value);
  } else if constexpr (!is_float<decltype(+value)>) {
    return To(+value);
  } else if constexpr (is_one_of<To, int8_t, int16_t, int32_t, char>) {
    return To(truncate<int32_t>(+value));
  } else if constexpr (is_one_of<To, uint16_t, uint32_t>) {
    return To(truncate<uint32_t>(+value));
  } else if constexpr (is_one_of<To, uint8_t, int64_t, long>) {
    return To(truncate<int64_t>(+value));
  } else if constexpr (is_one_of<To, uint64_t, unsigned long>) {
    return To(truncate<uint64_t>(+value));
  } else {
    return To(value);
  }
}

/// Integers compare by value. Like CUDA's own, these prefer a number to a NaN.
template <class A, class B, class T = detail::SignedSum<A, B>>
SJ_INLINE T min(A a, B b) {
  if constexpr (detail::is_float<T>) {
    return ::fmin(T(a), T(b));
  } else {
    return detail::is_less(b, a) ? T(b) : T(a);
  }
}
template <class A, class B, class T = detail::Sum<A, B>>
SJ_INLINE T max(A a, B b) {
  if constexpr (detail::is_float<T>) {
    return ::fmax(T(a), T(b));
  } else {
    return detail::is_less(a, b) ? T(b) : T(a);
  }
}

/// An ordinary operand. It is no pointer, so reaching for a neighbour cannot compile.
template <class T>
struct Element {
  T& value;
  SJ_INLINE T& operator*() const { return value; }
  SJ_INLINE T* operator->() const { return &value; }

  template <class Position>
  SJ_INLINE T& operator[](Position) const {
    return (*this)(Position());
  }
  template <class... Coordinate>
  SJ_INLINE T& operator()(Coordinate...) const {
    static_assert(sizeof...(Coordinate) > 99,
                  "this operand gives only its current element; to reach others from a helper, state its "
                  "kind as indexed or indexed_out");
    return value;
  }
};

/// An integer element that takes a float as `convert` does. It is as much of a variable as opaque text needs.
template <class T>
struct Converting {
  T& element;

  template <class From = T>
  SJ_INLINE void operator=(From&& value) const {
    if constexpr (detail::is_real<detail::Plain<From>>) {
      element = convert<T>(detail::Plain<From>(value));
    } else {
      element = static_cast<From&&>(value);
    }
  }
};
template <class T>
SJ_INLINE Converting<T> converting(T& element) {
  return {element};
}

template <class T>
SJ_INLINE const T& as_const(const T& value) {
  return value;
}

/// A cast of an element or of its address, through which `Count` values are then reached.
template <class To, int Count, class From>
SJ_INLINE To within(From&& from) {
  static_assert(Count * detail::bytes_behind<detail::Plain<To>> <= detail::bytes_behind<detail::Plain<From>>,
                "an ordinary operand gives only its current element, and this cast reaches past that; use "
                "coordinates, or state its kind as raw");
  return (To)from;
}

/// The count of a `memcpy` or a `memset` of an element.
template <size_t Size, size_t Bytes>
SJ_INLINE size_t bytes_within() {
  static_assert(Bytes <= Size,
                "an ordinary operand gives only its current element, and this reaches past that; use "
                "coordinates, or state its kind as raw");
  return Bytes;
}

/// An element of a raw bool operand, whose byte may be other than 0 or 1.
struct BoolByte {
  uint8_t byte;
  SJ_INLINE operator bool() const { return byte != 0; }
};

}  // namespace sj
