#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/scanner/tokens.hpp"

namespace scalarjit::scanner {

/// The user's macros, and their expansion by the rules of C++.
class Macros {
 public:
  /// Gives one token at each call, and then tokens of kind `end`. It may define macros on the way.
  using Source = std::function<Token()>;

  /// Tokens that `##` makes keep their text in `pasted`.
  explicit Macros(std::deque<std::string>& pasted) : pasted_(pasted) {}

  /// `line` is what follows `#define`.
  void define(std::span<const Token> line);
  void undefine(std::string_view name) { by_name_.erase(name); }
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

  std::deque<std::string>& pasted_;
  std::deque<Macro> macros_;
  std::unordered_map<std::string_view, Macro*> by_name_;
  std::size_t tokens_made_ = 0;
  int depth_ = 0;
};

}  // namespace scalarjit::scanner
