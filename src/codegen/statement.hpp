#pragma once

#include <span>
#include <string>
#include <vector>

#include "expression/expression.hpp"
#include "print/print_code.hpp"

namespace scalarjit {

/// How the text's functions take one of its names, and what the kernel gives them for it.
struct Argument {
  std::string parameter;
  std::string value;
  /// What it is for an element at `site`, for a function that finds a row. Empty if that cannot have it.
  std::string value_at_site{};
  Inputs is{};
  std::string cell_parameter{};  ///< For a whole cell, if that is not `parameter`.
};

/// The user's text as functions that a schedule can run: one statement, or a function for each pass.
struct Statement {
  /// What comes before the kernel and after it, in `sj::user`.
  std::string declarations{};
  std::string definitions{};
  /// The lines of the kernel that make the first arguments of the schedule's `run`, and their names.
  std::string binding{};
  std::string names{};
};

/// The schedule passes `values`, from which the arguments come.
Statement statement_of(const Expression& expression, std::span<const Argument> arguments,
                       std::string_view values, Given given, bool asserts_types);

/// Puts the text for a whole cell before the statement, among the first arguments of the schedule's `run`.
void add_cell_function(Statement& statement, const ir::Program& cell_program,
                       std::span<const Argument> arguments, std::string_view values);

/// The source that works out a lookup's coordinates apart from the statement, with the stages of its ramp.
struct RowFinder {
  std::string function;
  std::string call;
};
RowFinder row_finder(const Expression& expression, std::size_t lookup, std::span<const ir::Id> stages,
                     std::span<const Argument> arguments);

}  // namespace scalarjit
