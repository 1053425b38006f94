#pragma once

#include <optional>
#include <vector>

#include "bench/timer.hpp"
#include "cases/case.hpp"
#include "plan/plan.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit {

/// The case's kernel, with its shape stated.
ScalarKernel kernel_of(const Case& item);

/// What the planner gets when the case is prepared or, if it is direct, called on aligned buffers.
Call planner_input(const Case& item);
PlanOptions plan_options(const Case& item, Architecture architecture);
/// The plan that then runs.
BoundPlan plan_of(const Case& item, Architecture architecture);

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
