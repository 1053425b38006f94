#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "ir/program.hpp"

namespace scalarjit::analysis {

/// An integer as a sum of multiples of indices, and a rest.
struct Affine {
  /// For each index, what multiplies it.
  std::map<int, std::int64_t> terms{};
  ir::Inputs rest{};
  /// A power of two that divides the rest, or 0 if there is no rest.
  std::int64_t rest_multiple = 0;
  /// Whether the terms pass through an `int`, which holds them only in a call that is not huge.
  bool is_narrowed = false;
  /// The rest's size at most, if it is a constant, and otherwise infinity.
  double rest_size = 0;
};

/// The form of each value of a typed program, given what each is made from.
std::vector<Affine> affine_forms(const ir::Program& program, std::span<const ir::Inputs> inputs);

}  // namespace scalarjit::analysis
