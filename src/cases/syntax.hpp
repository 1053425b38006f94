#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scalarjit/options.hpp"
#include "scalarjit/scalar.hpp"
#include "scalarjit/tensor_view.hpp"

// The short forms that people type, on the command line and in case files.

namespace scalarjit {

/// Reads "4,8", "4x8", "4 8", "(4, 8)", "[4, 8]" or "(4,)". "()" has no numbers.
std::vector<std::int64_t> parse_integers(std::string_view text);

/// Reads DTYPE[[SHAPE]][:STRIDES][@OFFSET]. The shape is `shape` unless given, and the strides row-major.
Layout parse_operand(std::string_view text, Span<std::int64_t> shape);

/// A layout in a buffer of its own. Without an offset, its lowest element is the buffer's first.
StridedShape placed_shape(Span<std::int64_t> extents, const std::optional<std::vector<std::int64_t>>& strides,
                          std::optional<std::int64_t> offset);

/// Reads "3", "-2.5e3", "inf", "nan", "true" or "1+2j". Integers stay exact.
Scalar parse_scalar(std::string_view text);
/// What parse_scalar reads back as the same value.
std::string to_string(const Scalar& scalar);

/// Reads a number of bytes, such as "4096", "64KB" or "1.5 MiB". Every unit is a power of 1024.
std::int64_t parse_bytes(std::string_view text);

/// Reads a list of reduced axes, or "all".
std::vector<int> parse_axes(std::string_view text);

OperandKind parse_kind(std::string_view text);
Schedule parse_schedule(std::string_view text);
OutOfRange parse_out_of_range(std::string_view text);

}  // namespace scalarjit
