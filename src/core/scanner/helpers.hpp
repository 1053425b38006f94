#pragma once

#include <vector>

#include "core/scanner/program.hpp"
#include "core/text_facts.hpp"

namespace scalarjit::scanner {

/// Fills in `Role::is_used`. In doubt, a helper is used.
void find_unused_helpers(Program& program);

/// Adds the preamble's functions that share their names with CUDA's.
void find_overloads(const Program& program, Overloads& overloads);

}  // namespace scalarjit::scanner
