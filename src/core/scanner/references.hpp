#pragma once

#include <vector>

#include "core/scanner/program.hpp"

namespace scalarjit::scanner {

/// Fills in what `Program` knows of references and operators.
void find_references(Program& program);

/// Whether the type in `phrase` may be a reference to something mutable.
bool has_mutable_reference(const Program& program, Phrase phrase);

/// The parameters in the brackets that open at `open`.
std::vector<Phrase> parameters_of(const Program& program, int open);

/// The arguments that a call of the declared thing could change.
Arguments arguments_written_by(const Program& program, const Declaration& declaration);

/// The declarations of the parameters that may receive the token at `at`, an argument of a call of `callee`.
std::vector<const Declaration*> receivers_of(const Program& program, int callee, int at);

}  // namespace scalarjit::scanner
