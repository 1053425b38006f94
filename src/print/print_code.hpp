#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/slice.hpp"
#include "print/print_tokens.hpp"

namespace scalarjit {

/// What a function has at hand, so that it need not be printed.
struct Given {
  std::map<ir::Id, std::string> values{};
  std::map<ir::Id, std::string> rows{};   ///< For each place whose element is held in registers.
  std::map<ir::Id, int> draws{};          ///< For each call for a random number, the generator that it keeps.
  std::map<ir::Id, std::string> saved{};  ///< Where the first pass that has a value leaves it for later ones.
  bool has_narrow_floats = false;
  bool is_for_parser = false;  ///< Whether the code is to be a text in the subset, and not part of a kernel.
};

/// Prints a slice of a typed program as the body of a C++ function. A value that is used once becomes part of
/// the expression that uses it, and any other gets a name: its variable's, if it had one.
class CodePrinter {
 public:
  /// The caller will ask for the values in `wanted`. With `asserts_types`, the code has the compiler check
  /// each type.
  CodePrinter(const ir::Program& program, ir::Slice slice, const Given& given,
              std::span<const ir::Id> wanted = {}, bool asserts_types = false);

  /// Whole lines.
  [[nodiscard]] const std::string& statements() const { return statements_; }
  /// An expression that holds after them.
  [[nodiscard]] const std::string& value(ir::Id id) const { return code_[id].text; }

 private:
  /// How tightly code binds. A binary operator has the level of lex::precedence_of, from 1 to 10.
  enum Level : std::uint8_t {
    conditional_level,
    or_level,
    and_level,
    prefix_level = 11,
    primary_level,
    named_level
  };

  struct Code {
    std::string text;
    int precedence = 0;
    /// The same without its outermost cast, if an assignment or a condition would do what that does.
    std::string bare{};
  };

  // print_statements.cpp
  void count_uses(std::span<const ir::Id> wanted);
  std::string print_scope(ir::Id scope, const std::string& indent);
  std::string print_value(ir::Id id, const std::string& indent);
  std::string print_branch(ir::Id branch, const std::string& indent);
  std::string print_loop(ir::Id loop, const std::string& indent);
  std::string print_update(ir::Id update, const std::string& indent);
  std::string print_opaque(ir::Id id, const std::string& indent);
  [[nodiscard]] bool stays_inline(ir::Id id) const;
  const std::string& give_name(ir::Id id);

  // print_expressions.cpp
  [[nodiscard]] Code expression(ir::Id id) const;
  [[nodiscard]] Code leaf(const ir::Instruction& own) const;
  [[nodiscard]] Code call(ir::Id id) const;
  [[nodiscard]] Code access(ir::Id id) const;
  [[nodiscard]] Code choice(ir::Id id, ir::Id test) const;
  [[nodiscard]] Code converted(ir::Id id, DType type) const;
  [[nodiscard]] std::string operand(ir::Id id, int least_precedence) const;
  [[nodiscard]] std::string assigned(ir::Id id) const;
  [[nodiscard]] std::string condition(ir::Id id, int least_precedence = 0) const;
  [[nodiscard]] std::string listed(std::span<const ir::Id> ids) const;
  [[nodiscard]] std::string element(ir::Id place, bool is_value) const;
  [[nodiscard]] std::string type_of(ir::Id id) const;
  [[nodiscard]] std::string type_name(DType type) const;
  [[nodiscard]] bool is_hidden(std::string_view name) const;

  const ir::Program& program_;
  ir::Slice slice_;
  const Given& given_;
  bool asserts_types_;
  std::optional<TokenPrinter> tokens_;

  std::vector<int> uses_;
  std::vector<ir::Id> last_user_;
  std::map<ir::Id, std::vector<ir::Id>> members_;  ///< Of each scope, in order.
  std::map<ir::Id, std::vector<ir::Id>> results_;  ///< The joins or `after`s of each branch or loop.
  std::map<ir::Id, ir::Id> otherwise_;
  std::vector<Code> code_;
  std::map<std::string, int, std::less<>>
      names_;  ///< Those that are taken, with the last number put after each.
  std::string statements_;
};

/// Whether one of the library's names, or of those that a function may be given, is spelt so.
bool is_reserved(std::string_view name);

/// A type's name where the user's text may have hidden it.
std::string qualified_name_of(DType dtype);

/// What a function calls the call's extents.
std::string extents_name(const ir::Program& program);

/// What it calls an index. `index(0)` is there even if the text has another use for the name `i0`.
std::string index_name(const ir::Program& program, int index);

}  // namespace scalarjit
