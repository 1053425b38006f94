#include "bench/index_values.hpp"

#include <algorithm>
#include <bit>

#include "core/dtype.hpp"
#include "runtime/compact.hpp"

namespace scalarjit {
namespace {

// Each step permutes the numbers of s2 bits, and repeating them until the result is below s1 permutes those.
constexpr std::string_view values_expression = R"(
const uint64_t mask = ~0ULL >> (64 - s2);
uint64_t n = s3 ? uint64_t(i) : (uint64_t(random_bits(s0, 2 * i)) << 32 | random_bits(s0, 2 * i + 1)) % s1;
for (bool again = s3; again; again = n >= s1) {
  for (int round = 0; round < 3; ++round) {
    n = (n * 0x9E3779B97F4A7C15ULL + s0 + round) & mask;
    n ^= n >> (s2 + 1) / 2;
  }
}
*x0 = n;)";

std::optional<IndexValues> values_for(const Case& item, const Call& call, std::size_t operand) {
  if (const auto found = item.values.find(operand); found != item.values.end()) return found->second;
  const Expression& expression = *call.expression;
  const DType dtype = call.operands[operand].dtype;
  if (!is_signed_integer(dtype) && !is_unsigned_integer(dtype)) return {};

  // A coordinate that is just the input bounds it. One such as `*x2 % 16` only hints.
  std::optional<std::int64_t> bound;
  std::optional<std::int64_t> hint;
  bool scatters = false;
  for (const Lookup& lookup : expression.lookups.all) {
    const StridedShape& table = call.operands[lookup.operand].shape;
    for (int axis = 0; axis < std::ssize(lookup.coordinates) && is_indexed(expression.kinds[lookup.operand]);
         ++axis) {
      const Coordinate& coordinate = lookup.coordinates[axis];
      if ((coordinate.rest.operands >> operand & 1U) == 0 || (!lookup.is_position && axis >= table.rank()))
        continue;
      const std::int64_t extent = lookup.is_position ? table.count() : table.extent(axis);
      if (coordinate.work == 0) bound = std::min(bound.value_or(extent), extent);
      hint = std::max(hint.value_or(0), lookup.is_position && table.rank() > 0 ? table.extent(0) : extent);
      scatters |= lookup.writes;
    }
  }
  if (!hint) return {};
  const std::int64_t below = std::clamp<std::int64_t>(
      bound.value_or(*hint), 1, std::int64_t{1} << std::min(62, 8 * size_of(dtype) - 1));
  return IndexValues{below, scatters && distinct_elements(item.operands[operand].shape) <= below};
}

}  // namespace

std::optional<Case> values_case(const Case& item, const Call& call, std::size_t operand) {
  const std::optional<IndexValues> values =
      is_written(call.expression->kinds[operand]) ? std::nullopt : values_for(item, call, operand);
  if (!values) return {};
  const int bits =
      std::max(1, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(values->below - 1))));
  const StridedShape shape = without_repeats(item.operands[operand].shape);
  Case fill;
  fill.name = item.name + " (values)";
  fill.expression = values_expression;
  fill.options = {.scalars = {DType::u64, DType::u64, DType::i32, DType::boolean},
                  .tuning = {.schedule = Schedule::direct, .tile = {}}};
  fill.scalars = {operand + 1, values->below, bits, values->distinct ? 1 : 0};
  fill.shape.assign(shape.extents().begin(), shape.extents().end());
  fill.operands = {{item.operands[operand].dtype, shape}};
  fill.direct = true;
  return fill;
}

}  // namespace scalarjit
