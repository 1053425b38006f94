#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cases/case.hpp"

// The format is in docs/case-files.md.

namespace scalarjit {

/// The bytes of a file or a pipe. Throws if they cannot be read.
std::string read_whole_file(const std::string& path);
/// The text of a UTF-8 file, without a byte-order mark. Throws if it cannot be read or is not such a file.
std::string read_text_file(const std::string& path);

/// An error names `origin`, the case and the cause.
std::vector<Case> parse_cases(std::string_view text, std::string_view origin);
std::vector<Case> read_cases(const std::string& path);

/// One JSON object on one line, without the keys that are at their defaults.
std::string case_text(const Case& item);
/// A whole case file, with one case a line.
std::string case_file_text(const std::vector<Case>& cases);

}  // namespace scalarjit
