#pragma once

#include <string>
#include <vector>

#include "core/scanner/program.hpp"

// What the text costs to run.

namespace scalarjit::scanner {

/// A rough count of the instructions for one element. A loop counts once for each of its rounds, since the
/// compiler may unroll it, and a loop of unknown length counts as a long one. Given `counted`, it
/// leaves out the tokens of the expression that are not.
double estimate_work(const Program& program, const std::vector<bool>& counted = {});

/// A warning about the first `double` constant that meets a variable in arithmetic, or nothing.
std::string find_double_constant(const Program& program);

}  // namespace scalarjit::scanner
