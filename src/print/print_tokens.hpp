#pragma once

#include <map>
#include <string>

#include "ir/program.hpp"

namespace scalarjit {

/// Prints opaque text as it was written, with its lines and its macros expanded.
class TokenPrinter {
 public:
  /// With narrow floats about, a `?:` between one and another type needs marks to compile.
  TokenPrinter(const ir::Program& program, bool has_narrow_floats)
      : tokens_(program.source->tokens), text_(*program.opaque_text), marks_branches_(has_narrow_floats) {}

  [[nodiscard]] std::string print(lex::Range range) const;

  /// For the name of each reduction whose result is known, what is called in its place.
  std::map<int, std::string> results;

 private:
  [[nodiscard]] std::string print(lex::Range range, int depth) const;
  [[nodiscard]] std::string print_conditional(int& at, int end, int depth) const;
  [[nodiscard]] int end_of_branch(int at, int end) const;
  [[nodiscard]] std::string space_before(int at) const;

  const lex::Tokens& tokens_;
  const ir::OpaqueText& text_;
  bool marks_branches_;
};

}  // namespace scalarjit
