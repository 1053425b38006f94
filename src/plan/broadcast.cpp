#include "plan/broadcast.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "expression/specialize.hpp"
#include "plan/groups.hpp"
#include "plan/overlap.hpp"
#include "plan/strides.hpp"

namespace scalarjit {
namespace {

using ExtentList = std::vector<std::int64_t>;

ExtentList list_of(Span<std::int64_t> values) { return {values.begin(), values.end()}; }

bool is_ordinary_output(OperandKind kind) { return is_written(kind) && is_ordinary(kind); }

/// The shape that the ordinary operands stretch to together, less any output of a lower rank, which lacks the
/// reduced axes. Mismatches show when each is stretched.
ExtentList common_extents(Span<OperandKind> kinds, Span<Layout> layouts) {
  int rank = 0;
  for (std::size_t operand = 0; operand < layouts.size(); ++operand) {
    if (is_ordinary(kinds[operand])) rank = std::max(rank, layouts[operand].shape.rank());
  }
  ExtentList extents(rank, 1);
  // Inputs come first, so that a mismatch is laid at an output's door.
  for (const bool outputs : {false, true}) {
    for (std::size_t operand = 0; operand < layouts.size(); ++operand) {
      const OperandKind kind = kinds[operand];
      const Span<std::int64_t> own = layouts[operand].shape.extents();
      if (!is_ordinary(kind) || is_written(kind) != outputs || (outputs && std::ssize(own) < rank)) continue;
      const auto tail = extents.end() - std::ssize(own);
      std::transform(own.begin(), own.end(), tail, tail,
                     [](std::int64_t extent, std::int64_t common) { return common == 1 ? extent : common; });
    }
  }
  return extents;
}

ExtentList implied_extents(const Expression& expression, Span<Layout> layouts, bool reduces) {
  const std::vector<OperandKind>& kinds = expression.kinds;
  if (needs_stated_shape(expression)) {
    fail(ErrorCode::shape,
         "the expression uses an index or coordinates, but no operand gives the call a shape; state one, as "
         "in "
         "kernel.with_shape({{1024}})");
  }
  const std::size_t first = std::ranges::find_if(kinds, is_ordinary_output) - kinds.begin();
  if (first == kinds.size() || reduces) return common_extents(kinds, layouts);

  ExtentList extents = list_of(layouts[first].shape.extents());
  for (std::size_t other = first + 1; other < kinds.size(); ++other) {
    if (is_ordinary_output(kinds[other]) && list_of(layouts[other].shape.extents()) != extents) {
      fail(ErrorCode::shape,
           "outputs never broadcast, but x{} ({}) has shape {} and x{} ({}) has shape {}; if one of them is "
           "only read, state its kind as in",
           first, name_of(kinds[first]), tuple_text(extents), other, name_of(kinds[other]),
           tuple_text(layouts[other].shape.extents()));
    }
  }
  return extents;
}

StridedShape stretch_operand(std::size_t operand, const StridedShape& shape, const ExtentList& extents) {
  const Span<std::int64_t> own = shape.extents();
  const auto stretches = [](std::int64_t from, std::int64_t to) { return from == to || from == 1; };
  if (own.size() > extents.size() ||
      !std::equal(own.begin(), own.end(), extents.end() - std::ssize(own), stretches)) {
    fail(ErrorCode::shape, "x{} has shape {}, which does not broadcast to the call's shape {}", operand,
         tuple_text(own), tuple_text(extents));
  }
  return shape.broadcast(extents);
}

/// An output has the call's shape or, in a reduction, one value a group.
void place_output(Call& call, std::size_t operand) {
  Call::Operand& output = call.operands[operand];
  const ExtentList own = list_of(output.shape.extents());
  if (own == call.extents) return;
  if (!call.reduces) {
    fail(ErrorCode::shape, "outputs never broadcast, but x{} has shape {} and the stated shape is {}",
         operand, tuple_text(own), tuple_text(call.extents));
  }
  const ExtentList with_ones = per_group_extents(call.reduced_axes, call.extents);
  ExtentList without;
  for (std::size_t axis = 0; axis < with_ones.size(); ++axis) {
    if (!call.is_reduced(axis)) without.push_back(with_ones[axis]);
  }
  if (own != with_ones && own != without) {
    fail(ErrorCode::shape,
         "output x{} has shape {}, but must have the call's shape {} or one value a group, as {} or {}",
         operand, tuple_text(own), tuple_text(call.extents), tuple_text(with_ones), tuple_text(without));
  }
  ExtentList strides(with_ones.size());
  for (std::size_t axis = 0, kept = 0; axis < strides.size(); ++axis) {
    if (!call.is_reduced(axis)) strides[axis] = output.shape.strides()[own == without ? kept++ : axis];
  }
  output.shape = StridedShape(with_ones, strides, output.shape.offset());
  output.per_group = true;
}

void add_dynamic_axis(Call& call, DynamicAxis dynamic) {
  const int rank = static_cast<int>(call.extents.size());
  if (dynamic.axis < -rank || dynamic.axis >= rank) {
    fail(ErrorCode::shape, "dynamic axis {} is not an axis of the call's shape, which has rank {}",
         dynamic.axis, rank);
  }
  const int axis = dynamic.axis < 0 ? dynamic.axis + rank : dynamic.axis;
  const std::int64_t given = call.extents[axis];
  if (std::ranges::count(call.dynamic_axes, axis) > 0) {
    fail(ErrorCode::invalid_argument, "axis {} is declared dynamic twice", axis);
  }
  if (dynamic.max_extent < std::max<std::int64_t>(given, 1)) {
    fail(ErrorCode::shape, "dynamic axis {} has largest extent {}, but needs at least 1 and the layouts' {}",
         axis, dynamic.max_extent, given);
  }
  call.dynamic_axes.push_back(axis);
  call.extents[axis] = dynamic.max_extent;

  for (std::size_t operand = 0; operand < call.operands.size(); ++operand) {
    const OperandKind kind = call.expression->kinds[operand];
    if (!is_ordinary(kind)) continue;
    StridedShape& shape = call.operands[operand].shape;
    if (kind == OperandKind::in && given == 1 && dynamic.max_extent > 1 && shape.stride(axis) != 0) {
      fail(ErrorCode::shape,
           "at extent 1 it is ambiguous whether x{} grows with dynamic axis {} or broadcasts along it; give "
           "the layouts at a larger extent, such as {}",
           operand, axis, dynamic.max_extent);
    }
    const bool per_group = call.operands[operand].per_group;
    if (is_written(kind) && !per_group && call.is_reduced(axis) && dynamic.max_extent > 1 &&
        std::ranges::equal(shape.extents(), per_group_extents(call.reduced_axes, shape.extents()))) {
      fail(ErrorCode::shape,
           "at extent 1 it is ambiguous whether output x{} grows with dynamic axis {} or has one value a "
           "group; "
           "give the layouts at a larger extent, such as {}",
           operand, axis, dynamic.max_extent);
    }
    shape = StridedShape(per_group_extents(per_group ? call.reduced_axes : 0, call.extents), shape.strides(),
                         shape.offset());
  }
}

/// Notes whether an input, which was given with the shape `own`, has one value for a whole group.
void note_group_input(const Call& call, Call::Operand& input, const StridedShape& own) {
  const int lacking = input.shape.rank() - own.rank();
  for (int axis = lacking; axis < input.shape.rank(); ++axis) {
    const bool grows = std::ranges::count(call.dynamic_axes, axis) > 0 && input.shape.stride(axis) != 0;
    if (call.is_reduced(axis) && (own.extent(axis - lacking) != 1 || grows)) return;
  }
  input.broadcasts_in_group = true;
  if (group_size(call.reduced_axes, call.extents) > 0) return;
  input.shape = StridedShape(per_group_extents(call.reduced_axes, call.extents), input.shape.strides(),
                             input.shape.offset());
}

void check_coordinates(const Call& call) {
  const auto needed = static_cast<std::size_t>(std::bit_width(call.expression->uses.coordinates));
  if (needed > call.extents.size()) {
    fail(ErrorCode::shape, "the expression uses the coordinate i{}, but the call's shape {} has rank {}",
         needed - 1, tuple_text(call.extents), call.extents.size());
  }
}

void check_ranks(const Call& call) {
  for (const auto& [operand, rank, is_exact, where] : call.expression->ranks_needed) {
    const Span<std::int64_t> extents =
        operand < 0 ? Span<std::int64_t>(call.extents) : call.operands[operand].shape.extents();
    if (is_exact ? std::ssize(extents) == rank : std::ssize(extents) >= rank) continue;
    const std::string owner = operand < 0 ? "the call" : fmt::format("x{}", operand);
    fail(ErrorCode::shape, "{} has shape {}, but {} {}", owner, tuple_text(extents), where.line(),
         is_exact
             ? fmt::format(
                   "gives it {} coordinate(s); give one for each axis, or use {}[n] for a row-major position",
                   rank, owner)
             : fmt::format("asks for an extent that needs rank {}", rank));
  }
}

void check_output(const Call& call, std::size_t operand) {
  const StridedShape& shape = call.operands[operand].shape;
  const Overlaps answer = overlaps_itself(shape);
  if (answer == Overlaps::undecided) {
    fail(ErrorCode::overlap_undecided, "deciding whether output x{}, {}, overlaps itself would take too long",
         operand, to_string(shape));
  }
  if (answer == Overlaps::yes) {
    fail(ErrorCode::overlap, "output x{}, {}, overlaps itself{}", operand, to_string(shape),
         call.dynamic_axes.empty() ? "; each of its elements needs a place of its own"
                                   : " at the largest extents; strides stay as prepared, so they must leave "
                                     "room or be declared to vary");
  }
}

Specialization specialization_for(const Call& call) {
  Specialization wanted{.dtypes = {}, .long_axes = 0, .merges = merges_for(call)};
  for (const Call::Operand& operand : call.operands) wanted.dtypes.push_back(operand.dtype);
  for (std::size_t axis = 0; axis < call.extents.size(); ++axis)
    wanted.long_axes |= call.extents[axis] > 1 ? bit(axis) : 0;
  return wanted;
}

void check_prepare_options(const std::vector<OperandKind>& kinds, const PrepareOptions& options) {
  if (options.alignment < 0 || std::popcount(static_cast<unsigned>(options.alignment)) > 1) {
    fail(ErrorCode::invalid_argument,
         "the promised alignment is {}, but must be a power of two, or 0 for none", options.alignment);
  }
  const auto exists = [&](int operand) { return operand >= 0 && operand < std::ssize(kinds); };
  for (const auto [output, input] : options.overlap) {
    if (!exists(output) || !exists(input) || !is_written(kinds[output]) || is_written(kinds[input])) {
      fail(ErrorCode::invalid_argument,
           "overlap is declared between x{} and x{}, but must name an output, then an operand that is only "
           "read",
           output, input);
    }
    if (std::ranges::count(options.strides, input, &DynamicStrides::operand) > 0) {
      fail(ErrorCode::invalid_argument,
           "x{} is declared both to overlap and to have strides that vary; copy it aside with an op of its "
           "own",
           input);
    }
  }
}

}  // namespace

std::vector<std::int64_t> broadcast_extents(Span<OperandKind> kinds, Span<Layout> layouts) {
  ExtentList extents = common_extents(kinds, layouts);
  for (std::size_t operand = 0; operand < layouts.size(); ++operand) {
    if (kinds[operand] == OperandKind::in) stretch_operand(operand, layouts[operand].shape, extents);
  }
  return extents;
}

bool needs_stated_shape(const Expression& expression) {
  const bool has_position =
      expression.uses.uses_flat_index || expression.uses.coordinates != 0 || expression.uses.uses_extents;
  return (has_position || std::ranges::any_of(expression.kinds, is_indexed)) &&
         std::ranges::none_of(expression.kinds, is_ordinary);
}

Call make_call(std::shared_ptr<const Expression> expression, Span<Layout> layouts,
               const PrepareOptions& options, const Domain& domain) {
  const std::vector<OperandKind>& kinds = expression->kinds;
  if (layouts.size() != kinds.size()) {
    fail(ErrorCode::invalid_argument, "the expression has {} operand(s), x0 to x{}, but the call gives {}",
         kinds.size(), kinds.size() - 1, layouts.size());
  }
  check_reduce_axes(*expression, domain.reduce_axes);
  check_prepare_options(kinds, options);
  const int alignment =
      options.alignment == 0 ? useful_alignment : std::min(options.alignment, useful_alignment);

  Call call;
  call.reduces = !domain.reduce_axes.empty();
  call.batch_invariant = call.reduces && domain.batch_invariant;
  call.extents = domain.extents ? *domain.extents : implied_extents(*expression, layouts, call.reduces);
  call.reduced_axes = reduced_axes_of(domain.reduce_axes, call.extents);
  call.expression = std::move(expression);
  for (std::size_t operand = 0; operand < layouts.size(); ++operand) {
    const auto& [dtype, shape] = layouts[operand];
    const bool stretches = is_ordinary(kinds[operand]) && !is_written(kinds[operand]);
    call.operands.push_back({dtype, stretches ? stretch_operand(operand, shape, call.extents) : shape,
                             std::max(alignment, size_of(dtype))});
    if (is_ordinary_output(kinds[operand])) place_output(call, operand);
  }
  check_coordinates(call);
  check_ranks(call);
  for (const DynamicAxis dynamic : options.dynamic) add_dynamic_axis(call, dynamic);
  for (std::size_t operand = 0; operand < layouts.size() && call.reduces; ++operand) {
    if (kinds[operand] == OperandKind::in)
      note_group_input(call, call.operands[operand], layouts[operand].shape);
  }
  for (const DynamicStrides& declared : options.strides) add_varying_strides(call, declared, layouts);
  for (std::size_t operand = 0; operand < layouts.size(); ++operand) {
    if (is_written(kinds[operand])) check_output(call, operand);
  }
  check_groups(call, call.extents);
  call.expression = specialize(call.expression, specialization_for(call));
  check_group_outputs(call);
  return call;
}

}  // namespace scalarjit
