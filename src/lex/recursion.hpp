#pragma once

#include <functional>

#include "lex/source.hpp"

namespace scalarjit::lex {

/// Runs work that recurses as the source nests, and passes on what it throws. Callers may have small stacks,
/// so all but a short source get a thread with a large one.
void with_room_to_recurse(const Source& source, const std::function<void()>& work);

}  // namespace scalarjit::lex
