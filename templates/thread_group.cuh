#pragma once

#include "memory.cuh"

// A thread group is the threads that share a pack of groups of elements. They merge their states within
// warps, then across the block, then across the cluster. It is always the same binary tree, and every member
// ends with the same bits.

namespace sj::detail {

constexpr int warp_lanes = 32;

/// A state as it lies in memory, with the widest alignment that its size allows.
template <class T>
struct alignas(sizeof(T) % 16 == 0  ? 16
               : sizeof(T) % 8 == 0 ? 8
                                    : 4) Stored {
  uint32_t words[sizeof(T) / 4];

  static SJ_INLINE Stored of(const T& state) { return bit_cast<Stored>(state); }
  SJ_INLINE T state() const { return bit_cast<T>(Stored(*this)); }
};

/// Merges state_of(0) to state_of(count - 1) as a tree. The count is a power of two, up to Most.
template <int Most, class StateOf>
SJ_INLINE auto merge_tree(uint32_t count, const StateOf& state_of, uint32_t first = 0) {
  if constexpr (Most <= 1) {
    return state_of(first);
  } else {
    auto state = merge_tree<Most / 2>(count, state_of, first);
    if (count > Most / 2) state.merge(merge_tree<Most / 2>(count, state_of, first + Most / 2));
    return state;
  }
}

#ifdef SCALARJIT_HOST

/// The blocks of a cluster take turns together here, so one barrier serves for all.
template <int Blocks>
struct Cluster {
  static uint32_t rank() { return blockIdx.x % Blocks; }
  static void announce() {}
  static void await_blocks() {}
  static void synchronize() { __syncthreads(); }

  template <int Tag, class T>
  static T& shared(uint32_t block = rank()) {
    static thread_local T objects[Blocks];
    return objects[block];
  }
};

template <int Blocks, int Width, class T>
T merge_lanes(const T& own, uint32_t count) {
  if (count == 1) return own;
  auto& states = Cluster<Blocks>::template shared<0, Array<const T*, 1024>>().at;
  states[threadIdx.x] = &own;
  __syncthreads();
  const uint32_t first = threadIdx.x & ~((count - 1) * Width);
  const T merged =
      merge_tree<warp_lanes>(count, [&](uint32_t lane) { return *states[first + lane * Width]; });
  __syncthreads();
  return merged;
}

#else

template <int Blocks>
struct Cluster {
  static SJ_INLINE uint32_t rank() { return blockIdx.x % Blocks; }

  /// A block's shared memory may be written only once the block has started.
  static SJ_INLINE void announce() { asm volatile("barrier.cluster.arrive.relaxed;"); }
  static SJ_INLINE void await_blocks() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
  static SJ_INLINE void synchronize() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  }

  /// An object in this block's shared memory, or in another's.
  template <int Tag, class T>
  static SJ_INLINE T& shared() {
    __shared__ T object;
    return object;
  }
  template <int Tag, class T>
  static SJ_INLINE T& shared(uint32_t block) {
    T* object;
    asm("mapa.u64 %0, %1, %2;" : "=l"(object) : "l"(&shared<Tag, T>()), "r"(block));
    return *object;
  }
};

/// Merges the states of `count` lanes of a warp, which lie Width apart.
template <int Blocks, int Width, class T>
SJ_INLINE T merge_lanes(T own, uint32_t count) {
#pragma unroll
  for (int distance = Width; distance < warp_lanes; distance *= 2) {
    if (distance >= count * Width) break;
    Stored<T> stored = Stored<T>::of(own);
#pragma unroll
    for (uint32_t& word : stored.words) word = __shfl_xor_sync(~0u, word, distance);
    const T other = stored.state();
    const bool is_first = T::is_symmetric || (threadIdx.x & distance) == 0;
    const T second = is_first ? other : own;
    own = is_first ? own : other;
    own.merge(second);
  }
  return own;
}

#endif

/// Plan::width neighbouring threads belong to as many thread groups. The next ones have the next rank in
/// those.
template <class Plan>
struct ThreadGroup {
  using Blocks = Cluster<Plan::cluster>;
  static constexpr int width = Plan::width;
  static constexpr int lanes_in_warp = width < warp_lanes ? warp_lanes / width : 1;
  /// With more, the groups of a pack pass through shared memory one at a time.
  static constexpr int most_exchanged_bytes = 8192;
  template <class States>
  static constexpr bool is_exchanged_whole = sizeof(States) * Plan::threads / lanes_in_warp
                                             <= most_exchanged_bytes;
  static constexpr int all_rows = Plan::threads / width / lanes_in_warp;

  uint32_t rank_bits;  // A thread group has 2^rank_bits threads in each block.

  static SJ_INLINE uint32_t thread() { return threadIdx.x % Plan::threads; }
  SJ_INLINE uint32_t threads_per_group() const { return 1u << rank_bits; }
  SJ_INLINE uint32_t thread_rank() const { return thread() / width % threads_per_group(); }
  SJ_INLINE uint32_t thread_groups() const { return Plan::threads >> rank_bits; }
  SJ_INLINE uint32_t thread_group() const {
    return (thread() / width >> rank_bits) * width + thread() % width;
  }

  template <int Pass, class States>
  SJ_INLINE States merge_all(States pack) const {
    pack = merge_lanes<Plan::cluster, width>(pack, min(threads_per_group(), uint32_t(lanes_in_warp)));
    if constexpr (Plan::spans_warps) {
      if constexpr (is_exchanged_whole<States>) {
        pack = merge_warps<Pass, Plan::merges_again>(pack);
      } else {
#pragma unroll
        for (auto& state : pack.at) state = merge_warps<Pass, true>(state);
      }
    }
    if constexpr (Plan::cluster > 1) pack = merge_blocks<Pass>(pack);
    return pack;
  }

 protected:
  /// Puts each warp's state in a row of shared memory, and gives the rows of this thread group's warps.
  template <int Pass, class T>
  SJ_INLINE const Stored<T>* exchange(const T& own) const {
    auto& rows = Blocks::template shared<2 * Pass + 1, Array<Stored<T>, all_rows * width>>().at;
    const uint32_t row = thread() / width / lanes_in_warp;
    if (thread() / width % lanes_in_warp == 0) rows[row * width + thread() % width] = Stored<T>::of(own);
    __syncthreads();
    return rows + (row & -(threads_per_group() / lanes_in_warp)) * width;
  }

 private:
  template <int Pass, bool IsRepeated, class T>
  SJ_INLINE T merge_warps(const T& own) const {
    if (threads_per_group() <= lanes_in_warp) return own;
    const T merged = merge_rows<all_rows>(exchange<Pass>(own), threads_per_group() / lanes_in_warp);
    if constexpr (IsRepeated) __syncthreads();
    return merged;
  }

  template <int Pass, class T>
  SJ_INLINE T merge_blocks(const T& own) const {
    using Rows = Array<Stored<T>, Plan::cluster * width>;
    if constexpr (Pass == 0) Blocks::await_blocks();
    for (uint32_t block = thread_rank(); block < Plan::cluster; block += threads_per_group()) {
      Blocks::template shared<2 * Pass + 2, Rows>(block).at[Blocks::rank() * width + thread() % width] =
          Stored<T>::of(own);
    }
    Blocks::synchronize();
    return merge_rows<Plan::cluster>(Blocks::template shared<2 * Pass + 2, Rows>().at, Plan::cluster);
  }

  /// A row has a state for each of `width` thread groups. The lanes of a warp share out the reading.
  template <int Most, class T>
  static SJ_INLINE T merge_rows(const Stored<T>* rows, uint32_t count) {
    const uint32_t readers = min(count, uint32_t(lanes_in_warp));
    const uint32_t each = max(count / lanes_in_warp, 1u);
    rows += (thread() / width & (readers - 1)) * each * width + thread() % width;
    const T own = merge_tree<Most / lanes_in_warp>(
        each, [&](uint32_t row) SJ_INLINE_LAMBDA { return rows[row * width].state(); });
    return merge_lanes<Plan::cluster, width>(own, readers);
  }
};

}  // namespace sj::detail
