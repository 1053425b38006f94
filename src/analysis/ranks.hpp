#pragma once

#include <vector>

#include "ir/program.hpp"

namespace scalarjit::analysis {

/// What the text takes for granted about the rank of an indexed operand, or of the call.
struct RankNeeded {
  int operand = ir::whole_call;
  int rank = 0;
  bool is_exact = false;  ///< If not, it may be more.
  lex::Location where{};
};

/// Each need once. The compiler checks those of opaque text.
std::vector<RankNeeded> ranks_needed(const ir::Program& program);

}  // namespace scalarjit::analysis
