#include "tune/gather.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "bench/own_kernels.hpp"
#include "bench/reference.hpp"
#include "bench/workbench.hpp"
#include "cache/disk_cache.hpp"
#include "codegen/render.hpp"
#include "compile/files.hpp"
#include "compile/host_compiler.hpp"
#include "compile/nvrtc.hpp"
#include "core/log.hpp"
#include "plan/bind.hpp"
#include "plan/normalize.hpp"
#include "runtime/call_cache.hpp"
#include "runtime/kernel_store.hpp"
#include "scalarjit/error.hpp"
#include "support/helpers.hpp"
#include "support/parallel.hpp"
#include "support/progress.hpp"

namespace scalarjit {
namespace {

struct PlanToTime {
  std::string text;
  BoundPlan bound;
};

std::vector<PlanToTime> plans_to_time(const CaseTimings& wanted, Architecture architecture) {
  const Call call = planner_input(wanted.item);
  const Form form = plan_options(wanted.item, architecture).form;
  const Problem problem = normalize(call, machine_for(architecture));
  std::vector<PlanToTime> plans;
  for (const CaseTimings::Timing& timing : wanted.timings) {
    try {
      plans.push_back({timing.plan, bind_plan(call, problem, parse_plan(problem, timing.plan), form)});
    } catch (const Error& error) {
      log_message(LogLevel::warning, "a plan for {} is left out: {}", wanted.item.name, error.what());
    }
  }
  return plans;
}

/// No public call takes a plan, so this launches as they do underneath.
Work work_of_plan(Backend& backend, const BoundPlan& plan, const Case& item, const Workbench& workbench) {
  std::vector<void*> pointers = workbench.buffers();
  const void* scratch = workbench.workspace();
  for (std::size_t k = 0; k < pointers.size() && item.direct; ++k)
    pointers[k] = aligned_start({pointers[k], item.operands[k].dtype, item.operands[k].shape}).base;
  std::vector<std::int64_t> extents;
  for (const DynamicAxis& dynamic : item.prepare.dynamic) extents.push_back(item.shape.at(dynamic.axis));
  const LoadedPlan loaded{plan, find_or_load(backend, *plan.spec)};
  return [&backend, &item, loaded, pointers, extents, scratch](Stream stream) {
    ParameterBuffer parameters;  // NOLINT(*-member-init)
    for (int step = 0; step < loaded.plan.steps; ++step)
      submit(backend, bind_command(loaded, pointers, item.scalars, extents, parameters, {step, scratch}),
             stream);
  };
}

void time_plans(Device device, Workbench& workbench, const std::vector<PlanToTime>& plans, CaseTimings& known,
                std::vector<std::string>& faults) {
  const Case& item = known.item;
  std::size_t scratch_bytes = 0;
  for (const PlanToTime& plan : plans) scratch_bytes = std::max(scratch_bytes, plan.bound.scratch_bytes);
  workbench.set_up(item, CaseKernel(device, reference_case(item)), scratch_bytes);
  // All are loaded first, so that the GPU does not idle and slow down between them.
  std::vector<Work> works;
  for (const PlanToTime& plan : plans)
    works.push_back(work_of_plan(backend_for(device), plan.bound, item, workbench));
  const double memcpy_seconds = workbench.timer().seconds(workbench.memcpy_work());
  for (std::size_t k = 0; k < plans.size(); ++k) {
    if (const auto fault = workbench.check(works[k])) {
      faults.push_back(fmt::format("{}, {}: {}", item.name, plans[k].text, *fault));
    } else {
      known.timings.push_back({plans[k].text, memcpy_seconds / workbench.timer().seconds(works[k])});
    }
  }
}

}  // namespace

std::vector<std::string> gather_timings(Device device, const Timings& wanted, double seconds, Timings& all) {
  const auto start = std::chrono::steady_clock::now();
  const Architecture architecture = backend_for(device).architecture();
  std::vector<std::vector<PlanToTime>> plans(wanted.size());
  run_in_parallel("planning", wanted.size(),
                  [&](std::size_t k) { plans[k] = plans_to_time(wanted[k], architecture); });

  std::vector<std::shared_ptr<const KernelSpec>> specs;
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    specs.push_back(plan_of(reference_case(wanted[k].item), architecture).spec);
    for (const PlanToTime& plan : plans[k]) specs.push_back(plan.bound.spec);
  }
  // Helpers compile ahead of the timing, and hand over through a cache that keeps the user's from filling up.
  const ScratchFolder cache;
  const OwnKernels scope(cache.path());
  Workbench workbench(device);
  const HelperProcesses helpers(specs.size(), [&](std::size_t k) {
    const KernelSource source = render(*specs[k]);
    warm_cache(device.is_gpu() ? nvrtc_recipe(source, architecture) : host_recipe(source));
  });

  std::vector<std::string> faults;
  Progress progress("timing", wanted.size());
  for (std::size_t k = 0; k < wanted.size(); ++k, progress.advance()) {
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() > seconds) break;
    try {
      time_plans(device, workbench, plans[k], timings_of(all, architecture, wanted[k].item), faults);
    } catch (const Error& error) {
      faults.push_back(fmt::format("{}: {}", wanted[k].item.name, error.what()));
    }
  }
  return faults;
}

}  // namespace scalarjit
