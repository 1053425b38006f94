#include "lex/macros.hpp"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "lex/lexer.hpp"

namespace scalarjit::lex {

/// The tokens that wait to be expanded: the rest of each expansion under way, and then the source.
class Macros::Input {
 public:
  Input(const Macros& macros, const Source& source) : macros_(macros), source_(source) {}

  Token take() {
    if (returned_) return *std::exchange(returned_, std::nullopt);
    while (!open_.empty() && open_.back().next == open_.back().tokens.size()) {
      open_.back().macro->is_active = false;
      open_.pop_back();
    }
    Token token = open_.empty() ? source_() : open_.back().tokens[open_.back().next++];
    if (const Macro* macro = macros_.find(token)) token.is_final = macro->is_active;
    return token;
  }

  void put_back(const Token& token) { returned_ = token; }

  void push(Macro& macro, std::vector<Token> tokens) {
    macro.is_active = true;
    open_.push_back({&macro, std::move(tokens), 0});
  }

  /// Reads on from the `(` at `open` to its `)`.
  Arguments take_arguments(const Macro& macro, const Token& open, const Token& use) {
    Arguments arguments(1);
    for (int depth = 0;;) {
      const Token token = take();
      if (token.kind == Token::Kind::end) open.reject("this '(' is never closed");
      depth += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
      if (depth < 0) break;
      if (depth == 0 && token.is(",") &&
          !(macro.is_variadic && std::ssize(arguments) == macro.parameter_count)) {
        arguments.emplace_back();
      } else {
        arguments.back().push_back(token);
      }
    }
    const auto given = macro.parameter_count == 0 && arguments[0].empty() ? std::ssize(arguments) - 1
                                                                          : std::ssize(arguments);
    if (given != macro.parameter_count && (!macro.is_variadic || given + 1 != macro.parameter_count)) {
      use.reject(fmt::format("the macro {} takes {} argument(s), but is given {}", use.text,
                             macro.parameter_count, given));
    }
    arguments.resize(macro.parameter_count);
    return arguments;
  }

 private:
  struct Expansion {
    Macro* macro;
    std::vector<Token> tokens;
    std::size_t next;
  };

  const Macros& macros_;
  const Source& source_;
  std::vector<Expansion> open_;
  std::optional<Token> returned_;
};

void Macros::define(std::span<const Token> line) {
  if (line.empty()) return;
  Macro& macro = macros_.emplace_back();
  by_name_[line[0].text] = &macro;
  macro.takes_arguments =
      line.size() > 1 && line[1].is("(") && line[1].text.data() == std::to_address(line[0].text.end());
  std::unordered_map<std::string_view, int> parameters;
  std::size_t at = 1;
  for (; macro.takes_arguments && at < line.size() && !line[at - 1].is(")"); ++at) {
    macro.is_variadic |= line[at].is("...");
    if (line[at].is_name()) parameters[line[at].text] = macro.parameter_count++;
    if (line[at].is("...") && !line[at - 1].is_name()) parameters["__VA_ARGS__"] = macro.parameter_count++;
  }
  macro.body = line.subspan(at);
  for (const Token& token : macro.body) {
    const auto found = parameters.find(token.text);
    macro.parameters.push_back(found == parameters.end() ? nowhere : found->second);
  }
}

void Macros::save_or_restore(std::span<const Token> line) {
  if (line.size() < 3 || line[2].text.size() < 3) return;
  const std::string_view name = line[2].text.substr(1, line[2].text.size() - 2);
  std::vector<Macro*>& saved = saved_[name];
  if (line[0].is("push_macro")) {
    saved.push_back(is_defined(name) ? by_name_[name] : nullptr);
  } else if (!saved.empty()) {
    undefine(name);
    if (saved.back() != nullptr) by_name_[name] = saved.back();
    saved.pop_back();
  }
}

Macros::Macro* Macros::find(const Token& token) const {
  if (!token.is_name() || token.is_final) return nullptr;
  const auto found = by_name_.find(token.text);
  return found == by_name_.end() ? nullptr : found->second;
}

std::vector<Token> Macros::expand(const Source& source) {
  if (++depth_ > max_bracket_depth + 1) {
    fail(ErrorCode::limit, "the arguments of macros nest past the limit of {} deep", max_bracket_depth);
  }
  std::vector<Token> expanded;
  Input input(*this, source);
  for (Token token = input.take(); token.kind != Token::Kind::end; token = input.take()) {
    Macro* macro = find(token);
    Arguments arguments;
    if (macro != nullptr && macro->takes_arguments) {
      if (const Token next = input.take(); next.is("(")) {
        arguments = input.take_arguments(*macro, next, token);
      } else {
        input.put_back(next);
        macro = nullptr;
      }
    }
    if (macro == nullptr) {
      if (token.is("__COUNTER__")) token = with_text(token, std::to_string(counter_++));
      if (token.is("__LINE__")) token = with_text(token, std::to_string(token.location().place().line));
      expanded.push_back(token);
    } else {
      input.push(*macro, substitute(*macro, token, arguments));
    }
  }
  --depth_;
  return expanded;
}

std::vector<Token> Macros::expand(std::span<const Token> tokens) {
  return expand([&, next = tokens.begin()]() mutable { return next == tokens.end() ? Token{} : *next++; });
}

Token Macros::with_text(Token token, std::string text) {
  tokens_made_ += text.size() / 16;
  token.text = made_.emplace_back(std::move(text));
  token.kind = kind_of_token(token.text[0]);
  token.is_from_macro = true;
  return token;
}

void Macros::paste(Token& left, const Token& right, const Token& use) {
  left = with_text(use, std::string(left.text).append(right.text));
  if (left.text[0] == '.' && right.is_number()) left.kind = Token::Kind::literal;
}

std::vector<Token> Macros::substitute(const Macro& macro, const Token& use, const Arguments& arguments) {
  const std::span<const Token> body = macro.body;
  std::vector<std::optional<std::vector<Token>>> expanded(arguments.size());
  std::vector<Token> result;
  std::size_t pasted_from = 0;  // Where the operands of the present run of ## start in the result.
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (body[at].is("##")) continue;
    const bool follows_paste = at > 0 && body[at - 1].is("##");
    if (!follows_paste) pasted_from = result.size();

    Token own = use;
    own.kind = body[at].kind;
    own.text = body[at].text;
    std::span<const Token> piece(&own, 1);
    const int parameter = macro.parameters[at];
    if (own.is("#") && at + 1 < body.size() && macro.parameters[at + 1] != nowhere) {
      own = with_text(own, fmt::format("{:?}", spelling_of(arguments[macro.parameters[++at]])));
    } else if (parameter != nowhere && (follows_paste || (at + 1 < body.size() && body[at + 1].is("##")))) {
      piece = arguments[parameter];
    } else if (parameter != nowhere) {
      std::optional<std::vector<Token>>& argument = expanded[parameter];
      piece = argument ? *argument : argument.emplace(expand(arguments[parameter]));
    }

    if (follows_paste && result.size() > pasted_from) {
      if (result.back().is(",")) {  // `, ## __VA_ARGS__` drops the comma before no arguments.
        if (piece.empty()) result.pop_back();
      } else if (!piece.empty()) {
        paste(result.back(), piece.front(), use);
        piece = piece.subspan(1);
      }
    }
    result.insert(result.end(), piece.begin(), piece.end());
    if ((tokens_made_ += piece.size() + 1) > max_macro_tokens) {
      fail(ErrorCode::limit, "macros expand past the limit of {} tokens", max_macro_tokens);
    }
  }
  for (Token& token : result) token.is_from_macro = true;
  return result;
}

}  // namespace scalarjit::lex
