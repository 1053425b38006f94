#pragma once

#include "core/kernel_source.hpp"
#include "plan/plan.hpp"

namespace scalarjit {

/// A fallback is a second kernel for the same text and types, which then shares the file and its compile.
KernelSource render(const KernelSpec& spec, const KernelSpec* fallback = nullptr);

}  // namespace scalarjit
