#include "codegen/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/notes.hpp"
#include "codegen/render.hpp"
#include "ir/dump.hpp"
#include "plan/bind.hpp"

namespace scalarjit {
namespace {

constexpr std::size_t max_alternatives = 6;

Sizes slowest_first(const Sizes& sizes) { return {sizes.rbegin(), sizes.rend()}; }

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char byte : text) {
    const bool is_space = byte == ' ' || byte == '\n';
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : byte;
  }
  return line;
}

std::string reason_for(const Call& call, const BoundPlan& bound, const PlanOptions& options) {
  const Problem& problem = bound.binding->sizing.problem;
  if (bound.schedule == Schedule::none) return "there are no elements";
  if (bound.schedule == Schedule::memcpy)
    return "a same-type copy that is one contiguous block on both sides";
  if (bound.chain.size() > 1)
    return fmt::format("it {} {} kernels that share {} bytes of scratch memory, and this is the main one",
                       call.is_split ? "takes" : "is quicker as", bound.chain.size(), bound.scratch_bytes);
  if ((options.tuning.schedule || !options.tuning.tile.empty()) && !problem.machine.is_cpu)
    return "the caller's override";
  if (form_for(problem, options) == Form::plain) return "the problem is small, so it shares the plain kernel";
  return std::visit([&](const auto& plan) { return plan.reason(problem); }, bound.binding->plan);
}

/// The cheapest few, and the cheapest of another schedule however dear it is.
std::vector<Inspection::Alternative> alternatives(const Problem& problem, const PlanOptions& options) {
  std::vector<Inspection::Alternative> listed;
  const Shortlist<Plan> shortlist = search_plans(problem, options);
  const auto other = std::ranges::find_if(
      shortlist, [&](const Weighed<Plan>& each) { return each.plan.index() != shortlist[0].plan.index(); });
  for (auto each = shortlist.begin(); each != shortlist.end(); ++each) {
    if (listed.size() < max_alternatives || each == other)
      listed.push_back({to_string(problem, each->plan), each->cost});
  }
  return listed;
}

}  // namespace

Inspection inspect_plan(const Call& call, const PlanOptions& options) {
  const BoundPlan plan = make_plan(call, options);
  const Binding& binding = *plan.binding;
  const Problem& problem = binding.sizing.problem;
  const Cells& cells = cells_of(binding.plan);

  Inspection seen;
  seen.schedule = plan.schedule;
  seen.reason = reason_for(call, plan, options);
  seen.extents = problem.is_empty ? Sizes{0} : slowest_first(problem.extents);
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    seen.operands.push_back({call.operands[k].dtype,
                             call.expression->kinds[k],
                             {},
                             is_ordinary(call.expression->kinds[k]) ? "by another kernel"
                             : is_indexed(call.expression->kinds[k])
                                 ? "by checked coordinates"
                                 : "by the expression, through a pointer"});
  }
  const auto main = std::ranges::find(plan.chain, plan.spec, [](const Link& link) { return link.plan.spec; });
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    std::vector<int> slots;
    for (const int slot : operand.slots()) {
      if (const int place = main == plan.chain.end() ? slot : main->places[slot]; place >= 0)
        slots.push_back(place);
    }
    if (slots.empty()) continue;
    Inspection::Operand& shown = seen.operands[slots[0]];
    const std::string& words = plan.spec->config.descriptions[k].words;
    if (operand.is<IndexedOperand>()) {
      if (is_ordinary(shown.kind)) shown.access = "in a loop";
      if (shown.access.find(words) == std::string::npos) shown.access += ", " + words;
      continue;
    }
    shown.strides = slowest_first(operand.strides);
    for (std::int64_t& stride : shown.strides) stride /= size_of(operand.dtype);
    std::vector<std::string_view> names;
    for (const int slot : slots) names.emplace_back(call.expression->name_of(slot));
    shown.access =
        slots.size() == 1 ? words : fmt::format("{}, {} together", words, fmt::join(names, " and "));
    for (const int slot : slots) seen.operands[slot] = shown;
  }
  seen.cell = slowest_first(cells.cell);
  seen.tile = slowest_first(std::visit([](const auto& own) { return own.owned_box(); }, binding.plan));
  seen.blocks = problem.is_empty ? 0 : binding.grid.blocks;
  seen.threads = cells.threads;
  seen.shared_bytes = static_cast<int>(binding.grid.shared_bytes);
  seen.index_bits = binding.sizing.wide_counts || binding.sizing.wide_offsets ? 64 : 32;
  seen.notes = call.expression->notes;
  std::ranges::copy(analysis::notes_on_speed(call.expression->program), std::back_inserter(seen.notes));
  for (std::size_t k = 0; k < plan.chain.size(); ++k) {
    const Binding& own = *plan.chain[k].plan.binding;
    seen.notes.push_back(fmt::format("kernel {} of {} runs '{}': {}", k + 1, plan.chain.size(),
                                     on_one_line(plan.chain[k].plan.spec->expression->text),
                                     to_string(own.sizing.problem, own.plan)));
  }
  seen.weighed =
      alternatives(problem, call.is_split ? PlanOptions{options.architecture, options.form} : options);

  KernelSource source = render(*plan.spec);
  seen.kernel_name = std::move(source.name);
  seen.signature = fmt::format("{:016x}", std::hash<std::string>{}(signature_of(*plan.spec)));
  seen.source = std::move(source.text);
  seen.ir = ir::dump(call.expression->program);
  return seen;
}

}  // namespace scalarjit
