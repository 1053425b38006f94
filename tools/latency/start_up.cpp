#include <fmt/core.h>

#include <algorithm>
#include <embedded/suites.hpp>

#include "bench/case_kernel.hpp"
#include "cases/case_file.hpp"
#include "cli/warming_backend.hpp"
#include "latency/latency.hpp"
#include "runtime/prepared_op.hpp"
#include "scalarjit/settings.hpp"
#include "support/parallel.hpp"

namespace scalarjit::latency {
namespace {

constexpr std::size_t ops_in_graph = 300;

/// The everyday suite's cases that have one of these schedules, in turn. A comment makes each a new kernel.
std::vector<Case> new_graph(Span<Schedule> schedules, int& serial) {
  std::vector<Case> suite = parse_cases(embedded::everyday, "everyday.json");
  const Architecture architecture = backend_for(Device::cuda()).architecture();
  std::erase_if(suite, [&](const Case& item) {
    return std::ranges::count(schedules, plan_of(item, architecture).schedule) == 0;
  });
  std::vector<Case> graph;
  while (graph.size() < ops_in_graph) {
    graph.push_back(suite[graph.size() % suite.size()]);
    graph.back().prepare.alignment = 0;  // Without a promise, each op has a fallback too.
    graph.back().options.preamble += fmt::format("// {}", ++serial);
  }
  return graph;
}

void report_preparing(std::string_view label, const std::vector<Case>& graph) {
  std::vector<Preparation> preparations;
  preparations.reserve(graph.size());
  for (const Case& item : graph) preparations.push_back({kernel_of(item), item.operands, item.prepare});
  const Counters before = counters();
  const double seconds = microseconds_of([&] { (void)prepare_all(Device::cuda(), preparations); }) / 1e6;
  fmt::print("{:<36}{:>10.3f}{:>10}{:>10}\n", label, seconds, counters().compiles - before.compiles,
             counters().disk_hits - before.disk_hits);
}

}  // namespace

void report_start_up() {
  fmt::print("\nprepare_all of {} different ops\n{:<36}{:>10}{:>10}{:>10}\n", ops_in_graph, "", "seconds",
             "compiles", "disk hits");
  int serial = 0;
  const std::vector<Schedule> both = {Schedule::direct, Schedule::tiled};
  report_preparing("cold, direct ops", new_graph({Schedule::direct}, serial));
  report_preparing("cold, direct and tiled ops", new_graph(both, serial));

  const std::vector<Case> graph = new_graph(both, serial);
  cli::WarmingBackend disk(backend_for(Device::cuda()).architecture());
  run_in_parallel("warming", graph.size(), [&](std::size_t k) {
    (void)prepare_call(disk, {}, planner_input(graph[k]), graph[k].options.tuning, graph[k].prepare);
  });
  report_preparing("the same from disk", graph);
}

}  // namespace scalarjit::latency
