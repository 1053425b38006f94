#include "core/scanner/tokens.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace scalarjit::scanner {
namespace {

/// These faults wait until here, because a conditional may skip them.
void check_spelling(const Token& token) {
  if (token.is("\"")) token.reject("this string is never closed");
  if (token.is("'")) token.reject("this character literal is never closed");
  if (!token.is_name()) return;
  // What editors and web pages put for a space, a quote, a minus or a times sign.
  const std::string_view name = token.text;
  const std::size_t found =
      std::min({name.find("\u00a0"), name.find("\u00d7"), name.find("\xE2\x80"), name.find("\u2212")});
  if (found != std::string_view::npos) {
    token.source->reject(std::min(token.offset + found, token.end - 1),
                         "this is a typographic space, quote or sign; type the plain ASCII one");
  }
}

}  // namespace

void Tokens::append(const std::vector<Token>& added) {
  int open = nowhere;
  int depth = 0;
  for (Token token : added) {
    check_spelling(token);
    if (token.closes()) {
      if (open == nowhere) token.reject(fmt::format("this '{}' closes nothing", token.text));
      Token& opener = code_[open];
      if (std::string_view("([{").find(opener.text) != std::string_view(")]}").find(token.text)) {
        token.reject(fmt::format("this '{}' does not match the open '{}'", token.text, opener.text));
      }
      token.partner = open;
      opener.partner = size();
      open = opener.parent;
      --depth;
    }
    token.parent = open;
    if (token.opens()) {
      open = size();
      if (++depth > max_bracket_depth) {
        fail(ErrorCode::limit, "the {}'s brackets nest past the limit of {} deep", token.source->origin,
             max_bracket_depth);
      }
    }
    code_.push_back(token);
  }
  if (open != nowhere) code_[open].reject(fmt::format("this '{}' is never closed", code_[open].text));
}

}  // namespace scalarjit::scanner
