#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "plan/call.hpp"
#include "plan/common/in_place.hpp"
#include "plan/common/machine.hpp"

namespace scalarjit {

/// Numbers of merged axes.
using Axes = std::vector<int>;
/// A number for each merged axis.
using Sizes = std::vector<std::int64_t>;

/// An operand with one element for each of the call's.
struct OrdinaryOperand {
  bool operator==(const OrdinaryOperand&) const = default;
};

/// Several of those whose elements take turns in memory, and move as one. Its `size` is the sum of theirs.
struct InterleavedOperand {
  std::vector<int> slots;  ///< By rising address.

  bool operator==(const InterleavedOperand&) const = default;
};

/// The one coordinate of a lookup that changes along axis 0, if it is a ramp but no row. Its steps are along
/// that axis.
struct TableRamp : Ramp {
  int coordinate = 0;
  int pitch = 0;       ///< The bytes from one element that it reaches to the next.
  double stretch = 0;  ///< About how many elements along axis 0 pass between its bends.

  bool operator==(const TableRamp&) const = default;
};

/// A lookup: one place where the text reaches a table by coordinates, and how those change from one element
/// to the next. Its strides are exact along the axes where they are sums of indices, and a guess along the
/// others.
struct IndexedOperand {
  int number = 0;            ///< Among the expression's lookups.
  std::vector<Axes> axes{};  ///< For each coordinate, the axes that it changes along.
  double scatter_bytes = 0;  ///< How far apart neighbours along axis 0 may be, if data lead the way.
  /// The coordinate by which axis 0 walks along a contiguous row of the table, or -1 if it does not.
  int moving = -1;
  bool stays_inside = false;  ///< Whether that coordinate is sure to be in range.
  int row_alignment = 1;      ///< Of the place where axis 0 starts.
  std::optional<TableRamp> ramp{};

  bool operator==(const IndexedOperand&) const = default;
};

/// What a call does along an axis.
enum class AxisRole : std::uint8_t {
  map,     ///< Its elements are independent.
  reduce,  ///< They are members of one group.
  scan,    ///< Likewise, and the order of the caller's coordinates matters.
};

/// A call with unit axes dropped and the rest flipped, ordered and merged. Axis 0 is the leading operand's
/// fastest, and there is always at least one axis.
struct Problem {
  struct Axis {
    std::int64_t multiple = 1;  ///< The extent, or what multiplies the dynamic one.
    int dynamic = -1;           ///< Which of a launch's extents applies, if any.
    int caller_axis = -1;       ///< The fastest of the caller's axes in this one.
    AxisRole role = AxisRole::map;
    /// Set where other extents are to share the kernel: all that it may then take the extent to be a multiple
    /// of.
    std::int64_t divisibility = 0;

    bool operator==(const Axis&) const = default;
    /// Whether groups extend along it.
    [[nodiscard]] bool is_reduced() const { return role != AxisRole::map; }
    [[nodiscard]] bool varies() const { return divisibility != 0; }
    [[nodiscard]] std::int64_t divisor() const { return varies() ? divisibility : multiple; }
  };

  /// An indexed operand.
  struct TableLayout {
    int slot = 0;
    DType dtype = DType::u8;
    StridedShape shape;
    std::optional<StridedShape> merged;  ///< With the fewest axes, if the text may use row-major positions.
    bool is_wide = false;                ///< Whether its sizes and offsets take 64 bits.

    bool operator==(const TableLayout&) const = default;
  };

  /// Something that the schedule moves. The origin and the strides count bytes.
  struct Operand {
    int slot = 0;             ///< The k of xk.
    DType dtype = DType::u8;  ///< In a same-type copy, the unsigned type of that size, so that bits move.
    int size = 1;
    bool reads = false;
    bool writes = false;
    int alignment = 1;  ///< Of the pointer that the origin counts from.
    std::int64_t origin = 0;
    Sizes strides{};
    double bytes = 0;        ///< What it must move, one way.
    Axes order{};            ///< The axes that it varies along, by rising stride.
    bool per_group = false;  ///< Whether a reduction's operand has one value a group, as an input may too.
    bool broadcasts_in_group = false;  ///< As in Call::Operand.
    bool is_partial_sum = false;       ///< Likewise.
    /// The axes whose strides each launch gives. The plan may rely only on their alignment.
    Axes dynamic_strides{};
    bool stays_dense = false;  ///< Whether those strides follow from the launch's extents.
    /// Each does its own part of a plan, as common/varieties.hpp lists.
    std::variant<OrdinaryOperand, InterleavedOperand, IndexedOperand> variety{};
    double share = 1;  ///< What part of the bytes that it touches is not touched again.
    /// For each stride that follows from a varying extent, all that a kernel may take it to be a multiple of,
    /// and otherwise 0. It may be empty.
    Sizes stride_divisibility{};

    bool operator==(const Operand&) const = default;
    template <class Variety>
    [[nodiscard]] bool is() const {
      return std::holds_alternative<Variety>(variety);
    }
    /// Null unless it is a lookup.
    [[nodiscard]] const IndexedOperand* lookup() const { return std::get_if<IndexedOperand>(&variety); }
    /// The caller's operands that it stands for, by rising address.
    [[nodiscard]] std::vector<int> slots() const;

    [[nodiscard]] bool stride_varies(int axis) const {
      return !stride_divisibility.empty() && stride_divisibility[axis] != 0;
    }
    [[nodiscard]] std::int64_t stride_divisor(int axis) const {
      return stride_varies(axis) ? stride_divisibility[axis] : strides[axis];
    }
  };

  Machine machine;
  std::shared_ptr<const Expression> expression;
  Sizes extents;  ///< A dynamic axis stands at its largest.
  std::vector<Axis> axes;
  std::vector<Operand> operands;  ///< The ordinary ones, and then the lookups.
  std::vector<TableLayout> tables;
  /// Each coordinate that the expression uses, as the caller's axis, and flat_index for `i`.
  std::vector<int> indices;
  /// Bit k is set if the caller's axis k is walked backwards.
  std::uint32_t flipped = 0;
  bool is_empty = false;
  double traffic = 0;          ///< The bytes that all operands must move.
  double work = 0;             ///< A guess at the instructions that the expression takes for one element.
  int most_inlined = 1;        ///< The copies of the expression that compile quickly enough.
  int largest_cell = 1;        ///< Likewise the elements of a cell, given the operands and the rank.
  bool is_repeatable = false;  ///< Whether an element may be evaluated twice.
  bool is_copy = false;        ///< Whether bits move unchanged.
  bool is_harmless = false;    ///< Whether an element that does not exist may be evaluated.

  /// Whether the text has reductions or scans. No axis has such a role if every group has one member.
  bool reduces = false;
  bool scans = false;
  std::uint32_t reduced_axes = 0;  ///< The caller's. One of extent 0 stands at 1 among the merged axes.
  bool batch_invariant = false;
  bool may_have_empty_groups = false;
  InPlaceUpdate update = InPlaceUpdate::never;  ///< The most of any operand.

  bool operator==(const Problem&) const = default;
  [[nodiscard]] int rank() const { return static_cast<int>(axes.size()); }
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] bool has_partial_sums() const {
    return std::ranges::any_of(operands, &Operand::is_partial_sum);
  }
};

/// An element's row-major position in its group.
inline constexpr int group_index = -2;

/// The type that a kernel sees an operand as.
DType kernel_type(const Problem& problem, DType dtype);

/// How much an index grows for a step along one of the caller's axes.
std::int64_t index_stride(const Problem& problem, int index, int caller_axis, Span<std::int64_t> extents);

inline bool has(const Axes& axes, int axis) { return std::ranges::find(axes, axis) != axes.end(); }

inline std::int64_t product_of(const Sizes& sizes) {
  std::int64_t product = 1;
  for (const std::int64_t size : sizes) product *= size;
  return product;
}

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return divide_up(a, b) * b; }

}  // namespace scalarjit
