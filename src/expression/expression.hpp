#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/effects.hpp"
#include "analysis/lookups.hpp"
#include "analysis/passes.hpp"
#include "analysis/ranks.hpp"
#include "core/kinds.hpp"
#include "ir/program.hpp"
#include "scalarjit/options.hpp"

namespace scalarjit {

using analysis::Coordinate;
using analysis::Lookup;
using analysis::Pass;
using analysis::Ramp;
using ir::flat_index;
using ir::Inputs;

class Specializations;

/// The user's text as IR, and what the analyses have found in it. A kernel has one that holds for any types,
/// and each call gets a typed one from `specialize`.
struct Expression {
  ir::Program program;
  /// Without a byte-order mark, with "\n" line ends, and with included files in place.
  std::string_view text{};
  std::string_view preamble{};
  /// One for each operand, never `automatic`.
  std::vector<OperandKind> kinds{};
  std::vector<DType> scalars{};
  bool fast_math = false;
  OutOfRange out_of_range = OutOfRange::stop;

  /// Whether it does nothing but `*x0 = *x1`.
  bool is_copy = false;
  /// The indices and the extents that it needs.
  Inputs uses{};
  std::vector<analysis::RankNeeded> ranks_needed{};
  /// Empty if it has no reduction and no scan.
  std::vector<Pass> passes{};
  bool scans = false;
  /// Whether any has `along`. Once it is typed, that means that their axes differ.
  bool names_axes = false;
  /// For people: why each operand that was not stated so became `inout`.
  std::vector<std::string> notes{};
  /// The first call of a name that nothing declares, which may be why a text lacks something.
  const lex::Token* unknown_call = nullptr;

  // These are set once it is typed.
  analysis::Effects effects{};
  /// Roughly the instructions for one element, with helpers and loops written out. It has no cap.
  double work = 0;
  analysis::Lookups lookups{};
  /// For each operand, what the value that the text leaves in it is made from.
  std::vector<Inputs> output_inputs{};
  bool finds_positions = false;
  /// What sets it apart from others of the same text and types.
  std::string variant{};

  /// The typed expressions that have been made from this one. A typed one has `untyped` instead.
  std::shared_ptr<Specializations> specializations{};
  const Expression* untyped = nullptr;

  [[nodiscard]] bool is_typed() const { return specializations == nullptr; }

  /// As the text and its errors call an operand.
  [[nodiscard]] const std::string& name_of(std::size_t operand) const {
    return program.operands[operand].name;
  }
};

/// Checks the limits, infers the kinds and finds the faults that a compiler would report poorly or not at
/// all.
std::shared_ptr<const Expression> read_expression(std::string_view text, const KernelOptions& options = {});

/// Runs the analyses on the expression's program.
void analyze(Expression& expression);

/// Throws if the text calls a name that nothing declares.
void check_calls(const Expression& expression);

}  // namespace scalarjit
