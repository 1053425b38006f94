#pragma once

#include <string>
#include <vector>

#include "scalarjit/device.hpp"
#include "tune/timings.hpp"

namespace scalarjit {

/// Checks and times the plans of `wanted`, whose ratios mean nothing yet, and adds them to `all`. It begins
/// no case after `seconds`. Returns what went wrong, which ends a plan or a case and no other.
std::vector<std::string> gather_timings(Device device, const Timings& wanted, double seconds, Timings& all);

}  // namespace scalarjit
