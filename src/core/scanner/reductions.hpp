#pragma once

#include <string_view>
#include <vector>

#include "core/scanner/program.hpp"

namespace scalarjit::scanner {

/// One of the functions that reduce. templates/reducers.cuh defines them.
struct Reducer {
  std::string_view name;
  /// Roughly the instructions for one value and for merging two states, in float.
  int work = 1;
  int merge_work = 1;
  /// The size of its state for floats, and for any type.
  int state_bytes = 4;
  int most_state_bytes = 16;
  bool has_identity = true;
  bool finds_position = false;
};

/// A call of one, by the positions of its tokens.
struct Reduction {
  const Reducer* reducer = nullptr;
  int name = nowhere;
  Phrase arguments;  ///< Between its brackets.
  /// The first token of its statement, or of the declarator or the operand of a comma that holds it. All that
  /// comes before has run when it is reached.
  int start = nowhere;

  [[nodiscard]] bool is_users() const { return reducer->name == "reduce"; }
};

/// The program's reductions, in the order in which they end. Throws if not every element reaches one.
std::vector<Reduction> find_reductions(const Program& program);

}  // namespace scalarjit::scanner
