#pragma once

#include "operand.cuh"

// Operands whose elements take turns in memory, such as the even and the odd columns of one array, move as
// one. There are Factor of them, and they make one more axis of the cell, before its others.

namespace sj::detail {

template <int Factor, class Cell, class Ragged>
struct InterleavedCell;
template <int Factor, int... Extents, int... Ragged>
struct InterleavedCell<Factor, Box<Extents...>, AxisList<Ragged...>> {
  using Cell = Box<Factor, Extents...>;
  using RaggedAxes = AxisList<(Ragged + 1)...>;
};

template <class T, int Size, int... K>
SJ_INLINE Array<T, Size + 1> with_first(T first, const Array<T, Size>& rest, List<K...>) {
  return {first, rest.at[K]...};
}

/// A plan sees only layouts, so the pointers may turn out to be unrelated. Each element then moves alone.
template <class Plan, class T, int Factor, Use Usage, class Access>
struct Interleaved {
  using Offset = typename Plan::Offset;
  static constexpr int rank = Plan::Cell::rank;
  template <class Where, class Whole = InterleavedCell<Factor, typename Plan::Cell, typename Where::Ragged>>
  using Move = Mover<T, typename Whole::Cell, Access, GlobalSpace, typename Whole::RaggedAxes>;
  template <class Where>
  using Values = Array<Array<T, Factor>, Where::Cell::count>;

  Array<Byte*, Factor> origins;
  Array<Offset, rank> strides;
  bool is_whole;

  template <class... Pointers>
  SJ_INLINE explicit Interleaved(const T* first, Pointers... rest)
      : origins{(Byte*)first, (Byte*)rest...}, strides{} {
    is_whole = ((rest == ++first) && ...);
  }

  static constexpr bool prefetches = false;
  static constexpr int staged = 0;
  template <class Where>
  SJ_INLINE void prefetch(const Where&) const {}

  template <class Where>
  SJ_INLINE Values<Where> load(const Where& site) const {
    if constexpr ((Usage & in) == 0) {
      return {};
    } else {
      const Offset jump = Access::breaks && has_runs<Plan, Where> ? site.jump(strides) : 0;
      if constexpr (is_same<typename Plan::Cell, typename Where::Cell>) {
        if (is_whole && jump == 0) {
          return bit_cast<Values<Where>>(Move<Where>::load(origins.at[0] + dot(site.first, strides),
                                                           all_strides(), all_room(site), site.exists));
        }
      }
      constexpr Below<Factor * Where::Cell::count> all;
      return bit_cast<Values<Where>>(load_apart(site, addresses(site, jump, all), all));
    }
  }

  template <class Where>
  SJ_INLINE void store(const Where& site, const Values<Where>& values) const {
    if constexpr ((Usage & out) != 0) {
      constexpr Below<Factor * Where::Cell::count> all;
      const auto flat = bit_cast<Array<T, all.size>>(values);
      if constexpr (is_same<typename Plan::Cell, typename Where::Cell>) {
        if (is_whole)
          return Move<Where>::store(flat, origins.at[0] + dot(site.first, strides), all_strides(),
                                    all_room(site));
      }
      store_apart(site, flat, addresses(site, Offset(0), all), all);
    }
  }

  template <class Point>
  SJ_INLINE void move_origin(const Point& point) {
    for (Byte*& origin : origins.at) origin += dot(point, strides);
  }

 private:
  SJ_INLINE auto all_strides() const { return with_first(Offset(sizeof(T)), strides, Below<rank>()); }
  template <class Where>
  static SJ_INLINE auto all_room(const Where& site) {
    return with_first(Factor, site.room, Below<rank>());
  }

  template <class Where, int... K>
  SJ_INLINE Array<Byte*, sizeof...(K)> addresses(const Where& site, Offset jump, List<K...>) const {
    const auto offsets = site.places(dot(site.first, strides), strides, jump, Below<Where::Cell::count>());
    return {origins.at[K % Factor] + offsets.at[K / Factor]...};
  }

  template <int K, class Where>
  static SJ_INLINE bool has(const Where& site) {
    return site.exists & Where::Cell::template is_within<K / Factor>(site.room, typename Where::Ragged());
  }

  template <class Where, class Addresses, int... K>
  static SJ_INLINE Array<T, sizeof...(K)> load_apart(const Where& site, const Addresses& from, List<K...>) {
    return {GlobalSpace::load<sizeof(T)>(from.at[K], has<K>(site)).template get<T>()...};
  }

  template <class Where, class Flat, class Addresses, int... K>
  static SJ_INLINE void store_apart(const Where& site, const Flat& values, const Addresses& to, List<K...>) {
    Word<sizeof(T)> words[sizeof...(K)]{};
    ((words[K].put(values.at[K]), GlobalSpace::store(to.at[K], words[K], has<K>(site))), ...);
  }
};

}  // namespace sj::detail
