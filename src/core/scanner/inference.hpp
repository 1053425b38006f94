#pragma once

#include <string>
#include <vector>

#include "core/scanner/program.hpp"
#include "scalarjit/options.hpp"

// The kinds of ordinary operands. Each function takes the positions, rising, of one operand's mentions.

namespace scalarjit::scanner {

struct Inference {
  OperandKind kind = OperandKind::in;
  std::string reason{};  ///< For `inout`, as in "line 2 of the expression takes its address".
};

/// `in` if each mention clearly reads the element, `out` if it is clearly assigned before anything else, and
/// otherwise `inout`, which is always right.
Inference infer_kind(const Program& program, const std::vector<int>& mentions);

/// For an operand that is stated as `out`. Throws if it is surely read before it is written, and gives
/// `inout` if it only may be.
Inference check_stated_output(const Program& program, const std::vector<int>& mentions);

}  // namespace scalarjit::scanner
