#pragma once

#include "atomics.cuh"
#include "indexed.cuh"

// Where atomics only gather in a small table, each block gathers in a private one, and merges that into the
// real one at its end. On a GPU it has several copies, side by side, so that a warp's lanes use different
// banks:
//
//     shared memory   | bin 0: copy 0 1 2 3 | bin 1: copy 0 1 2 3 | ...      lane l uses copy l % 4

namespace sj::detail {

/// In the order of analysis::Tally, after `none`.
enum class Tally { none, sum, minimum, maximum };

template <class Plan, class Operand>
constexpr Tally tally_of = Tally::none;
template <class Plan, int Slot, class T, int Rank, class Offset, int FlatRank>
constexpr Tally tally_of<Plan, Visits<Table<Slot, T, Rank, Offset, FlatRank>>> =
    Tally(Plan::Tallies::at(Slot));

/// Most operands stay as they are.
template <class Operand>
struct Unchanged {
  const Operand& own;

  SJ_INLINE Unchanged(const Operand& operand, Byte*&, uint32_t) : own(operand) {}
  SJ_INLINE const Operand& operand() const { return own; }
  SJ_INLINE void clear() const {}
  SJ_INLINE void merge() const {}
};

template <class Operand, Tally Sort>
struct PrivateTable;
template <class Table, Tally Sort>
struct PrivateTable<Visits<Table>, Sort> {
  using T = typename Table::Value;
  using Count = typename Table::Count;
  using Bits = typename UnsignedOf<sizeof(T)>::Type;
  using Operation = Either<Sort == Tally::sum, Add, AtomicExtreme<Sort == Tally::maximum>>;
  static constexpr int flat_rank = sizeof(Table::flat_strides) / sizeof(typename Table::Offset);

  const Table& real;
  Table own;
  T* bins;
  uint32_t copies;

  /// It takes its memory from `room`.
  SJ_INLINE PrivateTable(const Visits<Table>& visits, Byte*& room, uint32_t copy_count)
      : real(*visits.table), own(real), bins((T*)room), copies(copy_count) {
    room += (uint32_t(real.count) * copies * sizeof(T) + 7) & ~7u;
    own.is_private = true;
    own.origin = (Byte*)(bins + (threadIdx.x & (copies - 1)));
    Count stride = copies * sizeof(T);
#pragma unroll
    for (int axis = Table::rank - 1; axis >= 0; stride *= real.extent.sizes.at[axis--])
      own.strides.at[axis] = stride;
    stride = copies * sizeof(T);
#pragma unroll
    for (int axis = 0; axis < flat_rank; stride *= real.flat_extents.at[axis++].value)
      own.flat_strides.at[axis] = stride;
  }

  SJ_INLINE Visits<Table> operand() const { return {&own}; }

  /// What changes no element, not even a zero's sign.
  static SJ_INLINE T identity() {
    if constexpr (is_float<T>) {
      return Sort == Tally::sum ? T(-0.0) : Sort == Tally::minimum ? T(INFINITY) : T(-INFINITY);
    } else {
      constexpr T highest = T(~Bits(0) >> is_signed_integer<T>);
      return Sort == Tally::sum ? T(0) : Sort == Tally::minimum ? highest : T(~highest);
    }
  }

  SJ_INLINE void clear() const {
    for (uint32_t k = threadIdx.x; k < uint32_t(real.count) * copies; k += blockDim.x) bins[k] = identity();
  }

  SJ_INLINE void merge() const {
    for (uint32_t bin = threadIdx.x; bin < real.count; bin += blockDim.x) {
      T total = identity();
      for (uint32_t k = 0; k < copies; ++k)
        total = Operation::of(total, bins[bin * copies + ((bin + k) & (copies - 1))]);
      if (bit_cast<Bits>(total) != bit_cast<Bits>(identity()))
        Operation::at((T*)(real.origin + real.offset_of(position_of(bin))), total);
    }
  }
};

template <class Operand, Tally Sort>
using PrivateForm = Either<Sort == Tally::none, Unchanged<Operand>, PrivateTable<Operand, Sort>>;

/// Each block does the work of several of Plan::Inner's.
template <class Plan>
struct Privately : Plan::Inner {
  uint32_t inner_blocks;
  uint32_t blocks;
  uint32_t copies;

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, const Operands&... operands) const {
#ifdef SCALARJIT_CPU
    alignas(8) Byte memory[Plan::private_bytes];
    Byte* room = memory;
#elif defined(SCALARJIT_HOST)
    Byte* room = SharedSpace::base();
#else
    Byte* room = (Byte*)__cvta_shared_to_generic(SharedSpace::base());
#endif
    // In whatever order they take their room, every thread agrees on it.
    run_on(statement, PrivateForm<Operands, tally_of<Plan, Operands>>(operands, room, copies)...);
  }

 private:
  template <class Statement, class... Parts>
  SJ_INLINE void run_on(const Statement& statement, const Parts&... parts) const {
    (parts.clear(), ...);
    wait_for_block();
    typename Plan::Inner inner = *this;
#pragma unroll 1
    for (; inner.block < inner_blocks; inner.block += blocks) inner.run(statement, parts.operand()...);
    wait_for_block();
    (parts.merge(), ...);
  }

  static SJ_INLINE void wait_for_block() {
#ifndef SCALARJIT_CPU
    __syncthreads();
#endif
  }
};

}  // namespace sj::detail
