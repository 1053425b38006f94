#include "lex/preprocessor.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "lex/conditions.hpp"

namespace scalarjit::lex {
namespace {

/// The macros that NVRTC and the host's compiler may differ on. No other is defined until the text defines
/// it.
bool may_be_predefined(std::string_view name) {
  return starts_with_any(name, {"__CUDA", "__NV", "__GNU", "__clang", "__cplusplus", "__cpp_", "__has_",
                                "__SIZEOF", "__STDC", "__x86", "__aarch", "__linux", "__device__", "__host__",
                                "__forceinline__", "CUDART_VERSION", "SCALARJIT_HOST"});
}

Token truth(bool value) { return {.kind = Token::Kind::literal, .text = value ? "1" : "0"}; }

}  // namespace

bool Guesses::answer(const std::string& question) {
  if (const auto found = asked_.find(question); found != asked_.end()) return found->second;
  if (asked_.size() == answers_.size()) answers_.push_back(true);
  const bool answer = answers_[asked_.size()];
  return asked_[question] = answer;
}

bool Guesses::advance() {
  asked_.clear();
  while (!answers_.empty() && !answers_.back()) answers_.pop_back();
  if (!answers_.empty()) answers_.back() = false;
  return !answers_.empty();
}

std::string Guesses::condition() const {
  std::string all;
  for (const auto& [question, answer] : asked_)
    all += fmt::format("{}{}({})", all.empty() ? "" : " && ", answer ? "" : "!", question);
  return all;
}

std::vector<Token> Preprocessor::run(const LexedText& text) {
  rest_ = text.tokens();
  std::vector<Token> code = macros_.expand([&] { return next_code(); });
  if (!conditionals_.empty() && !inclusion)
    conditionals_.back().start->reject("this conditional has no #endif");
  replace_pragma_operators(code);
  return code;
}

/// `_Pragma("unroll")` is a directive in the form of a call.
void Preprocessor::replace_pragma_operators(std::vector<Token>& code) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < code.size(); ++at, ++kept) {
    code[kept] = code[at];
    if (!code[at].is("_Pragma") || at + 3 >= code.size() || !code[at + 2].text.starts_with("\"unroll"))
      continue;
    const std::string_view quoted = code[at + 2].text;
    code[kept].kind = Token::Kind::directive;
    code[kept].text = made_.emplace_back(fmt::format("#pragma {}", quoted.substr(1, quoted.size() - 2)));
    at += 3;
  }
  code.resize(kept);
}

Token Preprocessor::next_code() {
  while (!rest_.empty() && !inclusion) {
    const Token& token = rest_[0];
    rest_ = rest_.subspan(1);
    if (token.kind == Token::Kind::directive) {
      const std::span line(rest_.begin(), std::ranges::find(rest_, Token::Kind::line_end, &Token::kind));
      rest_ = rest_.subspan(std::min(line.size() + 1, rest_.size()));
      if (std::optional<std::string> left = line.empty() ? std::nullopt : follow(token, line)) {
        Token whole = token;
        whole.text = made_.emplace_back(*std::move(left));
        return whole;
      }
    } else if (is_live()) {
      return token;
    }
  }
  return {};
}

std::optional<std::string> Preprocessor::follow(const Token& start, std::span<const Token> line) {
  const Token& directive = line[0];
  const std::span<const Token> rest = line.subspan(1);
  if (directive.is_any({"if", "ifdef", "ifndef"})) {
    conditionals_.push_back({&start, false, !is_live()});
  } else if (directive.is_any({"elif", "else", "endif"})) {
    if (conditionals_.empty()) start.reject(fmt::format("this #{} has no #if", directive.text));
  } else {
    if (!is_live()) return {};
    if (directive.is("define")) macros_.define(rest);
    if (directive.is("undef") && !rest.empty()) macros_.undefine(rest[0].text);
    if (directive.is("include")) return include(start, line);
    if (directive.is("pragma") && !rest.empty()) {
      if (rest[0].is_any({"push_macro", "pop_macro"})) macros_.save_or_restore(rest);
      if (rest[0].is("unroll")) return "#pragma " + spelling_of(macros_.expand(rest), " ");
    }
    if (directive.is("error")) start.reject("#" + spelling_of(line));
    if (!directive.is_any({"define", "undef", "pragma", "line", "warning"}))
      directive.reject(fmt::format("#{} is no directive", directive.text));
    return {};
  }
  if (directive.is("endif")) {
    conditionals_.pop_back();
    return {};
  }
  Conditional& open = conditionals_.back();
  open.is_live = !open.is_done && holds(directive, rest);
  open.is_done |= open.is_live;
  return {};
}

std::optional<std::string> Preprocessor::include(const Token& start, std::span<const Token> line) {
  const bool is_computed = line.size() > 1 && line[1].is_name();
  const std::string name =
      is_computed ? spelling_of(macros_.expand(line.subspan(1)), "") : spelling_of(line.subspan(1), "");
  inclusion = find_inclusion(start, line.back().end, name);
  return inclusion ? std::nullopt : std::optional("#include " + name);
}

bool Preprocessor::is_defined(std::string_view name) {
  if (macros_.is_defined(name) || Token{.text = name}.is_any({"INFINITY", "NAN", "M_PI", "assert"}))
    return true;
  return may_be_predefined(name) && guesses_.answer(fmt::format("defined {}", name));
}

bool Preprocessor::holds(const Token& directive, std::span<const Token> condition) {
  if (directive.is("else")) return true;
  if (condition.empty()) directive.reject("a condition must follow this");
  if (directive.is_any({"ifdef", "ifndef"})) return is_defined(condition[0].text) == directive.is("ifdef");

  std::vector<Token> tokens;
  for (std::size_t at = 0; at < condition.size(); ++at) {
    const bool has_brackets = at + 3 < condition.size() && condition[at + 1].is("(");
    if (condition[at].is("defined") && at + 1 < condition.size()) {
      tokens.push_back(truth(is_defined(condition[at + (has_brackets ? 2 : 1)].text)));
      at += has_brackets ? 3 : 1;
    } else {
      tokens.push_back(condition[at]);
    }
  }
  tokens = macros_.expand(tokens);
  const std::string question = spelling_of(tokens, " ");
  for (Token& token : tokens) {
    if (token.is_name() && !token.is("defined") &&
        (macros_.is_defined(token.text) || !is_defined(token.text))) {
      token = truth(false);
    }
  }
  const std::optional<std::int64_t> value = constant_value(tokens);
  return value ? *value != 0 : guesses_.answer(question);
}

}  // namespace scalarjit::lex
