#pragma once

#include <cstdint>

#include "cases/case.hpp"

namespace scalarjit {

/// The traffic that DRAM cannot avoid: each 64-byte burst that an operand touches, twice if it is both read
/// and written. A burst that is written in part must be read first. It is never less than the case's `bytes`.
std::int64_t floor_bytes(const Case& item);

}  // namespace scalarjit
