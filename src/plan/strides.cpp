#include "plan/strides.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/fail.hpp"
#include "plan/common/access.hpp"
#include "plan/normalize.hpp"
#include "plan/search.hpp"

namespace scalarjit {
namespace {

/// A given stride below this is taken to stay as prepared, as that between a pixel's channels does.
constexpr std::int64_t short_stride_bytes = 64;
/// No run of a cell and no row of a tile reaches across this.
constexpr std::int64_t model_gap_bytes = 512;

/// What a kernel takes for granted about varying strides.
enum class Assume : std::uint8_t { alignment, order, nothing };

Sizes strides_of(const StridedShape& shape) { return {shape.strides().begin(), shape.strides().end()}; }

/// The stride that an axis outside this one needs. Throws if that overflows.
std::int64_t span_of(std::int64_t extent, std::int64_t stride) {
  return StridedShape({extent + 1}, {std::abs(stride)}).highest();
}

/// Whether an operand's elements change along one of the call's axes, given its extent there when prepared.
bool moves_along(const Call& call, std::size_t operand, int axis, std::int64_t prepared_extent) {
  const StridedShape& shape = call.operands[operand].shape;
  return shape.extent(axis) > 1 &&
         (prepared_extent != 1 || shape.stride(axis) != 0 || is_written(call.expression->kinds[operand]));
}

/// For each axis of a prepared layout, the call's. An output with one value a group may lack the reduced
/// ones.
Axes call_axes_of(const Call& call, std::size_t operand, int rank) {
  const bool lacks_reduced = call.operands[operand].per_group && rank < std::ssize(call.extents);
  Axes axes;
  for (int axis = 0; axis < std::ssize(call.extents); ++axis) {
    if (!lacks_reduced || !has_bit(call.operands[operand].lacked_axes, axis)) axes.push_back(axis);
  }
  return {axes.end() - rank, axes.end()};
}

void check_declaration(const Call& call, const DynamicStrides& declared, Span<Layout> prepared) {
  const auto [operand, rule, bound] = declared;
  if (operand < 0 || operand >= std::ssize(prepared)) {
    fail(ErrorCode::invalid_argument,
         "strides are declared to vary for operand {}, but there are only {}, counted from 0", operand,
         prepared.size());
  }
  const std::string& name = call.expression->name_of(operand);
  if (!is_ordinary(call.expression->kinds[operand])) {
    fail_for(operand, ErrorCode::invalid_argument,
             "strides are declared to vary for {}, but a raw or indexed operand cannot have such", name);
  }
  if (std::ranges::count(call.varying, operand, &VaryingStrides::operand) > 0)
    fail_for(operand, ErrorCode::invalid_argument, "the strides of {} are declared twice", name);
  if (rule != StrideRule::dense && rule != StrideRule::given)
    fail(ErrorCode::invalid_argument, "{} is not the number of a stride rule", static_cast<int>(rule));
  if (bound < 0)
    fail_for(operand, ErrorCode::invalid_argument, "the bound of {} is {}, but must be 0 or more", name,
             bound);
}

/// An operand's shape with a model in place of each stride that a kernel under this assumption cannot know.
void take_model(const Call& call, const VaryingStrides& varying, Assume assume, Call::Operand& operand) {
  const int size = size_of(operand.dtype);
  const bool is_dense = varying.rule == StrideRule::dense;
  operand.stays_dense = is_dense;
  Axes order = varying.order;
  for (const int axis : varying.call_axes) {
    // It was prepared with stride 0, but a run may give another.
    if (assume == Assume::nothing && !is_dense && axis >= 0 && !has(order, axis)) order.push_back(axis);
  }

  Sizes strides = strides_of(operand.shape);
  std::int64_t span = size;         // The model's bytes so far.
  std::int64_t fixed_bytes = size;  // The product of the extents so far that never change.
  bool follows_dynamic = false;
  for (const int axis : order) {
    const bool is_known = assume != Assume::nothing && !follows_dynamic &&
                          (is_dense || (operand.dynamic_stride_axes == 0 &&
                                        std::abs(strides[axis]) * size < short_stride_bytes));
    if (!is_known) {
      Alignment sure;
      sure &= assume == Assume::alignment || (assume == Assume::order && is_dense) ? fixed_bytes : size;
      const int step = std::max(sure.bytes(sector_bytes), assume == Assume::alignment ? chunk_bytes : 1);
      strides[axis] = (divide_up(span + model_gap_bytes, step) | 1) * step / size;
    } else if (operand.dynamic_stride_axes != 0) {
      strides[axis] = span / size;
    }
    if (!is_known || operand.dynamic_stride_axes != 0) operand.dynamic_stride_axes |= 1U << axis;
    span = span_of(operand.shape.extent(axis), strides[axis]) * size;
    follows_dynamic = has(call.dynamic_axes, axis);
    if (!follows_dynamic) fixed_bytes *= operand.shape.extent(axis);
  }
  operand.shape = StridedShape(operand.shape.extents(), strides, operand.shape.offset());
}

Call model_of(const Call& call, Assume assume) {
  Call model = call;
  for (const VaryingStrides& varying : call.varying)
    take_model(call, varying, assume, model.operands[varying.operand]);
  return model;
}

}  // namespace

void add_varying_strides(Call& call, const DynamicStrides& declared, Span<Layout> prepared) {
  check_declaration(call, declared, prepared);
  const StridedShape& own = prepared[declared.operand].shape;
  StridedShape& shape = call.operands[declared.operand].shape;
  VaryingStrides varying{declared, call_axes_of(call, declared.operand, own.rank()), {}};

  // Of two axes with one stride, the faster has extent 1. Failing that, the order is row-major. A stride of 0
  // at extent 1 says nothing, and wraps round to the last place.
  std::vector<std::pair<std::pair<std::uint64_t, bool>, int>> ranked;
  for (int axis = own.rank() - 1; axis >= 0; --axis) {
    int& call_axis = varying.call_axes[axis];
    if (!moves_along(call, declared.operand, call_axis, own.extent(axis))) {
      call_axis = -1;
    } else if (own.stride(axis) != 0 || own.extent(axis) <= 1) {
      const std::uint64_t stride = std::abs(own.stride(axis));
      ranked.push_back({{stride - 1, own.extent(axis) > 1}, call_axis});
    }
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.first; });

  Sizes strides = strides_of(shape);
  std::int64_t span = 1;
  const bool is_dense = declared.rule == StrideRule::dense;
  bool has_passed_dynamic = false;
  for (const auto& [rank, axis] : ranked) {
    varying.order.push_back(axis);
    has_passed_dynamic |= has(call.dynamic_axes, axis);
    if (is_dense && has_passed_dynamic && strides[axis] < 0) {
      fail_for(declared.operand, ErrorCode::invalid_argument,
               "{} runs backwards along axis {}, so its start would move with a dynamic extent; declare its "
               "strides given, and move its pointer",
               call.expression->name_of(declared.operand), axis);
    }
    if (is_dense || std::abs(strides[axis]) < span) strides[axis] = strides[axis] < 0 ? -span : span;
    span = span_of(shape.extent(axis), strides[axis]);
  }
  shape = StridedShape(shape.extents(), strides, shape.offset());
  call.varying.push_back(std::move(varying));
}

Variants variants_of(const Call& call, const PlanOptions& options) {
  Variants variants{
      .best = {model_of(call, Assume::alignment), options},
      .plain = {model_of(call, Assume::nothing),
                {options.architecture, Form::plain, {.schedule = Schedule::direct}, options.batch_bytes}}};
  for (Call::Operand& operand : variants.plain.call.operands) operand.alignment = size_of(operand.dtype);
  if (call.varying.empty()) return variants;

  const auto form_of = [&](const Variant& variant) {
    return form_for(normalize(variant.call, machine_for(options.architecture)), variant.options);
  };
  if (form_of(variants.best) == Form::plain) {
    variants.best = variants.plain;
    return variants;
  }
  variants.needs_plain = std::ranges::count(call.varying, StrideRule::given, &VaryingStrides::rule) > 0;
  Variant unaligned{model_of(call, Assume::order), options};
  if (std::ranges::equal(unaligned.call.operands, variants.best.call.operands, {}, &Call::Operand::shape,
                         &Call::Operand::shape)) {
    return variants;
  }
  // A kernel that finds the alignment as it runs serves for both.
  Variant general = unaligned;
  general.options.form = Form::general;
  if (form_of(general) == Form::general) {
    variants.best = std::move(general);
  } else {
    variants.unaligned = std::move(unaligned);
  }
  return variants;
}

}  // namespace scalarjit
