#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/architecture.hpp"
#include "fusion/scalar_source.hpp"
#include "plan/call.hpp"
#include "plan/form.hpp"
#include "scalarjit/options.hpp"
#include "scalarjit/scalar.hpp"

// All that the runtime, the tools and the bindings need of the planner.

namespace scalarjit {

constexpr bool launches_kernel(Schedule schedule) {
  return schedule != Schedule::none && schedule != Schedule::memcpy;
}

struct PlanOptions {
  Architecture architecture{};
  Form form = Form::constant;
  Tuning tuning{};
  /// If not 0, the kernel serves a batch, with as many items as a parameter block of this size holds.
  std::size_t batch_bytes = 0;
  /// Whether a direct call takes a kernel that knows only its order of axes, however much another would gain.
  bool shares_widely = false;
};

/// The most that a kernel's parameter block can hold.
inline constexpr std::size_t max_parameter_bytes = 32764;

struct Geometry {
  std::uint32_t blocks = 0;  ///< With 0 there is nothing to launch.
  std::uint32_t threads = 0;
  std::uint32_t shared_bytes = 0;
  std::uint32_t parameter_bytes = 0;
  int cluster = 1;  ///< The blocks in a cluster, which the kernel itself tells the driver.
};

struct DenseCopy {
  void* destination = nullptr;
  const void* source = nullptr;
  std::size_t bytes = 0;
};

struct Binding;
struct KernelSpec;
struct Link;

/// A call with its plan, ready to launch. It is immutable, and giving it arguments allocates nothing.
struct BoundPlan {
  Schedule schedule = Schedule::none;
  /// Everything that the source depends on. Under `memcpy` and `none`, the kernel that would serve instead.
  std::shared_ptr<const KernelSpec> spec;
  /// What each pointer must be a multiple of. It is never more than the call stated.
  std::vector<int> alignment;
  std::shared_ptr<const Binding> binding;
  int steps = 1;  ///< Its launches.
  /// What the steps pass on to each other, aligned to 256. It need not be cleared.
  std::size_t scratch_bytes = 0;
  /// If the call takes several kernels, all of them in order. `spec` and `binding` are then the main one's.
  std::vector<Link> chain;
};

/// One kernel of a chain.
struct Link {
  BoundPlan plan;
  /// For each operand, which of the call's it is. With -1, it lies at its offset in scratch memory.
  std::vector<int> places{};
  std::vector<std::size_t> offsets{};
  std::size_t scratch_offset = 0;  ///< Of its own scratch memory.
  /// An extent among these, or below, is known by its position among the call's dynamic ones.
  std::vector<fusion::ScalarSource> scalars{};
  std::vector<int> extents{};
};

/// The number of the link that a chain's step belongs to. It leaves in `step` the link's own.
inline std::size_t find_link(const BoundPlan& plan, int& step) {
  std::size_t number = 0;
  while (step >= plan.chain[number].plan.steps) step -= plan.chain[number++].plan.steps;
  return number;
}

/// Throws if the tuning is illegal for this call.
BoundPlan make_plan(const Call& call, const PlanOptions& options);

/// A direct call's plan by the choices of another's, with no search. Nothing, unless it runs the same kernel.
std::optional<BoundPlan> reuse_plan(const BoundPlan& model, const Call& call);

/// Whether a plan can run with the step's shapes, if its call's strides vary.
bool takes_shapes(const BoundPlan& plan, const Step& step);

/// Tells the plan's kernel where to record a coordinate that is out of range. Until then it records none.
void set_fault_sink(BoundPlan& plan, FaultSink faults);

/// Fills `parameters`, which has max_parameter_bytes aligned to 16, for a launch of the plan's kernel.
/// The counts and the dynamic extents must have been checked. Throws if a scalar does not fit its type.
Geometry bind_kernel(const BoundPlan& plan, Span<void*> pointers, Span<Scalar> scalars,
                     Span<std::int64_t> extents, std::byte* parameters, Step step = {});

/// The same for a plan whose schedule is `memcpy`.
DenseCopy bind_copy(const BoundPlan& plan, Span<void*> pointers, Span<std::int64_t> extents);

/// Equal exactly when two specs render the same source: the key of the memory cache.
std::string signature_of(const KernelSpec& spec);

}  // namespace scalarjit
