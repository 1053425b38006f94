#pragma once

#include <memory>

#include "plan/compile_budget.hpp"
#include "runtime/batch_call.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit {

struct ScalarKernel::State {
  static const State& of(const ScalarKernel& kernel) { return *kernel.state_; }

  std::shared_ptr<const Expression> expression;
  Tuning tuning;
  Domain domain{};
  /// Shared with the kernels that differ only in their domains.
  std::shared_ptr<CallCache> calls = std::make_shared<CallCache>();
  std::shared_ptr<CompileBudget> budget = std::make_shared<CompileBudget>();
  std::shared_ptr<BatchCache> batches = std::make_shared<BatchCache>();

  [[nodiscard]] std::shared_ptr<PlannedCall> validate(Span<TensorView> operands) const {
    return validate_call(expression, operands, domain);
  }
};

}  // namespace scalarjit
