#include "cli/warming_backend.hpp"

#include <deque>

#include "bench/case_kernel.hpp"
#include "cases/within.hpp"
#include "cli/arguments.hpp"
#include "core/text.hpp"
#include "runtime/prepared_op.hpp"
#include "support/parallel.hpp"

namespace scalarjit::cli {

KernelCounts load_cases(const std::vector<Case>& cases, const std::vector<std::string>& architectures,
                        WarmingBackend::Purpose purpose) {
  if (architectures.empty() && cuda_device_count() == 0) {
    throw UsageError("there is no GPU to ask for its architecture; give --arch, as in --arch sm_90");
  }
  std::deque<WarmingBackend> backends;
  for (const std::string& name : architectures) {
    backends.emplace_back(choose_architecture(name), purpose, lower_case(name) == "simulator");
  }
  if (backends.empty()) backends.emplace_back(choose_architecture(""), purpose);

  run_in_parallel(purpose == WarmingBackend::Purpose::warm ? "compiling" : "checking",
                  cases.size() * backends.size(), [&](std::size_t k) {
                    const Case& item = cases[k % cases.size()];
                    Backend& backend = backends[k / cases.size()];
                    within(fmt::format("case '{}'", item.name), [&] {
                      if (item.batch != 0) {
                        (void)prepare_item(backend, {}, item);
                      } else if (item.direct) {
                        load_plan(backend, planner_input(item), Form::run_time, item.options.tuning);
                      } else {
                        (void)prepare_call(backend, {}, planner_input(item), item.options.tuning,
                                           item.prepare);
                      }
                    });
                  });
  KernelCounts counts;
  for (const WarmingBackend& backend : backends) {
    counts.compiled += backend.compiled();
    counts.found += backend.found();
  }
  return counts;
}

}  // namespace scalarjit::cli
