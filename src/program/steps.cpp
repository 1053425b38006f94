#include "program/steps.hpp"

#include <algorithm>
#include <utility>

#include "program/maker.hpp"
#include "runtime/scalar_kernel.hpp"

namespace scalarjit::program {
namespace {

Case case_of(const Steps& steps, std::size_t number) {
  const fusion::Step& step = steps.partition.steps[number];
  Case item;
  item.name = "step_" + std::to_string(number + 1);
  item.family = "fusion";
  item.expression = step.text;
  item.options = step.options;
  item.shape = step.extents;
  item.direct = steps.is_dynamic;
  for (const fusion::ScalarSource& source : step.scalars)
    item.scalars.push_back(std::holds_alternative<Scalar>(source) ? std::get<Scalar>(source) : Scalar(1));
  for (const fusion::Step::Operand& operand : step.operands) {
    const StridedShape& shape = operand.layout.shape;
    // A case's operand lies within its buffer.
    const std::int64_t below =
        std::min<std::int64_t>(shape.lowest(), 0) / useful_alignment - (shape.lowest() < 0 ? 1 : 0);
    item.operands.push_back({operand.layout.dtype,
                             {shape.extents(), shape.strides(), shape.offset() - below * useful_alignment}});
  }
  item.bytes = least_traffic(item);
  return item;
}

}  // namespace

Steps find_steps(const Description& description, Span<std::int64_t> extents) {
  GraphBuilder built = build_graph(description, extents);
  Steps steps{partition(std::move(built.graph)), {}, !extents.empty()};
  std::vector<int> places(built.arguments.size());
  for (const bool are_outputs : {false, true}) {
    for (std::size_t k = 0; k < places.size(); ++k) {
      if (built.arguments[k].is_output != are_outputs) continue;
      places[k] = static_cast<int>(steps.arguments.size());
      steps.arguments.push_back(built.arguments[k]);
    }
  }
  for (fusion::Buffer& buffer : steps.partition.buffers) {
    if (buffer.argument != fusion::no_number) buffer.argument = places[buffer.argument];
  }
  for (fusion::Step& step : steps.partition.steps) {
    if (!step.whole || !built.domains_of_calls.contains(*step.whole)) continue;
    const std::optional<ScalarKernel>& kernel = description.nodes[*step.whole].kernel;
    if (!kernel) continue;
    const ScalarKernel::State& state = ScalarKernel::State::of(*kernel);
    step.text = state.expression->text;
    step.options = options_of(*state.expression, state.tuning, state.domain);
    step.extents = built.domains_of_calls[*step.whole].extents.value_or(step.extents);
  }
  return steps;
}

std::vector<Case> cases_of(const Fusion& fusion) {
  const Description& description = Value::Maker::of(fusion)->description;
  const Steps steps = find_steps(description, description.examples);
  std::vector<Case> cases;
  for (std::size_t number = 0; number < steps.partition.steps.size(); ++number) {
    if (!is_external(steps.partition.steps[number])) cases.push_back(case_of(steps, number));
  }
  return cases;
}

}  // namespace scalarjit::program
