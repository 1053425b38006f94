#include "tune/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "bench/case_kernel.hpp"
#include "cli/arguments.hpp"
#include "cli/output_file.hpp"
#include "core/spelling.hpp"
#include "runtime/backend.hpp"
#include "support/parallel.hpp"
#include "tune/fit.hpp"
#include "tune/gather.hpp"
#include "tune/sample.hpp"

namespace scalarjit::cli {
namespace {

/// Enough, beside the everyday suite, that a fit to them does as well on other seeds.
constexpr int default_random_cases = 200;

/// The positions of the weights with these names, or of all.
std::vector<std::size_t> weights_named(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (!find_weight(name))
      throw UsageError(fmt::format("--fit: there is no weight '{}'; the nearest is '{}'", name,
                                   nearest_word(name, weight_names())));
  }
  std::vector<std::size_t> positions;
  for (std::size_t k = 0; k < weight_names().size(); ++k) {
    if (names.empty() || std::ranges::count(names, weight_names()[k]) > 0) positions.push_back(k);
  }
  return positions;
}

std::vector<Case> cases_to_time(const TuneArguments& arguments) {
  if (names_cases(arguments.cases) || !arguments.cases.only.empty()) return select_cases(arguments.cases);
  if (!arguments.timings.empty() || !arguments.retimed.empty()) return {};
  CaseArguments random = arguments.cases;
  random.random = default_random_cases;
  std::vector<Case> cases = select_cases(arguments.cases);
  std::ranges::move(select_cases(random), std::back_inserter(cases));
  return cases;
}

/// For each case, plans that `all` has no timing for.
Timings sample_cases(const std::vector<Case>& cases, Architecture architecture, Timings all,
                     std::size_t most) {
  Timings wanted;
  for (const Case& item : cases) wanted.push_back(timings_of(all, architecture, item));
  run_in_parallel("planning", wanted.size(), [&](std::size_t k) {
    const Problem problem = problem_of(wanted[k]);
    const std::vector<Plan> plans =
        sample_plans(problem, plan_options(cases[k], architecture), wanted[k], most);
    wanted[k].timings.clear();
    for (const Plan& plan : plans) wanted[k].timings.push_back({to_string(problem, plan)});
  });
  return wanted;
}

void print_verdict(std::string_view when, const Verdict& verdict) {
  std::cout << fmt::format("{:7} mean regret {:.2f}%, worst {:.1f}% ({}); costs are {:.1f}% off\n", when,
                           100 * verdict.mean_regret, 100 * verdict.worst_regret, verdict.worst_case,
                           100 * verdict.error)
            << std::flush;
}

}  // namespace

void tune(const TuneArguments& arguments) {
  const std::vector<std::size_t> free = weights_named(arguments.fitted);
  const std::vector<Case> cases = cases_to_time(arguments);
  const bool times = !cases.empty() || !arguments.retimed.empty();
  if (times && arguments.output.empty() && arguments.saved_timings.empty())
    throw UsageError("give -o FILE for the weights, or --save-timings FILE");
  // A file that cannot be written should not cost minutes of timing.
  for (const std::string& path : {arguments.output, arguments.saved_timings}) {
    if (!path.empty()) const OutputFile trial(path, {});
  }
  const Weights start = weights_in_use();

  Timings all;
  for (const std::string& path : arguments.timings) read_timings(path, all);
  std::vector<std::string> faults;
  if (times) {
    const Device device = parse_backend(arguments.backend);
    Timings wanted = sample_cases(cases, backend_for(device).architecture(), all, arguments.plans);
    if (!arguments.retimed.empty()) read_timings(arguments.retimed, wanted);
    faults = gather_timings(device, wanted, arguments.seconds, all);
  }
  for (const std::string& fault : faults) std::cerr << "FAILED: " << fault << '\n';
  if (!arguments.saved_timings.empty()) OutputFile(arguments.saved_timings, {timings_text(all)}).commit();

  const std::vector<Evidence> evidence = evidence_from(all);
  if (evidence.empty()) throw std::runtime_error("there are no timings to fit");
  std::size_t count = 0;
  for (const Evidence& each : evidence) count += each.plans.size();
  std::cout << fmt::format("{} timings of {} case(s)\n", count, evidence.size());
  print_verdict("in use:", judge_weights(evidence, start));
  if (!arguments.output.empty()) {
    const Weights fitted = fit_weights(evidence, start, free);
    print_verdict("fitted:", judge_weights(evidence, fitted));
    OutputFile(arguments.output, {to_string(fitted)}).commit();
    std::cout << fmt::format("To plan with them, set SCALARJIT_WEIGHTS={}\n", arguments.output);
  }
  if (!faults.empty()) throw std::runtime_error(fmt::format("{} plan(s) or case(s) failed", faults.size()));
}

}  // namespace scalarjit::cli
