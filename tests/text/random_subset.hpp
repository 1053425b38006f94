#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/trial.hpp"
#include "scalarjit/options.hpp"

// Random programs in the subset that the parser understands, over operands of shape (6, 16).

namespace scalarjit::test {

inline constexpr std::array subset_kinds = {OperandKind::automatic, OperandKind::automatic,
                                            OperandKind::indexed, OperandKind::indexed_out};

inline constexpr std::string_view subset_preamble = R"(
constexpr int few = 3;
using Count = unsigned char;
template <class T> int first_above(T v, int n) { for (int k = 0; k < n; ++k) { if (k > v) return k; } return -1; }
template <class A> auto either(A a, bool keep) { if (keep) return a + 0; return a - 1; }
template <class A> auto corner(const A& table, int k) { return table(k & 3, 15); }
void swap(int& a, int& b) { const int t = a; a = b; b = t; }
namespace cfg { constexpr int k = 2, i1 = 5; }
)";

/// Adds the types of its operands. Opaque statements and `return` would reach into the programs after it.
std::string random_subset_program(Dice& dice, std::vector<DType>& dtypes, bool may_be_opaque,
                                  bool may_return);

}  // namespace scalarjit::test
