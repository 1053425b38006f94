#pragma once

#include <cstdint>
#include <vector>

#include "core/scanner/program.hpp"

// What the text shows of the sizes of its types. Each answer is a lower bound, and 0 in doubt.

namespace scalarjit::scanner {

/// For the type whose words start at `first`, up to any `*`, `&` or bracket.
std::uint64_t least_size(const Program& program, int first);

/// For a product of literals and `sizeof`s, in which the element of `operand` has `element_size` bytes.
std::uint64_t least_product(const Program& program, Phrase product, std::string_view operand,
                            std::uint64_t element_size);

/// For each token, whether it is in one of several overloads, or in a statement that tests a size or a type.
std::vector<bool> find_choices_by_type(const Program& program);

/// The data members of the declared class, in order.
std::vector<const Declaration*> members_of(const Program& program, const Declaration& type);

}  // namespace scalarjit::scanner
