#pragma once

#include "core/scanner/readings.hpp"
#include "core/text_facts.hpp"

namespace scalarjit::scanner {

/// Markers that give each call for a random number a `Draws` of its own, as templates/random.cuh describes. A
/// call that could not reach one, as in a helper, gives the same numbers without.
Insertions find_draws(const Readings& readings);

}  // namespace scalarjit::scanner
