#include <fmt/format.h>
#include <unistd.h>

#include <iostream>
#include <utility>

#include "bench/case_kernel.hpp"
#include "cases/case_file.hpp"
#include "cases/within.hpp"
#include "cli/arguments.hpp"
#include "cli/json_line.hpp"
#include "cli/output_file.hpp"
#include "codegen/render.hpp"
#include "compile/nvrtc.hpp"
#include "core/text.hpp"
#include "ir/dump.hpp"

// The subcommands that look at cases without running them.

namespace scalarjit::cli {
namespace {

std::vector<Case> required_cases(const CaseArguments& arguments) {
  if (!names_cases(arguments) && arguments.only.empty()) {
    throw UsageError("give an expression with --shape and its operands, or --cases FILE");
  }
  return select_cases(arguments);
}

std::string explanation_json(const Case& item, const Inspection& seen, Architecture architecture) {
  Json object = {{"name", item.name},
                 {"schedule", name_of(seen.schedule)},
                 {"reason", seen.reason},
                 {"architecture", to_string(architecture)},
                 {"extents", seen.extents},
                 {"operands", Json::array()},
                 {"tile", seen.tile},
                 {"cell", seen.cell},
                 {"blocks", seen.blocks},
                 {"threads", seen.threads},
                 {"shared_bytes", seen.shared_bytes},
                 {"index_bits", seen.index_bits},
                 {"weighed", Json::array()},
                 {"kernel", seen.kernel_name},
                 {"signature", seen.signature},
                 {"notes", seen.notes}};
  for (const Inspection::Operand& operand : seen.operands) {
    object["operands"].push_back({{"name", item.name_of(&operand - seen.operands.data())},
                                  {"dtype", name_of(operand.dtype)},
                                  {"kind", name_of(operand.kind)},
                                  {"strides", operand.strides},
                                  {"access", operand.access}});
  }
  for (const auto& [plan, cost] : seen.weighed) object["weighed"].push_back({{"plan", plan}, {"cost", cost}});
  return json_line(object);
}

std::string explanation_text(const Case& item, const Inspection& seen, Architecture architecture) {
  std::string text = fmt::format("{}, as a {} for {}\n", item.name,
                                 item.batch != 0 ? "batch's item"
                                 : item.direct   ? "direct call"
                                                 : "prepared op",
                                 to_string(architecture));
  const auto row = [&](std::string_view label, std::string_view value) {
    text += fmt::format("  {:12} {}\n", label, value);
  };
  row("schedule", fmt::format("{}: {}", name_of(seen.schedule), seen.reason));
  row("merged axes", tuple_text(seen.extents));
  for (std::size_t k = 0; k < seen.operands.size(); ++k) {
    const Inspection::Operand& operand = seen.operands[k];
    const std::string strides = !is_ordinary(operand.kind) ? "" : ", strides " + tuple_text(operand.strides);
    row(item.name_of(k),
        fmt::format("{} {}{}: {}", name_of(operand.kind), name_of(operand.dtype), strides, operand.access));
  }
  if (architecture.is_cpu()) {
    row("tile", tuple_text(seen.tile));
    row("blocks", fmt::format("{}, {}", seen.blocks,
                              seen.threads == 1 || seen.blocks <= 1 ? "on the calling thread"
                                                                    : "shared among threads"));
  } else {
    row("tile", fmt::format("{}, in cells of {}", tuple_text(seen.tile), tuple_text(seen.cell)));
    row("grid", fmt::format("{} blocks of {} threads, with {} bytes of shared memory", seen.blocks,
                            seen.threads, seen.shared_bytes));
    row("index width", fmt::format("{} bits", seen.index_bits));
  }
  row("kernel", seen.kernel_name);
  row("signature", seen.signature);
  for (const std::string& note : seen.notes) row("note", note);
  std::string_view label = "weighed";
  for (const auto& [plan, cost] : seen.weighed)
    row(std::exchange(label, ""), fmt::format("{:.3f}  {}", cost, plan));
  return text;
}

std::string kernel_code(const Case& item, Architecture architecture, const SourceArguments& arguments) {
  const BoundPlan plan = plan_of(item, architecture);
  const KernelSource kernel = render(*plan.spec);
  std::string result = arguments.kernel_only ? without_library(kernel) : kernel.text;
  if (arguments.emit != "cuda") {
    result = compile(
        nvrtc_recipe(kernel, architecture, arguments.emit == "ptx" ? NvrtcOutput::ptx : NvrtcOutput::cubin));
  }
  if (launches_kernel(plan.schedule)) return result;
  const std::string note = fmt::format(
      "// {}. This is the kernel that would serve instead.\n",
      plan.schedule == Schedule::memcpy ? "A memcpy serves this dense copy" : "There is nothing to do");
  if (arguments.emit != "cubin") return note + result;
  std::cerr << "scalarjit:" << note.substr(2);
  return result;
}

}  // namespace

void source(const SourceArguments& arguments) {
  const std::vector<Case> cases = required_cases(arguments.cases);
  if (cases.size() > 1) {
    throw UsageError(
        fmt::format("source shows one case, but there are {}; pick one with --only, as in --only {}",
                    cases.size(), cases[0].name));
  }
  if (arguments.kernel_only && arguments.emit != "cuda")
    throw UsageError("--kernel-only prints CUDA C++; leave out --emit");
  if (arguments.emit == "cubin" && arguments.output.empty() && isatty(STDOUT_FILENO) != 0) {
    throw UsageError("a cubin is not text; give -o FILE");
  }
  const Architecture architecture = choose_architecture(arguments.architecture);
  if (architecture.is_cpu() && (arguments.emit == "ptx" || arguments.emit == "cubin"))
    throw UsageError("the CPU has no PTX or cubin; leave out --emit, or give a GPU's --arch");
  const std::string result = arguments.emit == "ir" ? ir::dump(planner_input(cases[0]).expression->program)
                                                    : kernel_code(cases[0], architecture, arguments);
  if (arguments.output.empty()) {
    std::cout << result;
  } else {
    OutputFile(arguments.output, {result}).commit();
  }
}

void explain(const ExplainArguments& arguments) {
  const std::vector<Case> cases = required_cases(arguments.cases);
  const Architecture architecture = choose_architecture(arguments.architecture);
  if (!arguments.cases.fusion.empty() && !arguments.json)
    std::cout << read_fusion(arguments.cases.fusion).explain() << '\n';
  for (const Case& item : cases) {
    const Inspection seen = within(item.name, [&] { return inspect_case(item, architecture); });
    if (!arguments.json && &item != cases.data()) std::cout << '\n';
    std::cout << (arguments.json ? explanation_json : explanation_text)(item, seen, architecture);
  }
}

void print_cases(const CaseArguments& arguments) { std::cout << case_file_text(select_cases(arguments)); }

}  // namespace scalarjit::cli
