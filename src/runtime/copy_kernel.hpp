#pragma once

#include <memory>

#include "core/immortal.hpp"
#include "expression/expression.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit {

struct TheCopy {
  std::shared_ptr<const Expression> expression = read_expression("*x0 = *x1");
  ScalarKernel kernel{expression->text};
};

inline const std::shared_ptr<const Expression>& copy_expression() { return immortal<TheCopy>().expression; }

/// The one kernel behind the copy functions and staging, so that they share its plans.
inline const ScalarKernel& copy_kernel() { return immortal<TheCopy>().kernel; }

/// The copy with PyTorch's bits, for code that stands in for PyTorch's. That reaches a narrow float by way of
/// f32, and so rounds twice where f32 cannot hold the source.
const ScalarKernel& torch_copy_kernel(DType destination, DType source);

void warn_if_imaginary_is_lost(DType destination, DType source);

}  // namespace scalarjit
