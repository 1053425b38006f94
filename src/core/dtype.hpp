#pragma once

#include <array>
#include <span>
#include <string_view>

#include "scalarjit/dtype.hpp"

namespace scalarjit {

inline constexpr std::array all_dtypes = {
    DType::boolean, DType::i8,  DType::i16,  DType::i32,    DType::i64,      DType::u8,  DType::u16,
    DType::u32,     DType::u64, DType::f16,  DType::bf16,   DType::f32,      DType::f64, DType::f8e4m3,
    DType::f8e5m2,  DType::c64, DType::c128, DType::f8e8m0, DType::f4e2m1x2, DType::i4x2};

/// The types that hold one number, with a zero: all but f8e8m0 and the pairs.
inline constexpr auto number_dtypes = std::span(all_dtypes).first<static_cast<std::size_t>(DType::f8e8m0)>();

constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::i64; }
constexpr bool is_unsigned_integer(DType dtype) { return dtype >= DType::u8 && dtype <= DType::u64; }
/// A bool counts as one.
constexpr bool is_integer(DType dtype) { return dtype <= DType::u64; }
constexpr bool is_complex(DType dtype) { return dtype == DType::c64 || dtype == DType::c128; }
constexpr bool is_pair(DType dtype) { return dtype == DType::f4e2m1x2 || dtype == DType::i4x2; }

/// Whether the type is stored in under four bytes and computes in float.
constexpr bool is_narrow_float(DType dtype) {
  return dtype == DType::f16 || dtype == DType::bf16 || dtype == DType::f8e4m3 || dtype == DType::f8e5m2 ||
         dtype == DType::f8e8m0;
}

/// The type's name inside an expression.
std::string_view cpp_name_of(DType dtype);

}  // namespace scalarjit
