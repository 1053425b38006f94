#pragma once

#include "rows.cuh"
#include "sharing.cuh"

// A ramp is a coordinate that follows an index at a steady pace between a few bends, as `wrap(i1 + 3, n)`,
// `reflect(i1 - 3, n)`, `2 * i1` and `i1 / 2` do. It is built up from the index in stages, and a stage can
// fall behind its steady pace but never get ahead of it. So if each stage has kept pace from a cell's first
// element to its last, it has done so all the way, and the cell's elements are a run in the table.

namespace sj::detail {

/// A place, and the stages of one of its coordinates from the outermost to the index.
template <class Where, class... Stage>
struct Traced : Where {
  using Sizes = List<sizeof(Stage)...>;

  int64_t stages[sizeof...(Stage)];
  bool is_exact;  // Whether int64_t holds them all.
};

template <class Where, class... Stage>
SJ_INLINE Traced<Where, Stage...> traced(const Where& place, Stage... stages) {
  return {place,
          {int64_t(stages)...},
          ((!is_one_of<Stage, unsigned long, uint64_t> || int64_t(stages) >= 0) && ...)};
}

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

/// Stage k grows by Steps::at(k) for each element. The first Quotients of them instead grow by that for each
/// Divisor elements, and the next one is the dividend. The others than BendingStages are
/// sums, products and casts. The table's elements are Pitch bytes apart.
template <int Moving, class StageSteps, class BendingStages, int Quotients, int Divisor, int Pitch,
          class RunAccess>
struct RampKind : RowKind<Moving, false, in, RunAccess> {
  using Steps = StageSteps;
  using Bending = BendingStages;
  static constexpr int quotients = Quotients;
  static constexpr int divisor = Divisor;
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
  static constexpr int divisor = Kind::divisor;
  /// The most elements of the table that a cell takes.
  static constexpr int span = (length + divisor - 2) / divisor + 1;
  using Move = Mover<T, Box<span>, typename Kind::Access, GlobalSpace, AxisList<>>;

  using Values = Attempt<Array<Held<T>, length>>;

  SJ_INLINE Values try_load(const Whole& site) const {
    const auto first = this->place_at(site.first, true);
    const auto last = this->place_at(site.last, true);
    const Table& table = this->table;
    const Offset offset = table.offset_of(first);
    const int phase = uint64_t(first.stages[Kind::quotients]) % divisor;
    constexpr int last_run = Move::Runs::count == 1 ? 0 : (span - 1) * Kind::pitch;
    const bool fits = (table.bounds.at[0] - (Move::touch_begin + min(last_run, 0)) <= offset) &
                      (offset <= table.bounds.at[1] - (Move::touch_end + max(last_run, 0)));
    const bool is_steady = keeps_pace(first, last, phase, Below<Kind::Steps::size>()) & fits &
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
  /// A sum or a product keeps pace unless it wraps around in a narrow type. The outermost stage matters only
  /// if it is in range.
  template <int K, class Where>
  static SJ_INLINE bool keeps_pace(const Where& first, const Where& last, int phase) {
    using Count = typename Table::Count;
    constexpr int step = Kind::Steps::at(K);
    const int rise = step * int(K < Kind::quotients ? uint32_t(phase + length - 1) / divisor : length - 1);
    if constexpr (!Kind::Bending::template has<K> && Where::Sizes::at(K) == 8) return true;
    if constexpr (K == 0) return Count(last.at[Kind::moving]) - Count(first.at[Kind::moving]) == Count(rise);
    return uint64_t(last.stages[K]) - uint64_t(first.stages[K]) == uint64_t(rise);
  }

  template <class Where, int... K>
  static SJ_INLINE bool keeps_pace(const Where& first, const Where& last, int phase, List<K...>) {
    // Division rounds towards zero, which breaks the rhythm below it.
    const bool is_rhythmic = divisor == 1 || first.stages[Kind::quotients] >= 0;
    return ((first.is_exact & last.is_exact & is_rhythmic) & ... & keeps_pace<K>(first, last, phase));
  }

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
