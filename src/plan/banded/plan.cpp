#include "plan/banded/plan.hpp"

#include <algorithm>
#include <bit>
#include <embedded/templates.hpp>
#include <numeric>

#include "core/dtype.hpp"
#include "plan/banded/band.hpp"
#include "plan/common/access.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

constexpr int banded_threads = 256;
/// Lanes then store to neighbouring banks.
constexpr int banded_cell_bytes = 4;
constexpr int most_cells_per_thread = 12;
/// In a longer row, the sectors that it shares cost less than staging would.
constexpr std::int64_t most_row_bytes = 255;
/// Fewer rows would leave most of a band empty.
constexpr std::int64_t least_rows = 256;

BandedPlan banded_plan(const Problem& problem, int threads) {
  int count = banded_cell_bytes;
  for (const Problem::Operand& operand : problem.operands) {
    Alignment start;
    if (!operand.writes) (start &= operand.alignment) &= operand.origin;
    count = std::min(count, std::max(start.bytes(banded_cell_bytes) / operand.size, 1));
  }
  BandedPlan plan{.cells = {},
                  .cells_per_thread = std::clamp(2 * problem.most_inlined / count, 1, most_cells_per_thread)};
  Cells& cells = plan.cells;
  cells.threads = threads;
  cells.cell.assign(problem.rank(), 1);
  cells.cell[0] = count;
  cells.lane_order.resize(problem.rank());
  std::iota(cells.lane_order.begin(), cells.lane_order.end(), 0);
  for (const Problem::Operand& operand : problem.operands) {
    Access access{cells.cell, Sizes(problem.rank(), 0)};
    access.steps[0] = operand.size;
    access.length = count * operand.size;
    access.word = operand.writes ? operand.size : access.length;
    cells.patterns.push_back({.access = std::move(access), .prefetches = false, .rows = {}});
  }
  return plan;
}

}  // namespace

const Problem::Operand& BandedPlan::output_of(const Problem& problem) {
  return *std::ranges::find_if(problem.operands, &Problem::Operand::writes);
}

bool BandedPlan::accepts(const Problem& problem) {
  const auto is_dynamic = [](const Problem::Axis& axis) { return axis.dynamic >= 0; };
  if (problem.is_empty || problem.reduces || !problem.tables.empty() || !problem.indices.empty() ||
      problem.rank() > 2 || std::ranges::any_of(problem.axes, is_dynamic) ||
      std::ranges::count_if(problem.operands, &Problem::Operand::writes) != 1 ||
      problem.extents.back() < least_rows || problem.extents.back() > std::int64_t{1} << 31)
    return false;
  const std::int64_t length = length_of(problem);
  return std::ranges::all_of(problem.operands, [&](const Problem::Operand& operand) {
    const std::int64_t row_bytes = length * operand.size;
    const std::int64_t pitch = operand.strides.back();
    if (!operand.is<OrdinaryOperand>() || !operand.dynamic_strides.empty() ||
        (length > 1 && operand.strides[0] != operand.size))
      return false;
    if (!operand.writes) return pitch == row_bytes;
    const bool shares_sectors = (row_bytes | pitch | operand.origin) % sector_bytes != 0;
    return !operand.reads && pitch > row_bytes && row_bytes <= most_row_bytes && shares_sectors;
  });
}

Shortlist<BandedPlan> BandedPlan::propose(const Request& request) {
  if (request.form != Form::general || !request.is_batch_item) return {};
  Shortlist<BandedPlan> shortlist;
  weigh(request.problem, banded_plan(request.problem, banded_threads), shortlist);
  return shortlist;
}

/// It is never compared with another plan, and its neighbours are not known, so this is a rough guess.
Demand BandedPlan::demand(const Problem& problem) const {
  Demand demand = memory_demand(problem, problem.extents, cells.lane_order);
  demand.blocks = real(problem.count()) / real(band_bytes);
  demand.rounds = 1;
  return demand;
}

Grid BandedPlan::list_numbers(NumberLister& lister) const {
  const std::int64_t length = length_of(lister.problem());
  lister.put({}, "length", NumberType::u32, {length, true});
  // A product is then below twice the square of band_bytes.
  static_assert(2 * band_bytes * band_bytes < std::int64_t{1} << 32);
  const int shift = std::bit_width(static_cast<std::uint64_t>(band_bytes * length - 1));
  lister.put({}, "multiplier", NumberType::u32, {(std::int64_t{1} << shift) / length + 1, true});
  lister.put({}, "shift", NumberType::u32, {shift, true});
  Band band = Band::of(lister.problem(), nullptr);
  band.lay_out(lister.problem(), *this);
  return {band.blocks(), band_bytes};
}

KernelConfig BandedPlan::render(const Problem& problem) const {
  // Neither the rank nor the strides shape this kernel.
  KernelConfig config;
  config.templates = {embedded::index, embedded::memory, embedded::access, embedded::operand,
                      embedded::banded};
  config.runner = "Banded";
  config.threads = cells.threads;
  config.has_barriers = config.is_banded = true;
  config.add_type("Cell", instance("Box", Sizes{cells.cell[0]}));
  config.add_constant("cells_per_thread", cells_per_thread);
  config.add_constant("output_size", output_of(problem).size);
  config.operands.resize(problem.expression->kinds.size());
  for (const Problem::Operand& operand : problem.operands) {
    config.operands[operand.slot] =
        OrdinaryCode{fmt::format("BandOperand<{}, {}>", cpp_name_of(operand.dtype), usage_of(operand))};
    config.descriptions.push_back({operand.slot, operand.writes ? "staged with its neighbours" : "dense"});
  }
  config.summary = fmt::format("A block's {} threads compute a band of rows for items that lie side by side.",
                               cells.threads);
  return config;
}

Choices BandedPlan::choices(const Problem& problem) const {
  return Choices(problem.rank()).add_box("cell", cells.cell).add("threads", cells.threads);
}

BandedPlan BandedPlan::from(const Problem& problem, const Choices& choices) {
  return banded_plan(problem, static_cast<int>(choices.number("threads")));
}

std::string BandedPlan::reason(const Problem& /*problem*/) const {
  return "its rows are narrow, and may share sectors with those of other items";
}

}  // namespace scalarjit
