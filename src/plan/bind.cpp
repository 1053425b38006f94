#include "plan/bind.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/scalar.hpp"

namespace scalarjit {
namespace {

/// Appends the numbers that vary to a parameter block, each at its natural alignment.
class ParameterWriter final : public FieldSink {
 public:
  ParameterWriter(std::byte* block, std::size_t offset) : block_(block), offset_(offset) {}

  void put(Owner /*owner*/, std::string_view /*name*/, NumberType type, std::span<const Number> numbers,
           bool /*is_array*/) override {
    for (const auto [value, varies] : numbers) {
      if (!varies) continue;
      switch (type) {
        case NumberType::i32:
        case NumberType::u32: append(static_cast<std::uint32_t>(value)); break;
        case NumberType::i64:
        case NumberType::u64: append(value); break;
        case NumberType::divisor32: append_divisor<std::uint32_t>(value); break;
        case NumberType::divisor64: append_divisor<std::uint64_t>(value); break;
      }
    }
  }

  [[nodiscard]] std::size_t end() const { return offset_; }

 private:
  template <class T>
  void append(T value) {
    offset_ = (offset_ + sizeof value - 1) & ~(sizeof value - 1);
    std::memcpy(block_ + offset_, &value, sizeof value);
    offset_ += sizeof value;
  }

  template <class Count>
  void append_divisor(std::int64_t divisor) {
    const auto [value, multiplier, shift] = reciprocal_of(static_cast<Count>(divisor));
    append(value);
    append(multiplier);
    append(shift);
  }

  std::byte* block_;
  std::size_t offset_;
};

class FieldCollector final : public FieldSink {
 public:
  void put(Owner owner, std::string_view name, NumberType type, std::span<const Number> numbers,
           bool is_array) override {
    Field& field = fields.emplace_back(Field{owner, name, type, is_array, {}});
    for (const auto [value, varies] : numbers)
      field.values.push_back(varies ? std::nullopt : std::optional(value));
  }

  std::vector<Field> fields;
};

class FieldDiscarder final : public FieldSink {
 public:
  void put(Owner /*owner*/, std::string_view /*name*/, NumberType /*type*/,
           std::span<const Number> /*numbers*/, bool /*is_array*/) override {}
};

/// No dynamic extent is 0, unless its axis is reduced.
Grid list_fields(const Binding& binding, Span<std::int64_t> dynamic_extents, Step step, FieldSink& sink) {
  NumberLister lister(binding.sizing, dynamic_extents, step, sink);
  return std::visit([&](const auto& plan) { return plan.list_numbers(lister); }, binding.plan);
}

bool has_no_groups(const Binding& binding, Span<std::int64_t> extents) {
  const Problem& problem = binding.sizing.problem;
  // Partial sums of no groups must still be set to 0.
  for (std::size_t k = 0; k < extents.size() && !problem.has_partial_sums(); ++k) {
    if (extents[k] == 0 && (problem.reduced_axes >> binding.sizing.dynamic_axes[k] & 1U) == 0) return true;
  }
  return problem.is_empty;
}

std::byte* origin_of(const Binding& binding, Span<void*> pointers, std::size_t slot) {
  return static_cast<std::byte*>(pointers[slot]) + binding.origins[slot];
}

Geometry bind_link(const BoundPlan& plan, Span<void*> pointers, Span<Scalar> scalars,
                   Span<std::int64_t> extents, std::byte* parameters, Step step) {
  const Link& link = plan.chain[find_link(plan, step.number)];
  auto* const scratch =
      const_cast<std::byte*>(static_cast<const std::byte*>(step.scratch));  // NOLINT(*-const-cast)
  std::array<void*, max_operands> own_pointers{};
  for (std::size_t k = 0; k < link.places.size(); ++k)
    own_pointers[k] = link.places[k] < 0 ? scratch + link.offsets[k] : pointers[link.places[k]];
  std::array<std::int64_t, max_rank> own_extents{};
  std::ranges::transform(link.extents, own_extents.begin(), [&](int position) { return extents[position]; });
  const fusion::ScalarValues own_scalars(link.scalars, scalars, extents);
  return bind_kernel(link.plan, {own_pointers.data(), link.places.size()}, own_scalars,
                     {own_extents.data(), link.extents.size()}, parameters,
                     {step.number, scratch + link.scratch_offset, step.shapes, link.places});
}

}  // namespace

std::vector<Field> lay_out_parameters(Binding& binding, const std::vector<DType>& scalars) {
  std::int64_t offset = std::ssize(binding.origins) * std::int64_t{sizeof(void*)};
  std::int64_t alignment = sizeof(void*);
  for (const DType dtype : scalars) {
    const int size = size_of(carrier_of(dtype));
    binding.scalar_offsets.push_back(round_up(offset, size));
    offset = round_up(offset, size) + size;
    alignment = std::max<std::int64_t>(alignment, size);
  }
  binding.numbers_offset = offset;

  Sizes largest;
  for (const int axis : binding.sizing.dynamic_axes)
    largest.push_back(std::max<std::int64_t>(binding.sizing.caller_extents[axis], 1));
  std::vector<std::byte> block(max_parameter_bytes);
  ParameterWriter writer(block.data(), binding.numbers_offset);
  binding.grid = list_fields(binding, largest, {}, writer);
  binding.parameters.assign(block.begin(),
                            block.begin() + round_up(static_cast<std::int64_t>(writer.end()), alignment));
  FieldDiscarder discarder;
  for (int step = 1; step < binding.grid.steps; ++step)
    binding.grid.blocks =
        std::max(binding.grid.blocks, list_fields(binding, largest, {step}, discarder).blocks);
  if (binding.grid.blocks > std::numeric_limits<std::int32_t>::max()) {
    fail(ErrorCode::limit, "{} elements would take {} blocks, past the limit of 2^31",
         binding.sizing.problem.count(), binding.grid.blocks);
  }

  FieldCollector collector;
  list_fields(binding, largest, {}, collector);
  return std::move(collector.fields);
}

std::size_t scratch_used(const BoundPlan& plan, Span<std::int64_t> extents, Span<StridedShape> shapes) {
  if (plan.scratch_bytes == 0 || extents.empty() || !plan.chain.empty()) return plan.scratch_bytes;
  if (has_no_groups(*plan.binding, extents)) return 0;
  FieldDiscarder sink;
  return static_cast<std::size_t>(
      list_fields(*plan.binding, extents, {.shapes = shapes}, sink).scratch_bytes);
}

void set_fault_sink(BoundPlan& plan, FaultSink faults) {
  const auto binding = std::make_shared<Binding>(*plan.binding);
  binding->sizing.faults = faults;
  binding->scalar_offsets.clear();
  lay_out_parameters(*binding, plan.spec->expression->scalars);
  plan.binding = binding;
}

Geometry bind_kernel(const BoundPlan& plan, Span<void*> pointers, Span<Scalar> scalars,
                     Span<std::int64_t> extents, std::byte* parameters, Step step) {
  if (!plan.chain.empty()) return bind_link(plan, pointers, scalars, extents, parameters, step);
  const Binding& binding = *plan.binding;
  std::memcpy(parameters, binding.parameters.data(), binding.parameters.size());
  for (std::size_t k = 0; k < scalars.size(); ++k) {
    store_scalar(scalars[k], plan.spec->expression->program.scalars[k].name,
                 plan.spec->expression->scalars[k], parameters + binding.scalar_offsets[k]);
  }
  Geometry geometry{0, static_cast<std::uint32_t>(plan.spec->config.threads),
                    static_cast<std::uint32_t>(binding.grid.shared_bytes),
                    static_cast<std::uint32_t>(binding.parameters.size()), plan.spec->config.cluster};
  if (has_no_groups(binding, extents)) return geometry;

  for (std::size_t slot = 0; slot < pointers.size(); ++slot) {
    const std::byte* origin = origin_of(binding, pointers, slot);
    std::memcpy(parameters + slot * sizeof origin, &origin, sizeof origin);
  }
  const bool is_fixed = extents.empty() && binding.grid.steps == 1 && step.shapes.empty();
  ParameterWriter writer(parameters, binding.numbers_offset);
  geometry.blocks = static_cast<std::uint32_t>(
      (is_fixed ? binding.grid : list_fields(binding, extents, step, writer)).blocks);
  return geometry;
}

DenseCopy bind_copy(const BoundPlan& plan, Span<void*> pointers, Span<std::int64_t> extents) {
  const Binding& binding = *plan.binding;
  if (has_no_groups(binding, extents)) return {};
  const Problem::Axis& axis = binding.sizing.problem.axes[0];
  const Problem::Operand& output = binding.sizing.problem.operands[0];
  const std::int64_t count = axis.multiple * (axis.dynamic < 0 ? 1 : extents[axis.dynamic]);
  const std::int64_t lowest = std::min<std::int64_t>(0, (count - 1) * output.strides[0]);
  return {origin_of(binding, pointers, 0) + lowest, origin_of(binding, pointers, 1) + lowest,
          static_cast<std::size_t>(count * output.size)};
}

}  // namespace scalarjit
