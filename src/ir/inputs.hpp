#pragma once

#include <cstdint>

namespace scalarjit::ir {

/// What a value is made from: bit k for xk, sk or ik.
struct Inputs {
  std::uint32_t operands = 0;
  std::uint32_t tables = 0;  ///< The indexed ones among the operands, unless only their shapes are read.
  std::uint32_t scalars = 0;
  std::uint32_t coordinates = 0;
  bool uses_flat_index = false;
  bool uses_any_axis = false;  ///< Whether it has coordinates whose axes are known only for a call.
  bool uses_extents = false;   ///< Those of the call.
  bool uses_results = false;   ///< Those of reductions, whose terms then do not count.
  /// Whether it may change with every element whatever the rest says, as an atomic's or a scan's result may.
  bool is_erratic = false;

  Inputs& operator|=(const Inputs& other) {
    operands |= other.operands;
    tables |= other.tables;
    scalars |= other.scalars;
    coordinates |= other.coordinates;
    uses_flat_index |= other.uses_flat_index;
    uses_any_axis |= other.uses_any_axis;
    uses_extents |= other.uses_extents;
    uses_results |= other.uses_results;
    is_erratic |= other.is_erratic;
    return *this;
  }
  bool operator==(const Inputs&) const = default;

  /// Whether it is the same for all the elements of a group, in any call.
  [[nodiscard]] bool is_uniform() const {
    return operands == 0 && coordinates == 0 && !uses_flat_index && !uses_any_axis && !is_erratic;
  }
};

}  // namespace scalarjit::ir
