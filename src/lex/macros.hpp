#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lex/tokens.hpp"

namespace scalarjit::lex {

/// The user's macros, and their expansion by the rules of C++.
class Macros {
 public:
  /// Gives one token at each call, and then tokens of kind `end`. It may define macros on the way.
  using Source = std::function<Token()>;

  /// Tokens that `#` and `##` make keep their text in `made`.
  explicit Macros(std::deque<std::string>& made) : made_(made) {}

  /// `line` is what follows `#define`.
  void define(std::span<const Token> line);
  void undefine(std::string_view name) { by_name_.erase(name); }
  /// `line` is as in `push_macro("NAME")`, or the same with `pop_macro`.
  void save_or_restore(std::span<const Token> line);
  [[nodiscard]] bool is_defined(std::string_view name) const { return by_name_.contains(name); }

  std::vector<Token> expand(const Source& source);
  std::vector<Token> expand(std::span<const Token> tokens);

 private:
  struct Macro {
    bool takes_arguments = false;
    bool is_variadic = false;
    bool is_active = false;
    int parameter_count = 0;
    std::span<const Token> body;
    std::vector<int> parameters;  ///< For each token of the body, the parameter that it names, or `nowhere`.
  };
  using Arguments = std::vector<std::vector<Token>>;
  class Input;

  [[nodiscard]] Macro* find(const Token& token) const;
  std::vector<Token> substitute(const Macro& macro, const Token& use, const Arguments& arguments);
  void paste(Token& left, const Token& right, const Token& use);
  Token with_text(Token token, std::string text);

  std::deque<std::string>& made_;
  std::deque<Macro> macros_;
  std::unordered_map<std::string_view, Macro*> by_name_;
  std::unordered_map<std::string_view, std::vector<Macro*>> saved_;
  std::size_t tokens_made_ = 0;
  int depth_ = 0;
  int counter_ = 0;
};

}  // namespace scalarjit::lex
