#pragma once

#include <functional>
#include <vector>

#include "fusion/graph.hpp"
#include "ir/builder.hpp"
#include "ir/slice.hpp"

// Putting code from one program into another.

namespace scalarjit::fusion {

/// Gives the new value for an old instruction, whose inputs are new already.
using AppendRule = std::function<ir::Id(ir::Id old, ir::Instruction& instruction)>;

/// Adds a slice of a typed program in the builder's present scope. It gives each old instruction's new value.
std::vector<ir::Id> append(ir::Builder& builder, const ir::Program& program, const ir::Slice& slice,
                           const AppendRule& rule);

/// Whether its `number` is that of an indexed operand.
bool names_table(const ir::Instruction& instruction);

ir::Id add_binary(ir::Builder& builder, ir::Id left, std::string_view sign, ir::Id right);

/// Declares a scalar, and gives its value.
ir::Id add_scalar(ir::Builder& builder, std::vector<ScalarSource>& sources, const ScalarSource& source,
                  DType type);

/// A size, as a literal or else as a scalar.
ir::Id add_size(ir::Builder& builder, std::vector<ScalarSource>& sources, std::int64_t size, bool bakes);

}  // namespace scalarjit::fusion
