#pragma once

#include <vector>

#include "ir/mentions.hpp"
#include "ir/program.hpp"

namespace scalarjit::lower {

struct Lowered {
  /// Its operands have the kinds that were stated, and no types.
  ir::Program program;
  std::vector<ir::Mentions> mentions;  ///< For each operand.
  /// The first call of a name that neither the text nor the library declares.
  const lex::Token* unknown_call = nullptr;
};

/// Turns the source of `model` into IR. A top-level statement is understood wholly or is opaque. So is any
/// other that shares a local with an opaque one, or that comes later and shares any name with it.
Lowered lower_text(const ir::Program& model);

}  // namespace scalarjit::lower
