#pragma once

#include "core/kernel_source.hpp"
#include "plan/plan.hpp"

namespace scalarjit {

KernelSource render(const KernelSpec& spec);

}  // namespace scalarjit
