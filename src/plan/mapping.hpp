#pragma once

#include <optional>
#include <vector>

#include "plan/problem.hpp"
#include "scalarjit/options.hpp"

namespace scalarjit {

inline constexpr int warp_lanes = 32;
inline constexpr int chunk_bytes = 16;   ///< The widest access.
inline constexpr int sector_bytes = 32;  ///< The least that moves between the caches.
/// More elements in a cell would spill registers and slow the compiler.
inline constexpr int max_cell_elements = 64;

/// A range of sizes for a block's shared memory, in bytes. Tiles are searched one such room at a time.
struct Room {
  int least = 0;
  int most = 0;
};

/// How a thread reaches its cell of one operand. templates/access.cuh has the device's side of it.
struct Access {
  Sizes run;    ///< The box that moves as whole words: on each axis, the cell's extent or 1.
  Sizes steps;  ///< The strides within the run.
  int word = 1;
  bool shifted = false;   ///< Whether the words are shifted into place, for want of alignment.
  bool crossing = false;  ///< Whether a cell may cross the end of one of the operand's rows.

  int length = 1;  ///< The bytes from the run's lowest to its highest.

  [[nodiscard]] int words() const { return static_cast<int>(divide_up(length, word)) + (shifted ? 1 : 0); }
  /// Whether a load touches bytes beyond the run.
  [[nodiscard]] bool strays() const { return words() * word > length; }
};

/// How a staged operand's tile falls into rows. templates/tiled.cuh has the device's side of it.
struct Rows {
  Axes along;
  Axes across;
  int alignment = 1;  ///< Of both ends of every row, up to a sector.
  /// What L2 fetches at a time. More than a row needs is for a neighbouring tile.
  int fetch_bytes = sector_bytes;
};

struct Route {
  Access access;
  /// Whether an output asks L2 for the sectors that it will write in part, which L2 is slow to fetch itself.
  bool prefetches = false;
  std::optional<Rows> rows;  ///< Set if the operand passes through shared memory.
};

/// The choices that shape a kernel's code, as opposed to the numbers that it works on.
struct Structure {
  Schedule schedule = Schedule::direct;
  int threads = 0;
  Sizes cell;                 ///< The box that a thread holds in registers.
  bool wraps = false;         ///< Whether cells run on past the end of axis 0.
  Axes ragged;                ///< Where a cell may hang over the edge.
  Axes partial;               ///< Where a tile may.
  Axes lane_order;            ///< How cells are dealt to threads.
  Axes block_order;           ///< How tiles are dealt to blocks.
  bool through_l1 = false;    ///< Whether staged inputs pass through L1, which needs room left for it.
  int halo_axis = -1;         ///< Along which a tile computes past its own elements, to write whole sectors.
  int shared_limit = 0;       ///< The most shared memory that a launch of the kernel may ask for.
  std::vector<Route> routes;  ///< One for each of the problem's operands.
};

/// Where a staged operand's tile lies in shared memory.
struct SharedLayout {
  std::int64_t origin = 0;
  Sizes pitches;
  Sizes pads;
  std::int64_t rows = 0;
  std::int64_t chunks = 0;  ///< In a row.
  double wavefronts = 1;    ///< What one access by a warp costs, given its bank conflicts.
};

/// One way to run a problem.
struct Mapping {
  Structure structure;
  Sizes tile;  ///< The box that a block owns; under `direct`, roughly.
  Sizes box;   ///< The tile with its halo.
  std::vector<SharedLayout> layouts;
  std::int64_t shared_bytes = 0;
  double cost = 0;
};

inline std::int64_t product_of(const Sizes& sizes) {
  std::int64_t product = 1;
  for (const std::int64_t size : sizes) product *= size;
  return product;
}

}  // namespace scalarjit
