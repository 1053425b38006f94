#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cases/case.hpp"
#include "cases/input_file.hpp"

// The format is in docs/case-files.md.

namespace scalarjit {

/// An error names `origin`, the case and the cause. An unknown key costs a warning.
std::vector<Case> parse_cases(std::string_view text, std::string_view origin);
std::vector<Case> read_cases(const std::string& path);

/// One JSON object on one line, without the keys that are at their defaults.
std::string case_text(const Case& item);
/// A whole case file, with one case a line.
std::string case_file_text(const std::vector<Case>& cases);

}  // namespace scalarjit
