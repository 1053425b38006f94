#pragma once

#include <map>

#include "plan/common/cells.hpp"
#include "plan/window/window.hpp"

namespace scalarjit {

/// The text for all the elements of one cell, as one program. Its operand `x[e]` is element e of `x`, and its
/// indices are those of the first element. templates/window.cuh has the functions that it calls.
struct CellCode {
  ir::Program program;
  std::map<ir::Id, double> rounds{};  ///< Of each loop, roughly.
  /// For each load, about how many bytes it moves for a step along each of the problem's axes.
  std::map<ir::Id, Sizes> pitches{};
  /// For a table and one of those axes, how many steps' worth of it the cell reads.
  std::map<std::pair<int, int>, double> reaches{};
};

struct TableLoads {
  int count = 0;
  int sure = 0;  ///< Those that need no check.
  int widest = 0;
};
TableLoads loads_from(const CellCode& code, int slot);

/// Elements that agree on a branch's condition or a loop's rounds go through it together.
CellCode code_of_cell(const Problem& problem, const Window& window, const Sizes& cell);

}  // namespace scalarjit
