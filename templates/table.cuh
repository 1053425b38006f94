#pragma once

#include "operand.cuh"

// An indexed operand's memory is a table: it has a shape of its own, and is reached by checked coordinates.

namespace sj::detail {

/// The first bad coordinate since the host last looked. The runtime has it as IndexFault.
struct DeviceFault {
  enum State : uint32_t { none, claimed, complete };
  uint32_t state;
  uint32_t expression;
  int32_t operand;
  int32_t axis;  // -1 for a row-major position.
  int64_t coordinate;
  int64_t extent;
  bool stops;  // Set by the host.
};

#ifdef SCALARJIT_HOST
/// A launch runs on its caller's thread, which looks here afterwards.
extern "C" __attribute__((visibility("default"))) DeviceFault* sj_host_fault() {
  static thread_local DeviceFault fault;
  return &fault;
}
#else
/// Fails an assertion, which the driver prints whichever library next waits for the GPU. One thread comes
/// here. Since it never returns, a kernel need keep no register across the call.
[[noreturn]] __device__ __noinline__ void stop(const volatile DeviceFault* fault) {
  static char message[160];
  const char* pattern = fault->axis < 0 ? "position C is out of range for xO, whose size is E"
                                        : "coordinate C is out of range for axis A of xO, whose extent is E";
  int length = 0;
#pragma unroll 1
  for (char letter; (letter = *pattern++) != 0;) {
    if (letter < 'A' || letter > 'Z') {
      message[length++] = letter;
      continue;
    }
    const int64_t number = letter == 'C'   ? fault->coordinate
                           : letter == 'A' ? fault->axis
                           : letter == 'O' ? fault->operand
                                           : fault->extent;
    if (number < 0) message[length++] = '-';
    uint64_t magnitude = number < 0 ? 0 - uint64_t(number) : number;
#pragma unroll 1
    for (uint64_t power = 10; power <= magnitude; power *= 10) ++length;
    int place = length++;
#pragma unroll 1
    do message[place--] = char('0' + magnitude % 10);
    while (magnitude /= 10);
  }
  __threadfence_system();
  __assertfail(message, "scalarjit", 0, "indexed operand", 1);
  __builtin_unreachable();
}
#endif

SJ_INLINE void record(uint64_t address, const DeviceFault& fault) {
#ifdef SCALARJIT_HOST
  if (sj_host_fault()->state == DeviceFault::none) *sj_host_fault() = fault;
#else
  // The record is in the host's memory, so only one lane of a warp makes the long trip.
  if (address == 0 || threadIdx.x % 32 != __ffs(__activemask()) - 1) return;
  volatile DeviceFault* const shared = (DeviceFault*)address;
  if (shared->state != DeviceFault::none) return;
  if (::atomicCAS((uint32_t*)address, DeviceFault::none, DeviceFault::claimed) != DeviceFault::none) return;
  shared->expression = fault.expression;
  shared->operand = fault.operand;
  shared->axis = fault.axis;
  shared->coordinate = fault.coordinate;
  shared->extent = fault.extent;
  __threadfence_system();
  shared->state = DeviceFault::complete;
  if (shared->stops) stop(shared);
#endif
}

/// Coordinates, at full width. There is a spare one, since an array cannot be empty.
template <int Rank>
struct Place {
  int64_t at[Rank + 1];
  uint32_t narrow;  // Bit k is set if coordinate k is known to have at most 32 bits.
};

/// A row-major position: the n of `x[n]`.
struct Position {
  int64_t at[1];
  uint32_t narrow;
};

template <class... Coordinate>
SJ_INLINE Place<sizeof...(Coordinate)> place_of(Coordinate... coordinates) {
  static_assert((is_integer<decltype(+coordinates)> && ...),
                "a coordinate must be an integer; use int64_t(...)");
  uint32_t narrow = 0, bit = 1;
  ((narrow |= sizeof(coordinates) <= 4 ? bit : 0, bit <<= 1), ...);
  return {{int64_t(coordinates)...}, narrow};
}

template <class Coordinate>
SJ_INLINE Position position_of(Coordinate n) {
  return {{place_of(n).at[0]}, place_of(n).narrow};
}

/// Whether 0 <= coordinate < limit.
SJ_INLINE bool is_below(int64_t coordinate, uint64_t limit) { return uint64_t(coordinate) < limit; }

/// The coordinate that is out of range.
struct Miss {
  int axis;
  int64_t coordinate;
};

/// `extent(axis)`, of the call or of a table. A negative axis counts from the end, and one that is not there
/// gives 0.
template <class Count, int Rank>
struct Extents {
  Array<Count, Rank + 1> sizes;

  SJ_INLINE int64_t operator()(int64_t axis) const {
    return pick(axis < 0 ? axis + Rank : axis, Below<Rank>());
  }

  SJ_INLINE int64_t size() const { return product(Below<Rank>()); }

  template <int... Axis>
  SJ_INLINE int64_t product(List<Axis...>) const {
    return (int64_t(1) * ... * int64_t(sizes.at[Axis]));
  }

  template <int... Axis>
  SJ_INLINE int64_t pick(int64_t axis, List<Axis...>) const {
    // A size leaves its type's top bit free. Told so, the compiler works out coordinates in 32 bits.
    return (Count(0) | ... | (axis == Axis ? sizes.at[Axis] : 0)) & ~Count(0) >> 1;
  }
};

/// The table of operand `Slot`. Strides and bounds count bytes. For positions it also has its axes merged
/// into FlatRank, fastest first.
template <int Slot, class T, int Rank, class OffsetType, int FlatRank>
struct Table {
  using Value = Plain<T>;
  using Offset = OffsetType;
  using Count = decltype(as_unsigned(Offset()));
  static constexpr int rank = Rank;
  static constexpr bool is_written = is_same<T, Value>;

  Byte* origin;
  Extents<Count, Rank> extent{};
  Array<Offset, Rank + 1> strides{};
  Array<Offset, 2> bounds{};
  Count count = 0;
  Array<Divisor<Count>, FlatRank> flat_extents{};
  Array<Offset, FlatRank> flat_strides{};
  uint64_t faults = 0;  // The address of the record.
  uint32_t expression = 0;
  bool is_private = false;  // Whether it is one block's own.

  SJ_INLINE explicit Table(const T* pointer) : origin((Byte*)pointer) {}

  SJ_INLINE Count limit(const Place<Rank>&, int axis) const { return extent.sizes.at[axis]; }
  SJ_INLINE Count limit(const Position&, int) const { return count; }

  /// Whether one coordinate is in range. The compiler does not always see that 32 bits will do.
  template <class Where>
  SJ_INLINE bool holds_on(const Where& place, int axis) const {
    const bool is_narrow = sizeof(Count) == 4 && (place.narrow >> axis & 1) != 0;
    return is_narrow ? uint32_t(place.at[axis]) < limit(place, axis)
                     : is_below(place.at[axis], limit(place, axis));
  }

  /// Whether every coordinate is in range, except perhaps the one numbered Ignored.
  template <int Ignored = -1, int Given>
  SJ_INLINE bool holds(const Place<Given>& place) const {
    static_assert(Given == Rank, "an indexed operand takes one coordinate for each of its axes");
    return holds<Ignored>(place, Below<Rank>());
  }
  template <int Ignored = -1>
  SJ_INLINE bool holds(const Position& position) const {
    return holds<Ignored>(position, List<0>());
  }

  /// It wraps, since a place that is out of range has its offset worked out too.
  template <int Given>
  SJ_INLINE Offset offset_of(const Place<Given>& place) const {
    return sum(place, strides, Below<Rank>());
  }
  SJ_INLINE Offset offset_of(const Position& position) const {
    return flat_offset(Count(position.at[0]), Below<FlatRank>());
  }

  /// The same for a place in range. Nothing wraps, so the compiler sees how it moves in a loop.
  SJ_INLINE int64_t exact_offset_of(const Place<Rank>& place) const {
    return exact_sum(place, Below<Rank>());
  }
  SJ_INLINE int64_t exact_offset_of(const Position& position) const {
    return FlatRank == 1 ? position.at[0] * flat_strides.at[0] : offset_of(position);
  }

  /// For a place that is out of range, its first such coordinate.
  template <int Given>
  SJ_INLINE Miss miss_of(const Place<Given>& place) const {
    return first_miss(place, Below<Rank>());
  }
  SJ_INLINE Miss miss_of(const Position& position) const { return {-1, position.at[0]}; }

  SJ_INLINE void report(const Miss& miss) const {
    record(faults, {DeviceFault::complete, expression, Slot, miss.axis, miss.coordinate,
                    miss.axis < 0 ? int64_t(count) : extent(miss.axis)});
  }

 private:
  template <int Ignored, class Where, int... Axis>
  SJ_INLINE bool holds(const Where& place, List<Axis...>) const {
    return (true & ... & ((Axis == Ignored) | holds_on(place, Axis)));
  }

  template <class Where, class Strides, int... Axis>
  static SJ_INLINE Offset sum(const Where& place, const Strides& steps, List<Axis...>) {
    return Offset((Count(0) + ... + (Count(place.at[Axis]) * Count(steps.at[Axis]))));
  }

  template <int... Axis>
  SJ_INLINE int64_t exact_sum(const Place<Rank>& place, List<Axis...>) const {
    return (int64_t(0) + ... + (place.at[Axis] * strides.at[Axis]));
  }

  template <int... Axis>
  SJ_INLINE Offset flat_offset(Count n, List<Axis...> axes) const {
    return sum(split(n, flat_extents, AxisList<Axis...>()), flat_strides, axes);
  }

  template <int... Back>
  SJ_INLINE Miss first_miss(const Place<Rank>& place, List<Back...>) const {
    Miss miss{};
    const auto visit = [&](int axis) SJ_INLINE_LAMBDA {
      const bool is_out = !holds_on(place, axis);
      miss = {is_out ? axis : miss.axis, is_out ? place.at[axis] : miss.coordinate};
    };
    (visit(Rank - 1 - Back), ...);
    return miss;
  }
};

}  // namespace sj::detail
