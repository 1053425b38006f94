#pragma once

#include "pace.cuh"
#include "rows.cuh"
#include "sharing.cuh"

// A cell along which a ramp is steady is loaded as one run.

namespace sj::detail {

/// Like Shifted, but it loads 8 bytes at a time. Where lanes are far apart, each load takes many passes
/// through L1, whatever its width.
template <class RunBox, class RunSteps>
struct ShiftedPairs : Aligned<4, RunBox, RunSteps> {
  static constexpr int slack = 12;

  template <class Memory, int... K>
  static SJ_INLINE auto load(Byte* from, bool enabled, List<K...>) {
    const int skew = skew_of<8>(from);
    const auto pairs = Aligned<8, void, void>::load<Memory>((Byte*)(size_t(from) & ~size_t(7)), enabled,
                                                            Below<(sizeof...(K) + 3) / 2>());
    const auto part = [&](int k) SJ_INLINE_LAMBDA {
      return skew < 4 ? pairs.at[k / 2].parts[k % 2] : pairs.at[(k + 1) / 2].parts[(k + 1) % 2];
    };
    return Array<Word<4>, sizeof...(K)>{__funnelshift_r(part(K), part(K + 1), 8 * skew)...};
  }
};

/// The table's elements are Pitch bytes apart.
template <int Moving, class RampPace, int Pitch, class RunAccess>
struct RampKind : RowKind<Moving, false, in, RunAccess> {
  using Pace = RampPace;
  static constexpr int pitch = Pitch;
};

/// It loads a cell only if that is steady and in range, and leaves the rest to go one element at a time.
template <class Plan, class Kind, class Table, class Locate>
struct RampLookup : RowLookup<Plan, Kind, Table, Locate> {
  using Single = RowLookup<Plan, Kind, Table, Locate>;
  using T = typename Table::Value;
  using Offset = typename Table::Offset;
  using Whole = Site<typename Plan::Count, typename Plan::Cell>;
  static constexpr int length = Plan::Cell::count;
  static constexpr int size = sizeof(T);
  static constexpr int divisor = Kind::Pace::divisor;
  /// The most elements of the table that a cell takes.
  static constexpr int span = (length + divisor - 2) / divisor + 1;
  using Move = Mover<T, Box<span>, typename Kind::Access, GlobalSpace, AxisList<>>;

  using Values = Attempt<Array<Held<T>, length>>;

  SJ_INLINE Values try_load(const Whole& site) const {
    const auto first = this->place_at(site.first, true);
    const auto last = this->place_at(site.last, true);
    const Table& table = this->table;
    const Offset offset = table.offset_of(first);
    const int phase = Kind::Pace::phase_of(first);
    constexpr int last_run = Move::Runs::count == 1 ? 0 : (span - 1) * Kind::pitch;
    const bool fits = (table.bounds.at[0] - (Move::touch_begin + min(last_run, 0)) <= offset) &
                      (offset <= table.bounds.at[1] - (Move::touch_end + max(last_run, 0)));
    const bool is_steady = Kind::Pace::template is_kept<typename Table::Count>(first, last, length) & fits &
                           table.holds(first) & table.holds_on(last, Kind::moving);
    const auto run = Move::load(table.origin + offset, Array<Offset, 1>{Kind::pitch}, {}, is_steady);
    if constexpr (divisor == 1) {
      return hold(run, is_steady, Below<length>());
    } else {
      return hold(repeat(run, phase, Below<span>(), Below<length * size / 4>(), Below<length>()), is_steady,
                  Below<length>());
    }
  }

  template <class Where, class Given>
  SJ_INLINE void store(const Where& site, const Given& given) const {
    if constexpr (!is_same<Where, Whole>) Single::store(site, given);
  }

 private:
  template <int... E>
  static SJ_INLINE Values hold(const Array<T, length>& values, bool is_steady, List<E...>) {
    return {{{{values.at[E], true}...}}, is_steady};
  }

  /// The byte of the run that a byte of the cell is a copy of.
  static __device__ constexpr int source_of(int byte, int phase) {
    return (byte / size + phase) / divisor * size + byte % size;
  }

  /// What picks word `k` of the cell out of the two words of the run that it starts in.
  static __device__ constexpr int selector_of(int k, int phase) {
    int selector = 0;
    for (int byte = 0; byte < 4; ++byte)
      selector |= (source_of(4 * k + byte, phase) - source_of(4 * k, 0) / 4 * 4) << 4 * byte;
    return selector;
  }

  template <int K, int... Phase>
  static SJ_INLINE uint32_t repeat_word(const Word<4>* run, int phase, List<Phase...>) {
    constexpr int from = source_of(4 * K, 0) / 4;
    int selector = 0;
    ((selector = phase >= Phase || Phase == 0 ? known<selector_of(K, Phase)> : selector), ...);
    return __byte_perm(run[from].parts[0], run[from + 1].parts[0], selector);
  }

  /// Element e of the result is element (phase + e) / divisor of the run.
  template <int... S, int... K, int... E>
  static SJ_INLINE Array<T, length> repeat(const Array<T, span>& run, int phase, List<S...>, List<K...>,
                                           List<E...>) {
    Word<4> packed[span * size / 4 + 2]{};
    (packed[S * size / 4].template put<S * size % 4>(run.at[S]), ...);
    const Word<4> words[] = {{repeat_word<K>(packed, phase, Below<divisor>())}...};
    return {words[E * size / 4].template get<T, E * size % 4>()...};
  }
};

template <class Plan, class Kind, class Table, class Locate, class Where>
SJ_INLINE auto try_load(const RampLookup<Plan, Kind, Table, Locate>& lookup, const Where& site) {
  return lookup.try_load(site);
}

template <class Plan, class Kind, class Table, class Locate>
SJ_INLINE RampLookup<Plan, Kind, Table, Locate> ramps_of(const Table& table, const Locate& locate) {
  return {{table, locate}};
}

}  // namespace sj::detail
