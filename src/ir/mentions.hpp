#pragma once

#include <string_view>

#include "lex/text.hpp"

namespace scalarjit::ir {

/// The `Mentions::how` of a write that surely reads too, as `+=` does.
inline constexpr std::string_view by_updating = "updates it";

/// Where the text first uses one operand in each way, in live code or dead.
struct Mentions {
  lex::Location element{};
  lex::Location coordinates{};  ///< As in `x(a, b)` or `x.size()`.
  lex::Location position{};     ///< As in `x[n]`.
  lex::Location handle{};       ///< The operand itself goes to opaque text, which may do any of those.
  lex::Location write{};
  /// Where opaque text may write it, and how, as in "takes its address".
  lex::Location doubt{};
  std::string_view how{};

  [[nodiscard]] bool any() const { return element || coordinates || position || handle; }
};

/// Keeps the first.
inline void note(lex::Location& first, lex::Location next) {
  if (!first) first = next;
}

}  // namespace scalarjit::ir
