#pragma once

#include <set>

#include "core/scanner/program.hpp"
#include "core/scanner/uses.hpp"

// A wrong guess that an operand is only read does not compile, since the operand is then const. Nothing
// catches such a guess about a variable, so these err towards a change.

namespace scalarjit::scanner {

bool may_change(const Program& program, const Use& use);

/// For a mention of a variable, which may be an array.
bool may_change_variable(const Program& program, const Declaration& variable, Phrase mention);

/// Whether the text surely changes a temporary copy by way of a reference that this use binds. It passes over
/// the references in `seen`, and adds the others.
bool changes_through_alias(const Program& program, const Use& use, std::set<const Declaration*>& seen);

}  // namespace scalarjit::scanner
