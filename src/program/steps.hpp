#pragma once

#include "cases/case.hpp"
#include "fusion/partition.hpp"
#include "program/graph_builder.hpp"

namespace scalarjit::program {

/// What a Description comes to for some extents, on any device.
struct Steps {
  /// Each kernel has its text and options, whether it was fused or not. A buffer's argument is its place
  /// among a run's pointers.
  fusion::Partition partition;
  std::vector<Argument> arguments;  ///< In that order too.
  bool is_dynamic = false;
};

Steps find_steps(const Description& description, Span<std::int64_t> extents);

inline bool is_external(const fusion::Step& step) { return step.text.empty(); }

/// Each of its kernels as a call of its own, at the examples of the dynamic extents.
std::vector<Case> cases_of(const Fusion& fusion);

}  // namespace scalarjit::program
