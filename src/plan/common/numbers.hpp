#pragma once

#include <array>
#include <span>
#include <string_view>

#include "plan/common/staging.hpp"
#include "plan/form.hpp"

// The sizes that a kernel works with. Rendering and launching list them through the same code, so they agree
// on the parameter block.

namespace scalarjit {

enum class NumberType : std::uint8_t { i32, u32, i64, u64, divisor32, divisor64 };

/// Whose member a field is: the schedule's, an operand's, an index's, or that of the text's `extent`.
struct Owner {
  enum class Kind : std::uint8_t { schedule, operand, index, extents };
  Kind kind = Kind::schedule;
  int number = 0;  ///< The operand's slot, or the index's axis.

  bool operator==(const Owner&) const = default;
};

/// A size, and whether the kernel must take it as a parameter.
struct Number {
  std::int64_t value;
  bool varies;
};

/// Receives the fields of a kernel, always in the same order.
class FieldSink {
 public:
  virtual void put(Owner owner, std::string_view name, NumberType type, std::span<const Number> numbers,
                   bool is_array) = 0;

 protected:
  ~FieldSink() = default;
};

/// What a kernel's numbers follow from, besides its plan.
struct Sizing {
  Problem problem;
  Sizes caller_extents;
  std::vector<int> dynamic_axes;
  bool bakes = false;         ///< Whether sizes that cannot change are literals.
  bool wide_counts = false;   ///< Whether cells are numbered in 64 bits.
  bool wide_offsets = false;  ///< Whether offsets take 64 bits.
  FaultSink faults{};
};

/// One pass over a kernel's fields. It allocates nothing, since a dynamic axis brings it to every launch.
class NumberLister {
 public:
  NumberLister(const Sizing& sizing, Span<std::int64_t> dynamic_extents, Step step, FieldSink& sink);

  [[nodiscard]] const Problem& problem() const { return sizing_.problem; }
  [[nodiscard]] Step step() const { return step_; }
  [[nodiscard]] Span<std::int64_t> caller_extents() const {
    return {caller_extents_.data(), sizing_.caller_extents.size()};
  }
  /// A merged axis's extent in this launch.
  [[nodiscard]] Number extent(int axis) const { return extents_[axis]; }
  /// An operand's stride in this launch.
  [[nodiscard]] Number stride(const Problem::Operand& operand, int axis) const;
  /// A size that this call will not change, though another that shares the kernel might.
  [[nodiscard]] Number fixed(std::int64_t value) const { return {value, !sizing_.bakes}; }
  static Number literal(std::int64_t value) { return {value, false}; }
  /// Whether split() divides by this axis's extent.
  static bool divides(const Axes& order, int axis) { return has(order, axis) && order.back() != axis; }

  /// The types of the templates' Count and Offset, and of a Divisor of a Count.
  [[nodiscard]] NumberType count_type() const {
    return sizing_.wide_counts ? NumberType::u64 : NumberType::u32;
  }
  [[nodiscard]] NumberType offset_type() const {
    return sizing_.wide_offsets ? NumberType::i64 : NumberType::i32;
  }
  [[nodiscard]] NumberType divisor_type() const {
    return sizing_.wide_counts ? NumberType::divisor64 : NumberType::divisor32;
  }

  void put(Owner owner, std::string_view name, NumberType type, Number number) {
    sink_.put(owner, name, type, {&number, 1}, false);
  }

  /// An array with number_of(axis) for each merged axis.
  template <class NumberOf>
  void put_each(Owner owner, std::string_view name, NumberType type, const NumberOf& number_of) {
    std::array<Number, max_rank> numbers;  // NOLINT(*-member-init)
    for (int axis = 0; axis < problem().rank(); ++axis) numbers[axis] = number_of(axis);
    sink_.put(owner, name, type, {numbers.data(), problem().axes.size()}, true);
  }

  /// The `items` and the `grid` of a schedule whose threads take items in the lanes' order, given
  /// items_along(axis, extent). Returns their number.
  template <class ItemsAlong>
  std::int64_t put_items(const Cells& cells, const ItemsAlong& items_along) {
    const auto items_in = [&](int axis) {
      return Number{items_along(axis, extents_[axis].value), extents_[axis].varies};
    };
    Number items = literal(1);
    for (int axis = 0; axis < problem().rank(); ++axis)
      items = {items.value * items_in(axis).value, items.varies || extents_[axis].varies};
    put({}, "items", count_type(), items);
    if (problem().rank() > 1) {
      put_each({}, "grid", divisor_type(),
               [&](int axis) { return divides(cells.lane_order, axis) ? items_in(axis) : literal(1); });
    }
    return items.value;
  }

  /// The schedule's `extents`, if it needs any.
  void put_extents(const Axes& needed);
  /// The schedule's `grid`, `tile` and `box`. A size is a literal unless its axis is among `walked`. Returns
  /// the number of tiles.
  std::int64_t put_tiles(const Tiling& tiling, const Axes& walked);
  /// The fields of every operand and index, which follow the schedule's.
  void put_operands(const Cells& cells, const Tiling* tiling = nullptr);

 private:
  void put_operand(std::size_t k, const Cells& cells, const Tiling* tiling);
  /// In plan/lookups.
  void put_table(const Problem::TableLayout& table, bool is_general);
  void put_index(int index, bool is_general);
  void put_call_extents();

  const Sizing& sizing_;
  Step step_;
  FieldSink& sink_;
  std::array<std::int64_t, max_rank> caller_extents_{};
  std::array<Number, max_rank> extents_{};
};

}  // namespace scalarjit
