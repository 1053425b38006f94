#pragma once

#include "scalarjit/scalarjit.h"
#include "scalarjit/span.hpp"

// In C++ an initialiser that leaves members out is warned of, so these fill in C's structs.

namespace scalarjit::test {

/// The options of a kernel with one i32 scalar.
inline sj_kernel_options with_integer_scalar() {
  static constexpr sj_dtype type = SJ_I32;
  sj_kernel_options options{};
  options.scalars = &type;
  options.scalar_count = 1;
  return options;
}

inline sj_run_arguments run_arguments(Span<void*> pointers, Span<sj_scalar> scalars = {},
                                      Span<std::int64_t> extents = {}) {
  sj_run_arguments arguments{};
  arguments.pointers = pointers.data();
  arguments.pointer_count = pointers.size();
  arguments.scalars = scalars.data();
  arguments.scalar_count = scalars.size();
  arguments.extents = extents.data();
  arguments.extent_count = extents.size();
  return arguments;
}

}  // namespace scalarjit::test
