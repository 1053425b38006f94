#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cases/case.hpp"
#include "cli/commands.hpp"
#include "plan/plan.hpp"
#include "scalarjit/device.hpp"
#include "scalarjit/error.hpp"
#include "scalarjit/fusion.hpp"
#include "scalarjit/inspection.hpp"

// From arguments as typed to the library's values.

namespace scalarjit::cli {

/// Runs `parse`, and turns an Error into a UsageError that names the argument.
template <class Parse>
auto parse_argument(std::string_view name, const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw UsageError(std::string(name) + ": " + error.what());
  }
}

/// A case with the expression, its options and its scalars, but no shape or operands.
Case kernel_case(const KernelArguments& arguments);
/// The words that follow the expression.
std::vector<std::string> operand_words(const KernelArguments& arguments);

Fusion read_fusion(const std::string& path);

/// Whether the arguments give an expression, a case file or random cases.
bool names_cases(const CaseArguments& arguments);
/// The cases that the arguments give, or else the everyday suite. Never none.
std::vector<Case> select_cases(const CaseArguments& arguments);

/// The named architecture, or else the first GPU's, or else sm_90.
Architecture choose_architecture(const std::string& name);
/// Reads "host", "simulator", "cuda" or "cuda:N".
Device parse_backend(const std::string& name);

Inspection inspect_case(const Case& item, Architecture architecture);

}  // namespace scalarjit::cli
