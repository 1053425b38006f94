#include "codegen/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/names.hpp"
#include "codegen/render.hpp"
#include "plan/numbers.hpp"
#include "plan/search.hpp"

namespace scalarjit {
namespace {

constexpr std::size_t max_alternatives = 6;

Sizes slowest_first(const Sizes& sizes) { return {sizes.rbegin(), sizes.rend()}; }

std::string reason_for(const Plan& plan, const PlanOptions& options) {
  const Problem& problem = plan.binding->problem;
  const Structure& structure = plan.spec->structure;
  if (plan.schedule == Schedule::none) return "there are no elements";
  if (plan.schedule == Schedule::memcpy) return "a same-type copy that is one contiguous block on both sides";
  if (options.tuning.schedule || !options.tuning.tile.empty()) return "the caller's override";
  if (takes_plain_kernel(problem, options)) return "the problem is small, so it shares the plain kernel";
  if (plan.schedule == Schedule::direct) return "every operand moves well enough through registers alone";
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    if (structure.routes[k].rows && !operand.order.empty() && operand.order[0] != 0) {
      return fmt::format("x{} runs along another axis than the output", operand.slot);
    }
  }
  return "the runs that the operands share are short or misaligned";
}

/// The cheapest few, and the cheapest of the other schedule however dear it is.
std::vector<Inspection::Alternative> alternatives(const Problem& problem, const PlanOptions& options) {
  std::vector<Inspection::Alternative> listed;
  const std::vector<Mapping> weighed = search_mappings(problem, options);
  const auto other = std::ranges::find_if(weighed, [&](const Mapping& mapping) {
    return mapping.structure.schedule != weighed[0].structure.schedule;
  });
  for (auto mapping = weighed.begin(); mapping != weighed.end(); ++mapping) {
    if (listed.size() < max_alternatives || mapping == other)
      listed.push_back({describe(*mapping), mapping->cost});
  }
  return listed;
}

}  // namespace

Inspection inspect_plan(const Call& call, const PlanOptions& options) {
  const Plan plan = make_plan(call, options);
  const Binding& binding = *plan.binding;
  const Problem& problem = binding.problem;
  const Structure& structure = plan.spec->structure;

  Inspection seen;
  seen.schedule = plan.schedule;
  seen.reason = reason_for(plan, options);
  seen.extents = problem.is_empty ? Sizes{0} : slowest_first(problem.extents);
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    seen.operands.push_back(
        {call.operands[k].dtype, call.expression->kinds[k], {}, "by the expression, through a pointer"});
  }
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    Inspection::Operand& shown = seen.operands[operand.slot];
    shown.strides = slowest_first(operand.strides);
    for (std::int64_t& stride : shown.strides) stride /= operand.size;
    shown.access = describe(structure.routes[k], operand.size);
  }
  seen.cell = slowest_first(structure.cell);
  seen.tile = structure.schedule == Schedule::tiled ? slowest_first(binding.mapping.tile) : seen.cell;
  seen.blocks = problem.is_empty ? 0 : binding.blocks;
  seen.threads = structure.threads;
  seen.shared_bytes = static_cast<int>(binding.mapping.shared_bytes);
  seen.index_bits = binding.wide_counts || binding.wide_offsets ? 64 : 32;
  seen.weighed = alternatives(problem, options);

  KernelSource source = render(*plan.spec);
  seen.kernel_name = std::move(source.name);
  seen.signature = fmt::format("{:016x}", std::hash<std::string>{}(signature_of(*plan.spec)));
  seen.source = std::move(source.text);
  return seen;
}

}  // namespace scalarjit
