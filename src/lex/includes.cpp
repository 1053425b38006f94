#include "lex/includes.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "lex/lexer.hpp"

namespace scalarjit::lex {
namespace {

/// The file's text, with its `#pragma once` as an include guard.
std::string guarded_text(const std::filesystem::path& file, std::string bytes) {
  const LexedText lexed(file.native(), std::move(bytes));
  const std::vector<Token>& tokens = lexed.tokens();
  std::string text = fmt::format("#line 1 {:?}\n", file.native());
  const std::size_t start = text.size();
  text.append(lexed.text().bytes).append("\n\n");
  for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (tokens[at].kind != Token::Kind::directive || !tokens[at + 1].is("pragma") ||
        !tokens[at + 2].is("once"))
      continue;
    text.erase(start + tokens[at].offset, tokens[at + 2].end - tokens[at].offset);
    return fmt::format("#ifndef sj_included_{0:x}\n#define sj_included_{0:x}\n{1}#endif\n",
                       hash_value(weakly_canonical(file)), text);
  }
  return text;
}

}  // namespace

std::optional<Inclusion> find_inclusion(const Token& start, std::size_t end, std::string_view name) {
  if (name.size() < 3) return {};
  std::filesystem::path file = name.substr(1, name.size() - 2);
  if (file.is_relative() && name[0] != '"') return {};
  file = std::filesystem::path(start.source->line_at(start.offset).file).parent_path() / file;
  std::error_code error;
  if (!is_regular_file(file, error)) return {};
  return Inclusion{start.source, start.offset, end, file};
}

std::string with_file_included(const Inclusion& inclusion) {
  const auto& [text, offset, end, file] = inclusion;
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) Location{text, offset}.reject(fmt::format("{} cannot be read", file.native()));
  if (text->bytes.size() + file_size(file) > max_included_bytes) {
    fail(ErrorCode::limit, "with {}, the {} is past the limit of 4 MiB for a text and its included files",
         file.native(), text->origin);
  }
  std::ostringstream bytes;
  bytes << stream.rdbuf();
  const Line resumed = text->line_at(end);
  return fmt::format("{}\n{}#line {} {:?}\n{}", text->bytes.substr(0, offset),
                     guarded_text(file, with_plain_line_ends(bytes.str())), resumed.number, resumed.file,
                     text->bytes.substr(end));
}

}  // namespace scalarjit::lex
