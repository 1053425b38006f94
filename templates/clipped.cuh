#pragma once

#include "walk.cuh"

// At the end of a row along Plan::ragged_axis, a cell may have only its first few members. Its site's `room`
// says how many, and it then moves element by element.

namespace sj::detail {

template <class Plan, int Element, class Where>
SJ_INLINE bool has_element(const Where& site) {
  constexpr int axis = Plan::ragged_axis;
  if constexpr (axis < 0)
    return true;
  else
    return known<Plan::Cell::coordinate(Element, axis)> < site.room.at[axis];
}

template <class Plan, class Where>
SJ_INLINE bool is_whole(const Where& site) {
  return has_element<Plan, Plan::Cell::count - 1>(site);
}

/// Asks L2 for a whole cell that will be loaded early, but not yet.
template <class Plan, int K, class Operand, class Where>
SJ_INLINE void ask_for_cell(const Operand& operand, const Where& site) {
  if constexpr (Facts<Plan, K>::role == early) {
    using Move = typename Operand::template Move<Where>;
    Move::prefetch_runs(operand.origin + dot(site.first, operand.strides), operand.strides, site.room,
                        Below<Move::Runs::count>());
  }
}

/// Coordinates and visits to tables touch no memory, so they need no clipping.
template <class Plan, int K, class Operand>
struct ClippingLoader : OperandLoader<Plan, typename Plan::Whole, K, Operand> {
  using Base = OperandLoader<Plan, typename Plan::Whole, K, Operand>;
  using Own = Facts<Plan, K>;
  using Cell = typename Plan::Cell;
  using Where = typename Base::Where;
  using Values = typename Base::Values;
  using Elements = Below<Cell::count>;
  using Sites = Array<Where, Plan::Whole::unroll>;
  static constexpr bool clips = Plan::ragged_axis >= 0 && Own::is_listed;

  SJ_INLINE explicit ClippingLoader(const Operand& own) : Base(own, 0) {}

  SJ_INLINE void fetch_whole(Sites sites) {
#pragma unroll
    for (Where& site : sites.at) site.exists &= is_whole<Plan>(site);
    Base::template fetch<0>(sites);
  }

  SJ_INLINE void fetch_clipped(const Where& site, int u) {
    if constexpr (clips && Own::role == early)
      this->held.at[u] = Packed<Values>::of(load_clipped(site, Elements()), Elements());
  }

  template <int Pass>
  SJ_INLINE Values take(const Where& site, int u) {
    if constexpr (clips && Own::role == late && Own::template is_read_in<Pass>) {
      if (!is_whole<Plan>(site)) return load_clipped(site, Elements());
    }
    return Base::template take<Pass>(site, u, 0);
  }

  SJ_INLINE void store(const Where& site, const Values& values) const {
    if constexpr (clips) {
      if (!is_whole<Plan>(site)) return store_clipped(site, values, Elements());
    }
    Base::store(site, values);
  }

 private:
  template <int Element, int... Axis>
  static SJ_INLINE auto site_of(const Where& site, List<Axis...>) {
    Site<typename Plan::Count, typename Cell::Unit> own{
        {site.first.at[Axis] + known<Cell::coordinate(Element, Axis)>...}};
    own.exists = has_element<Plan, Element>(site);
    return own;
  }

  template <int... E>
  SJ_INLINE Values load_clipped(const Where& site, List<E...>) const {
    return {this->operand.load(site_of<E>(site, Below<Cell::rank>())).at[0]...};
  }

  template <int... E>
  SJ_INLINE void store_clipped(const Where& site, const Values& values, List<E...>) const {
    const auto store_one = [&](const auto& own, const auto& value) SJ_INLINE_LAMBDA {
      if (own.exists) this->operand.store(own, {value});
    };
    (store_one(site_of<E>(site, Below<Cell::rank>()), values.at[E]), ...);
  }
};

/// A thread's cells of one chunk, held in registers.
template <class Plan, class... Loaders>
struct HeldCells : Loaders... {
  static constexpr int count = Plan::Whole::unroll;
  Array<Site<typename Plan::Count, typename Plan::Cell>, count> sites;

  /// The whole cells are all under way before any branch.
  SJ_INLINE void fetch() {
    (Loaders::fetch_whole(sites), ...);
#pragma unroll
    for (int u = 0; u < count; ++u) {
      if (sites.at[u].exists && !is_whole<Plan>(sites.at[u])) (Loaders::fetch_clipped(sites.at[u], u), ...);
    }
  }

  /// Calls visit(group, values...) for each element of the u-th cell, a group's members in their order. The
  /// last pass then stores the cell.
  template <int Pass, class Visit>
  SJ_INLINE void for_each_element(int u, const Visit& visit) {
    const auto& site = sites.at[u];
    if (site.exists)
      visit_cell<Pass>(site, visit, Below<Plan::Cell::count>(), Loaders::template take<Pass>(site, u)...);
  }

 private:
  template <int Pass, class Where, class Visit, int... E, class... Values>
  SJ_INLINE void visit_cell(const Where& site, const Visit& visit, List<E...>, Values... values) const {
    const auto visit_one = [&](int element, int group, bool exists) SJ_INLINE_LAMBDA {
      if (exists) visit(group, values.at[element]...);
    };
    (visit_one(E, known<Plan::Cell::template project<typename Plan::Groups>(E)>, has_element<Plan, E>(site)),
     ...);
    if constexpr (Pass == Plan::passes) (Loaders::store(site, values), ...);
  }
};

}  // namespace sj::detail
