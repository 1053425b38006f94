#pragma once

#include <cstdint>
#include <string_view>

#include "scalarjit/export.h"

namespace scalarjit {

/// An element type. The values are stable.
enum class DType : std::uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  f8e4m3,
  f8e5m2,
  c64,
  c128,
  f8e8m0,    ///< A power of two.
  f4e2m1x2,  ///< Two 4-bit floats in a byte, the first in the low bits.
  i4x2,      ///< Two signed 4-bit integers, likewise.
};

/// The bytes of one element, which is also the alignment that a pointer to it needs.
[[nodiscard]] SCALARJIT_API int size_of(DType dtype);

/// The short name: "bool", "i8", "f32" and so on.
[[nodiscard]] SCALARJIT_API std::string_view name_of(DType dtype);

/// Reads a short name or a usual alias ("float", "float32", "half", "int32_t") in any letter case.
[[nodiscard]] SCALARJIT_API DType parse_dtype(std::string_view name);

}  // namespace scalarjit
