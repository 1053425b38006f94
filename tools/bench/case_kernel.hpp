#pragma once

#include <optional>
#include <vector>

#include "bench/timer.hpp"
#include "cases/case.hpp"
#include "runtime/backend.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit {

/// The case's kernel, with its shape stated.
ScalarKernel kernel_of(const Case& item);

/// What the planner gets when the case is prepared or, if it is direct, called on aligned buffers.
Call planner_input(const Case& item);
/// What it is planned with, and the plan that then runs.
PlanOptions plan_options(const Case& item, Architecture architecture);
BoundPlan plan_of(const Case& item, Architecture architecture);

/// A case that is an item of a batch, as an op that runs it alone with that batch's kernel.
PreparedOp prepare_item(Backend& backend, Device device, const Case& item);

/// A case compiled and loaded, to be launched through the public interface as a program would.
class CaseKernel {
 public:
  CaseKernel(Device device, const Case& item);

  /// The work of one launch on these buffers, one for each operand.
  [[nodiscard]] Work bind(std::vector<void*> buffers, void* workspace = nullptr) const;
  [[nodiscard]] std::size_t workspace_size() const { return prepared_ ? prepared_->workspace_size() : 0; }

 private:
  Device device_;
  Case case_;
  ScalarKernel kernel_;
  std::optional<PreparedOp> prepared_;
};

}  // namespace scalarjit
