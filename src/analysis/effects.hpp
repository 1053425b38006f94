#pragma once

#include "ir/program.hpp"

namespace scalarjit::analysis {

/// What liberties a schedule may take with the text. Each errs towards the safe side.
struct Effects {
  /// Whether it can be run for an element that does not exist: it cannot trap, loop or reach memory
  /// unchecked.
  bool is_harmless = true;
  /// Whether running it twice for one element has no more effect than once.
  bool is_repeatable = true;
  /// Whether it surely ends, with no fault, whatever its operands hold.
  bool takes_any_values = true;
  /// Whether it does more than set its ordinary outputs. Checking a coordinate counts.
  bool needs_every_element = false;
};

Effects effects_of(const ir::Program& program);

}  // namespace scalarjit::analysis
