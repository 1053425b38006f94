#pragma once

#include "scans.cuh"
#include "thread_group.cuh"

// How a thread learns the state of all that comes before its own members: from the lower lanes of its warp,
// the earlier warps of its block, and the earlier blocks. Each order of merging is fixed, so no timing can
// change a bit.

namespace sj::detail {

template <class T>
struct Prefix {
  T before;
  T total;
};

/// The state that another thread of this warp has. Only the low bits of its number count.
template <class T>
SJ_INLINE T state_of_lane(const T& own, uint32_t lane) {
#ifdef SCALARJIT_HOST
  auto& states = Cluster<1>::shared<0, Array<const T*, 1024>>().at;
  states[threadIdx.x] = &own;
  __syncthreads();
  const T other = *states[threadIdx.x / warp_lanes * warp_lanes + lane % warp_lanes];
  __syncthreads();
  return other;
#else
  Stored<T> stored = Stored<T>::of(own);
#pragma unroll
  for (uint32_t& word : stored.words) word = __shfl_sync(~0u, word, lane);
  return stored.state();
#endif
}

/// States that blocks leave for later ones. Each word lies beside a flag in 8 bytes, which are written at
/// once, so no fence is needed. A launch before this one has cleared the flags.
template <class T>
struct Mailboxes {
  static constexpr int words = sizeof(T) / 4;
  volatile uint64_t* first;  // This pack's. Those of the next pack follow.
  uint64_t packs;

  SJ_INLINE volatile uint64_t& at(uint32_t box, int word) const {
    return first[(uint64_t(box) * words + word) * packs];
  }

  SJ_INLINE void post(uint32_t box, const T& state) const {
    const Stored<T> stored = Stored<T>::of(state);
#pragma unroll
    for (int word = 0; word < words; ++word) at(box, word) = stored.words[word] | 1ull << 32;
  }

  SJ_INLINE T await(uint32_t box) const {
    Stored<T> stored;
    for (uint32_t is_posted = 0; is_posted == 0;) {
      is_posted = 1;
#pragma unroll
      for (int word = 0; word < words; ++word) {
        const uint64_t both = at(box, word);
        stored.words[word] = uint32_t(both);
        is_posted &= uint32_t(both >> 32);
      }
    }
    return stored.state();
  }
};

template <class Plan>
struct OrderedThreadGroup : ThreadGroup<Plan> {
  using ThreadGroup<Plan>::width;
  using ThreadGroup<Plan>::lanes_in_warp;
  using ThreadGroup<Plan>::thread;

  /// The threads of a thread group that share a warp.
  SJ_INLINE uint32_t lanes() const { return min(this->threads_per_group(), uint32_t(lanes_in_warp)); }
  SJ_INLINE uint32_t lane_rank() const { return thread() / width & (lanes() - 1); }

  template <class T>
  SJ_INLINE Prefix<T> prefix_in_warp(T own) const {
    if (lanes() == 1) return {T(), own};
#pragma unroll
    for (uint32_t distance = 1; distance < lanes_in_warp; distance *= 2) {
      if (distance >= lanes()) break;
      const T other = state_of_lane(own, thread() - distance * width);
      if (lane_rank() >= distance) own = merged(other, own);
    }
    Prefix<T> prefix{state_of_lane(own, thread() - width),
                     state_of_lane(own, thread() | (lanes() - 1) * width)};
    if (lane_rank() == 0) prefix.before = T();
    return prefix;
  }

  /// `pack` is the total of this thread's warp.
  template <int Pass, class States>
  SJ_INLINE Prefix<States> prefix_in_block(const States& pack) const {
    if constexpr (!Plan::spans_warps) {
      return {States(), pack};
    } else if constexpr (ThreadGroup<Plan>::template is_exchanged_whole<States>) {
      return prefix_of_warps<Pass>(pack);
    } else {
      Prefix<States> prefix;
#pragma unroll
      for (int group = 0; group < Plan::Groups::count; ++group) {
        const auto own = prefix_of_warps<Pass>(pack.at[group]);
        prefix.before.at[group] = own.before;
        prefix.total.at[group] = own.total;
      }
      return prefix;
    }
  }

  /// The state of the parts before this one, given its own total. The parts are the leaves of a tree with a
  /// branch for each thread of a thread group, here 4:
  ///
  ///     level 1   |    0    |    1    |              part 10 merges these two,
  ///     level 0   | 0 1 2 3 | 4 5 6 7 | 8 9 10       and then 8 and 9
  ///
  /// A node's last part posts it, as soon as it has the others. That waits for no prefix, so the waits do not
  /// add up along a group. Blocks start in order, so each that is awaited is running or done.
  template <int Pass, class States>
  SJ_INLINE States look_back(States total, uint32_t part, uint32_t parts, const Mailboxes<States>& boxes,
                             bool exists) const {
    const uint32_t last_digit = this->threads_per_group() - 1;
    States before;
    bool ends_node = true;
#pragma unroll 1
    for (uint32_t level_start = 0; part != 0 || ends_node;) {
      const uint32_t digit = part & last_digit;
      if (ends_node && exists && this->thread_rank() == 0) boxes.post(level_start + part, total);
      if (digit != 0) {
        States earlier;
        if (exists && this->thread_rank() < digit)
          earlier = boxes.await(level_start + part - digit + this->thread_rank());
        earlier = this->template merge_all<Pass>(earlier);
        total = merged(earlier, total);
        before = merged(earlier, before);
      }
      ends_node &= digit == last_digit;
      level_start += parts;
      parts >>= this->rank_bits;
      part >>= this->rank_bits;
    }
    return before;
  }

 private:
  template <int Pass, class T>
  SJ_INLINE Prefix<T> prefix_of_warps(const T& own) const {
    if (this->threads_per_group() <= lanes_in_warp) return {T(), own};
    const uint32_t count = this->threads_per_group() / lanes_in_warp;
    const Stored<T>* rows = this->template exchange<Pass>(own) + thread() % width;
    Prefix<T> prefix;
#pragma unroll
    for (uint32_t row = 0; row < this->all_rows; ++row) {
      if (row >= count) break;
      if (row == this->thread_rank() / lanes_in_warp) prefix.before = prefix.total;
      prefix.total.merge(rows[row * width].state());
    }
    __syncthreads();
    return prefix;
  }
};

}  // namespace sj::detail
