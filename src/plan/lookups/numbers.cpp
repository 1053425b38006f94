#include "plan/common/numbers.hpp"

#include <bit>

namespace scalarjit {

void NumberLister::put_table(const Problem::TableLayout& table, bool is_general) {
  const Owner owner{Owner::Kind::operand, table.slot};
  const NumberType count_type = table.is_wide ? NumberType::u64 : NumberType::u32;
  const NumberType offset_type = table.is_wide ? NumberType::i64 : NumberType::i32;
  const int size = size_of(table.dtype);
  const auto put_axes = [&](std::string_view name, NumberType type, int rank, const auto& number_of) {
    std::array<Number, max_rank> numbers;  // NOLINT(*-member-init)
    for (int axis = 0; axis < rank; ++axis) numbers[axis] = number_of(axis);
    sink_.put(owner, name, type, {numbers.data(), static_cast<std::size_t>(rank)}, true);
  };
  const auto stride = [&](const StridedShape& shape, int axis) {
    const std::int64_t bytes = shape.extent(axis) > 1 && shape.count() > 0 ? shape.stride(axis) * size : size;
    return bytes == size && !is_general ? literal(bytes) : fixed(bytes);
  };
  const StridedShape& shape = table.shape;
  put_axes("extent", count_type, shape.rank(), [&](int axis) { return fixed(shape.extent(axis)); });
  put_axes("strides", offset_type, shape.rank(), [&](int axis) { return stride(shape, axis); });
  const std::array bounds = {fixed((shape.lowest() - shape.offset()) * size),
                             fixed((shape.highest() - shape.offset() + 1) * size)};
  if (!is_general) sink_.put(owner, "bounds", offset_type, bounds, true);
  put(owner, "count", count_type, fixed(shape.count()));
  if (const std::optional<StridedShape>& merged = table.merged) {
    const int last = merged->rank() - 1;
    put_axes("flat_extents", table.is_wide ? NumberType::divisor64 : NumberType::divisor32, last + 1,
             [&](int axis) { return axis < last ? fixed(merged->extent(last - axis)) : literal(1); });
    put_axes("flat_strides", offset_type, last + 1, [&](int axis) { return stride(*merged, last - axis); });
  }
  put(owner, "faults", NumberType::u64, {std::bit_cast<std::int64_t>(sizing_.faults.record), true});
  put(owner, "expression", NumberType::u32, {sizing_.faults.expression, true});
}

}  // namespace scalarjit
