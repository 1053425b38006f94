#pragma once

#include <cstdint>

#include "scalarjit/options.hpp"

namespace scalarjit {

constexpr bool is_raw(OperandKind kind) { return kind == OperandKind::raw || kind == OperandKind::raw_out; }
constexpr bool is_indexed(OperandKind kind) {
  return kind == OperandKind::indexed || kind == OperandKind::indexed_out;
}
/// Whether the operand has an element for each of the call's. The others keep their own shapes.
constexpr bool is_ordinary(OperandKind kind) { return !is_raw(kind) && !is_indexed(kind); }
constexpr bool is_read(OperandKind kind) { return kind != OperandKind::out && kind != OperandKind::raw_out; }
constexpr bool is_written(OperandKind kind) {
  return kind != OperandKind::in && kind != OperandKind::raw && kind != OperandKind::indexed;
}

/// A set of operands, scalars or axes is a mask with bit k for the k-th.
constexpr std::uint32_t bit(std::int64_t k) { return std::uint32_t{1} << k; }
constexpr bool has_bit(std::uint32_t mask, std::int64_t k) { return (mask >> k & 1U) != 0; }

}  // namespace scalarjit
