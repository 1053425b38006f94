#pragma once

#include <optional>
#include <vector>

#include "plan/common/problem.hpp"

namespace scalarjit {

inline constexpr int warp_lanes = 32;
inline constexpr int chunk_bytes = 16;   ///< The widest access.
inline constexpr int sector_bytes = 32;  ///< The least that moves between the caches.
inline constexpr int line_bytes = 128;   ///< The most that one request to L2 is for.
/// More elements in a cell would spill registers and slow the compiler.
inline constexpr int max_cell_elements = 64;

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

/// How a staged operand's tile falls into rows. templates/staging.cuh has the device's side of it.
struct StagedRows {
  Axes along;
  Axes across;
  int alignment = 1;  ///< Of both ends of every row, up to a sector.
  /// What L2 fetches at a time. More than a row needs is for a neighbouring tile.
  int fetch_bytes = sector_bytes;
  /// Rows this far apart on the last of `across` are aligned alike. It is 0 if the tile has too few such.
  int period = 1;
};

struct AccessPattern {
  Access access;
  /// Whether an output asks L2 for the sectors that it will write in part, which L2 is slow to fetch itself.
  bool prefetches = false;
  std::optional<StagedRows> rows;  ///< Set if the operand passes through shared memory.
  /// Whether the kernel finds the alignment as it runs, and so relies on none.
  bool adapts = false;
  /// Whether it has a gather's coordinates, which an earlier block asks L2 for.
  bool looks_ahead = false;
};

/// What becomes of a cell that hangs over the end of an axis.
enum class Edge : std::uint8_t {
  single,    ///< Its elements go one at a time.
  wraps,     ///< It runs on past the end of axis 0, into the next row.
  masked,    ///< Its missing runs are left out.
  overlaps,  ///< It moves back, and computes some of its neighbour's elements again.
};

/// How a block's threads hold elements and reach the operands. Every schedule has one.
struct Cells {
  int threads = 0;
  Sizes cell;  ///< The box that a thread holds in registers.
  Edge edge = Edge::single;
  Axes ragged;                          ///< Where a cell may hang over the edge.
  Axes lane_order;                      ///< How cells are dealt to threads.
  std::vector<AccessPattern> patterns;  ///< One for each of the problem's operands.
  /// Whether a warp's lanes share out the elements of the cells that cross a row's end or a ramp's bend.
  bool shares = false;
  /// If set, each row's cells then start where a scatter's addresses are aligned: at some multiple of this.
  std::int64_t peel = 0;
  /// Bit k is set if each block gathers its atomics on xk in copies of its own.
  std::uint32_t private_tables = 0;

  [[nodiscard]] bool wraps() const { return edge == Edge::wraps; }
  [[nodiscard]] bool peels() const { return peel != 0; }
  /// Whether a thread may hold elements of two rows.
  [[nodiscard]] bool breaks() const { return wraps() && !shares; }
};

}  // namespace scalarjit
