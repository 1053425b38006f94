#pragma once

#include "plan/common/blueprint.hpp"
#include "plan/common/workload.hpp"

// A lookup is a place where the text reaches an operand by coordinates. To the schedules it is one more
// operand, which is never staged. Its strides are exact along the axes where its coordinates are sums of
// indices, and a guess along the others. templates/indexed.cuh and templates/rows.cuh have the device's side
// of it.

namespace scalarjit {

/// The caller's axis along which a lookup walks through contiguous memory, or -1.
int contiguous_axis(const Call& call);

/// Adds the tables and the lookups to a problem that has its axes and its ordinary operands.
void add_lookups(const Call& call, Problem& problem);

/// Whether a lookup's cell is held as rows, or else goes one element at a time, and how its words are
/// aligned.
Route lookup_route(const Problem& problem, const Problem::Operand& operand, const Cells& cells);

/// Adds the work of finding, checking and moving a lookup's elements.
void add_lookup_demand(const Workload& workload, std::size_t k, Demand& demand, CellNeeds& needs);

/// The instructions that find, check and move one element of each lookup.
double lookup_instructions(const Problem& problem);

/// How many cells of each row cannot be held, for the bends of ramps.
double bent_cells(const Problem& problem, const Cells& cells);

/// Adds the tables' types, and the lookups' types and routes.
void add_lookups(const Problem& problem, const Cells& cells, Blueprint& blueprint);

}  // namespace scalarjit
