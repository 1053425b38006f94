#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/axes.hpp"
#include "ir/program.hpp"

// The backward pass of a text, as more texts in the subset. They run over the same shape, and work out again
// whatever they need of the forward pass, unless that is asked to save its groups' results.

namespace scalarjit::gradient {

/// A call of the text. A set of operands or of axes is a mask.
struct Request {
  ir::Program program;  ///< Typed, and before any rewrite. Its outputs start as zeros.
  /// With the axes that each ordinary output has too, and without any of extent 1.
  analysis::CallAxes axes;
  std::uint32_t empty_axes = 0;
  std::uint32_t given = 0;   ///< The outputs that have a gradient.
  std::uint32_t wanted = 0;  ///< The inputs that need one.
  /// Whether the forward may save the results of its reductions. The backward takes those for constants, so
  /// it then has no derivative of its own.
  bool saves = false;
};

enum class Role : std::uint8_t {
  value,      ///< One of the forward's inputs.
  scalar,     ///< One of its scalars.
  gradient,   ///< That of one of its operands, with the same shape. An ordinary one has the call's rank.
  temporary,  ///< An array of the call's shape, which an earlier stage hands to later ones.
  saved,      ///< One value for each group, which the forward hands to the backward.
};

struct Parameter {
  Role role = Role::value;
  int number = 0;  ///< Among the forward's operands or scalars, or else among those of its role.
  std::string name{};
  DType type = DType::f32;
  OperandKind kind = OperandKind::in;  ///< An `indexed_out` one must start as zeros.
};

struct Stage {
  std::string text;
  std::vector<Parameter> parameters;
};

/// There is one stage, and more for scans. A wanted gradient that none of them writes is zero. Throws, with
/// the place in the text, if one cannot be derived.
///
/// With `saves`, the forward comes first, and lists only its new outputs. If it would have none, there are no
/// stages.
std::vector<Stage> derive(const Request& request);

}  // namespace scalarjit::gradient
