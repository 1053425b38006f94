#pragma once

#include "memory.cuh"

// A thread works on a cell: a small box of elements, held in registers. In each operand the cell falls into
// runs: boxes of elements that lie close together, at byte steps known when compiling. A run moves as whole
// words, and picking elements out of them is what reverses, broadcasts, interleaves and transposes.

namespace sj::detail {

/// Every run starts at a multiple of WordBytes.
template <int WordBytes, class RunBox, class RunSteps>
struct Aligned {
  using Run = RunBox;
  using Steps = RunSteps;
  static constexpr int word_bytes = WordBytes;
  static constexpr int slack = 0;  // How far a load may stray to either side of the run's words.
  static constexpr bool breaks = false;
  static constexpr bool has_gaps = false;

  template <class Memory, int... K>
  static SJ_INLINE auto load(typename Memory::Address from, bool enabled, List<K...>) {
    return Array<Word<WordBytes>, sizeof...(K)>{
        Memory::template load<WordBytes>(from + K * WordBytes, enabled)...};
  }
};

/// A run of narrow elements may start anywhere: load the aligned words around it and shift them into place.
///
///     around   | . a b c | d e f g | h . . . |    skew = 1
///     result     | a b c d | e f g h |            each from two neighbours
template <class RunBox, class RunSteps>
struct Shifted : Aligned<4, RunBox, RunSteps> {
  static constexpr int slack = 4;

  template <class Memory, int... K>
  static SJ_INLINE auto load(typename Memory::Address from, bool enabled, List<K...>) {
    const uint32_t shift = 8 * uint32_t(size_t(from));  // Only its low five bits count.
    const auto lowest = typename Memory::Address(size_t(from) & ~size_t(3));
    const auto around = Shifted::Aligned::template load<Memory>(lowest, enabled, List<0, K + 1 ...>());
    return Array<Word<4>, sizeof...(K)>{
        __funnelshift_r(around.at[K].parts[0], around.at[K + 1].parts[0], shift)...};
  }
};

/// A cell may cross the end of one of this operand's rows. Such a cell is gathered instead.
template <class Access>
struct Crossing : Access {
  static constexpr bool breaks = true;
};

/// An output that leaves parts of sectors unwritten. L2 must fetch those sectors, and it stalls far less if
/// it is asked to than if a store finds them missing.
template <class Access>
struct Gapped : Access {
  static constexpr bool has_gaps = true;
};

template <class Cell, class Run>
struct RunGrid;
template <int... Cell, int... Run>
struct RunGrid<Box<Cell...>, Box<Run...>> : Box<(Cell / Run)...> {};

/// Moves a cell between memory and registers. `room` is how much of the cell exists along the Ragged axes,
/// along which no run may lie.
template <class T, class Cell, class Access, class Memory, class Ragged>
struct Mover {
  using Address = typename Memory::Address;
  using Values = Array<T, Cell::count>;
  using Room = Array<int, Cell::rank>;
  using Run = typename Access::Run;
  using Runs = RunGrid<Cell, Run>;

  /// Where one of the cell's elements lies in its run, counted from the run's lowest byte.
  ///
  ///     step  4   | e0 . . e1 . . e2 . . e3 |       every second element of 2 bytes
  ///     step -2   | e3 e2 e1 e0 |                   flipped, so `before` is 6
  ///     step  0   | e0 |                            broadcast: all four lie here
  static __device__ constexpr int position(int element) {
    int byte = 0;
    for (int axis = 0; axis < Cell::rank; ++axis) {
      const int step = Access::Steps::at(axis);
      byte += step * (Cell::coordinate(element, axis) - (step < 0 ? Run::at(axis) - 1 : 0));
    }
    return byte;
  }

  static constexpr int before = position(0);  // How far a run reaches below its first element.
  static constexpr int length = before + position(Cell::count - 1) + int(sizeof(T));
  static constexpr int word_bytes = Access::word_bytes;
  static constexpr int word_count = (length + word_bytes - 1) / word_bytes;
  using Words = Array<Word<word_bytes>, word_count>;

  /// The bytes that loading a run touches, from its first element. They may go past the run.
  static constexpr int touch_begin = -before - Access::slack;
  static constexpr int touch_end = -before + word_count * word_bytes + Access::slack;
  static constexpr bool strays = touch_end - touch_begin > length;

  static __device__ constexpr int run_of(int element) { return Cell::template project<Runs>(element); }
  static __device__ constexpr int word_of(int element) { return position(element) / word_bytes; }
  static __device__ constexpr int byte_of(int element) { return position(element) % word_bytes; }

  template <class Strides>
  static SJ_INLINE Values load(Address first, const Strides& strides, const Room& room, bool enabled) {
    return load(first - before, strides, room, enabled, Below<Runs::count>(), Below<Cell::count>());
  }

  template <class Strides>
  static SJ_INLINE void store(const Values& values, Address first, const Strides& strides, const Room& room) {
    static_assert(!strays && length == Run::count * sizeof(T), "a store writes only its own elements");
    store(values, first - before, strides, room, Below<Runs::count>(), Below<Cell::count>());
  }

  template <class Strides, int... R>
  static SJ_INLINE void prefetch_runs(Address first, const Strides& strides, const Room& room, List<R...>) {
    (prefetch_sector(first + Runs::template offset_of<R>(strides),
                     Runs::template is_within<R>(room, Ragged())),
     ...);
  }

 private:
  template <class Strides, int... R, int... E>
  static SJ_INLINE Values load(Address lowest, const Strides& strides, const Room& room, bool enabled,
                               List<R...>, List<E...>) {
    const Words runs[] = {Access::template load<Memory>(lowest + Runs::template offset_of<R>(strides),
                                                        enabled & Runs::template is_within<R>(room, Ragged()),
                                                        Below<word_count>())...};
    return {runs[known<run_of(E)>].at[known<word_of(E)>].template get<T, byte_of(E)>()...};
  }

  template <class Strides, int... R, int... E>
  static SJ_INLINE void store(const Values& values, Address lowest, const Strides& strides, const Room& room,
                              List<R...>, List<E...>) {
    Words runs[Runs::count]{};
    (runs[known<run_of(E)>].at[known<word_of(E)>].template put<byte_of(E)>(values.at[E]), ...);
    (store_run(runs[R], lowest + Runs::template offset_of<R>(strides),
               Runs::template is_within<R>(room, Ragged()), Below<word_count>()),
     ...);
  }

  template <int... K>
  static SJ_INLINE void store_run(const Words& words, Address to, bool enabled, List<K...>) {
    (Memory::store(to + K * word_bytes, words.at[K], enabled), ...);
  }
};

}  // namespace sj::detail
