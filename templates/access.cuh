#pragma once

#include "memory.cuh"

// A thread works on a cell: a small box of elements, held in registers. In each operand the cell falls into
// runs: boxes of elements that lie close together, at byte steps known when compiling. A run moves as whole
// words, and picking elements out of them is what reverses, broadcasts, interleaves and transposes.

namespace sj::detail {

/// Where a run's elements lie, counted from its lowest byte.
template <class T, class Run, class Steps>
struct Footprint {
  static __device__ constexpr int reach(int sign) {
    int bytes = 0;
    for (int axis = 0; axis < Run::rank; ++axis) {
      if (sign * Steps::at(axis) > 0) bytes += sign * Steps::at(axis) * (Run::at(axis) - 1);
    }
    return bytes;
  }
  static constexpr int before = reach(-1);  // How far the run reaches below its first element.
  static constexpr int length = before + reach(+1) + int(sizeof(T));

  static SJ_INLINE int position(int element) {
    int byte = before;
#pragma unroll
    for (int axis = 0; axis < Run::rank; ++axis) byte += Run::coordinate(element, axis) * Steps::at(axis);
    return byte;
  }
};

/// Every run starts at a multiple of WordBytes.
template <int WordBytes, class RunBox, class RunSteps>
struct Aligned {
  using Run = RunBox;
  using Steps = RunSteps;
  static constexpr int word_bytes = WordBytes;
  static constexpr int slack = 0;  // How far a load may stray to either side of the run's words.
  static constexpr bool breaks = false;

  template <class Memory, int Words>
  static SJ_INLINE Array<Word<WordBytes>, Words> load(typename Memory::Address from, bool enabled) {
    Array<Word<WordBytes>, Words> words;
#pragma unroll
    for (int k = 0; k < Words; ++k)
      words[k] = Memory::template load<WordBytes>(from + k * WordBytes, enabled);
    return words;
  }
};

/// A run of narrow elements may start anywhere: load the aligned words around it and shift them into place.
template <class RunBox, class RunSteps>
struct Shifted : Aligned<4, RunBox, RunSteps> {
  static constexpr int slack = 4;

  template <class Memory, int Words>
  static SJ_INLINE Array<Word<4>, Words> load(typename Memory::Address from, bool enabled) {
    const int skew = skew_of<4>(from);
    const auto window = Shifted::Aligned::template load<Memory, Words + 1>(from - skew, enabled);
    Array<Word<4>, Words> words;
#pragma unroll
    for (int k = 0; k < Words; ++k) {
      words[k].parts[0] = __funnelshift_r(window[k].parts[0], window[k + 1].parts[0], 8 * skew);
    }
    return words;
  }
};

/// A cell may cross the end of one of this operand's rows. Such a cell is gathered instead.
template <class Access>
struct Crossing : Access {
  static constexpr bool breaks = true;
};

template <class Cell, class Run>
struct RunGrid;
template <int... Cell, int... Run>
struct RunGrid<Box<Cell...>, Box<Run...>> : Box<(Cell / Run)...> {};

/// Moves a cell between memory and registers. `room` is how much of the cell exists along the Ragged axes,
/// along which no run may lie.
template <class T, class Cell, class Access, class Memory, class Ragged>
struct Mover {
  using Run = typename Access::Run;
  using Runs = RunGrid<Cell, Run>;
  using Bytes = Footprint<T, Run, typename Access::Steps>;
  using Address = typename Memory::Address;
  using Values = Array<T, Cell::count>;
  using Room = Array<int, Cell::rank>;
  static constexpr int word_bytes = Access::word_bytes;
  static constexpr int word_count = (Bytes::length + word_bytes - 1) / word_bytes;
  using Words = Array<Word<word_bytes>, word_count>;

  /// The bytes that loading a run touches, from its first element. They may go past the run.
  static constexpr int touch_begin = -Bytes::before - Access::slack;
  static constexpr int touch_end = -Bytes::before + word_count * word_bytes + Access::slack;
  static constexpr bool strays = touch_end - touch_begin > Bytes::length;

  template <class Part>
  static SJ_INLINE int index_in_cell(int element) {
    int index = 0;
#pragma unroll
    for (int axis = 0; axis < Cell::rank; ++axis)
      index += Part::coordinate(element, axis) * Cell::pitch(axis);
    return index;
  }

  template <class Strides>
  static SJ_INLINE void load(Values& values, Address first, const Strides& strides, const Room& room) {
#pragma unroll
    for (int run = 0; run < Runs::count; ++run) {
      const Address from = first + (dot(corner<Runs>(run), strides) - Bytes::before);
      const Words words =
          Access::template load<Memory, word_count>(from, is_below<Ragged>(corner<Runs>(run), room));
#pragma unroll
      for (int element = 0; element < Run::count; ++element) {
        const int byte = Bytes::position(element);
        values[index_in_cell<Runs>(run) + index_in_cell<Run>(element)] =
            words[byte / word_bytes].template get<T>(byte % word_bytes);
      }
    }
  }

  template <class Strides>
  static SJ_INLINE void store(const Values& values, Address first, const Strides& strides, const Room& room) {
    static_assert(!strays && Bytes::length == Run::count * sizeof(T), "a store writes only its own elements");
#pragma unroll
    for (int run = 0; run < Runs::count; ++run) {
      const bool exists = is_below<Ragged>(corner<Runs>(run), room);
      Words words{};
#pragma unroll
      for (int element = 0; element < Run::count; ++element) {
        const int byte = Bytes::position(element);
        words[byte / word_bytes].put(byte % word_bytes,
                                     values[index_in_cell<Runs>(run) + index_in_cell<Run>(element)]);
      }
      const Address to = first + dot(corner<Runs>(run), strides) - Bytes::before;
#pragma unroll
      for (int k = 0; k < word_count; ++k) Memory::store(to + k * word_bytes, words[k], exists);
    }
  }
};

}  // namespace sj::detail
