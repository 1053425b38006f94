#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>

#include "backend/cpu/threads.hpp"
#include "backend/cuda/driver.hpp"
#include "bench/floor.hpp"
#include "bench/own_kernels.hpp"
#include "bench/reference.hpp"
#include "bench/workbench.hpp"
#include "cli/arguments.hpp"
#include "cli/json_line.hpp"
#include "codegen/render.hpp"
#include "compile/host_compiler.hpp"
#include "compile/nvrtc.hpp"
#include "support/parallel.hpp"
#include "support/progress.hpp"

namespace scalarjit::cli {
namespace {

struct Trial {
  Case item;
  std::optional<CaseKernel> kernel{};
  std::optional<CaseKernel> reference{};
  Schedule schedule = Schedule::none;
  std::int64_t floor_bytes = 0;
  double seconds = 0;
  double memcpy_seconds = 0;
  std::optional<double> compile_seconds{};
  /// Why the case is not correct.
  std::optional<std::string> fault{};

  [[nodiscard]] double ratio() const { return seconds > 0 ? memcpy_seconds / seconds : 0; }
  [[nodiscard]] double floor_ratio() const {
    return seconds > 0 ? ratio() * static_cast<double>(floor_bytes) / static_cast<double>(item.bytes) : 0;
  }

  /// A step that fails ends this trial and no other.
  void attempt(const std::function<void()>& step) {
    try {
      if (!fault) step();
    } catch (const Error& error) {
      fault = error.what();
    }
  }
};

void compile_trial(Trial& trial, Device device) {
  if (trial.item.bytes < 2) throw Error(ErrorCode::shape, "there is no traffic to time");
  trial.kernel.emplace(device, trial.item);
  trial.floor_bytes = floor_bytes(trial.item);
  trial.schedule = plan_of(trial.item, backend_for(device).architecture()).schedule;
}

/// From the layouts to a binary, with no cache and no other compile running.
void time_cold_compile(Trial& trial, Architecture architecture) {
  if (!launches_kernel(trial.schedule)) return;
  const auto start = std::chrono::steady_clock::now();
  const KernelSource source = render(*plan_of(trial.item, architecture).spec);
  compile(architecture.is_cpu() ? host_recipe(source) : nvrtc_recipe(source, architecture));
  trial.compile_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void measure_trial(Trial& trial, Workbench& workbench, bool graph) {
  workbench.set_up(trial.item, *trial.reference, trial.kernel->workspace_size());
  const Work work = workbench.bind(*trial.kernel);
  trial.fault = workbench.check(work);
  const auto time = graph ? &Timer::graph_seconds : &Timer::seconds;
  trial.memcpy_seconds = (workbench.timer().*time)(workbench.memcpy_work());
  trial.seconds = (workbench.timer().*time)(work);
}

std::string trial_json(const Trial& trial, const std::string& device) {
  Json object = {{"name", trial.item.name},
                 {"family", trial.item.family},
                 {"schedule", name_of(trial.schedule)},
                 {"bytes", trial.item.bytes},
                 {"seconds", trial.seconds},
                 {"memcpy_seconds", trial.memcpy_seconds},
                 {"ratio", trial.ratio()},
                 {"floor_bytes", trial.floor_bytes},
                 {"floor_ratio", trial.floor_ratio()},
                 {"correct", !trial.fault},
                 {"device", device}};
  if (trial.compile_seconds) object["compile_seconds"] = *trial.compile_seconds;
  if (trial.fault) object["error"] = *trial.fault;
  return json_line(object);
}

std::string trial_row(const Trial& trial, std::size_t name_width) {
  const auto bytes = static_cast<double>(trial.item.bytes);
  return fmt::format(
      "{:{}}  {:8} {:9.2f} {:10.2f} {:7.0f} {:6.3f} {:6.3f}  {}{}\n", trial.item.name, name_width,
      name_of(trial.schedule), bytes / 1e6, trial.seconds * 1e6,
      trial.seconds > 0 ? bytes / trial.seconds / 1e9 : 0, trial.ratio(), trial.floor_ratio(),
      trial.fault ? "FAILED: " + *trial.fault : "correct",
      trial.compile_seconds ? fmt::format(", compiles in {:.0f} ms", *trial.compile_seconds * 1e3) : "");
}

using NamedFigures = std::vector<std::pair<double, std::string>>;

std::string mean_and_worst(const NamedFigures& ratios, std::string_view yardstick) {
  double logarithms = 0;
  for (const auto& [ratio, name] : ratios) logarithms += std::log(ratio);
  const auto& [worst, name] = *std::ranges::min_element(ratios);
  return fmt::format("geometric mean {:.3f} of {}, worst {:.3f} ({})",
                     std::exp(logarithms / static_cast<double>(ratios.size())), yardstick, worst, name);
}

/// The figures are of the correct cases alone.
std::string bench_summary(const std::vector<Trial>& trials, const std::string& device) {
  NamedFigures ratios;
  NamedFigures floor_ratios;
  NamedFigures compiles;
  for (const Trial& trial : trials) {
    if (trial.fault) continue;
    ratios.emplace_back(trial.ratio(), trial.item.name);
    floor_ratios.emplace_back(trial.floor_ratio(), trial.item.name);
    if (trial.compile_seconds) compiles.emplace_back(*trial.compile_seconds * 1e3, trial.item.name);
  }
  std::ranges::sort(compiles);
  std::string text = fmt::format("{} of {} correct on {}", ratios.size(), trials.size(), device);
  if (!ratios.empty()) {
    const auto under = [&](double limit) {
      return std::ranges::count_if(floor_ratios, [&](const auto& each) { return each.first < limit; });
    };
    text += fmt::format(": {}\n{}; {} under 0.8, {} under 0.6", mean_and_worst(ratios, "memcpy"),
                        mean_and_worst(floor_ratios, "the DRAM floor"), under(0.8), under(0.6));
  }
  if (!compiles.empty()) {
    text += fmt::format("\ncold compile: median {:.0f} ms, worst {:.0f} ms ({})",
                        compiles[compiles.size() / 2].first, compiles.back().first, compiles.back().second);
  }
  return text + "\n";
}

}  // namespace

void bench(const BenchArguments& arguments) {
  const Device device = parse_backend(arguments.backend);
  if (arguments.graph && !device.is_gpu()) throw UsageError("--graph needs the cuda backend");
  std::vector<Trial> trials;
  std::size_t name_width = 4;
  for (Case& item : select_cases(arguments.cases)) {
    name_width = std::max(name_width, item.name.size());
    trials.push_back({std::move(item)});
  }
  backend_for(device);  // A missing GPU is one failure, and not one for each case.
  const std::string device_name = device.is_gpu() ? cuda_device_name(device.index)
                                  : device == Device::host()
                                      ? fmt::format("the CPU, with {} threads", host_thread_count())
                                      : "the simulator";

  const auto for_all_trials = [&](std::string_view label, const std::function<void(Trial&)>& step) {
    run_in_parallel(label, trials.size(),
                    [&](std::size_t k) { trials[k].attempt([&] { step(trials[k]); }); });
  };
  for_all_trials("compiling", [&](Trial& trial) { compile_trial(trial, device); });
  std::optional<Workbench> workbench;
  {
    const OwnKernels scope;
    workbench.emplace(device);
    for_all_trials("compiling the checks",
                   [&](Trial& trial) { trial.reference.emplace(device, reference_case(trial.item)); });
  }
  if (arguments.compile_times) {
    // Apart from the launches, so that the GPU does not idle and slow down between cases.
    Progress progress("timing compiles", trials.size());
    for (Trial& trial : trials) {
      trial.attempt([&] { time_cold_compile(trial, backend_for(device).architecture()); });
      progress.advance();
    }
  }
  if (!arguments.json) {
    std::cout << fmt::format("{:{}}  {:8} {:>9} {:>10} {:>7} {:>6} {:>6}  result\n", "case", name_width,
                             "schedule", "MB", "us", "GB/s", "ratio", "floor");
  }
  {
    Progress progress("timing", trials.size());
    for (Trial& trial : trials) {
      trial.attempt([&] { measure_trial(trial, *workbench, arguments.graph); });
      progress.advance(arguments.json ? trial_json(trial, device_name) : trial_row(trial, name_width));
    }
  }
  (arguments.json ? std::cerr : std::cout) << bench_summary(trials, device_name);
  if (const auto failed =
          std::ranges::count_if(trials, [](const Trial& trial) { return trial.fault.has_value(); })) {
    throw std::runtime_error(fmt::format("{} case(s) failed", failed));
  }
}

}  // namespace scalarjit::cli
