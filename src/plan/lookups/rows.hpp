#pragma once

#include "plan/common/cells.hpp"

// A lookup's cell goes one element at a time, or is held in registers as rows of its table.
// templates/indexed.cuh and templates/rows.cuh have the device's side of it.

namespace scalarjit {

const Lookup& lookup_of(const Problem& problem, const Problem::Operand& operand);

bool is_held(const AccessPattern& pattern);
bool is_peeled(const Problem::Operand& operand, const Cells& cells);
bool is_ramp(const Problem::Operand& operand, const AccessPattern& pattern);

/// Whether a row that is written, and may start anywhere, is shifted into place with the help of other lanes.
bool is_realigned(const Problem::Operand& operand, const Access& access);

/// The most elements of the table that a cell of this length takes from a ramp.
std::int64_t span_of(const TableRamp& ramp, std::int64_t length);

}  // namespace scalarjit
