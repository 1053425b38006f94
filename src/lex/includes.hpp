#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "lex/tokens.hpp"

// An included file becomes part of the text, so that a kernel's identity covers it.

namespace scalarjit::lex {

struct Inclusion {
  const Text* text = nullptr;
  std::size_t offset = 0;  ///< Of the directive, which reaches up to `end`.
  std::size_t end = 0;
  std::filesystem::path file;
};

/// `name` has its quotes or angle brackets. A quoted name is sought beside the including file, or from the
/// working directory for the user's own text. The compiler is left to find all that this does not.
std::optional<Inclusion> find_inclusion(const Token& start, std::size_t end, std::string_view name);

/// The including text, with the file in place of the directive.
std::string with_file_included(const Inclusion& inclusion);

}  // namespace scalarjit::lex
