#include "plan/lookups/find.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/dtype.hpp"
#include "plan/common/access.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

/// Offsets and counts up to this take 32 bits, with room for a row that hangs over an end.
constexpr std::int64_t narrow_table = (std::int64_t{1} << 31) - 4096;
/// A stretch up to this long stays in L1 while it is read in any order.
constexpr std::int64_t cached_stretch = 32768;

/// The axes in row-major order, merged wherever the strides allow it.
StridedShape merged(const StridedShape& shape) {
  Sizes extents;
  Sizes strides;
  for (int axis = 0; axis < shape.rank() && shape.count() > 0; ++axis) {
    if (shape.extent(axis) == 1) continue;
    if (!extents.empty() && strides.back() == shape.stride(axis) * shape.extent(axis)) {
      extents.back() *= shape.extent(axis);
      strides.back() = shape.stride(axis);
    } else {
      extents.push_back(shape.extent(axis));
      strides.push_back(shape.stride(axis));
    }
  }
  return extents.empty() ? StridedShape{1} : StridedShape(extents, strides);
}

/// The axes that a lookup's coordinates run along. A position has one, which is exact only if they all merge.
StridedShape axes_of(const Call& call, const Lookup& lookup) {
  const StridedShape& shape = call.operands[lookup.operand].shape;
  if (!lookup.is_position) return shape;
  const bool is_raw_pointer = is_raw(call.expression->kinds[lookup.operand]);
  return StridedShape({shape.count()}, {is_raw_pointer ? 1 : merged(shape).stride(-1)});
}

/// The stride of an axis that is never stepped along means nothing, and may be of any size.
std::int64_t step_of(const StridedShape& shape, int axis) {
  return shape.extent(axis) > 1 ? shape.stride(axis) : 0;
}

/// How a lookup's coordinates change along the problem's axes.
class LookupShaper {
 public:
  LookupShaper(const Call& call, const Problem& problem, const Lookup& lookup)
      : call_(call),
        problem_(problem),
        lookup_(lookup),
        table_(axes_of(call, lookup)),
        size_(size_of(call.operands[lookup.operand].dtype)) {}

  Problem::Operand shape(int number) {
    const Call::Operand& given = call_.operands[lookup_.operand];
    Problem::Operand operand{.slot = lookup_.operand,
                             .dtype = given.dtype,
                             .size = size_,
                             .reads = lookup_.reads,
                             .writes = lookup_.writes,
                             .alignment = std::max(size_, given.alignment),
                             .origin = given.shape.offset() * size_};
    IndexedOperand indexed{.number = number};
    Alignment starts;
    starts &= operand.alignment;
    starts &= operand.origin;
    operand.strides.assign(problem_.rank(), 0);
    for (int own = 0; own < std::min<int>(table_.rank(), static_cast<int>(lookup_.coordinates.size()));
         ++own) {
      const Coordinate& coordinate = lookup_.coordinates[own];
      const std::int64_t stride = step_of(table_, own) * size_;
      starts &= std::min<std::int64_t>(coordinate.rest_multiple, sector_bytes) * (stride % sector_bytes);
      Axes& varies = indexed.axes.emplace_back();
      for (int axis = 0; axis < problem_.rank(); ++axis) {
        const bool jumps = changes(coordinate.rest, axis);
        if (jumps || step_along(coordinate, axis) != 0 || has_dynamic_step(coordinate, axis))
          varies.push_back(axis);
        const double guess = jumps ? guess_stride(coordinate, own, axis, indexed)
                                   : real(step_along(coordinate, axis)) * real(stride);
        operand.strides[axis] += static_cast<std::int64_t>(std::clamp(guess, -0x1p30, 0x1p30));
      }
      for (const auto& [index, factor] : coordinate.terms) {
        if (!walks_axis_0(index)) starts &= factor * (stride % sector_bytes);
      }
    }
    for (int axis = 0; axis < problem_.rank(); ++axis) {
      if (operand.strides[axis] != 0) operand.order.push_back(axis);
    }
    std::ranges::stable_sort(operand.order, {}, [&](int axis) { return std::abs(operand.strides[axis]); });
    if (const std::optional<int> own = lone_mover(indexed)) {
      find_row(indexed, *own, starts);
      if (indexed.moving < 0) indexed.ramp = ramp_of(*own);
    }
    operand.variety = std::move(indexed);
    return operand;
  }

 private:
  [[nodiscard]] std::int64_t index_step(int index, int axis) const {
    const int caller_axis = problem_.axes[axis].caller_axis;
    if (caller_axis < 0) return 0;
    const std::int64_t stride = index_stride(problem_, index, caller_axis, call_.extents);
    return (problem_.flipped >> caller_axis & 1U) != 0 ? -stride : stride;
  }

  /// Whether the index starts each cell at a multiple of its length. `i` does so only along a single axis.
  [[nodiscard]] bool walks_axis_0(int index) const {
    return (index != flat_index || problem_.rank() == 1) && index_step(index, 0) != 0;
  }

  [[nodiscard]] std::int64_t step_along(const Coordinate& coordinate, int axis) const {
    double sum = 0;
    for (const auto& [index, factor] : coordinate.terms) sum += real(factor) * real(index_step(index, axis));
    return static_cast<std::int64_t>(std::clamp(sum, -0x1p60, 0x1p60));
  }

  /// The step of `i` follows the later extents. So what cancels it at their largest may not in another run.
  [[nodiscard]] bool has_dynamic_step(const Coordinate& coordinate, int axis) const {
    const int caller_axis = problem_.axes[axis].caller_axis;
    return caller_axis >= 0 && coordinate.terms.contains(flat_index) &&
           std::ranges::any_of(call_.dynamic_axes, [&](int dynamic) { return dynamic > caller_axis; });
  }

  [[nodiscard]] bool changes_with_data(const Inputs& inputs, int axis) const {
    return std::ranges::any_of(problem_.operands, [&](const Problem::Operand& operand) {
      const bool moves = operand.strides[axis] != 0 || has(operand.dynamic_strides, axis);
      return !operand.is<IndexedOperand>() && (inputs.operands >> operand.slot & 1U) != 0 && moves;
    });
  }

  [[nodiscard]] bool changes(const Inputs& inputs, int axis) const {
    const int caller_axis = problem_.axes[axis].caller_axis;
    return inputs.is_erratic || inputs.uses_flat_index || changes_with_data(inputs, axis) ||
           (caller_axis >= 0 && (inputs.coordinates >> caller_axis & 1U) != 0);
  }

  /// Arithmetic on indices mostly moves to a neighbour. Data lead anywhere along the table's axis.
  double guess_stride(const Coordinate& coordinate, int own, int axis, IndexedOperand& indexed) const {
    const double stride = std::abs(real(step_of(table_, own)) * size_);
    if (!changes_with_data(coordinate.rest, axis) && !(coordinate.rest.is_erratic && axis > 0)) return stride;
    // In `i0 * 1024 + *x2` they are likely to stay within a row.
    std::int64_t extent = table_.extent(own);
    for (const auto& [index, factor] : coordinate.terms) {
      if (factor > coordinate.rest_multiple) extent = std::min(extent, factor);
    }
    const double length = stride * real(extent);
    if (axis == 0) indexed.scatter_bytes = std::max(indexed.scatter_bytes, length);
    const double pitch = lookup_.is_position ? stride * real(coordinate.rest_multiple) : stride;
    return length <= cached_stretch && axis == 0 ? stride : pitch + 0x1p20 * (axis + 1);
  }

  /// The only coordinate that changes along axis 0, if the lookup may be worked out apart from the statement.
  [[nodiscard]] std::optional<int> lone_mover(const IndexedOperand& indexed) const {
    const auto moves = [](const Axes& axes) { return has(axes, 0); };
    if (!lookup_.may_hold || std::ranges::count_if(indexed.axes, moves) != 1) return {};
    if (lookup_.is_position && merged(call_.operands[lookup_.operand].shape).rank() > 1) return {};
    return static_cast<int>(std::ranges::find_if(indexed.axes, moves) - indexed.axes.begin());
  }

  [[nodiscard]] std::optional<TableRamp> ramp_of(int own) const {
    for (auto [index, ramp] : lookup_.coordinates[own].ramps) {
      const std::int64_t step = index_step(index, 0);
      if ((step != 1 && (step != -1 || index == flat_index)) || changes(ramp.others, 0)) continue;
      for (std::size_t k = ramp.quotients; k < ramp.steps.size(); ++k) ramp.steps[k] *= step;
      if (ramp.divisor > 1 && (ramp.steps[ramp.quotients] != 1 || size_ > 4)) return {};
      const double pitch = real(ramp.steps[0]) * real(step_of(table_, own)) * size_;
      if (pitch == 0 || std::abs(pitch) > sector_bytes) return {};
      const std::int64_t period = ramp.period > 0 ? ramp.period : table_.extent(own);
      const double stretch = real(period) * ramp.divisor / real(std::abs(ramp.steps[0]));
      return TableRamp{std::move(ramp), own, static_cast<int>(pitch), stretch};
    }
    return {};
  }

  /// Notes it if the coordinate walks along the table's contiguous axis as the problem's axis 0 does.
  void find_row(IndexedOperand& indexed, int own, Alignment starts) const {
    const Coordinate& coordinate = lookup_.coordinates[own];
    if (changes(coordinate.rest, 0) || step_along(coordinate, 0) != 1 || step_of(table_, own) != 1) return;
    double highest = 0;
    for (const auto& [index, factor] : coordinate.terms) {
      // The steps of `i` along other axes may change from one run to the next, and a flipped index starts
      // anywhere.
      if (index_step(index, 0) < 0 || (index == flat_index && index_step(index, 0) != 1)) return;
      highest += std::abs(real(factor)) * real(index == flat_index ? problem_.count() : call_.extents[index]);
    }
    if (coordinate.is_narrowed && highest > 0x1p30) return;

    indexed.moving = own;
    const bool is_index = coordinate.terms.size() == 1 && coordinate.rest_multiple == 0;
    indexed.stays_inside = is_index && highest <= real(table_.extent(own));
    indexed.row_alignment = starts.bytes();
  }

  const Call& call_;
  const Problem& problem_;
  const Lookup& lookup_;
  StridedShape table_;
  int size_;
};

Problem::TableLayout table_of(const Call& call, int slot) {
  const StridedShape& shape = call.operands[slot].shape;
  const int size = size_of(call.operands[slot].dtype);
  const bool is_wide =
      (shape.highest() - shape.lowest() + 1) * size > narrow_table || shape.count() > narrow_table ||
      std::ranges::any_of(shape.extents(), [](std::int64_t extent) { return extent > narrow_table; });
  const bool has_positions = (call.expression->lookups.positioned >> slot & 1U) != 0;
  return {slot, call.operands[slot].dtype, shape, has_positions ? std::optional(merged(shape)) : std::nullopt,
          is_wide};
}

/// One table's lookups share its bytes. If it is written, they are all held as rows or none is, to keep their
/// order.
void reconcile(const Call& call, Problem& problem, int slot) {
  std::vector<Problem::Operand*> own;
  double bytes = 0;
  bool has_others = false;
  for (Problem::Operand& operand : problem.operands) {
    if (operand.slot != slot || !operand.is<IndexedOperand>()) continue;
    own.push_back(&operand);
    bytes += box_bytes(operand, problem.extents);
    has_others |= operand.lookup()->moving < 0;
  }
  const StridedShape& shape = call.operands[slot].shape;
  const double table_bytes =
      real(std::max<std::int64_t>(shape.count(), 1) * size_of(call.operands[slot].dtype));
  for (Problem::Operand* operand : own) {
    operand->share = std::min(1.0, table_bytes / bytes);
    operand->bytes = operand->share * box_bytes(*operand, problem.extents);
    if (has_others && is_written(call.expression->kinds[slot]))
      std::get<IndexedOperand>(operand->variety).moving = -1;
  }
}

/// An empty group reads no rows, since their coordinates may come from its members. So a lookup that may have
/// one value a group goes by element.
void allow_for_empty_groups(Problem& problem) {
  const auto is_reduced = [&](int axis) { return problem.axes[axis].is_reduced(); };
  const auto changes_in_group = [&](const Axes& axes) { return std::ranges::any_of(axes, is_reduced); };
  for (Problem::Operand& operand : problem.operands) {
    auto* const lookup = std::get_if<IndexedOperand>(&operand.variety);
    if (lookup == nullptr || is_written(problem.expression->kinds[operand.slot]) ||
        std::ranges::any_of(lookup->axes, changes_in_group))
      continue;
    lookup->moving = -1;
    lookup->ramp.reset();
  }
}

/// A scan's cell may lack some members, for which it must neither read a row nor write one.
void go_by_element(Problem& problem) {
  for (Problem::Operand& operand : problem.operands) {
    if (auto* const lookup = std::get_if<IndexedOperand>(&operand.variety)) {
      lookup->moving = -1;
      lookup->ramp.reset();
    }
  }
}

}  // namespace

int contiguous_axis(const Call& call) {
  for (const Lookup& lookup : call.expression->lookups.all) {
    const StridedShape table = axes_of(call, lookup);
    for (int own = 0; own < std::min<int>(table.rank(), static_cast<int>(lookup.coordinates.size())); ++own) {
      for (const auto& [index, factor] : lookup.coordinates[own].terms) {
        if (factor == 1 && step_of(table, own) == 1)
          return index == flat_index ? static_cast<int>(call.extents.size()) - 1 : index;
      }
    }
  }
  return -1;
}

void add_lookups(const Call& call, Problem& problem) {
  const Expression& expression = *call.expression;
  for (std::size_t number = 0; number < expression.lookups.all.size(); ++number) {
    problem.operands.push_back(
        LookupShaper(call, problem, expression.lookups.all[number]).shape(static_cast<int>(number)));
  }
  for (int slot = 0; slot < std::ssize(expression.kinds); ++slot) {
    if (is_indexed(expression.kinds[slot])) problem.tables.push_back(table_of(call, slot));
    reconcile(call, problem, slot);
  }
  if (problem.may_have_empty_groups) allow_for_empty_groups(problem);
  if (problem.scans && !problem.machine.is_cpu) go_by_element(problem);
}

}  // namespace scalarjit
