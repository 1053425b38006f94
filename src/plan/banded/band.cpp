#include "plan/banded/band.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace scalarjit {
namespace {

/// A wider band has fewer rows, and so shorter stretches of each input.
constexpr int most_width = 560;
/// In a narrower one, a row's ends would be most of the work, so rows that touch are written as one.
constexpr int least_padded_width = 128;
/// Every band then starts at a whole cell of each input.
constexpr int height_step = 8;

}  // namespace

Band Band::of(const Problem& problem, const void* start) {
  const Problem::Operand& output = BandedPlan::output_of(problem);
  return {.start = static_cast<const std::byte*>(start),
          .pitch = output.strides.back(),
          .rows = static_cast<std::uint32_t>(problem.extents.back()),
          .width = static_cast<std::uint16_t>(BandedPlan::length_of(problem) * output.size)};
}

bool Band::join(const Band& next) {
  const bool continues = next.start == start + width && next.pitch == pitch && next.rows == rows;
  if (!continues || width + next.width > most_width || items == std::numeric_limits<std::uint8_t>::max())
    return false;
  width += next.width;
  ++items;
  return true;
}

void Band::lay_out(const Problem& problem, const BandedPlan& plan) {
  // Lanes that go on to an item's next row then go on to the next banks.
  const std::int64_t item_width = divide_up(width, items);
  std::int64_t own = width + (pitch - width) % chunk_bytes;
  while (width >= least_padded_width && (own - item_width) % line_bytes >= chunk_bytes) own += chunk_bytes;
  shared_pitch = static_cast<std::uint16_t>(own);

  const std::int64_t fitting = (band_bytes - chunk_bytes) / own;
  height = static_cast<std::uint16_t>(fitting / height_step * height_step);
  const std::int64_t cell_bytes = plan.cells.cell[0] * BandedPlan::output_of(problem).size;
  const auto wanted =
      static_cast<std::uint64_t>(divide_up(height * item_width, cell_bytes * plan.cells_per_thread));
  lane_bits = std::bit_width(std::clamp<std::uint64_t>(wanted, warp_lanes, plan.cells.threads) - 1);
}

std::uint32_t Band::blocks() const {
  return static_cast<std::uint32_t>(divide_up(rows, std::int64_t{height} * items));
}

}  // namespace scalarjit
