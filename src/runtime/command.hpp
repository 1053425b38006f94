#pragma once

#include <array>
#include <cstddef>
#include <variant>
#include <vector>

#include "plan/plan.hpp"
#include "runtime/backend.hpp"

namespace scalarjit {

/// A plan with its kernel, if it has one, loaded.
struct LoadedPlan {
  BoundPlan plan;
  LoadedKernel kernel;
  std::vector<LoadedKernel> chain{};  ///< One for each link, if the plan is a chain.
};

/// One piece of work for a stream or a graph.
using Command = std::variant<DenseCopy, Launch>;

/// Room for a launch's parameters. Leave it uninitialised: clearing it would cost more than the rest of a
/// call.
struct alignas(16) ParameterBuffer {
  std::array<std::byte, max_parameter_bytes> bytes;
};

LoadedPlan load_plan(Backend& backend, const Call& call, Form form, const Tuning& tuning,
                     std::size_t batch_bytes = 0);

/// Tells a kernel where to report a coordinate that is out of range. Loading a plan does this.
void report_faults_to(Backend& backend, BoundPlan& plan);

/// Loads the kernels of a plan and of its fallback, if it has one, with one compile. A chain has none.
void load_kernels(Backend& backend, LoadedPlan& preferred, LoadedPlan* fallback = nullptr);

/// For a plan that has something to do. A Launch points into `parameters`.
inline Command bind_command(const LoadedPlan& loaded, Span<void*> pointers, Span<Scalar> scalars,
                            Span<std::int64_t> extents, ParameterBuffer& parameters, Step step = {}) {
  if (loaded.plan.schedule == Schedule::memcpy) return bind_copy(loaded.plan, pointers, extents);
  std::byte* bytes = parameters.bytes.data();
  int own_step = step.number;
  return Launch{loaded.chain.empty() ? loaded.kernel : loaded.chain[find_link(loaded.plan, own_step)],
                bind_kernel(loaded.plan, pointers, scalars, extents, bytes, step), bytes};
}

inline void submit(Backend& backend, const Command& command, Stream stream) {
  if (const Launch* launch = std::get_if<Launch>(&command)) return backend.launch(*launch, stream);
  backend.copy(std::get<DenseCopy>(command), stream);
}

}  // namespace scalarjit
