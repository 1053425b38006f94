#pragma once

#include <cstddef>
#include <cstdint>

#include "core/limits.hpp"
#include "plan/call.hpp"

namespace scalarjit {

/// Every operand's shape in one run of an op whose strides vary, and none for another op. It never allocates.
class RunShapes {
 public:
  /// `extents` is the call's whole shape in this run. Throws unless the strides are ones that a run may have.
  RunShapes(const Call& call, Span<std::int64_t> extents, Span<std::int64_t> given) {
    if (!call.varying.empty() || !given.empty()) work_out(call, extents, given);
  }

  operator Span<StridedShape>() const { return {shapes_, count_}; }

 private:
  void work_out(const Call& call, Span<std::int64_t> extents, Span<std::int64_t> given);

  union {
    StridedShape shapes_[max_operands];  // NOLINT(*-c-arrays): to clear them would cost more than a run.
  };
  std::size_t count_ = 0;
};

}  // namespace scalarjit
