#include "plan/lookups/rows.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "plan/common/access.hpp"
#include "plan/common/varieties.hpp"

namespace scalarjit {
namespace {

/// A row's masks have a bit for each element.
constexpr std::int64_t longest_row = 16;

/// Nothing is known of a ramp's alignment. Narrow elements come as shifted words if that takes fewer loads.
Access ramp_access(const Problem::Operand& operand, Access access, std::int64_t length) {
  const TableRamp& ramp = *operand.lookup()->ramp;
  const std::int64_t span = span_of(ramp, length);
  const std::int64_t bytes = (span - 1) * std::abs(ramp.pitch) + operand.size;
  access.run[0] = length;
  access.steps[0] = ramp.pitch;
  const int word = bytes > chunk_bytes + 4 ? 8 : 4;
  access.shifted = operand.size < 4 && divide_up(bytes, word) + 1 < span;
  access.word = access.shifted ? word : operand.size;
  access.length = static_cast<int>(access.shifted ? bytes : span * operand.size);
  return access;
}

}  // namespace

const Lookup& lookup_of(const Problem& problem, const Problem::Operand& operand) {
  return problem.expression->lookups.all[operand.lookup()->number];
}

bool is_held(const AccessPattern& pattern) { return pattern.access.run[0] > 1; }

bool is_peeled(const Problem::Operand& operand, const Cells& cells) {
  return cells.peels() && operand.writes;
}

bool is_ramp(const Problem::Operand& operand, const AccessPattern& pattern) {
  return is_held(pattern) && operand.lookup()->ramp;
}

std::int64_t span_of(const TableRamp& ramp, std::int64_t length) {
  return (length + ramp.divisor - 2) / ramp.divisor + 1;
}

bool is_realigned(const Problem::Operand& operand, const Access& access) {
  return operand.writes && access.length == chunk_bytes && (access.shifted || access.word < chunk_bytes);
}

AccessPattern pattern_for(const IndexedOperand& own, const Problem& problem, const Problem::Operand& operand,
                          const Cells& cells, const std::optional<StagedRows>& /*rows*/) {
  const std::int64_t length = cells.cell[0];
  const std::int64_t bytes = length * operand.size;
  Access access{
      Sizes(cells.cell.size(), 1), Sizes(cells.cell.size(), 0), operand.size, false, false, operand.size};
  const bool may_hold =
      length > 1 && length <= longest_row && bytes >= 4 && std::has_single_bit(std::uint64_t(length));
  if (has_bit(cells.private_tables, operand.slot)) return {access, false, {}};
  if (may_hold && cells.shares && own.ramp) return {ramp_access(operand, access, length), false, {}};
  if (!may_hold || own.moving < 0) return {access, false, {}};
  const bool peels = is_peeled(operand, cells);
  Alignment alignment;
  alignment &= bytes;
  if (!peels) {
    alignment &= own.row_alignment;
    alignment &= cells.peel * operand.size;
    alignment &= operand.alignment;
  }
  if (cells.wraps()) alignment &= problem.axes[0].multiple * operand.size;
  access.run[0] = length;
  access.steps[0] = operand.size;
  access.length = static_cast<int>(bytes);
  access.shifted = alignment.bytes() < 4;
  access.word = std::max(4, alignment.bytes());
  return {access, peels && own.stays_inside, {}, peels && cells.peel == 1};
}

}  // namespace scalarjit
