#include "plan/common/numbers.hpp"

#include <algorithm>

namespace scalarjit {

NumberLister::NumberLister(const Sizing& sizing, Span<std::int64_t> dynamic_extents, Step step,
                           FieldSink& sink)
    : sizing_(sizing), step_(step), sink_(sink) {
  std::ranges::copy(sizing.caller_extents, caller_extents_.begin());
  for (std::size_t k = 0; k < dynamic_extents.size(); ++k)
    caller_extents_[sizing.dynamic_axes[k]] = dynamic_extents[k];
  for (int axis = 0; axis < problem().rank(); ++axis) {
    const Problem::Axis& known = problem().axes[axis];
    extents_[axis] = known.dynamic < 0 ? fixed(known.multiple)
                                       : Number{known.multiple * dynamic_extents[known.dynamic], true};
  }
}

Number NumberLister::stride(const Problem::Operand& operand, int axis) const {
  if (!has(operand.dynamic_strides, axis)) return fixed(operand.strides[axis]);
  // Along an extent of 1 a run may give any stride, so the model's stays.
  if (step_.shapes.empty() || extents_[axis].value <= 1) return {operand.strides[axis], true};
  return {step_.shape_of(operand.slot).strides()[problem().axes[axis].caller_axis] * operand.size, true};
}

void NumberLister::put_extents(const Axes& needed) {
  if (needed.empty()) return;
  put_each({}, "extents", count_type(),
           [&](int axis) { return has(needed, axis) ? extents_[axis] : literal(0); });
}

std::int64_t NumberLister::put_tiles(const Tiling& tiling, const Axes& walked) {
  std::int64_t count = 1;
  put_each({}, "grid", NumberType::divisor32, [&](int axis) {
    const std::int64_t tiles = tiling.patch.empty() ? 1 : tiling.patch[axis];
    const Number patches{divide_up(extents_[axis].value, tiles * tiling.tile[axis]), extents_[axis].varies};
    count *= patches.value * tiles;
    return divides(tiling.block_order, axis) ? patches : literal(1);
  });
  if (!tiling.patch.empty()) {
    put_each({}, "patch", NumberType::divisor32,
             [&](int axis) { return tiling.patch[axis] > 1 ? fixed(tiling.patch[axis]) : literal(1); });
  }
  const auto size_in = [&](const Sizes& box) {
    return [&](int axis) { return has(walked, axis) ? fixed(box[axis]) : literal(box[axis]); };
  };
  put_each({}, "tile", NumberType::u32, size_in(tiling.tile));
  put_each({}, "box", NumberType::divisor32, size_in(tiling.box));
  return count;
}

void NumberLister::put_operands(const Cells& cells, const Tiling* tiling) {
  // A cell's elements share their arithmetic on indices only if the compiler knows what stays the same.
  const bool is_general = (product_of(cells.cell) == 1 && cells.edge != Edge::overlaps) ||
                          std::ranges::any_of(cells.patterns, &AccessPattern::adapts);
  // In the order of their slots, as the source declares them.
  auto table = problem().tables.begin();
  for (std::size_t k = 0; k <= problem().operands.size(); ++k) {
    const bool is_past_all = k == problem().operands.size() || problem().operands[k].is<IndexedOperand>();
    for (; table != problem().tables.end() && (is_past_all || table->slot < problem().operands[k].slot);
         ++table)
      put_table(*table, is_general || problem().expression->lookups.all.empty());
    if (is_past_all) break;
    put_operand(k, cells, tiling);
  }
  for (const int index : problem().indices) put_index(index, is_general);
  if (problem().expression->uses.uses_extents) put_call_extents();
}

void NumberLister::put_call_extents() {
  const Span<std::int64_t> extents = caller_extents();
  std::array<Number, max_rank> numbers;  // NOLINT(*-member-init)
  for (int axis = 0; axis < std::ssize(extents); ++axis)
    numbers[axis] = {extents[axis], !sizing_.bakes || has(sizing_.dynamic_axes, axis)};
  sink_.put({Owner::Kind::extents}, "sizes", count_type(), {numbers.data(), extents.size()}, true);
}

void NumberLister::put_operand(std::size_t k, const Cells& cells, const Tiling* tiling) {
  const Problem::Operand& operand = problem().operands[k];
  const AccessPattern& pattern = cells.patterns[k];
  const Owner owner{Owner::Kind::operand, operand.slot};
  // A run's steps are in its type already. Those along a staged row become parts of instructions.
  const auto pitch = [&](int axis, std::int64_t value) {
    const bool is_known = pattern.access.run[axis] > 1 ||
                          (pattern.rows && has(pattern.rows->along, axis) && axis == operand.order[0]);
    return is_known ? literal(value) : Number{value, stride(operand, axis).varies};
  };
  put_each(owner, "strides", offset_type(),
           [&](int axis) { return pitch(axis, stride(operand, axis).value); });

  if (operand.reads && (pattern.rows ? pattern.rows->alignment < chunk_bytes : pattern.access.strays())) {
    const bool varies = fixed(0).varies || !operand.dynamic_strides.empty();
    std::array<Number, 2> bounds = {{{0, varies}, {operand.size, varies}}};
    for (const int axis : operand.order) {
      const std::int64_t step = stride(operand, axis).value;
      Number& bound = bounds[step < 0 ? 0 : 1];
      bound = {bound.value + (extents_[axis].value - 1) * step, bound.varies || extents_[axis].varies};
    }
    sink_.put(owner, "bounds", offset_type(), bounds, true);
  }
  if (!pattern.rows) return;

  const SharedLayout& layout = tiling->layouts[k];
  const StagedRows& rows = *pattern.rows;
  put(owner, "shared_origin", NumberType::i32, fixed(layout.origin));
  put_each(owner, "pitches", NumberType::i32, [&](int axis) {
    if (!has(rows.along, axis) && !has(rows.across, axis)) return literal(0);
    // The pitch stays congruent to the stride, and the layout has left room for that.
    const std::int64_t drift = (stride(operand, axis).value - operand.strides[axis]) & (chunk_bytes - 1);
    return pitch(axis, layout.pitches[axis] + drift);
  });
  put_each(owner, "pads", NumberType::i32, [&](int axis) {
    return has(rows.across, axis) && cells.cell[axis] > 1 ? fixed(layout.pads[axis]) : literal(0);
  });
  put(owner, "rows", NumberType::u32, rows.across.empty() ? literal(1) : fixed(layout.rows));
  put(owner, "chunks", NumberType::divisor32, fixed(layout.chunks));
  const ChunkWalk walk = walk_of(cells, *tiling, k);
  if (!rows.across.empty()) put(owner, "step", NumberType::u32, fixed(walk.step));
  put(owner, "starts", NumberType::u32, fixed(walk.starts));
}

void NumberLister::put_index(int index, bool is_general) {
  const Span<std::int64_t> extents = caller_extents();
  const bool is_known = index >= 0 && !is_general && (problem().flipped >> index & 1U) == 0;
  const bool varies = (!sizing_.bakes && !is_known) || (index == flat_index && !sizing_.dynamic_axes.empty());
  const auto is_flipped = [&](int axis) { return (problem().flipped >> axis & 1U) != 0; };
  std::int64_t origin = 0;
  for (int axis = 0; axis < static_cast<int>(extents.size()); ++axis) {
    if (is_flipped(axis)) origin += (extents[axis] - 1) * index_stride(problem(), index, axis, extents);
  }
  const Owner owner{Owner::Kind::index, index};
  put(owner, "origin", NumberType::i64, {origin, varies && (index != flat_index || problem().flipped != 0)});
  constexpr std::int64_t usual_bound = 1 << 30;
  if (is_known && sizing_.caller_extents[index] <= usual_bound) {
    put(owner, "highest", NumberType::u32,
        literal(sizing_.bakes ? std::max<std::int64_t>(sizing_.caller_extents[index] - 1, 0) : usual_bound));
  }
  put_each(owner, "strides", NumberType::i64, [&](int axis) {
    const int caller_axis = problem().axes[axis].caller_axis;
    if (caller_axis < 0) return Number{0, varies};
    // Seeing that neighbours count up by one lets the compiler share their work, as for random numbers.
    if (index == flat_index && caller_axis + 1 == std::ssize(extents) && !is_flipped(caller_axis))
      return literal(1);
    return Number{index_stride(problem(), index, caller_axis, extents) * (is_flipped(caller_axis) ? -1 : 1),
                  varies};
  });
}

}  // namespace scalarjit
