#include "program/instance.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>

#include "cases/within.hpp"
#include "plan/broadcast.hpp"
#include "runtime/all_cores.hpp"
#include "runtime/prepared_op.hpp"

namespace scalarjit::program {
namespace {

/// A temporary's alignment is sure, whatever the caller promises.
int alignment_for(const Steps& steps, const fusion::Step& step, int promised) {
  const auto is_temporary = [&](const fusion::Step::Operand& operand) {
    return steps.partition.buffers[operand.buffer].argument == fusion::no_number;
  };
  return std::ranges::all_of(step.operands, is_temporary) ? useful_alignment
                                                          : std::min(promised, useful_alignment);
}

/// Equal for steps that one op serves.
std::string key_of(const fusion::Step& step, int alignment) {
  const KernelOptions& options = step.options;
  std::string key =
      fmt::format("{} {} {} {} {} {} {}\n", step.whole.value_or(-1), alignment, options.fast_math,
                  name_of(options.out_of_range), fmt::join(options.reduce_axes, ","),
                  fmt::join(step.extents, ","), options.scalars.size());
  for (const DType dtype : options.scalars) key += name_of(dtype);
  for (const auto& [buffer, layout, kind] : step.operands)
    key += fmt::format("{} {} {}\n", name_of(kind), name_of(layout.dtype), to_string(layout.shape));
  return key + step.text;
}

PreparedOp prepare(const Steps& steps, const fusion::Step& step, Device device, int alignment) {
  std::vector<Layout> layouts;
  for (const auto& [buffer, layout, kind] : step.operands) layouts.push_back(layout);
  const PrepareOptions options{.alignment = alignment};
  const KernelOptions& own = step.options;
  Call call = make_call(read_expression(step.text, own), layouts, options,
                        {step.extents, own.reduce_axes, own.batch_invariant});
  return prepare_call(backend_for(device), device, std::move(call), own.tuning, options,
                      steps.is_dynamic ? Form::run_time : Form::constant);
}

}  // namespace

Instance::Instance(const Description& description, Span<std::int64_t> extents, Device device,
                   const ProgramOptions& options)
    : steps(find_steps(description, extents)) {
  const std::vector<fusion::Step>& all = steps.partition.steps;
  std::map<std::string, std::size_t> known;
  std::vector<const fusion::Step*> different;
  std::vector<std::size_t> numbers(all.size());
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (is_external(all[k])) continue;
    numbers[k] =
        known.try_emplace(key_of(all[k], alignment_for(steps, all[k], options.alignment)), different.size())
            .first->second;
    if (numbers[k] == different.size()) different.push_back(&all[k]);
  }
  auto made = make_on_all_cores(different.size(), [&](std::size_t k) {
    return prepare(steps, *different[k], device, alignment_for(steps, *different[k], options.alignment));
  });
  std::vector<PreparedOp> prepared;
  for (std::size_t k = 0; k < made.size(); ++k) {
    std::vector<std::string> nodes;
    for (const int origin : different[k]->origins) nodes.push_back(description.name_of(origin));
    prepared.push_back(within(fmt::to_string(fmt::join(nodes, ", ")), [&] { return made[k].get(); }));
  }

  std::vector<std::size_t> scratch_bytes;
  for (std::size_t k = 0; k < all.size(); ++k) {
    const std::optional<PreparedOp>& op =
        ops.emplace_back(is_external(all[k]) ? std::nullopt : std::optional(prepared[numbers[k]]));
    scratch_bytes.push_back(op ? op->workspace_size() : 0);
  }
  memory = fusion::plan_memory(steps.partition.buffers, scratch_bytes);
}

void Instance::run_kernel(std::size_t number, const std::function<void*(int)>& address_of,
                          Span<Scalar> scalars, void* scratch, Stream stream) const {
  const fusion::Step& step = steps.partition.steps[number];
  std::array<void*, max_operands> pointers{};
  std::ranges::transform(step.operands, pointers.begin(), address_of, &fusion::Step::Operand::buffer);
  const fusion::ScalarValues values(step.scalars, scalars, {});
  if (const std::optional<PreparedOp>& op = ops[number])
    op->run({.pointers = {pointers.data(), step.operands.size()}, .scalars = values, .workspace = scratch},
            stream);
}

}  // namespace scalarjit::program
