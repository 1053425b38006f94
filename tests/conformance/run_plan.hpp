#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "conformance/buffer.hpp"
#include "plan/bind.hpp"
#include "runtime/backend.hpp"
#include "runtime/command.hpp"

namespace scalarjit::test {

/// Runs every step of a plan that the planner need not have chosen, and waits.
inline void run_plan(Device device, BoundPlan plan, Span<void*> pointers, Span<Scalar> scalars,
                     Span<std::int64_t> dynamic_extents = {}) {
  Backend& backend = backend_for(device);
  LoadedPlan loaded{std::move(plan), {}};
  load_kernels(backend, loaded);
  const Buffer scratch(device, std::vector<std::byte>(loaded.plan.scratch_bytes + 1, std::byte{0xA5}));
  ParameterBuffer parameters;  // NOLINT(*-member-init)
  for (int step = 0; step < loaded.plan.steps; ++step)
    submit(backend,
           bind_command(loaded, pointers, scalars, dynamic_extents, parameters, {step, scratch.data()}), {});
  backend.synchronize({});
}

}  // namespace scalarjit::test
