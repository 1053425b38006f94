#include "plan/broadcast.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "expression/specialize.hpp"
#include "fusion/views.hpp"
#include "plan/chain.hpp"
#include "plan/groups.hpp"
#include "plan/overlap.hpp"
#include "plan/shapes.hpp"
#include "plan/strides.hpp"

namespace scalarjit {
namespace {

using ExtentList = std::vector<std::int64_t>;

ExtentList list_of(Span<std::int64_t> values) { return {values.begin(), values.end()}; }

bool is_ordinary_output(OperandKind kind) { return is_written(kind) && is_ordinary(kind); }

Shaped<std::int64_t> shaped(const Expression& expression, Span<Layout> layouts, std::size_t operand) {
  return {operand, expression.name_of(operand), is_written(expression.kinds[operand]),
          layouts[operand].shape.extents()};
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
  if (first == kinds.size() || reduces) {
    std::vector<Shaped<std::int64_t>> ordinary;
    for (std::size_t operand = 0; operand < kinds.size(); ++operand) {
      if (is_ordinary(kinds[operand])) ordinary.push_back(shaped(expression, layouts, operand));
    }
    return common_extents(ordinary);
  }

  ExtentList extents = list_of(layouts[first].shape.extents());
  for (std::size_t other = first + 1; other < kinds.size(); ++other) {
    if (is_ordinary_output(kinds[other]) && list_of(layouts[other].shape.extents()) != extents) {
      fail_for(
          other, ErrorCode::shape,
          "outputs never broadcast, but {} ({}) has shape {} and {} ({}) has shape {}; if one of them is "
          "only read, state its kind as in",
          expression.name_of(first), name_of(kinds[first]), tuple_text(extents), expression.name_of(other),
          name_of(kinds[other]), tuple_text(layouts[other].shape.extents()));
    }
  }
  return extents;
}

/// Finds the axes of the call's reductions and scans, and whether one kernel can run them.
void set_axes(Call& call, const Domain& domain, Span<Layout> layouts) {
  const ir::Program& program = call.expression->program;
  call.reduces = !call.expression->passes.empty();
  call.batch_invariant = call.reduces && domain.batch_invariant;
  call.stated_axes = reduced_axes_of(domain.reduce_axes, call.extents);
  const auto [any, differ] =
      analysis::collected_axes(program, {static_cast<int>(call.extents.size()), call.stated_axes});
  call.reduced_axes = any;
  call.is_split = differ || !analysis::fits_one_kernel(program);
  if (!call.is_split) {
    // One kernel's outputs have an element for each of its own, or for each group.
    for (std::size_t k = 0; k < layouts.size() && call.expression->names_axes && can_decompose(call); ++k) {
      const ExtentList own = list_of(layouts[k].shape.extents());
      call.is_split |= is_ordinary_output(call.expression->kinds[k]) && own.size() == call.extents.size() &&
                       own != call.extents &&
                       (call.expression->scans || own != per_group_extents(any, call.extents));
    }
    return;
  }
  const std::string_view what = differ ? "runs along several sets of axes" : "has both scans and reductions";
  if (program.opaque_text) {
    program.source->tokens[program.opaque_text->first_declined].reject(
        fmt::format("the text {}, so it takes several kernels, but this is outside the subset that can be "
                    "split among them; "
                    "write it without this, or make two calls",
                    what));
  }
  if (const auto raw = std::ranges::find_if(call.expression->kinds, is_raw);
      raw != call.expression->kinds.end()) {
    const auto operand = raw - call.expression->kinds.begin();
    fail_for(operand, ErrorCode::invalid_argument,
             "the text {}, so it takes several kernels, and {} cannot be raw; make it indexed", what,
             call.expression->name_of(operand));
  }
}

/// The axes that each output is taken to be without, if it has fewer than the call.
std::vector<std::uint32_t> lackable_axes(const Call& call, Span<Layout> layouts) {
  // NOLINTNEXTLINE(modernize-return-braced-init-list): braces would list two elements.
  if (!call.is_split) return std::vector(layouts.size(), call.reduced_axes);
  const ir::Program& program = call.expression->program;
  std::vector<Shaped<std::int64_t>> inputs;
  for (std::size_t operand = 0; operand < layouts.size(); ++operand) {
    if (call.expression->kinds[operand] == OperandKind::in)
      inputs.push_back(shaped(*call.expression, layouts, operand));
  }
  return reduced_axes_of_outputs(program, axes_for(program, call.stated_axes, inputs, call.extents));
}

/// An output has the call's shape, or one value along the axes of the reductions that it comes from.
void place_output(Call& call, std::size_t operand, std::uint32_t lacked) {
  Call::Operand& output = call.operands[operand];
  const ExtentList own = list_of(output.shape.extents());
  if (own == call.extents) return;
  if (!call.reduces) {
    fail_for(operand, ErrorCode::shape,
             "outputs never broadcast, but {} has shape {} and the stated shape is {}",
             call.expression->name_of(operand), tuple_text(own), tuple_text(call.extents));
  }
  if (call.expression->scans && !call.is_split) {
    fail_for(operand, ErrorCode::shape,
             "output {} has shape {}, but a scan's outputs have the call's shape {}",
             call.expression->name_of(operand), tuple_text(own), tuple_text(call.extents));
  }
  if (call.is_split && own.size() == call.extents.size()) {
    const std::uint32_t ones = fusion::long_axes(call.extents) & ~fusion::long_axes(own);
    if (own == per_group_extents(ones, call.extents)) lacked = ones;
  }
  const ExtentList with_ones = per_group_extents(lacked, call.extents);
  ExtentList without;
  for (int axis = 0; axis < std::ssize(with_ones); ++axis) {
    if (!has_bit(lacked, axis)) without.push_back(with_ones[axis]);
  }
  if (own != with_ones && own != without) {
    fail_for(operand, ErrorCode::shape, "output {} has shape {}, but must have the call's shape {}{}",
             call.expression->name_of(operand), tuple_text(own), tuple_text(call.extents),
             lacked == 0 ? ""
                         : fmt::format(" or one value a group, as {} or {}", tuple_text(with_ones),
                                       tuple_text(without)));
  }
  ExtentList strides(with_ones.size());
  for (int axis = 0, kept = 0; axis < std::ssize(strides); ++axis) {
    if (!has_bit(lacked, axis)) strides[axis] = output.shape.strides()[own == without ? kept++ : axis];
  }
  output.shape = StridedShape(with_ones, strides, output.shape.offset());
  output.per_group = true;
  output.lacked_axes = lacked;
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
      fail_for(
          operand, ErrorCode::shape,
          "at extent 1 it is ambiguous whether {} grows with dynamic axis {} or broadcasts along it; give "
          "the layouts at a larger extent, such as {}",
          call.expression->name_of(operand), axis, dynamic.max_extent);
    }
    const std::uint32_t lacked = call.operands[operand].lacked_axes;
    const bool may_be_reduced =
        call.is_split
            ? given == 1
            : !call.expression->scans &&
                  std::ranges::equal(shape.extents(), per_group_extents(call.reduced_axes, shape.extents()));
    if (is_written(kind) && !has_bit(lacked, axis) && call.is_reduced(axis) && dynamic.max_extent > 1 &&
        may_be_reduced) {
      fail_for(operand, ErrorCode::shape,
               "at extent 1 it is ambiguous whether output {} grows with dynamic axis {} or has one value a "
               "group; give the layouts at a larger extent, such as {}",
               call.expression->name_of(operand), axis, dynamic.max_extent);
    }
    shape = StridedShape(per_group_extents(lacked, call.extents), shape.strides(), shape.offset());
  }
}

/// Notes whether an input, which was given with the shape `own`, has one value for a whole group.
void note_group_input(const Call& call, Call::Operand& input, const StridedShape& own) {
  const int lacking = input.shape.rank() - own.rank();
  std::uint32_t lacked = 0;
  for (int axis = 0; axis < input.shape.rank(); ++axis) {
    const bool grows = std::ranges::count(call.dynamic_axes, axis) > 0 && input.shape.stride(axis) != 0;
    if (axis < lacking || (own.extent(axis - lacking) == 1 && !grows)) lacked |= bit(axis);
  }
  if (!call.is_split && (call.reduced_axes & ~lacked) != 0) return;
  input.broadcasts_in_group = true;
  input.lacked_axes = call.is_split ? lacked : call.reduced_axes;
  if (group_size(input.lacked_axes, call.extents) > 0) return;
  input.shape = StridedShape(per_group_extents(input.lacked_axes, call.extents), input.shape.strides(),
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
    const std::string owner = operand < 0 ? "the call" : call.expression->name_of(operand);
    const std::string need =
        is_exact
            ? fmt::format(
                  "gives it {} coordinate(s); give one for each axis, or use {}[n] for a row-major position",
                  rank, owner)
            : fmt::format("asks for an axis that needs rank {}", rank);
    throw Error(ErrorCode::shape,
                fmt::format("{} has shape {}, but {} {}", owner, tuple_text(extents), where.line(), need),
                {operand < 0 ? std::nullopt : std::optional(operand), where.place()});
  }
}

void check_output(const Call& call, std::size_t operand) {
  const StridedShape& shape = call.operands[operand].shape;
  const std::string& name = call.expression->name_of(operand);
  const Overlaps answer = overlaps_itself(shape);
  if (answer == Overlaps::undecided) {
    fail_for(operand, ErrorCode::overlap_undecided,
             "deciding whether output {}, {}, overlaps itself would take too long", name, to_string(shape));
  }
  if (answer == Overlaps::yes) {
    fail_for(operand, ErrorCode::overlap, "output {}, {}, overlaps itself{}", name, to_string(shape),
             call.dynamic_axes.empty()
                 ? "; each of its elements needs a place of its own"
                 : " at the largest extents; strides stay as prepared, so they must leave "
                   "room or be declared to vary");
  }
}

Specialization specialization_for(const Call& call) {
  Specialization wanted{.dtypes = {}, .long_axes = 0, .merges = merges_for(call)};
  wanted.rank = static_cast<int>(call.extents.size());
  wanted.stated_axes = call.stated_axes;
  for (const Call::Operand& operand : call.operands) wanted.dtypes.push_back(operand.dtype);
  for (std::size_t axis = 0; axis < call.extents.size(); ++axis)
    wanted.long_axes |= call.extents[axis] > 1 ? bit(axis) : 0;
  return wanted;
}

void check_prepare_options(const Expression& expression, const PrepareOptions& options) {
  const std::vector<OperandKind>& kinds = expression.kinds;
  if (options.alignment < 0 || std::popcount(static_cast<unsigned>(options.alignment)) > 1) {
    fail(ErrorCode::invalid_argument,
         "the promised alignment is {}, but must be a power of two, or 0 for none", options.alignment);
  }
  const auto exists = [&](int operand) { return operand >= 0 && operand < std::ssize(kinds); };
  for (const auto [output, input] : options.overlap) {
    if (!exists(output) || !exists(input)) {
      fail(ErrorCode::invalid_argument,
           "overlap is declared between operands {} and {}, but there are only {}, counted from 0", output,
           input, kinds.size());
    }
    if (!is_written(kinds[output]) || is_written(kinds[input])) {
      fail_for(
          is_written(kinds[output]) ? input : output, ErrorCode::invalid_argument,
          "overlap is declared between {} and {}, but must name an output, then an operand that is only read",
          expression.name_of(output), expression.name_of(input));
    }
    if (std::ranges::count(options.strides, input, &DynamicStrides::operand) > 0) {
      fail_for(
          input, ErrorCode::invalid_argument,
          "{} is declared both to overlap and to have strides that vary; copy it aside with an op of its own",
          expression.name_of(input));
    }
  }
}

}  // namespace

bool needs_stated_shape(const Expression& expression) {
  const Inputs& uses = expression.uses;
  const bool has_position =
      uses.uses_flat_index || uses.coordinates != 0 || uses.uses_any_axis || uses.uses_extents;
  return (has_position || std::ranges::any_of(expression.kinds, is_indexed)) &&
         std::ranges::none_of(expression.kinds, is_ordinary);
}

Call make_call(std::shared_ptr<const Expression> expression, Span<Layout> layouts,
               const PrepareOptions& options, const Domain& domain) {
  const std::vector<OperandKind>& kinds = expression->kinds;
  if (layouts.size() != kinds.size()) {
    fail(ErrorCode::invalid_argument, "the expression has {} operand(s), {} to {}, but the call gives {}",
         kinds.size(), expression->name_of(0), expression->name_of(kinds.size() - 1), layouts.size());
  }
  check_reduce_axes(*expression, domain.reduce_axes);
  check_prepare_options(*expression, options);
  const int alignment =
      options.alignment == 0 ? useful_alignment : std::min(options.alignment, useful_alignment);

  Call call;
  call.extents =
      domain.extents ? *domain.extents : implied_extents(*expression, layouts, !expression->passes.empty());
  call.expression = std::move(expression);
  set_axes(call, domain, layouts);
  const std::vector<std::uint32_t> lackable = lackable_axes(call, layouts);
  for (std::size_t operand = 0; operand < layouts.size(); ++operand) {
    const auto& [dtype, shape] = layouts[operand];
    const bool stretches = is_ordinary(kinds[operand]) && !is_written(kinds[operand]);
    if (stretches) check_stretches(shaped(*call.expression, layouts, operand), call.extents);
    call.operands.push_back(
        {dtype, stretches ? shape.broadcast(call.extents) : shape, std::max(alignment, size_of(dtype))});
    if (is_ordinary_output(kinds[operand])) place_output(call, operand, lackable[operand]);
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
  call.expression = specialize(call.expression, specialization_for(call));
  check_groups(call, call.extents);
  check_group_outputs(call);
  return call;
}

std::shared_ptr<const Expression> expression_for_cpu(const Call& call) {
  if (!call.reduces || call.batch_invariant) return call.expression;
  Specialization wanted = specialization_for(call);
  if (!wanted.merges.softmax || wanted.merges.moments) return call.expression;
  wanted.merges.softmax = false;
  return specialize(call.expression, std::move(wanted));
}

}  // namespace scalarjit
