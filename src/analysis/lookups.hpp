#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "analysis/affine.hpp"
#include "analysis/ramps.hpp"

namespace scalarjit::analysis {

struct Coordinate : Affine {
  double work = 0;              ///< Roughly the instructions that it takes.
  std::map<int, Ramp> ramps{};  ///< For each index that it is a ramp of.
};

/// The accesses to one operand that have the same coordinates, such as `x1(*x2, i1)` or `x1[n]`.
struct Lookup {
  int operand = 0;
  bool is_position = false;  ///< Whether it is written with square brackets.
  std::vector<Coordinate> coordinates{};
  bool reads = false;
  bool writes = false;
  bool is_atomic = false;
  bool adds = false;  ///< Whether it is an atomic_add whose result is not wanted.

  /// Whether its elements may be held in registers while the statement runs.
  bool may_hold = false;
  /// Its instruction in Lookups::places, if it has one, and what that needs.
  ir::Id place = ir::none;
  ir::Inputs inputs{};
};

/// What atomics gather in a table, if they are all of one sort and nothing looks at it meanwhile.
enum class Tally : std::uint8_t { sum, minimum, maximum };

struct Lookups {
  std::vector<Lookup> all;
  /// The coordinates that can be worked out ahead of the statement, for any element. It has no control flow.
  ir::Program places;
  /// For each `place` of the program, the number of its lookup, if that has a place above.
  std::map<ir::Id, int> numbers;
  /// Bit k is set if the text may reach xk by row-major position.
  std::uint32_t positioned = 0;
  std::map<int, Tally> tallies;  ///< By operand.
};

/// The program must be typed. Past `most`, accesses go one element at a time: more would crowd a GPU's
/// registers and slow the planner.
Lookups find_lookups(const ir::Program& program, std::size_t most = 16);

}  // namespace scalarjit::analysis
