#pragma once

#include <cstddef>
#include <cstdint>

namespace scalarjit {

inline constexpr int max_operands = 32;
inline constexpr int max_scalars = 32;
inline constexpr std::size_t max_reductions = 30;
inline constexpr std::size_t max_text_bytes = std::size_t{64} * 1024;
inline constexpr int max_bracket_depth = 128;
inline constexpr std::size_t max_macro_tokens = std::size_t{1} << 21;
inline constexpr std::size_t max_included_bytes = std::size_t{4} << 20;
inline constexpr int max_included_files = 256;
inline constexpr int max_readings = 256;

/// The largest count, offset or reach in elements. It leaves room to scale by the widest element and to add
/// or subtract two results without overflow.
inline constexpr std::int64_t max_position = std::int64_t{1} << 57;

}  // namespace scalarjit
