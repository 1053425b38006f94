#pragma once

#include <bitset>
#include <cstdint>

#include "core/limits.hpp"
#include "plan/call.hpp"
#include "plan/overlap.hpp"
#include "scalarjit/scalar.hpp"

// The checks that must be made anew at each launch. None allocates unless it throws.

namespace scalarjit {

using OperandSet = std::bitset<max_operands>;

struct Findings {
  /// The call is empty, or copies a view onto itself.
  bool is_idle = false;
  /// The inputs that an output may overwrite before they are read.
  OperandSet endangered;
};

void check_scalar_count(const Expression& expression, Span<Scalar> scalars);
/// Binding does this for a call that is one kernel, and has something to launch.
void check_scalar_values(const Expression& expression, Span<Scalar> scalars);

/// `is_needed` is false where no element will be touched, which allows a null pointer.
void check_pointer(const Expression& expression, std::size_t operand, const void* pointer, DType dtype,
                   bool is_needed);

/// `extents` is the call's whole shape as it is now. A raw operand keeps its own. `shapes`, here and below,
/// has each operand's shape in this run if any strides vary.
Footprint footprint_of(const Call& call, std::size_t operand, const void* pointer, Span<std::int64_t> extents,
                       Span<StridedShape> shapes = {});

/// Checks the scalars, and the overlap between checked pointers. Outputs may never overlap each other.
/// If `declared` has a set for each operand, an output may overlap only those inputs.
Findings examine(const Call& call, Span<void*> pointers, Span<Scalar> scalars, Span<std::int64_t> extents,
                 Span<OperandSet> declared = {}, Span<StridedShape> shapes = {});

}  // namespace scalarjit
