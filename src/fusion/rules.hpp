#pragma once

#include "fusion/kernel.hpp"

// What one kernel can do, and how long it takes.

namespace scalarjit::fusion {

/// Whether a node's result depends on the order of its group's members.
bool keeps_order(const Node& node);

/// Whether the program's sums along the kernel's `crossed_axes` can share one pass with its other reductions.
bool may_cross(const Kernel& kernel, const ir::Program& program);

/// Why no schedule can run it, as a clause. It is empty if one can.
std::string_view find_obstacle(const Graph& graph, const Kernel& kernel);

/// Times are in the bytes that a memcpy would move meanwhile.
inline constexpr double time_of_launch = 6e6;
double time_of_work(double instructions);
double traffic_of(const Graph& graph, const Kernel& kernel);
/// Its `traffic` must be set.
double time_of(const Graph& graph, const Kernel& kernel);

}  // namespace scalarjit::fusion
