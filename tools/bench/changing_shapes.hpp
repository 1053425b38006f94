#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "cases/case.hpp"

namespace scalarjit {

using CallShape = std::vector<std::int64_t>;

/// Direct calls whose extents change from one to the next.
struct ChangingCall {
  std::string name;
  CallShape most;  ///< Each extent is drawn from 1 up to this.
  std::function<Case(const CallShape&)> at;
};

std::vector<ChangingCall> changing_calls();

/// Copies, sums, softmaxes, scans and gathers in turn, at ranks 2 to 5. The type, the input's order of axes
/// and the axes that change are drawn.
std::vector<ChangingCall> random_changing_calls(int count, std::uint32_t seed);

struct PlanningCost {
  std::size_t kernels = 0;
  std::vector<double> milliseconds;  ///< Of each plan, rising.
};

/// What it takes to plan this many of the calls for sm_90.
PlanningCost plan_calls(const ChangingCall& changing, int calls);

}  // namespace scalarjit
