#pragma once

#include <string>
#include <string_view>

#include "codegen/user_text.hpp"

namespace scalarjit {

/// The user's text as functions that a schedule can run: one statement, or a function for each pass.
struct Statement {
  /// What comes before the kernel and after it, in `sj::user`.
  std::string declarations{};
  std::string definitions{};
  /// The lines of the kernel that make the first arguments of the schedule's `run`, and their names.
  std::string binding{};
  std::string names{};
};

/// The functions have `signature`. The schedule passes `values`, from which come their `arguments`.
Statement statement_of(const UserText& text, std::string_view signature, std::string_view values,
                       std::string_view arguments);

}  // namespace scalarjit
