#include "cli/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <embedded/suites.hpp>

#include "bench/case_kernel.hpp"
#include "cases/case_file.hpp"
#include "cases/input_file.hpp"
#include "cases/random_cases.hpp"
#include "cases/syntax.hpp"
#include "cases/within.hpp"
#include "codegen/inspect.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "program/steps.hpp"
#include "runtime/backend.hpp"

namespace scalarjit::cli {
namespace {

/// Reads TYPE=VALUE, or a value alone, which has the widest type of its kind.
void add_scalar_argument(std::string_view text, Case& item) {
  constexpr std::array widest = {DType::i64, DType::u64, DType::f64, DType::c128};
  const std::size_t mark = text.find_first_of("=:");
  const bool is_typed = mark != std::string_view::npos;
  const Scalar& value = item.scalars.emplace_back(parse_scalar(is_typed ? text.substr(mark + 1) : text));
  item.options.scalars.push_back(is_typed ? parse_dtype(text.substr(0, mark))
                                          : widest.at(value.value().index()));
}

void override_options(const KernelArguments& arguments, KernelOptions& options) {
  options.fast_math |= arguments.fast_math;
  options.batch_invariant |= arguments.batch_invariant;
  if (!arguments.reduce_axes.empty())
    options.reduce_axes = parse_argument("--reduce-axes", [&] { return parse_axes(arguments.reduce_axes); });
  if (!arguments.out_of_range.empty()) {
    options.out_of_range =
        parse_argument("--out-of-range", [&] { return parse_out_of_range(arguments.out_of_range); });
  }
  Tuning& tuning = options.tuning;
  if (!arguments.schedule.empty()) {
    tuning.schedule = parse_argument("--schedule", [&] { return parse_schedule(arguments.schedule); });
  }
  if (!arguments.tile.empty())
    tuning.tile = parse_argument("--tile", [&] { return parse_integers(arguments.tile); });
  if (arguments.threads != 0) tuning.threads = arguments.threads;
  tuning.two_passes |= arguments.two_passes;
}

bool has_expression(const KernelArguments& arguments) {
  return !arguments.words.empty() || !arguments.expression_file.empty();
}

Case typed_case(const KernelArguments& arguments) {
  Case item = kernel_case(arguments);
  if (!arguments.shape) throw UsageError("an expression needs --shape, as in --shape 4096,4096");
  item.shape = parse_argument("--shape", [&] { return parse_integers(*arguments.shape); });
  for (const std::string& word : operand_words(arguments)) {
    const std::string name = fmt::format("{} ('{}')", item.name_of(item.operands.size()), word);
    item.operands.push_back(parse_argument(name, [&] { return parse_operand(word, item.shape); }));
  }
  const std::size_t count = read_expression(item.expression, item.options)->kinds.size();
  if (item.operands.size() != count) {
    throw UsageError(
        fmt::format("the expression has {} operand(s), but the command gives {}; write each as "
                    "DTYPE[:STRIDES][@OFFSET]",
                    count, item.operands.size()));
  }
  item.bytes = least_traffic(item);
  return item;
}

std::vector<Case> gather_cases(const CaseArguments& arguments) {
  const KernelArguments& kernel = arguments.kernel;
  if (has_expression(kernel)) {
    if (arguments.files.empty() && arguments.fusion.empty() && arguments.random == 0)
      return {typed_case(kernel)};
    throw UsageError(
        "--cases, --fusion and --random stand in for the expression and its operands; give one or the other");
  }
  if (kernel.shape || !kernel.scalars.empty() || !kernel.kinds.empty() || !kernel.preamble.empty() ||
      !kernel.preamble_file.empty() || !kernel.operand_names.empty() || !kernel.scalar_names.empty()) {
    throw UsageError(
        "--shape, --scalar, --kinds, names and a preamble go with an expression, and there is none");
  }
  if (!names_cases(arguments)) return parse_cases(embedded::everyday, "everyday.json");
  std::vector<Case> cases;
  const auto add = [&](const std::vector<Case>& more) {
    cases.insert(cases.end(), more.begin(), more.end());
  };
  for (const std::string& file : arguments.files) add(read_cases(file));
  if (!arguments.fusion.empty())
    add(within(arguments.fusion, [&] { return program::cases_of(read_fusion(arguments.fusion)); }));
  add(random_cases(arguments.random, arguments.seed, arguments.random_work));
  if (cases.empty())
    throw std::runtime_error(fmt::format(
        "{} has no cases",
        arguments.files.empty() ? arguments.fusion : fmt::to_string(fmt::join(arguments.files, " and "))));
  return cases;
}

/// A whole name or family picks only that, though it may be part of other names.
std::vector<Case> pick_cases(const std::vector<Case>& cases, const std::vector<std::string>& wanted) {
  std::vector<bool> picked(cases.size(), wanted.empty());
  for (const std::string& text : wanted) {
    const auto is_named = [&](const Case& item) { return item.name == text || item.family == text; };
    const bool is_whole = std::ranges::any_of(cases, is_named);
    bool found = false;
    for (std::size_t k = 0; k < cases.size(); ++k) {
      if (is_whole ? is_named(cases[k]) : cases[k].name.find(text) != std::string::npos)
        picked[k] = found = true;
    }
    if (!found) throw UsageError(fmt::format("--only: no case has '{}' as its family or in its name", text));
  }
  std::vector<Case> result;
  for (std::size_t k = 0; k < cases.size(); ++k) {
    if (picked[k]) result.push_back(cases[k]);
  }
  return result;
}

}  // namespace

Case kernel_case(const KernelArguments& arguments) {
  if (!has_expression(arguments)) throw UsageError("give an expression, such as '*x0 = *x1', or --expr-file");
  Case item;
  item.name = "expression";
  item.expression = arguments.expression_file.empty()
                        ? arguments.words[0]
                        : read_text_file(arguments.expression_file, max_text_bytes);
  item.options.preamble = arguments.preamble_file.empty()
                              ? arguments.preamble
                              : read_text_file(arguments.preamble_file, max_text_bytes);
  for (const std::string& text : arguments.scalars)
    parse_argument("--scalar", [&] { add_scalar_argument(text, item); });
  for (const std::string& text : arguments.kinds) {
    item.options.kinds.push_back(parse_argument("--kinds", [&] { return parse_kind(text); }));
  }
  item.options.operand_names = arguments.operand_names;
  item.options.scalar_names = arguments.scalar_names;
  override_options(arguments, item.options);
  return item;
}

std::vector<std::string> operand_words(const KernelArguments& arguments) {
  return {arguments.words.begin() + (arguments.expression_file.empty() ? 1 : 0), arguments.words.end()};
}

Fusion read_fusion(const std::string& path) { return Fusion::load(read_text_file(path)); }

bool names_cases(const CaseArguments& arguments) {
  return has_expression(arguments.kernel) || !arguments.files.empty() || !arguments.fusion.empty() ||
         arguments.random > 0;
}

std::vector<Case> select_cases(const CaseArguments& arguments) {
  std::vector<Case> cases = pick_cases(gather_cases(arguments), arguments.only);
  for (Case& item : cases) {
    override_options(arguments.kernel, item.options);
    item.direct |= arguments.direct;
    if (!arguments.scale.empty())
      item = scaled(item, parse_argument("--scale", [&] { return parse_bytes(arguments.scale); }));
  }
  return cases;
}

Architecture choose_architecture(const std::string& name) {
  if (!name.empty()) return parse_argument("--arch", [&] { return parse_architecture(name); });
  return cuda_device_count() > 0 ? backend_for(Device::cuda()).architecture() : Architecture{};
}

Device parse_backend(const std::string& name) {
  const std::string word = lower_case(name);
  if (word == "host") return Device::host();
  if (word == "simulator") return Device::simulator();
  Device device = Device::cuda();
  if (word.starts_with("cuda:")) std::from_chars(word.data() + 5, word.data() + word.size(), device.index);
  if (word == "cuda" || word == to_string(device)) return device;
  throw UsageError(
      fmt::format("--backend: unknown backend '{}'; write host, simulator, cuda or cuda:N", name));
}

Inspection inspect_case(const Case& item, Architecture architecture) {
  if (item.batch != 0) return inspect_plan(planner_input(item), plan_options(item, architecture));
  const ScalarKernel kernel = kernel_of(item);
  return item.direct ? kernel.inspect_call(item.operands, to_string(architecture))
                     : kernel.inspect(item.operands, to_string(architecture), item.prepare);
}

}  // namespace scalarjit::cli
