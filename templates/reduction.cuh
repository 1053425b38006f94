#pragma once

#include "replay.cuh"

// The reduction schedule. A cell holds a few elements of each of a few groups, and those groups are a pack. A
// thread group walks a pack's cells once for each pass, and merges what its threads have found.

namespace sj::detail {

template <class Plan>
struct Reduction : ThreadGroup<Plan> {
  using Count = typename Plan::Count;
  using Cell = typename Plan::Cell;
  using Groups = typename Plan::Groups;
  using Home = Site<Count, Groups>;
  static constexpr int rank = Cell::rank;
  using Point = Array<Count, rank>;

  uint32_t block = blockIdx.x;
  Array<Divisor<Count>, rank> cells;  // Whole cells along each axis.
  Count packs;
  Count items;  // A pack's whole cells.
  int64_t group_size;
  Point positions;      // What a step along each axis adds to an element's position in its group.
  Count position_step;  // The same within a cell.

  // Along Plan::ragged_axis, a row of elements has some left over before its whole cells and after them.
  Count row;
  Divisor<Count> row_remainders;  // The most that it can have.
  Count remainders;               // In all of a pack's rows.
  Count last_start;               // Along Plan::overlap_axis, where the last pack moves back to fit.

  // A pack's cells may be dealt among blocks. Unless those make a cluster, each pass is a launch.
  uint32_t parts = Plan::cluster;
  Divisor<uint32_t> batches;  // The blocks that have the same part.
  uint32_t step;
  uint64_t scratch;
  uint64_t pass_bytes;

  template <class Text, class Each, class... Operands>
  SJ_INLINE void run(const Text& text, Each passes, const Operands&... operands) const {
    start_later(*this, text, passes, operands...);
  }

  template <class Text, class Each, class... Operands>
  SJ_INLINE void start(const Text& text, Each passes, const Operands&... operands) const {
    if constexpr (Plan::cluster > 1) {
      if (!Plan::may_be_empty || group_size > 0) Cluster<Plan::cluster>::announce();
    }
    follow_previous_grid();
    // The last launch goes backwards, as walk.cuh explains.
    const bool is_reversed = Plan::splits && Plan::finishes_all && step == Plan::passes;
    uint32_t part = is_reversed ? parts * batches.value - 1 - block : block;
    const uint32_t batch = Plan::splits ? batches.take_digit(part) : part / Plan::cluster;
    if constexpr (!Plan::splits) part %= Plan::cluster;
    const Count pack = Count(batch) * this->thread_groups() + this->thread_group();
    Home home = home_of(pack);
    home.exists = (packs & (this->thread_groups() - 1)) == 0 || pack < packs;
    reduce(text, passes, home, pack, part, operands...);
  }

  /// The site of a pack's first elements.
  SJ_INLINE Home home_of(Count pack) const {
    Home home = Home::of_cell(split(pack, cells, typename Plan::Kept()), Below<rank>());
    if constexpr (Plan::overlap_axis >= 0) {
      home.first.at[Plan::overlap_axis] = min(home.first.at[Plan::overlap_axis], last_start);
    }
    return home;
  }

  template <class Text, class Each, class... Operands>
  SJ_INLINE void reduce(const Text& text, Each passes, const Home& home, Count pack, uint32_t part,
                        const Operands&... operands) const {
    const Count thread_rank = (Count(part) << this->rank_bits) + this->thread_rank();
    const Replay<Plan, Reduction, Text> replay{*this, text, pack, thread_rank, home.exists};
    const Array<Known<>, Groups::count> nothing{};
    const Walker<Plan> walker{home, thread_rank, Count(parts) << this->rank_bits};
    constexpr Below<sizeof...(Operands)> places;

    using Alone = CellLoop<Groups, 1, in_memory>;
    const auto at_home = [&](Count, bool exists)
                             SJ_INLINE_LAMBDA { return site_at<Groups>({}, home, exists); };
    if constexpr (Plan::may_be_empty) {
      if (group_size == 0) {
        if (Plan::splits && step < Plan::passes) return;
        auto first = walker.template without_members<Alone>(at_home, places, operands...);
        return replay.template without_members<0>(nothing, passes, first);
      }
    }

    const Tuple<const Operands&...> all{{operands}...};
    const auto at_cell = [&](Count item, bool exists)
                             SJ_INLINE_LAMBDA { return whole_site(item, home, exists, all); };
    // Unless every element is finished, one thread finishes the groups' first.
    const auto first = [&]() SJ_INLINE_LAMBDA {
      return walker.template walk<Alone>(at_home, 1, places, operands...);
    };
    auto whole = walker.template walk<typename Plan::Whole>(at_cell, items, places, operands...);
    if constexpr (Plan::ragged_axis < 0) {
      replay.template from<0>(nothing, passes, first, whole);
    } else {
      const auto at_remainder = [&](Count item, bool exists)
                                    SJ_INLINE_LAMBDA { return remainder_site(item, home, exists, all); };
      auto remainder =
          walker.template walk<typename Plan::RemainderLoop>(at_remainder, remainders, places, operands...);
      replay.template from<0>(nothing, passes, first, whole, remainder);
    }
  }

 protected:
  /// The site of the box with these numbers along the reduced axes.
  template <class OwnCell>
  static SJ_INLINE Site<Count, OwnCell> site_at(const Point& numbers, const Home& home, bool exists) {
    auto site = Site<Count, OwnCell>::of_cell(numbers, Below<rank>());
    move_to(site.first, home.first, typename Plan::Kept());
    site.exists = exists & home.exists;
    return site;
  }

  template <int... Axis>
  static SJ_INLINE void move_to(Point& point, const Point& home, AxisList<Axis...>) {
    ((point.at[Axis] = home.at[Axis]), ...);
  }

  /// How many elements of a point's row are peeled off, so that its cells are aligned in the leading operand.
  template <class All>
  SJ_INLINE Count before_cells(Point point, const All& operands) const {
    if constexpr (Plan::peeled_bytes > 0) {
      const auto& anchor = get<Plan::anchor>(operands);
      point.at[Plan::ragged_axis] = 0;
      const uint32_t address = uint32_t(size_t(anchor.origin)) + uint32_t(dot(point, anchor.strides));
      return skew_of<Plan::peeled_bytes>(-address) / uint32_t(anchor.strides.at[Plan::ragged_axis]);
    } else {
      return 0;
    }
  }

  template <class All>
  SJ_INLINE auto whole_site(Count item, const Home& home, bool exists, const All& operands) const {
    auto site = site_at<Cell>(split(item, cells, typename Plan::Reduced()), home, exists);
    if constexpr (Plan::peeled_bytes > 0) {
      Count& start = site.first.at[Plan::ragged_axis];
      start += before_cells(site.first, operands);
      site.exists &= start + known<Cell::at(Plan::ragged_axis)> <= row;
    }
    return site;
  }

  template <class All>
  SJ_INLINE auto remainder_site(Count item, const Home& home, bool exists, const All& operands) const {
    constexpr int axis = Plan::ragged_axis;
    Array<Divisor<Count>, rank> counts = cells;
    counts.at[axis] = row_remainders;
    auto site = site_at<typename Plan::RemainderLoop::Cell>(split(item, counts, typename Plan::Reduced()),
                                                            home, exists);
    const Count before = min(before_cells(site.first, operands), row);
    Count& place = site.first.at[axis];
    if (place >= before) place += (row - before) / known<Cell::at(axis)> * known<Cell::at(axis)>;
    site.exists &= place < row;
    return site;
  }
};

}  // namespace sj::detail
