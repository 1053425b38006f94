#include "plan/common/staging.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <tuple>
#include <utility>

#include "plan/common/access.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

/// The bytes of a full row, counted from its first element.
struct RowBytes {
  std::int64_t before = 0;
  std::int64_t length = 0;
  Alignment start;  ///< Of every row's lowest byte, in any tile.
  Alignment size;   ///< Of every row's length.
};

RowBytes measure_row(const Problem& problem, const Problem::Operand& operand, const Tiling& tiling,
                     const StagedRows& rows) {
  RowBytes row;
  row.length = operand.size;
  for (const int axis : rows.along) {
    const std::int64_t span = (tiling.box[axis] - 1) * operand.strides[axis];
    row.before += std::max<std::int64_t>(-span, 0);
    row.length += std::abs(span);
    if (!has(tiling.partial, axis)) continue;
    // The last box is shorter by a sum of multiples of these.
    for (const std::int64_t count : {problem.axes[axis].divisor(), tiling.tile[axis], tiling.box[axis]}) {
      row.size &= count * operand.strides[axis];
      if (operand.strides[axis] < 0) row.start &= count * operand.strides[axis];
    }
  }
  row.size &= row.length;
  row.start &= operand.alignment;
  row.start &= operand.origin - row.before;
  for (const int axis : rows.across) row.start &= operand.stride_divisor(axis);
  for (const int axis : tiling.block_order) row.start &= tiling.tile[axis] * operand.stride_divisor(axis);
  return row;
}

/// The pad after each cell along an axis that leaves the fewest bank conflicts, with `addresses` moved along
/// it.
std::int64_t best_pad(Lanes& addresses, const Lanes& cells, std::int64_t step, int word) {
  Lanes best_addresses{};
  std::int64_t best = 0;
  int fewest = warp_lanes + 1;
  for (std::int64_t pad = 0; pad < 128 && fewest > std::max(1, word / 4); pad += chunk_bytes) {
    Lanes moved = addresses;
    for (int lane = 0; lane < warp_lanes; ++lane) moved[lane] += cells[lane] * (step + pad);
    const int wavefronts = shared_wavefronts(moved, word);
    if (wavefronts < fewest) std::tie(fewest, best, best_addresses) = std::tuple{wavefronts, pad, moved};
  }
  addresses = best_addresses;
  return best;
}

/// Lays out one operand from `shared_bytes` on, and moves that past it.
void lay_out_operand(const Problem& problem, std::size_t k, const Cells& cells,
                     const std::vector<Lanes>& lanes, Tiling& tiling) {
  const Problem::Operand& operand = problem.operands[k];
  const AccessPattern& pattern = cells.patterns[k];
  const Sizes& box = tiling.box;
  const Sizes& cell = cells.cell;
  const StagedRows& rows = *pattern.rows;  // NOLINT(bugprone-unchecked-optional-access)
  const RowBytes row = measure_row(problem, operand, tiling, rows);
  SharedLayout& layout = tiling.layouts[k];
  layout.pitches.assign(box.size(), 0);
  layout.pads.assign(box.size(), 0);
  layout.chunks = operand.reads ? divide_up(row.length + chunk_bytes - row.start.bytes(), chunk_bytes) : 0;
  if (operand.writes) {
    // An output's chunks are those of the whole sectors that it owns.
    const int halo_axis = tiling.halo_axis;
    const std::int64_t sectors =
        halo_axis < 0 ? row.length / sector_bytes
                      : divide_up(tiling.tile[halo_axis] * operand.strides[halo_axis], sector_bytes);
    layout.chunks = round_up(std::max<std::int64_t>({layout.chunks, 2 * sectors, 1}), 2);
  }
  layout.rows = 1;

  Lanes addresses{};
  for (const int axis : rows.along) {
    layout.pitches[axis] = operand.strides[axis];
    for (int lane = 0; lane < warp_lanes && !lanes.empty(); ++lane) {
      addresses[lane] += lanes[axis][lane] * cell[axis] * operand.strides[axis];
    }
  }
  // Rows must not share a chunk, since a chunk is copied whole.
  const std::int64_t gap = chunk_bytes - row.start.bytes();
  std::int64_t bytes = row.length;
  for (const int axis : rows.across) {
    const std::int64_t pitch = bytes + gap + ((operand.strides[axis] - bytes - gap) & (chunk_bytes - 1));
    if (!lanes.empty() && std::ranges::max(lanes[axis]) > 0) {
      layout.pads[axis] = best_pad(addresses, lanes[axis], cell[axis] * pitch, pattern.access.word);
    }
    layout.pitches[axis] = pitch + (cell[axis] == 1 ? std::exchange(layout.pads[axis], 0) : 0);
    layout.rows *= box[axis];
    // A launch may widen the pitch of a dynamic axis, to keep it congruent to its own stride.
    const int slack =
        has(operand.dynamic_strides, axis) ? chunk_bytes - (Alignment() &= operand.strides[axis]).bytes() : 0;
    bytes +=
        (box[axis] - 1) * (layout.pitches[axis] + slack) + (box[axis] / cell[axis] - 1) * layout.pads[axis];
  }
  layout.wavefronts = lanes.empty() ? std::max(1, pattern.access.word / 4)
                                    : shared_wavefronts(addresses, pattern.access.word);

  // Leave room for the tile's own skew, and for shifted loads to stray to either side.
  const std::int64_t margin = pattern.access.shifted ? chunk_bytes : 0;
  layout.origin = tiling.shared_bytes + margin + round_up(row.before, chunk_bytes);
  const std::int64_t skew = rows.alignment >= chunk_bytes && row.before == 0 ? 0 : chunk_bytes - 1;
  tiling.shared_bytes = round_up(layout.origin + skew + bytes - row.before, chunk_bytes) + margin;
}

}  // namespace

Axes Tiling::patch_axes() const {
  Axes axes;
  for (int axis = 0; axis < std::ssize(patch); ++axis) {
    if (patch[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

Tiling tiling_of(const Problem& problem, const Sizes& tile, const Axes& block_order) {
  Tiling tiling;
  tiling.tile = tiling.box = tile;
  tiling.block_order = block_order;
  tiling.partial = ragged_axes(problem, tile);
  return tiling;
}

StagedRows rows_of(const Problem& problem, const Problem::Operand& operand, const Tiling& tiling) {
  StagedRows rows;
  if (!operand.is<OrdinaryOperand>()) return rows;
  std::int64_t length = operand.size;
  bool is_whole = true;  // Whether the row so far is as long in every tile.
  for (const int axis : operand.order) {
    if (tiling.box[axis] == 1) continue;
    const std::int64_t stride = std::abs(operand.strides[axis]);
    const bool joins = operand.writes ? is_whole && stride == length : stride < length + sector_bytes;
    if (joins && rows.across.empty() && !operand.stride_varies(axis)) {
      rows.along.push_back(axis);
      length += (tiling.box[axis] - 1) * stride;
      is_whole = !has(tiling.partial, axis);
    } else {
      rows.across.push_back(axis);
    }
  }
  const RowBytes row = measure_row(problem, operand, tiling, rows);
  rows.alignment = std::min(row.start.bytes(sector_bytes), row.size.bytes(sector_bytes));
  if (!operand.writes) rows.alignment = std::min(rows.alignment, chunk_bytes);
  if (const int bytes = operand.writes ? sector_bytes : chunk_bytes;
      rows.alignment < bytes && !rows.across.empty()) {
    const int period = bytes / std::min(operand.size, chunk_bytes / 2);
    rows.period = tiling.box[rows.across.back()] >= 2 * period ? period : 0;
  }
  const Sizes patch = patch_box(problem, tiling.tile, tiling.patch);
  const int next = continuing_axis(problem, operand, patch);
  const double lost = next < 0 ? 0 : chance_evicted(problem, patch, tiling.block_order, next);
  // Fetching ahead is wasted past the ends of the operand's own stretches, and on what L2 loses before its
  // use.
  const std::int64_t stretch = operand.reads ? stretch_bytes(operand, problem.extents) : 0;
  if (stretch >= 256 && lost < 0.5) rows.fetch_bytes = stretch >= 8192 && lost == 0 ? 256 : 128;
  if (operand.reads && !rows.along.empty() && problem.axes[rows.along.back()].varies())
    rows.fetch_bytes = 128;
  return rows;
}

void lay_out_shared_memory(const Problem& problem, const Cells& cells, const std::vector<Lanes>& lanes,
                           Tiling& tiling) {
  tiling.shared_bytes = 0;
  tiling.layouts.resize(problem.operands.size());
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (cells.patterns[k].rows) lay_out_operand(problem, k, cells, lanes, tiling);
  }
}

double ChunkWalk::instructions(const Problem::Operand& operand, const StagedRows& rows) const {
  const double finding = 12 + 5 * real(std::ssize(rows.across)) + (rows.period > 1 ? 8 : 0);
  const double moving = rows.period != 0 ? 9 : operand.writes ? 21 : 17;
  return real(round_up(starts, warp_lanes)) * (finding + real(repeats) * moving);
}

// Fewer threads with more steps each would take fewer instructions, but they measure slower.
ChunkWalk walk_of(const Cells& cells, const Tiling& tiling, std::size_t operand) {
  const SharedLayout& layout = tiling.layouts[operand];
  const StagedRows& rows = *cells.patterns[operand].rows;  // NOLINT(bugprone-unchecked-optional-access)
  if (rows.across.empty()) return {layout.chunks};
  const int axis = rows.across.back();
  const std::int64_t extent = tiling.box[axis];
  const std::int64_t slice = layout.rows / extent * layout.chunks;
  // Pads follow whole cells.
  const std::int64_t unit = std::lcm(std::max(rows.period, 1), layout.pads[axis] == 0 ? 1 : cells.cell[axis]);
  const std::int64_t most = std::max(unit, cells.threads / slice / unit * unit);
  const std::int64_t step = round_up(divide_up(extent, divide_up(extent, most)), unit);
  return {slice * std::min(step, extent), step, divide_up(extent, step)};
}

bool leaves_room_for_l1(const Problem& problem, int threads, const Tiling& tiling) {
  const Machine& machine = problem.machine;
  std::int64_t shared_bytes = tiling.shared_bytes;
  // Pads follow the real strides, and must not decide for a kernel that many shapes share.
  if (std::ranges::any_of(problem.axes,
                          [](const Problem::Axis& own) { return own.varies() && own.dynamic < 0; })) {
    shared_bytes = 0;
    for (const SharedLayout& layout : tiling.layouts)
      shared_bytes += layout.rows * (layout.chunks + 1) * chunk_bytes;
  }
  // L1 is what shared memory leaves over, and each load on its way through L1 holds a line of it.
  constexpr double needed_bytes = 92 * 1024;
  const double resident = resident_blocks(machine, threads, 0, real(shared_bytes));
  return resident * real(shared_bytes + 1024) <= machine.l1_bytes - needed_bytes;
}

}  // namespace scalarjit
