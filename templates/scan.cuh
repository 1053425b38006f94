#pragma once

#include "clipped.cuh"
#include "prefix.cuh"

// The scan schedule. A thread group holds a chunk of a pack's cells in its registers. For each pass, its
// threads add up their own members and learn what comes before them. They then run the text from there.
//
// A warp's share of a chunk is one stretch of cells, which it deals to its lanes in Plan::stripes stripes:
//
//     4 stripes   a b c d a b c d a b c d a b c d      where neighbours along a group are close in memory
//     1 stripe    a a a a b b b b c c c c d d d d      which takes a quarter of the shuffles
//
// Either a thread group takes all the chunks of its pack in turn, or each is a part with a block of its own.

namespace sj::detail {

template <class Plan>
struct Scan : OrderedThreadGroup<Plan> {
  using Count = typename Plan::Count;
  using Cell = typename Plan::Cell;
  static constexpr int rank = Cell::rank;
  static constexpr int groups = Plan::Groups::count;
  static constexpr int unroll = Plan::Whole::unroll;
  static constexpr int cells_in_stripe = unroll / Plan::stripes;
  using Point = Array<Count, rank>;

  uint32_t block = blockIdx.x;
  Array<Divisor<Count>, rank> cells;  // Along each axis.
  Count packs;
  Count items;  // A pack's cells.
  Count row;    // The extent of Plan::ragged_axis.
  Count ahead;  // If Plan::looks_ahead, a thread asks L2 for the cells that come this many after its own.

  // If Plan::looks_back, step 0 clears the mailboxes and step 1 scans.
  uint32_t parts = 1;
  Divisor<uint32_t> batches;  // The blocks that have the same part.
  uint32_t step;
  uint64_t scratch;
  uint64_t boxes;  // For each pass, those of all the packs.

  /// What a thread is working on.
  struct Share {
    Count pack;
    uint32_t part;
    bool exists;
  };

  template <class Text, class Each, class... Operands>
  SJ_INLINE void run(const Text& text, Each passes, const Operands&... operands) const {
    start_later(*this, text, passes, Below<sizeof...(Operands)>(), operands...);
  }

  template <class Text, class Each, int... K, class... Operands>
  SJ_INLINE void start(const Text& text, Each, List<K...>, const Operands&... operands) const {
    using All = Totals<Each>;
    follow_previous_grid();
    if (Plan::looks_back && step == 0) return clear_mailboxes<All>();

    uint32_t part = Plan::looks_back ? block : 0;
    const uint32_t batch = Plan::looks_back ? batches.take_digit(part) : block;
    const Count pack = Count(batch) * this->thread_groups() + this->thread_group();
    const Share share{pack, part, (packs & (this->thread_groups() - 1)) == 0 || pack < packs};
    const Point home = split(pack, cells, typename Plan::Kept());
    const Tuple<const Operands&...> all{{operands}...};

    const Count chunk = Count(unroll) << this->rank_bits;
    Array<All, groups> carried;
    Count first = part * chunk;
#pragma unroll 1
    do {
      HeldCells<Plan, ClippingLoader<Plan, K, Operands>...> held{
          ClippingLoader<Plan, K, Operands>(operands)...};
#pragma unroll
      for (int u = 0; u < unroll; ++u) {
        const Count item = first + place_in_chunk(u);
        held.sites.at[u] = site_of(item, home, share.exists & (item < items), all);
      }
      held.fetch();
      if constexpr (Plan::looks_ahead) {
#pragma unroll
        for (int u = 0; u < unroll; ++u) {
          const Count item = first + ahead + place_in_chunk(u);
          const auto site = site_of(item, home, share.exists & (item < items), all);
          if (site.exists && is_whole<Plan>(site)) (ask_for_cell<Plan, K>(operands, site), ...);
        }
      }
      Array<All, Plan::stripes * groups> before;
      run_passes<0>(text, share, held, before, carried);
      first += parts * chunk;
    } while (Plan::loops && first < items);
  }

 private:
  SJ_INLINE Count place_in_chunk(int u) const {
    const uint32_t warp_start = (this->thread_rank() - this->lane_rank()) * unroll;
    return warp_start + (u / cells_in_stripe * this->lanes() + this->lane_rank()) * cells_in_stripe +
           u % cells_in_stripe;
  }

  /// `before` has the states at the start of each stripe, and `carried` those at the start of the chunk.
  template <int Pass, class Text, class Held, class All>
  SJ_INLINE void run_passes(const Text& text, const Share& share, Held& held,
                            Array<All, Plan::stripes * groups>& before, Array<All, groups>& carried) const {
    Array<All, Plan::stripes * groups> since;
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      held.template for_each_element<Pass>(u, [&](int group, auto&... values) SJ_INLINE_LAMBDA {
        const int k = u / cells_in_stripe * groups + group;
        since.at[k].template take<Pass>(before.at[k], text, Known<>(), values...);
      });
    }
    if constexpr (Pass < Plan::passes) {
      find_prefixes<Pass>(share, since, before, carried);
      run_passes<Pass + 1>(text, share, held, before, carried);
    }
  }

  template <int Pass, class Stripes, class All>
  SJ_INLINE void find_prefixes(const Share& share, Stripes& totals, Stripes& before,
                               Array<All, groups>& carried) const {
    using One = Plain<decltype(All().template of<Pass>())>;
    static_assert(sizeof(One) <= Plan::StateBytes::at(Pass), "the planner has understated a state's size");
    constexpr int count = Plan::stripes * groups;
    PackStates<One, count> own;
#pragma unroll
    for (int k = 0; k < count; ++k) own.at[k] = totals.at[k].template of<Pass>();

    auto in_warp = this->prefix_in_warp(own);
    PackStates<One, groups> warp;
#pragma unroll
    for (int k = 0; k < count; ++k) {
      One& earlier = warp.at[k % groups];
      if (k >= groups) in_warp.before.at[k] = merged(earlier, in_warp.before.at[k]);
      earlier = k < groups ? in_warp.total.at[k] : merged(earlier, in_warp.total.at[k]);
    }

    const auto in_block = this->template prefix_in_block<Pass>(warp);
    PackStates<One, groups> start;
#pragma unroll
    for (int group = 0; group < groups; ++group) {
      One& carry = carried.at[group].template of<Pass>();
      start.at[group] = carry;
      carry.merge(in_block.total.at[group]);
    }
    if constexpr (Plan::looks_back) {
      const Mailboxes<PackStates<One, groups>> mailboxes{mailboxes_of<Pass>() + share.pack, packs};
      if (parts > 1)
        start = this->template look_back<Pass>(in_block.total, share.part, parts, mailboxes, share.exists);
    }
#pragma unroll
    for (int k = 0; k < count; ++k) {
      before.at[k].template of<Pass>() =
          merged(start.at[k % groups], merged(in_block.before.at[k % groups], in_warp.before.at[k]));
    }
  }

  template <int Pass>
  SJ_INLINE uint64_t* mailboxes_of() const {
    if constexpr (Pass == 0) {
      return reinterpret_cast<uint64_t*>(scratch);
    } else {
      return mailboxes_of<Pass - 1>() + boxes * known<Plan::StateBytes::at(Pass - 1) / 4 * groups>;
    }
  }

  /// A thread clears as many words as one mailbox of each pass has.
  template <class All, int Pass = 0>
  SJ_INLINE void clear_mailboxes() const {
    const uint64_t first = uint64_t(block) * Plan::threads + threadIdx.x;
    constexpr int words = sizeof(All().template of<Pass>()) / 4 * groups;
    for (int word = 0; word < words && first < boxes; ++word) mailboxes_of<Pass>()[word * boxes + first] = 0;
    if constexpr (Pass + 1 < Plan::passes) clear_mailboxes<All, Pass + 1>();
  }

  /// With peeling, a row's cells start where the anchor's addresses are aligned, so its first may be short
  /// too.
  template <class All>
  SJ_INLINE auto site_of(Count item, const Point& home, bool exists, const All& operands) const {
    Point numbers = split(item, cells, typename Plan::Reduced());
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) numbers.at[axis] += home.at[axis];
    auto site = Site<Count, Cell>::of_cell(numbers, Below<rank>());
    site.exists = exists;
    if constexpr (constexpr int axis = Plan::ragged_axis; axis >= 0) {
      const Count skew = skew_of_row(site.first, operands);
      Count& start = site.first.at[axis];
      const Count end = min(start + known<Cell::at(axis)> - skew, row);
      start = max(start, skew) - skew;
      site.room.at[axis] = int(end - start);
      site.exists &= start < end;
    }
    return site;
  }

  template <class All>
  SJ_INLINE Count skew_of_row(Point point, const All& operands) const {
    if constexpr (Plan::peeled_bytes > 0) {
      const auto& anchor = get<Plan::anchor>(operands);
      point.at[Plan::ragged_axis] = 0;
      const uint32_t address = uint32_t(size_t(anchor.origin)) + uint32_t(dot(point, anchor.strides));
      return skew_of<Plan::peeled_bytes>(address) / uint32_t(anchor.strides.at[Plan::ragged_axis]);
    } else {
      return 0;
    }
  }
};

}  // namespace sj::detail
