#pragma once

#include "core/scanner/program.hpp"

namespace scalarjit::scanner {

/// Fills in `Role::has_effect`. A helper's name has an effect if any helper that is used has one. Operands
/// are left to the caller, who knows their kinds.
void find_effects(Program& program);

/// Throws if used code depends on how elements are shared among threads, as `threadIdx` and `__syncthreads`
/// do.
void reject_block_level_code(const Program& program);

}  // namespace scalarjit::scanner
