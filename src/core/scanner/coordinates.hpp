#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/lookup.hpp"
#include "core/scanner/program.hpp"
#include "scalarjit/options.hpp"

// Coordinates that the scanner can follow: integer arithmetic on indices, scalars, inputs, read-only indexed
// operands, and locals that are made of those and never change.

namespace scalarjit::scanner {

bool is_integer_word(const Token& token);

/// A local integer that keeps its first value.
struct FixedLocal {
  std::string type;  ///< Empty for `auto`.
  Phrase value;
};

std::optional<FixedLocal> constant_named(const Program& program, int at);

/// A phrase with its macros and locals written out. Unless it is opaque, it may run anywhere, on any values.
struct Copy {
  std::string text;
  Inputs inputs;
  double work = 0;
};

Copy copy_phrase(const Program& program, const std::vector<OperandKind>& kinds, Phrase phrase);

Coordinate read_coordinate(const Program& program, const std::vector<OperandKind>& kinds, Phrase phrase);

}  // namespace scalarjit::scanner
