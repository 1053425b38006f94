#include "core/scanner/macros.hpp"

#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/scanner/lexer.hpp"

namespace scalarjit::scanner {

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

  /// Reads on from the `(` at `open` to its `)`, and stretches `use` over them.
  Arguments take_arguments(const Macro& macro, const Token& open, Token& use) {
    Arguments arguments(1);
    for (int depth = 0;;) {
      Token token = take();
      if (token.kind == Token::Kind::end) open.reject("this '(' is never closed");
      use.end = std::max(use.end, token.end);
      depth += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
      if (depth < 0) break;
      if (token.origin == Token::Origin::plain) token.origin = Token::Origin::argument;
      if (depth == 0 && token.is(",") &&
          !(macro.is_variadic && std::ssize(arguments) == macro.parameter_count)) {
        arguments.emplace_back();
      } else {
        arguments.back().push_back(token);
      }
    }
    arguments.resize(macro.parameter_count);  // A wrong count is for the compiler to report.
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

void Macros::paste(Token& left, const Token& right, const Token& use) {
  const std::string& text = pasted_.emplace_back(std::string(left.text).append(right.text));
  tokens_made_ += text.size() / 16;
  left = use;
  left.text = text;
  left.kind = text[0] == '.' && right.is_number() ? Token::Kind::literal : kind_of_token(text[0]);
  left.origin = Token::Origin::macro;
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
    own.origin = Token::Origin::macro;
    std::span<const Token> piece(&own, 1);
    const int parameter = macro.parameters[at];
    if (macro.takes_arguments && own.is("#")) {
      own.kind = Token::Kind::literal;
      own.text = R"("")";
      ++at;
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
  for (Token& token : result) {
    token.use_offset = use.written_offset();
    token.use_end = std::max(use.written_end(), use.end);
  }
  return result;
}

}  // namespace scalarjit::scanner
