#include "plan/numbers.hpp"

#include <algorithm>

namespace scalarjit {
namespace {

using Numbers = std::array<Number, max_rank>;

/// One pass over a kernel's fields. It allocates nothing, since a dynamic axis brings it to every launch.
class FieldLister {
 public:
  FieldLister(const Binding& binding, Span<std::int64_t> dynamic_extents, FieldSink& sink)
      : binding_(binding), problem_(binding.problem), structure_(binding.mapping.structure), sink_(sink) {
    std::ranges::copy(binding.caller_extents, caller_extents_.begin());
    for (std::size_t k = 0; k < dynamic_extents.size(); ++k)
      caller_extents_[binding.dynamic_axes[k]] = dynamic_extents[k];
    for (int axis = 0; axis < problem_.rank(); ++axis) {
      const Problem::Axis& known = problem_.axes[axis];
      extents_[axis] = known.dynamic < 0 ? fixed(known.multiple)
                                         : Number{known.multiple * dynamic_extents[known.dynamic], true};
    }
  }

  std::int64_t list() {
    const std::int64_t blocks = structure_.schedule == Schedule::tiled ? list_tiled() : list_direct();
    for (std::size_t k = 0; k < problem_.operands.size(); ++k) list_operand(k);
    for (const int index : problem_.indices) list_index(index);
    return blocks;
  }

 private:
  /// A size that this call will not change, though another that shares the kernel might.
  [[nodiscard]] Number fixed(std::int64_t value) const { return {value, !binding_.bakes}; }
  static Number literal(std::int64_t value) { return {value, false}; }
  /// Whether split() divides by this axis's extent.
  static bool divides(const Axes& order, int axis) { return has(order, axis) && order.back() != axis; }

  void put(Owner owner, std::string_view name, NumberType type, Number number) {
    sink_.put(owner, name, type, {&number, 1}, false);
  }

  template <class NumberOf>
  void put_each(Owner owner, std::string_view name, NumberType type, const NumberOf& number_of) {
    Numbers numbers;  // NOLINT(*-member-init)
    for (int axis = 0; axis < problem_.rank(); ++axis) numbers[axis] = number_of(axis);
    sink_.put(owner, name, type, {numbers.data(), problem_.axes.size()}, true);
  }

  void put_extents(const Axes& needed) {
    if (needed.empty()) return;
    put_each({}, "extents", binding_.wide_counts ? NumberType::u64 : NumberType::u32,
             [&](int axis) { return has(needed, axis) ? extents_[axis] : literal(0); });
  }

  std::int64_t list_direct() {
    Numbers grid = extents_;
    Number items = literal(1);
    for (int axis = 0; axis < problem_.rank(); ++axis) {
      if (!structure_.wraps) grid[axis].value = divide_up(grid[axis].value, structure_.cell[axis]);
      items = {items.value * grid[axis].value, items.varies || grid[axis].varies};
    }
    put({}, "items", binding_.wide_counts ? NumberType::u64 : NumberType::u32, items);
    if (problem_.rank() > 1) {
      put_each({}, "grid", binding_.wide_counts ? NumberType::divisor64 : NumberType::divisor32,
               [&](int axis) { return divides(structure_.lane_order, axis) ? grid[axis] : literal(1); });
    }
    if (!structure_.wraps) put_extents(structure_.ragged);
    return divide_up(items.value, structure_.threads * (structure_.wraps ? structure_.cell[0] : 1));
  }

  std::int64_t list_tiled() {
    const Sizes& tile = binding_.mapping.tile;
    std::int64_t blocks = 1;
    put_each({}, "grid", NumberType::divisor32, [&](int axis) {
      const Number tiles{divide_up(extents_[axis].value, tile[axis]), extents_[axis].varies};
      blocks *= tiles.value;
      return divides(structure_.block_order, axis) ? tiles : literal(1);
    });
    const auto put_sizes = [&](std::string_view name, NumberType type, const Sizes& sizes, bool in_cells) {
      put_each({}, name, type, [&](int axis) {
        const std::int64_t value = sizes[axis] / (in_cells ? structure_.cell[axis] : 1);
        return has(structure_.lane_order, axis) ? fixed(value) : literal(value);
      });
    };
    put_sizes("tile", NumberType::u32, tile, false);
    put_sizes("box", NumberType::divisor32, binding_.mapping.box, false);
    put_sizes("cells", NumberType::divisor32, binding_.mapping.box, true);
    put_extents(structure_.partial);
    return blocks;
  }

  void list_operand(std::size_t k) {
    const Problem::Operand& operand = problem_.operands[k];
    const Route& route = structure_.routes[k];
    const Owner owner{Owner::Kind::operand, operand.slot};
    const NumberType offset_type = binding_.wide_offsets ? NumberType::i64 : NumberType::i32;
    // A run's steps are in its type already.
    const auto step = [&](int axis, std::int64_t value) {
      return route.access.run[axis] > 1 ? literal(value) : fixed(value);
    };
    put_each(owner, "strides", offset_type, [&](int axis) { return step(axis, operand.strides[axis]); });

    if (operand.reads && (route.rows ? route.rows->alignment < chunk_bytes : route.access.strays())) {
      std::array bounds = {fixed(0), fixed(operand.size)};
      for (const int axis : operand.order) {
        Number& bound = bounds[operand.strides[axis] < 0 ? 0 : 1];
        bound = {bound.value + (extents_[axis].value - 1) * operand.strides[axis],
                 bound.varies || extents_[axis].varies};
      }
      sink_.put(owner, "bounds", offset_type, bounds, true);
    }
    if (!route.rows) return;

    const SharedLayout& layout = binding_.mapping.layouts[k];
    const Rows& rows = *route.rows;
    put(owner, "shared_origin", NumberType::i32, fixed(layout.origin));
    put_each(owner, "pitches", NumberType::i32, [&](int axis) {
      return has(rows.along, axis) || has(rows.across, axis) ? step(axis, layout.pitches[axis]) : literal(0);
    });
    put_each(owner, "pads", NumberType::i32, [&](int axis) {
      return has(rows.across, axis) && structure_.cell[axis] > 1 ? fixed(layout.pads[axis]) : literal(0);
    });
    put(owner, "rows", NumberType::u32, rows.across.empty() ? literal(1) : fixed(layout.rows));
    put(owner, "chunks", NumberType::divisor32, fixed(layout.chunks));
  }

  void list_index(int index) {
    const Span<std::int64_t> extents(caller_extents_.data(), binding_.caller_extents.size());
    const bool varies = !binding_.bakes || (index == flat_index && !binding_.dynamic_axes.empty());
    const auto is_flipped = [&](int axis) { return (problem_.flipped >> axis & 1U) != 0; };
    std::int64_t origin = 0;
    for (int axis = 0; axis < static_cast<int>(extents.size()); ++axis) {
      if (is_flipped(axis)) origin += (extents[axis] - 1) * index_stride(index, axis, extents);
    }
    const Owner owner{Owner::Kind::index, index};
    put(owner, "origin", NumberType::i64, {origin, varies});
    put_each(owner, "strides", NumberType::i64, [&](int axis) {
      const int caller_axis = problem_.axes[axis].caller_axis;
      if (caller_axis < 0) return Number{0, varies};
      return Number{index_stride(index, caller_axis, extents) * (is_flipped(caller_axis) ? -1 : 1), varies};
    });
  }

  const Binding& binding_;
  const Problem& problem_;
  const Structure& structure_;
  FieldSink& sink_;
  std::array<std::int64_t, max_rank> caller_extents_{};
  Numbers extents_{};
};

}  // namespace

std::int64_t list_fields(const Binding& binding, Span<std::int64_t> dynamic_extents, FieldSink& sink) {
  return FieldLister(binding, dynamic_extents, sink).list();
}

}  // namespace scalarjit
