#pragma once

#include "operand.cuh"

// The skewed schedule: one kernel for contiguous rows of any length, pitch and alignment. Each row's cells
// are shifted to where the leading output's sectors start, so that its stores are whole vectors.
//
//     sector    v                               v
//     row       . . . a b c d e f g h i j k l m n o p q r . . .
//     cells     |   begin = 3   |     whole     |    end = 5    |

namespace sj::detail {

/// A cell of a row, of which the elements [begin, end) exist.
template <class Plan>
struct RowSite : Site<typename Plan::Offset, typename Plan::Cell> {
  int begin;
  int end;

  SJ_INLINE bool has(int element) const { return (begin <= element) & (element < end); }
  SJ_INLINE bool is_whole() const { return (begin <= 0) & (end >= Plan::Cell::count); }
};

/// An operand that is contiguous along a row, or else one value for all of it. Loading has two halves, so
/// that a thread has asked for all that it needs before it waits for any of it.
template <class Plan, class T, Use Usage, bool IsBroadcast>
struct Strip : Tensor<Plan, T, Usage, Aligned<sizeof(T), typename Plan::Cell, List<>>> {
  using Strip::Tensor::bounds;
  using Strip::Tensor::origin;
  using Strip::Tensor::strides;
  using Strip::Tensor::Tensor;
  using Values = Array<T, Plan::Cell::count>;

  static constexpr int size = sizeof(T);
  static constexpr int count = IsBroadcast ? 1 : Plan::Cell::count;
  static constexpr int bytes = count * size;
  /// Whether a misaligned cell is loaded as the aligned 4-byte words around it.
  static constexpr bool shifts = size < 4 && bytes >= 4;
  static constexpr int parts = (bytes + 3) / 4;

  /// A cell's bytes as they were loaded, which unpack() shifts down by the skew.
  ///
  ///     aligned      | a b c d | e f g h | . . . . |    skew = 0: one vector, or element by element
  ///     misaligned   | . . . a | b c d e | f g h . |    skew = 3: one word more
  struct Window {
    uint32_t at[parts + 1];
    int skew;
  };

  SJ_INLINE Window fetch(const RowSite<Plan>& site) const {
    Window window{};
    if constexpr ((Usage & in) != 0) {
      const auto offset = dot(site.first, strides);
      Byte* const first = origin + offset;
      // What lies beside a row may be loaded and ignored, as long as it is within the view.
      const bool may_load_all =
          IsBroadcast ? site.exists
          : shifts    ? site.exists & (bounds.at[0] + 4 <= offset) & (offset + bytes + 4 <= bounds.at[1])
                      : site.is_whole();
      if (may_load_all && skew_of<bytes>(first) == 0) {
        place<0>(window, GlobalSpace::load<bytes>(first));
      } else if (shifts && may_load_all) {
        window.skew = skew_of<4>(first);
        fetch_words(window, first - window.skew, Below<parts + 1>());
      } else if constexpr (!IsBroadcast) {
        fetch_each(window, first, site, Below<count>());
      }
    }
    return window;
  }

  SJ_INLINE Values unpack(const Window& window) const {
    return unpack(window, Below<parts>(), Below<Plan::Cell::count>());
  }

  SJ_INLINE void store(const RowSite<Plan>& site, const Values& values) const {
    if constexpr ((Usage & out) != 0)
      store_part<0>(origin + dot(site.first, strides), site, values, Below<count>());
  }

 private:
  template <int At, int Bytes>
  static SJ_INLINE void place(Window& window, const Word<Bytes>& word) {
    for (int k = 0; k < (Bytes + 3) / 4; ++k) window.at[At / 4 + k] |= word.parts[k] << 8 * (At % 4);
  }

  template <int... K>
  static SJ_INLINE void fetch_words(Window& window, Byte* from, List<K...>) {
    (place<4 * K>(window, GlobalSpace::load<4>(from + 4 * K)), ...);
  }

  template <int... E>
  static SJ_INLINE void fetch_each(Window& window, Byte* from, const RowSite<Plan>& site, List<E...>) {
    (place<E * size>(window, GlobalSpace::load<size>(from + E * size, site.has(E))), ...);
  }

  template <int... K, int... E>
  static SJ_INLINE Values unpack(const Window& window, List<K...>, List<E...>) {
    const Word<bytes> word{
        {(shifts ? __funnelshift_r(window.at[K], window.at[K + 1], 8 * window.skew) : window.at[K])...}};
    return {word.template get<T, E % count * size>()...};
  }

  /// Stores the elements First + E as one word if they exist and are aligned, and otherwise each half.
  ///
  ///     | . . . a b c d e |    no
  ///     | . . . a|b c d e |    the second half is one word
  ///     | . .|. a|
  ///          |.|a|             and this is one element
  template <int First, int... E>
  static SJ_INLINE void store_part(Byte* to, const RowSite<Plan>& site, const Values& values, List<E...>) {
    constexpr int length = sizeof...(E);
    Word<length * size> word{};
    (word.template put<E * size>(values.at[First + E]), ...);
    const bool fits = (site.begin <= First) & (First + length <= site.end) &
                      (skew_of<length * size>(to) == 0 || length == 1);
    GlobalSpace::store(to + First * size, word, fits);
    if constexpr (length > 1) {
      if (fits | (site.end <= First) | (First + length <= site.begin)) return;
      store_part<First>(to, site, values, Below<length / 2>());
      store_part<First + length / 2>(to, site, values, Below<length / 2>());
    }
  }
};

template <class Plan>
struct Skewed {
  using Count = typename Plan::Count;
  using Offset = typename Plan::Offset;
  using Cell = typename Plan::Cell;

  uint32_t block = blockIdx.x;
  Count items;                             // Cells in all.
  Array<Divisor<Count>, Cell::rank> grid;  // Cells in a row, with room for any skew, and then rows.
  Offset length;                           // Elements in a row.
  uint32_t skew_mask;                      // 0 if rows need no skew.

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, const Operands&... operands) const {
    follow_previous_grid();
    const Count item = Count(block) * (Plan::threads * Plan::cells_per_thread) + threadIdx.x;
    if (item < items) run_cells<Plan::cells_per_thread>(item, statement, operands...);
  }

 private:
  /// The later cells' loads come between this one's loads and its stores.
  template <int Cells, class Statement, class... Operands>
  SJ_INLINE void run_cells(Count item, const Statement& statement, const Operands&... operands) const {
    const RowSite<Plan> site = site_of(item, nth<Plan::leader>(operands...));
    [&](const auto&... fetched) SJ_INLINE_LAMBDA {
      if constexpr (Cells > 1) run_cells<Cells - 1>(item + Plan::threads, statement, operands...);
      finish(site, statement, unpack(operands, fetched)...);
    }(fetch(operands, site)...);
  }

  /// An operand's values. They travel with it because NVRTC 13.0 expands a captured pack wrongly in a
  /// generic lambda within another.
  template <class Operand, class Values>
  struct Loaded {
    const Operand& operand;
    Values values;
  };

  template <class Statement, class... AllLoaded>
  static SJ_INLINE void finish(const RowSite<Plan>& site, const Statement& statement, AllLoaded... loaded) {
    const auto evaluate = [&](int element) SJ_INLINE_LAMBDA {
      if (Plan::is_harmless || site.has(element)) statement(loaded.values.at[element]...);
    };
    for_each_element<true, Plan::inlined>(site, evaluate, Below<Cell::count>());
    (loaded.operand.store(site, loaded.values), ...);
  }

  template <class Leader>
  SJ_INLINE RowSite<Plan> site_of(Count item, const Leader& leader) const {
    const Array<Count, Cell::rank> point = split(min(item, items - 1), grid, typename Plan::LaneOrder());
    RowSite<Plan> site{};
    for (int axis = 1; axis < Cell::rank; ++axis) site.first.at[axis] = Offset(point.at[axis]);
    Byte* const row = leader.origin + dot(site.first, leader.strides);
    const Offset first = Offset(point.at[0]) * Cell::count - int((size_t(row) & skew_mask) / Leader::size);
    site.first.at[0] = first;
    site.begin = int(max(-first, Offset(0)));
    site.end = item < items ? int(min(length - first, Offset(Cell::count))) : 0;
    site.exists = site.begin < site.end;
    return site;
  }

  template <int N, class First, class... Rest>
  static SJ_INLINE const auto& nth(const First& first, const Rest&... rest) {
    if constexpr (N == 0) {
      return first;
    } else {
      return nth<N - 1>(rest...);
    }
  }

  // An index has no memory to wait for.
  template <class Operand>
  static SJ_INLINE auto fetch(const Operand& operand, const RowSite<Plan>& site) {
    if constexpr (is_same<Operand, Index<Plan>>) {
      return operand.load(site);
    } else {
      return operand.fetch(site);
    }
  }

  template <class Operand, class Fetched>
  static SJ_INLINE auto unpack(const Operand& operand, const Fetched& fetched) {
    if constexpr (is_same<Operand, Index<Plan>>) {
      return Loaded<Operand, Fetched>{operand, fetched};
    } else {
      return Loaded<Operand, typename Operand::Values>{operand, operand.unpack(fetched)};
    }
  }
};

}  // namespace sj::detail
