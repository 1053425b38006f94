#pragma once

#include <cstdint>

#include "scalarjit/strided_shape.hpp"

namespace scalarjit {

/// How much of a call's shape its kernel may bake in.
enum class Form : std::uint8_t {
  constant,  ///< All but the dynamic axes: a prepared op.
  run_time,  ///< Only what many shapes share: a direct call.
  general,   ///< The same, but sharing a kernel comes before the last of its speed: an item of a batch.
  plain,     ///< Nothing, and one element a thread, so any pointer will do: the fallback of a prepared op.
};

/// Where a kernel records a coordinate that is out of range, and the number by which it names its expression.
struct FaultSink {
  const void* record = nullptr;
  std::uint32_t expression = 0;
};

/// One of the launches that a plan takes, and what they share.
struct Step {
  int number = 0;
  const void* scratch = nullptr;
  /// If strides vary, every operand's shape in this run.
  Span<StridedShape> shapes{};
  /// For a link of a chain, which of those each of its own operands has.
  Span<int> places{};

  [[nodiscard]] const StridedShape& shape_of(int slot) const {
    return shapes[places.empty() ? slot : places[slot]];
  }
};

}  // namespace scalarjit
