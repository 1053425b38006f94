#pragma once

#include <cstdint>
#include <optional>

#include "expression/expression.hpp"
#include "scalarjit/error.hpp"

namespace scalarjit {

/// Where a kernel records a coordinate that is out of range. templates/table.cuh has it as DeviceFault.
struct IndexFault {
  enum State : std::uint32_t {
    none,
    claimed,
    complete
  };  // NOLINT(performance-enum-size): the kernel swaps 32 bits.
  std::uint32_t state = none;
  std::uint32_t expression = 0;
  std::int32_t operand = 0;
  std::int32_t axis = 0;  ///< -1 for a row-major position.
  std::int64_t coordinate = 0;
  std::int64_t extent = 0;
  /// Set by the host: whether the kernel that fills in the record then fails an assertion.
  bool stops = false;
};

/// The number by which a kernel names its expression in a fault. It holds until the process ends.
std::uint32_t number_for_faults(const Expression& expression);

/// The fault as an error, if the record holds one. A kernel may be writing to it meanwhile.
std::optional<Error> describe_fault(IndexFault& record);

/// If the record holds a fault, makes room for the next and throws it.
void throw_fault(IndexFault& record);

}  // namespace scalarjit
