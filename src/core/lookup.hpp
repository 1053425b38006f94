#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// What the scanner tells the planner about the places where the text reaches an operand by coordinates.

namespace scalarjit {

/// Stands for `i` where a number stands for one of `i0`, `i1`, ...
inline constexpr int flat_index = -1;

/// The names that a piece of text reads: bit k for xk, sk or ik.
struct Inputs {
  std::uint32_t operands = 0;
  std::uint32_t tables = 0;  ///< The indexed ones among the operands, unless only their shapes are read.
  std::uint32_t scalars = 0;
  std::uint32_t coordinates = 0;
  bool uses_flat_index = false;
  /// Whether it has anything that the scanner does not follow, which may change with every element.
  bool is_opaque = false;

  Inputs& operator|=(const Inputs& other) {
    operands |= other.operands;
    tables |= other.tables;
    scalars |= other.scalars;
    coordinates |= other.coordinates;
    uses_flat_index |= other.uses_flat_index;
    is_opaque |= other.is_opaque;
    return *this;
  }
  bool operator==(const Inputs&) const = default;
};

/// How a coordinate is built up from one index, if it follows that at a steady pace between a few bends.
/// templates/ramps.cuh has the device's side of it.
struct Ramp {
  /// Copies of the coordinate and of ever smaller parts of it, down to the index.
  std::vector<std::string> stages;
  /// What each stage grows by when the index grows by 1, or for the first `quotients` when a quotient does.
  std::vector<std::int64_t> steps;
  int quotients = 0;
  int divisor = 1;
  Inputs others;  ///< What it reads besides the index.

  std::vector<int> bending;  ///< The stages that may bend.
  bool repeats = false;      ///< Whether it starts over after a bend, as `wrap` does.
  std::int64_t period = 0;   ///< How soon, if a literal says so.

  bool operator==(const Ramp&) const = default;
};

/// One coordinate, as a sum of multiples of indices, and a rest.
struct Coordinate {
  /// For each index, what multiplies it.
  std::map<int, std::int64_t> terms;
  Inputs rest;
  /// A power of two that divides the rest, or 0 if there is no rest.
  std::int64_t rest_multiple = 0;
  /// Whether the sum passes through an `int`. The rest is then a small constant.
  bool is_narrowed = false;
  /// Roughly the instructions that it takes.
  double work = 0;
  /// For each index that it is a ramp of.
  std::map<int, Ramp> ramps{};

  bool operator==(const Coordinate&) const = default;
};

/// The mentions of one operand that have the same coordinates, such as `x1(*x2, i1)` or `x1[n]`.
struct Lookup {
  int operand = 0;
  bool is_position = false;  ///< Whether it is written with square brackets.
  std::vector<Coordinate> coordinates;
  bool reads = false;
  bool writes = false;
  bool is_atomic = false;
  bool adds = false;  ///< Whether it is an atomic_add whose result is not wanted.

  /// Whether its elements may be held in registers while the statement runs. Its mentions are then marked,
  /// and `arguments` is a copy of their coordinates that is safe to run for any element, and needs only
  /// `inputs`.
  bool may_hold = false;
  std::string arguments;
  Inputs inputs;

  bool operator==(const Lookup&) const = default;
};

/// What the text takes for granted about the rank of an indexed operand, or of the call.
struct RankNeeded {
  int operand = -1;  ///< -1 for the call.
  int rank = 0;
  bool is_exact = false;  ///< If not, it may be more.
  std::string place;

  bool operator==(const RankNeeded&) const = default;
};

}  // namespace scalarjit
