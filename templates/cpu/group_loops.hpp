#pragma once

#include "lanes.hpp"
#include "tiles.hpp"

// The CPU's schedule for a text that reduces. A tile is one group, whose strips run along a reduced axis, or
// with Plan::lanes_are_groups a strip of groups, whose members follow each other. Each pass walks the tile's
// strips.

namespace sj::detail {

/// An output with one value a group. It takes the first member's, once no other can still read the old one.
template <class Plan, class T, bool Reads, class Steps>
struct GroupOutput : Strided<Plan, T, Reads, false, Steps> {
  using GroupOutput::Strided::Strided;

  mutable Buffer<T, Plan::tile_width> firsts;
  mutable Buffer<T, Plan::tile_width> others;

  SJ_INLINE Cursor<T, Reads, true, true> cursor(const Point<Plan>& first) const {
    return {this->address(first), this->template step<Plan::inner>(),
            is_first(first, typename Plan::Reduced()) ? firsts.at : others.at, 1};
  }

  template <int... Axis>
  static SJ_INLINE bool is_first(const Point<Plan>& point, AxisList<Axis...>) {
    return (true & ... & (point.at[Axis] == 0));
  }
};

template <class Operand, class Where>
SJ_INLINE void commit(const Operand&, const Where&, int64_t) {}

template <class Plan, class T, bool Reads, class Steps>
SJ_INLINE void commit(const GroupOutput<Plan, T, Reads, Steps>& output, const Point<Plan>& home,
                      int64_t groups) {
  T* const target = output.address(home);
  const int64_t step = output.template step<Plan::inner>();
  for (int64_t group = 0; group < groups; ++group) target[group * step] = output.firsts.at[group];
}

template <class Plan>
struct GroupLoops : Tiles<Plan> {
  using Position = typename Plan::Position;
  using Reduced = typename Plan::Reduced;
  static constexpr int most_groups = Plan::lanes;
  template <class Results>
  using EachGroup = KnownRow<Results, most_groups>;

  int64_t strips;  // Of a tile.
  int64_t group_size;
  Point<Plan> positions{};  // What a step along each axis adds to an element's position in its group.

  // If Plan::splits, a tile's strips are dealt among blocks, and each pass is a launch.
  int64_t parts = 1;
  int64_t step;
  uint64_t scratch;

  /// What a block does of one tile.
  struct Share {
    Point<Plan> home;
    int64_t groups;
    int64_t tile;
    int64_t part;
  };

  template <class Text, class Each, class... Operands>
  SJ_INLINE void run(const Text& text, Each passes, const Operands&... operands) const {
    for_each_share(
        [&](const Share& share) { run_passes<0>(share, EachGroup<Known<>>(), text, passes, operands...); },
        operands...);
  }

 protected:
  template <class Visitor, class... Operands>
  SJ_INLINE void for_each_share(const Visitor& visit, const Operands&... operands) const {
    const int64_t part = Plan::splits ? this->block / this->tiles : 0;
    const int64_t first = Plan::splits ? this->block % this->tiles : this->block * this->tiles_per_block;
    const int64_t end = min(first + this->tiles_per_block, this->tiles);
    this->template for_each_tile<typename Plan::Kept>(first, end, {}, [&](const Point<Plan>& home) {
      const int64_t groups = Plan::lanes_are_groups ? this->template size_along<Plan::inner>(home) : 1;
      const Tile<Plan> tile = whole_groups(home, groups, Below<Plan::rank>());
      (open_tile(operands, tile), ...);
      visit(Share{home, groups, first, part});
      (close_tile(operands, tile), ...);
    });
  }

  template <int Pass, class Results, class Text, class Own, class... Later, class... Operands>
  SJ_INLINE void run_passes(const Share& share, const EachGroup<Results>& known, const Text& text,
                            Passes<Own, Later...>, const Operands&... operands) const {
    if constexpr (sizeof...(Later) == 0) {
      finish<Pass>(
          share, [&](int64_t k, auto&... values) { text(Own(), known.at(group_of(k)), values...); },
          operands...);
    } else {
      using All = StatesOf<Own, Position>;
      const auto terms_of = [&](int64_t k, auto&... values) {
        return text(Own(), known.at(group_of(k)), values...);
      };
      Accumulators<Plan, All> gathered;
      if (!Plan::splits || step == Pass) gather<Pass>(gathered, share, terms_of, operands...);
      if (Plan::splits && step == Pass) {
        for (int64_t group = 0; group < share.groups; ++group)
          left_by<Pass, All>(share.tile, share.part)[group] = gathered.states_of(group);
        return;
      }

      EachGroup<decltype(text.conclude(Own(), All().after(known.at(0), 0)))> next;
      for (int64_t group = 0; group < share.groups; ++group) {
        All states = Plan::splits ? merge_parts<Pass, All>(share.tile, group) : gathered.states_of(group);
        if constexpr (Plan::may_be_empty && All::has_own_identity) {
          const auto set = [&](int64_t k, auto&... values) { states.set_identities(terms_of(k, values...)); };
          if (group_size == 0)
            for_each_element<Plan, absent, false>({group, group + 1}, set,
                                                  cursor_of(operands, share.home)...);
        }
        next.put(group, text.conclude(Own(), states.after(known.at(group), group_size)));
      }
      run_passes<Pass + 1>(share, next, text, Passes<Later...>(), operands...);
    }
  }

  template <int... Axis>
  SJ_INLINE Tile<Plan> whole_groups(const Point<Plan>& home, int64_t groups, List<Axis...>) const {
    return {home,
            {(Reduced::template has<Axis> ? this->extents.at[Axis]
              : Axis == Plan::inner       ? groups
                                          : 1)...,
             1}};
  }

  static SJ_INLINE int64_t group_of(int64_t k) { return Plan::lanes_are_groups ? k : 0; }

  /// Calls visit(first, count) for each of a share's strips.
  template <class Visitor>
  SJ_INLINE void for_each_strip(const Share& share, const Visitor& visit) const {
    const int64_t first = Plan::splits ? strips * share.part / parts : 0;
    const int64_t end = Plan::splits ? strips * (share.part + 1) / parts : strips;
    this->template for_each_tile<Reduced>(first, end, share.home, [&](const Point<Plan>& point) {
      visit(point, this->template size_along<Plan::inner>(point));
    });
  }

  /// Memory would idle while a tile's later passes run, so the second asks it for the next tile. Among
  /// several groups, the first asks for members a little further on. A lone pass asks for its next strip.
  template <int Pass, class... Operands>
  SJ_INLINE void announce(Point<Plan> point, int64_t count, const Operands&... operands) const {
    using Axes = Either<Pass == 0, Reduced, typename Plan::Kept>;
    if constexpr (!Plan::lanes_are_groups && !Plan::has_rows && (Plan::splits || !Plan::finishes_all)) {
      // It may be past the end, where the next group mostly starts.
      point.at[Plan::inner] += count;
      (announce_strip(operands, point, count), ...);
    } else if constexpr (Axes::size > 0 && (Pass == 1 || (Pass == 0 && Plan::lanes_are_groups))) {
      constexpr int axis = Axes::at(0);
      point.at[axis] += Pass == 0 ? 2 : this->tile.at[axis];
      if (point.at[axis] >= this->extents.at[axis]) return;
      if constexpr (axis == Plan::inner) count = min(count, this->extents.at[axis] - point.at[axis]);
      (announce_strip(operands, point, count), ...);
    }
  }

  /// Runs a pass that reduces. Strips share the buffer as long as their positions, if wanted, follow on.
  template <int Pass, class Gathered, class TermsOf, class... Operands>
  SJ_INLINE void gather(Gathered& gathered, const Share& share, const TermsOf& terms_of,
                        const Operands&... operands) const {
    constexpr int along = Reduced::size == 0 ? Plan::rank : Reduced::at(0);
    const int64_t own_strips =
        Plan::splits ? strips * (share.part + 1) / parts - strips * share.part / parts : strips;
    const int64_t groups = Plan::lanes_are_groups ? share.groups : 1;
    int64_t filled = 0;
    int64_t done = 0;
    uint64_t folds = 0;
    Position start = 0;

    for_each_strip(share, [&](const Point<Plan>& first, int64_t count) {
      announce<Pass>(first, count, operands...);
      if (filled == 0) start = dot(first, positions);
      const auto keep = [&](int64_t k, auto&... values) { gathered.put(filled + k, terms_of(k, values...)); };
      run_strip<Plan, false, Pass>(count, keep, cursor_of(operands, first)...);
      filled += Plan::lanes_are_groups ? Plan::lanes : count;

      const int64_t most_next =
          Plan::lanes_are_groups ? Plan::lanes : min(Plan::tile_width, this->extents.at[along]);
      const bool ends_row = first.at[along] + this->tile.at[along] >= this->extents.at[along];
      if (++done < own_strips && filled + most_next <= Plan::capacity && !(Plan::finds_positions && ends_row))
        return;
      ++folds;
      gathered.for_each([&](auto& each) {
        each.fold(filled, groups, start, positions.at[along]);
        each.cascade(folds, done == own_strips, groups);
      });
      filled = 0;
    });
  }

  /// The last pass: the rest of the text, and the stores.
  template <int Pass, class Visitor, class... Operands>
  SJ_INLINE void finish(const Share& share, const Visitor& visit, const Operands&... operands) const {
    if (Plan::may_be_empty && group_size == 0) {
      constexpr Elements none = Plan::finishes_all ? muted : absent;
      for_each_element<Plan, none, true>({0, share.groups}, visit, cursor_of(operands, share.home)...);
    } else if constexpr (Plan::finishes_all) {
      for_each_strip(share, [&](const Point<Plan>& first, int64_t count) {
        announce<Pass>(first, count, operands...);
        run_strip<Plan, true>(count, visit, cursor_of(operands, first)...);
      });
    } else {
      run_strip<Plan, true>(share.groups, visit, cursor_of(operands, share.home)...);
    }
    if (share.part == 0) (commit(operands, share.home, share.groups), ...);
  }

  /// Where a part leaves its groups' states for the later launches.
  template <int Pass, class All>
  SJ_INLINE All* left_by(int64_t tile, int64_t part) const {
    static_assert(!Plan::splits || sizeof(All) <= Plan::state_bytes);
    return (All*)(scratch + ((Pass * this->tiles + tile) * parts + part) * most_groups * Plan::state_bytes);
  }

  template <int Pass, class All>
  SJ_INLINE All merge_parts(int64_t tile, int64_t group) const {
    All states;
    for (int64_t part = 0; part < parts; ++part) states.merge(left_by<Pass, All>(tile, part)[group]);
    return states;
  }
};

}  // namespace sj::detail
