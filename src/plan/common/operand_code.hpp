#pragma once

#include <string>
#include <variant>
#include <vector>

#include "ir/program.hpp"

// How a kernel's source declares each of the caller's operands. Each `type` is an instance of a template.

namespace scalarjit {

/// The text takes the pointer itself.
struct PointerCode {};

struct OrdinaryCode {
  std::string type;
  bool is_widened = false;  ///< Whether the text sees its element as a float.
};

/// Each of a set that moves as one has the same.
struct InterleavedCode {
  std::string type;
  std::vector<int> slots;  ///< The first has the object, whose values hold those of all.
};

/// The text reaches a table by checked coordinates.
struct IndexedCode {
  std::string type;
};

using OperandCode = std::variant<PointerCode, OrdinaryCode, InterleavedCode, IndexedCode>;

/// A lookup whose elements are held in registers while the statement runs.
struct HeldRow {
  std::size_t lookup = 0;
  std::string type;
  std::vector<ir::Id> stages;  ///< Of the ramp that it follows, if any.
};

}  // namespace scalarjit
