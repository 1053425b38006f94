#include "program/program.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "cases/within.hpp"
#include "plan/claims.hpp"
#include "program/explain.hpp"
#include "runtime/allocator.hpp"
#include "runtime/prepared_op.hpp"

namespace scalarjit {
namespace {

using program::Instance;

void check_address(const void* pointer, std::size_t alignment, std::string_view name) {
  if (reinterpret_cast<std::uintptr_t>(pointer) % alignment != 0)
    fail(ErrorCode::alignment, "{} is at {}, which is not aligned to {} bytes", name, pointer, alignment);
}

/// The workspace counts as one more output.
void check_memory(const Program::State& state, const Instance& instance, const RunArguments& run) {
  const std::vector<program::Argument>& arguments = instance.steps.arguments;
  if (run.pointers.size() != arguments.size()) {
    fail(ErrorCode::invalid_argument,
         "the program has {} inputs and outputs, but the run gives {} pointer(s)", arguments.size(),
         run.pointers.size());
  }
  const auto name_of_item = [&](std::size_t k) {
    return k == arguments.size() ? "the workspace" : state.description.name_of(arguments[k].node);
  };
  thread_local std::vector<Claim> claims;
  claims.clear();
  for (std::uint32_t k = 0; k < arguments.size(); ++k) {
    const auto& [node, layout, is_output, updated] = arguments[k];
    const auto alignment = static_cast<std::size_t>(std::max(size_of(layout.dtype), state.options.alignment));
    if (reinterpret_cast<std::uintptr_t>(run.pointers[k]) % alignment != 0)
      check_address(run.pointers[k], alignment, name_of_item(k));
    if (layout.shape.count() == 0) continue;
    if (run.pointers[k] == nullptr)
      fail(ErrorCode::invalid_argument, "{} has a null pointer, which only an empty one may",
           name_of_item(k));
    claims.push_back({k, 0, is_output || !updated.empty()});
  }
  check_address(run.workspace, workspace_alignment, "the workspace");
  const auto bytes = static_cast<std::int64_t>(instance.memory.bytes);
  if (run.workspace != nullptr && bytes > 0)
    claims.push_back({static_cast<std::uint32_t>(arguments.size()), 0, true});

  const std::int64_t stride = 1;
  const std::optional<Conflict> conflict = find_conflict(claims, [&](const Claim& claim) {
    if (claim.item == arguments.size())
      return Footprint{reinterpret_cast<std::uintptr_t>(run.workspace), 1, bytes, stride};
    const auto& [dtype, shape] = arguments[claim.item].layout;
    return Footprint{
        reinterpret_cast<std::uintptr_t>(run.pointers[claim.item]) + shape.offset() * size_of(dtype),
        size_of(dtype), shape.extents(), shape.strides()};
  });
  if (!conflict) return;
  const bool is_sure = conflict->answer == Overlaps::yes;
  fail(is_sure ? ErrorCode::overlap : ErrorCode::overlap_undecided,
       "{} is written, and {} {}; to change an input, use update", name_of_item(conflict->output.item),
       is_sure ? "overlaps" : "is too hard to tell apart from", name_of_item(conflict->other.item));
}

void check_steps(const Program::State& state, const Instance& instance, const RunArguments& run) {
  if (std::ssize(run.scalars) != state.description.scalars || !run.strides.empty()) {
    fail(ErrorCode::invalid_argument,
         "the program takes {} scalar(s) and no strides, but the run gives {} and {}",
         state.description.scalars, run.scalars.size(), run.strides.size());
  }
  for (std::size_t number = 0; number < instance.ops.size(); ++number) {
    const fusion::Step& step = instance.steps.partition.steps[number];
    if (const std::optional<PreparedOp>& op = instance.ops[number]) {
      if (!run.scalars.empty())
        check_scalar_values(*PreparedOp::State::of(*op).call.expression,
                            fusion::ScalarValues(step.scalars, run.scalars, {}));
    } else if (!state.description.nodes[step.origins[0]].step) {
      fail(ErrorCode::invalid_argument, "{} has no function to call",
           state.description.name_of(step.origins[0]));
    }
  }
}

}  // namespace

Program Program::State::compile(const program::Description& description, Device device,
                                const ProgramOptions& options) {
  if (options.alignment < 0 || std::popcount(static_cast<unsigned>(options.alignment)) > 1)
    fail(ErrorCode::invalid_argument,
         "the promised alignment is {}, but must be a power of two, or 0 for none", options.alignment);
  auto state = std::make_shared<State>();
  state->description = description;
  state->device = device;
  state->options = options;
  state->example = std::make_shared<Instance>(description, description.examples, device, options);
  return Program(std::move(state));
}

std::shared_ptr<const Instance> Program::State::instance_for(Span<std::int64_t> extents) {
  constexpr std::size_t capacity = 256;  // Trades memory against planning again, which compiles nothing.
  if (extents.size() != description.examples.size())
    fail(ErrorCode::invalid_argument, "the program has {} dynamic extent(s), but is given {}",
         description.examples.size(), extents.size());
  if (std::ranges::equal(extents, description.examples)) return example;
  const std::vector<std::int64_t> key(extents.begin(), extents.end());
  if (const std::lock_guard lock(mutex_); instances_.contains(key)) return instances_[key];

  auto made = std::make_shared<const Instance>(description, extents, device, options);
  const std::lock_guard lock(mutex_);
  if (instances_.try_emplace(key, made).second) by_age_.push_back(key);
  if (by_age_.size() > capacity) {
    instances_.erase(by_age_.front());
    by_age_.pop_front();
  }
  return made;
}

Program::Program(std::shared_ptr<State> state) : state_(std::move(state)) {}

void Program::run(const RunArguments& arguments, Stream stream) const {
  const std::shared_ptr<const Instance> instance = state_->instance_for(arguments.extents);
  check_memory(*state_, *instance, arguments);
  check_steps(*state_, *instance, arguments);
  const std::shared_ptr<void> own =
      allocate_scratch(device(), arguments.workspace == nullptr ? instance->memory.bytes : 0, stream);
  auto* const workspace = static_cast<std::byte*>(own ? own.get() : arguments.workspace);

  const fusion::Partition& partition = instance->steps.partition;
  const auto address = [&](int buffer) {
    const int argument = partition.buffers[buffer].argument;
    return argument == fusion::no_number ? workspace + instance->memory.buffers[buffer]
                                         : arguments.pointers[argument];
  };
  const std::function<void*(int)> address_of = std::cref(address);
  for (std::size_t number = 0; number < partition.steps.size(); ++number) {
    const fusion::Step& step = partition.steps[number];
    if (!program::is_external(step)) {
      instance->run_kernel(number, address_of, arguments.scalars,
                           workspace + instance->memory.scratch[number], stream);
      continue;
    }
    std::vector<TensorView> inputs;
    std::vector<TensorView> results;
    for (const auto& [buffer, layout, kind] : step.operands)
      (is_written(kind) ? results : inputs)
          .push_back({address(buffer), layout.dtype, layout.shape, device()});
    state_->description.nodes[step.origins[0]].step(inputs, results, stream);
  }
}

Device Program::device() const { return state_->device; }

std::size_t Program::workspace_size(Span<std::int64_t> extents) const {
  return state_->instance_for(extents)->memory.bytes;
}

std::size_t Program::kernel_count(Span<std::int64_t> extents) const {
  const std::shared_ptr<const Instance> instance = state_->instance_for(extents);
  return std::ranges::count_if(instance->ops,
                               [](const std::optional<PreparedOp>& op) { return op.has_value(); });
}

std::string Program::explain(Span<std::int64_t> extents) const {
  return explain_steps(state_->description,
                       (extents.empty() ? state_->example : state_->instance_for(extents))->steps);
}

}  // namespace scalarjit
