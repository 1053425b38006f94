#include "program/explain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/text.hpp"
#include "fusion/memory.hpp"

namespace scalarjit::program {
namespace {

std::string size_text(double bytes) {
  return bytes < 1e4   ? fmt::format("{:.0f} bytes", bytes)
         : bytes < 1e7 ? fmt::format("{:.0f} kB", bytes / 1e3)
                       : fmt::format("{:.0f} MB", bytes / 1e6);
}

std::string step_text(const Description& description, const Steps& steps, std::size_t number) {
  const fusion::Step& step = steps.partition.steps[number];
  std::string text = fmt::format("\nstep {}: ", number + 1);
  if (is_external(step)) {
    text += "external\n";
  } else {
    const std::vector<int>& axes = step.options.reduce_axes;
    text += fmt::format("a kernel over {}{}, which moves {}\n", tuple_text(step.extents),
                        axes.empty()          ? ""
                        : axes[0] == all_axes ? " along all"
                                              : fmt::format(" along {}", fmt::join(axes, ", ")),
                        size_text(step.traffic));
  }
  const auto row = [&](std::string_view label, std::string_view value) {
    text += fmt::format("  {:8} {}\n", label, value);
  };
  std::vector<std::string> nodes;
  for (const int origin : step.origins) nodes.push_back(description.name_of(origin));
  row("does", fmt::to_string(fmt::join(nodes, ", ")));
  for (std::size_t k = 0; k < step.operands.size(); ++k) {
    const auto& [buffer, layout, kind] = step.operands[k];
    const int argument = steps.partition.buffers[buffer].argument;
    row(k < step.options.operand_names.size() ? step.options.operand_names[k] : fmt::format("x{}", k),
        fmt::format("{} {} {} of {}", name_of(kind), name_of(layout.dtype), to_string(layout.shape),
                    argument == fusion::no_number ? fmt::format("temporary {}", buffer)
                                                  : description.name_of(steps.arguments[argument].node)));
  }
  std::string_view label = "text";
  for (std::size_t start = 0, end = 0; start < step.text.size(); start = end + 1, label = "") {
    end = std::min(step.text.find('\n', start), step.text.size());
    row(label, std::string_view(step.text).substr(start, end - start));
  }
  if (step.whole && !is_external(step))
    row("ends", "its text is opaque or long, or it has raw operands, a tuning or batch_invariant");
  for (const std::string& ending : step.endings) row("ends", ending);
  return text;
}

}  // namespace

std::string explain_steps(const Description& description, const Steps& steps) {
  const std::vector<fusion::Step>& all = steps.partition.steps;
  double traffic = 0;
  for (const fusion::Step& step : all) traffic += is_external(step) ? 0 : step.traffic;
  const auto externals = std::ranges::count_if(all, is_external);
  std::string text = fmt::format(
      "{} node(s) as {} kernel(s) and {} external step(s). The kernels move {}, and the temporaries share "
      "{}.\n",
      description.nodes.size(), std::ssize(all) - externals, externals, size_text(traffic),
      size_text(static_cast<double>(fusion::plan_memory(steps.partition.buffers, {}).bytes)));
  for (std::size_t number = 0; number < all.size(); ++number) text += step_text(description, steps, number);
  return text;
}

}  // namespace scalarjit::program
