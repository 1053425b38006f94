#pragma once

#include "core/kernel_source.hpp"
#include "plan/plan.hpp"

namespace scalarjit {

struct RenderOptions {
  /// Has the compiler check each type that the IR believes, which tests ask for.
  bool asserts_types = false;
};

/// A fallback is a second kernel for the same text and types, which then shares the file and its compile.
KernelSource render(const KernelSpec& spec, const KernelSpec* fallback = nullptr,
                    const RenderOptions& options = {});

/// Only the generated part of a source, for people to read: the plan in words, the kernel and the user's
/// text.
std::string without_library(const KernelSource& source);

}  // namespace scalarjit
