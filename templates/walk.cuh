#pragma once

#include "operand.cuh"
#include "passes.cuh"
#include "thread_group.cuh"

// A thread's way through its cells of a group, once for each pass, and where it keeps them in between.

namespace sj::detail {

/// NVRTC 12.0 instantiates an inline function where it is called, which is before the user's passes are
/// defined. One that is not declared inline waits for the end of the file.
#if __CUDACC_VER_MAJOR__ == 12
#define SJ_LATE
#else
#define SJ_LATE SJ_INLINE
#endif
template <class Schedule, class... Arguments>
SJ_LATE void start_later(const Schedule& schedule, const Arguments&... arguments) {
  schedule.start(arguments...);
}

enum Keep {
  in_memory,     // Each pass loads them again.
  in_shared,     // The first pass that loads them puts them in the thread's own part of shared memory.
  in_registers,  // There are no more than Unroll.
};

template <class CellBox, int Unroll, Keep Where>
struct CellLoop {
  using Cell = CellBox;
  static constexpr int unroll = Unroll;
  static constexpr Keep keep = Where;
};

enum Role {
  late,         // Loaded as each cell needs it, since it is near.
  early,        // Loaded for several cells before any is used.
  group_input,  // One value a group.
  group_output,
};

/// A cell's values in as few registers as hold them.
template <class Values>
struct Packed;
template <class T, int Count>
struct Packed<Array<T, Count>> {
  static constexpr int bytes = (Count * sizeof(T) + 3) / 4 * 4;
  static constexpr int word_bytes = bytes % 16 == 0 ? 16 : bytes % 8 == 0 ? 8 : 4;
  static constexpr int in_word = word_bytes / sizeof(T);
  Word<word_bytes> words[bytes / word_bytes];

  template <int... E>
  static SJ_INLINE Packed of(const Array<T, Count>& values, List<E...>) {
    Packed packed{};
    (packed.words[E / in_word].template put<E % in_word * sizeof(T)>(values.at[E]), ...);
    return packed;
  }
  template <int... E>
  SJ_INLINE Array<T, Count> values(List<E...>) const {
    return {words[E / in_word].template get<T, E % in_word * sizeof(T)>()...};
  }

  /// Otherwise the compiler keeps each pass's widened values for the next, in several times the registers.
  SJ_INLINE void forget_uses() {
#ifdef __CUDA_ARCH__
#pragma unroll
    for (int k = 0; k < bytes / 4 && sizeof(T) < 4; ++k) {
      asm volatile("" : "+r"(words[4 * k / word_bytes].parts[k % (word_bytes / 4)]));
    }
#endif
  }

  template <int Threads, bool Stores>
  SJ_INLINE void move(SharedSpace::Address slot) {
    slot += threadIdx.x % Threads * word_bytes;
#pragma unroll
    for (int k = 0; k < bytes / word_bytes; ++k, slot += Threads * word_bytes) {
      if constexpr (Stores) SharedSpace::store(slot, words[k]);
      if constexpr (!Stores) words[k] = SharedSpace::load<word_bytes>(slot);
    }
  }
};

/// What the plan says of the operand at place K. Those past its lists, such as coordinates, are always read.
template <class Plan, int K>
struct Facts {
  static constexpr bool is_listed = K < Plan::Roles::size;
  static constexpr Role role = is_listed ? Role(Plan::Roles::at(K)) : late;
  /// Bit p is set if pass p reads it.
  static constexpr uint32_t readers = is_listed ? Plan::Readers::at(K) : ~0u;
  template <int Pass>
  static constexpr bool is_read_in = (readers >> Pass & 1) != 0;
};

/// Whether an operand's words may reach past a cell, so that loading one takes a check.
template <class Operand, class Where>
constexpr bool strays = false;
template <class Plan, class T, Use Usage, class Access, class Where>
constexpr bool strays<Tensor<Plan, T, Usage, Access>, Where> =
    has_runs<Plan, Where>&& Mover<T, typename Plan::Cell, Access, GlobalSpace, AxisList<>>::strays;

/// Gives a walk one operand's values.
template <class Plan, class CellLoop, int K, class Operand,
          bool IsPerGroup = (Facts<Plan, K>::role >= group_input)>
struct OperandLoader {
  using Own = Facts<Plan, K>;
  using Where = Site<typename Plan::Count, typename CellLoop::Cell>;
  using Values = decltype(static_cast<const Operand*>(nullptr)->load(Where()));
  using Elements = Below<CellLoop::Cell::count>;
  struct Nothing {};

  Operand operand;
  Either<Own::role == early, Array<Packed<Values>, CellLoop::unroll>, Nothing> held;

  template <class Home>
  SJ_INLINE OperandLoader(const Operand& own, const Home&) : operand(own) {}

  template <int Pass>
  static constexpr bool is_stashed = CellLoop::keep == in_shared && (Own::readers & ((1u << Pass) - 1)) != 0;

  template <int Pass>
  SJ_INLINE void fetch(const Array<Where, CellLoop::unroll>& sites) {
    constexpr bool is_due = Own::role == early && (CellLoop::keep == in_registers ||
                                                   (Own::template is_read_in<Pass> && !is_stashed<Pass>));
    if constexpr (is_due && strays<Operand, Where>) {
      // With a branch for each cell, each would wait for the loads of the one before.
      bool has_room = true;
#pragma unroll
      for (const Where& site : sites.at) has_room &= operand.has_room_for_words(site) | !site.exists;
      if (has_room)
        return hold(sites, [&](const Where& site) SJ_INLINE_LAMBDA { return operand.load_words(site); });
      hold(sites,
           [&](const Where& site) SJ_INLINE_LAMBDA { return operand.load_elements(site, 0, site.exists); });
    } else if constexpr (is_due) {
      hold(sites, [&](const Where& site) SJ_INLINE_LAMBDA { return operand.load(site); });
    }
  }

  template <class Load>
  SJ_INLINE void hold(const Array<Where, CellLoop::unroll>& sites, const Load& load) {
#pragma unroll
    for (int u = 0; u < CellLoop::unroll; ++u) held.at[u] = Packed<Values>::of(load(sites.at[u]), Elements());
  }

  /// The values of the u-th cell that was fetched, which is the thread's cell in that round.
  template <int Pass>
  SJ_INLINE Values take(const Where& site, int u, uint32_t round) {
    if constexpr (!Own::template is_read_in<Pass>) {
      return {};
    } else if constexpr (Own::role == late) {
      return operand.load(site);
    } else {
      Packed<Values>& packed = held.at[u];
      if constexpr (CellLoop::keep == in_shared && (is_stashed<Pass> || (Own::readers >> Pass) > 1)) {
        const uint32_t slot = round * Plan::stash_bytes + known<Plan::Stash::at(K)>;
        packed.template move<Plan::threads, !is_stashed<Pass>>(SharedSpace::base() + slot * Plan::threads);
      }
      if constexpr (CellLoop::keep == in_registers && Pass > 0) packed.forget_uses();
      return packed.values(Elements());
    }
  }

  SJ_INLINE void store(const Where& site, const Values& values) const { operand.store(site, values); }
};

/// An operand with one value a group is loaded once, before any thread can have stored it.
template <class Plan, class CellLoop, int K, class Operand>
struct OperandLoader<Plan, CellLoop, K, Operand, true> {
  using Cell = typename CellLoop::Cell;
  using Groups = typename Plan::Groups;
  using Home = Site<typename Plan::Count, Groups>;
  using Where = Site<typename Plan::Count, Cell>;

  Operand operand;
  decltype(operand.load(Home())) values;

  SJ_INLINE OperandLoader(const Operand& own, const Home& home) : operand(own), values(own.load(home)) {}

  template <int Pass, class Sites>
  SJ_INLINE void fetch(const Sites&) {}

  template <int Pass>
  SJ_INLINE auto take(const Where&, int, uint32_t) const {
    return spread(values, Below<Cell::count>());
  }

  template <class Values>
  SJ_INLINE void store(const Where& site, const Values& all) const {
    if constexpr (Facts<Plan, K>::role == group_output) {
      if (starts_groups(site, typename Plan::Reduced())) {
        operand.store(Home{site.first}, firsts(all, Below<Groups::count>()));
      }
    }
  }

  template <class T, int... E>
  static SJ_INLINE Array<T, Cell::count> spread(const Array<T, Groups::count>& each, List<E...>) {
    return {each.at[known<Cell::template project<Groups>(E)>]...};
  }
  template <class T, int... G>
  static SJ_INLINE Array<T, Groups::count> firsts(const Array<T, Cell::count>& all, List<G...>) {
    return {all.at[known<Cell::template join<Groups>(G, 0)>]...};
  }
  template <int... Axis>
  static SJ_INLINE bool starts_groups(const Where& site, AxisList<Axis...>) {
    return (true & ... & (site.first.at[Axis] == 0));
  }
};

/// The cells first, first + stride, ... up to `end`, where locate(item) is a cell's site.
template <class Plan, class OwnLoop, class Locate, class... Loaders>
struct Walk : Loaders... {
  using Count = typename Plan::Count;
  using Cell = typename OwnLoop::Cell;
  using Sites = Array<Site<Count, Cell>, OwnLoop::unroll>;
  static constexpr bool is_held = OwnLoop::keep == in_registers;

  Locate locate;
  Count first;
  Count stride;
  Count end;

  SJ_INLINE void start() {
    if constexpr (is_held) fetch<0>(sites_from(first));
  }

  /// Calls visit(site, values...) for each cell, and pause(rounds so far) after each few.
  template <int Pass, class Visit, class Pause>
  SJ_INLINE void for_each_cell(const Visit& visit, const Pause& pause) {
    if constexpr (is_held) {
      visit_each<Pass>(sites_from(first), 0, visit);
    } else if constexpr (Plan::splits && Pass == Plan::passes) {
      // The cells that the launch before read last are still in L2.
      const Count leap = OwnLoop::unroll * stride;
#pragma unroll 1
      for (Count left = first < end ? (end - 1 - first) / leap + 1 : 0; left > 0; --left) {
        const Sites sites = sites_from(first + (left - 1) * leap);
        fetch<Pass>(sites);
        visit_each<Pass>(sites, 0, visit);
      }
    } else {
      Count round = 0;
#pragma unroll 1
      for (Count item = first; item < end; item += OwnLoop::unroll * stride) {
        const Sites sites = sites_from(item);
        fetch<Pass>(sites);
        visit_each<Pass>(sites, uint32_t(round), visit);
        pause(round += OwnLoop::unroll);
      }
    }
  }

  template <class... Values>
  SJ_INLINE void store(const Site<Count, Cell>& site, const Values&... values) const {
    (Loaders::store(site, values), ...);
  }

  // These loops have large bodies, which are optimised once before they are unrolled.
  SJ_INLINE Sites sites_from(Count item) const {
    Sites sites;
#pragma unroll
    for (int u = 0; u < OwnLoop::unroll; ++u, item += stride) sites.at[u] = locate(item, item < end);
    return sites;
  }

  template <int Pass>
  SJ_INLINE void fetch(const Sites& sites) {
    (Loaders::template fetch<Pass>(sites), ...);
  }

  template <int Pass, class Visit>
  SJ_INLINE void visit_each(const Sites& sites, uint32_t round, const Visit& visit) {
#pragma unroll
    for (int u = 0; u < OwnLoop::unroll; ++u) {
      if (sites.at[u].exists) visit(sites.at[u], Loaders::template take<Pass>(sites.at[u], u, round + u)...);
    }
  }
};

/// An operand as an empty group sees it. Nothing is stored or reported, and unless it `Exists` it reads as 0.
template <class Operand, bool Exists>
struct Muted {
  Operand operand;

  template <class Where>
  SJ_INLINE auto load(Where site) const {
    site.exists &= Exists;
    return operand.load(site);
  }
  template <class Where, class Values>
  SJ_INLINE void store(const Where&, const Values&) const {}
};

/// What stands for the operand at place K where the groups are empty. Of the ordinary ones, only those with
/// one value a group have memory.
template <class Plan, int K, class Operand, bool IsListed = Facts<Plan, K>::is_listed>
struct WithoutMembers : Choice<Plan::PresentIfEmpty::at(K) != 0, Operand, Muted<Operand, false>> {};
template <class Plan, int K, class Operand>
struct WithoutMembers<Plan, K, Operand, false> {
  using Type = Muted<Operand, false>;
};

/// A table may be read. If the text also works on members, a bad coordinate may be that of one which is not
/// there.
template <class Table>
struct Visits;
template <class Plan, int K, class Table>
struct WithoutMembers<Plan, K, Visits<Table>, false>
    : Choice<Plan::finishes_all || Table::is_written, Muted<Visits<Table>, !Table::is_written>,
             Visits<Table>> {};

/// Starts one thread's walks through one pack.
template <class Plan>
struct Walker {
  using Count = typename Plan::Count;

  Site<Count, typename Plan::Groups> home;
  Count thread_rank;
  Count threads_per_group;

  template <class CellLoop, class Locate, int... K, class... Operands>
  SJ_INLINE auto walk(const Locate& locate, Count items, List<K...>, const Operands&... operands) const {
    Walk<Plan, CellLoop, Locate, OperandLoader<Plan, CellLoop, K, Operands>...> own{
        {operands, home}..., locate, thread_rank, threads_per_group, items};
    own.start();
    return own;
  }

  template <class CellLoop, class Locate, int... K, class... Operands>
  SJ_INLINE auto without_members(const Locate& locate, List<K...> places, const Operands&... operands) const {
    return walk<CellLoop>(locate, 1, places, typename WithoutMembers<Plan, K, Operands>::Type{operands}...);
  }
};

}  // namespace sj::detail
