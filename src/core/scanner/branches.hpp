#pragma once

#include "core/scanner/readings.hpp"
#include "core/text_facts.hpp"

namespace scalarjit::scanner {

struct Widening {
  Insertions preamble;
  Insertions expression;
};

/// A narrow float converts to and from float, so `c ? *x1 : 0` is ambiguous. These are the markers that make
/// such a branch a float. Beside a branch of its own type it stays as it is, and the compiler decides which
/// holds. The expression's markers are added to `marks`.
Widening find_widening(const Readings& readings, Insertions marks);

}  // namespace scalarjit::scanner
