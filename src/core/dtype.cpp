#include "core/dtype.hpp"

#include <algorithm>
#include <string>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace scalarjit {
namespace {

struct TypeFacts {
  int size;
  std::string_view name;
  std::string_view cpp_name;
  std::array<std::string_view, 4> aliases;
};

constexpr std::array<TypeFacts, all_dtypes.size()> type_facts = {{
    {1, "bool", "bool", {"boolean", "bool_"}},
    {1, "i8", "int8_t", {"int8", "signed char"}},
    {2, "i16", "int16_t", {"int16", "short"}},
    {4, "i32", "int32_t", {"int32", "int"}},
    {8, "i64", "int64_t", {"int64", "long", "long long"}},
    {1, "u8", "uint8_t", {"uint8", "byte", "uchar", "unsigned char"}},
    {2, "u16", "uint16_t", {"uint16", "ushort", "unsigned short"}},
    {4, "u32", "uint32_t", {"uint32", "unsigned", "uint", "unsigned int"}},
    {8, "u64", "uint64_t", {"uint64", "ulong", "unsigned long", "unsigned long long"}},
    {2, "f16", "half", {"float16", "fp16", "__half"}},
    {2, "bf16", "bfloat16", {"__nv_bfloat16"}},
    {4, "f32", "float", {"float32", "fp32", "single"}},
    {8, "f64", "double", {"float64", "fp64"}},
    {1, "f8e4m3", "float8_e4m3", {"float8_e4m3fn", "f8e4m3fn", "fp8e4m3", "e4m3"}},
    {1, "f8e5m2", "float8_e5m2", {"fp8e5m2", "e5m2"}},
    {8, "c64", "complex64", {"cfloat", "complex<float>"}},
    {16, "c128", "complex128", {"cdouble", "complex<double>"}},
    {1, "f8e8m0", "float8_e8m0", {"float8_e8m0fnu", "fp8e8m0", "e8m0"}},
    {1, "f4e2m1x2", "float4_e2m1x2", {"float4_e2m1fn_x2", "fp4x2", "e2m1x2"}},
    {1, "i4x2", "int4x2", {}},
}};

const TypeFacts& facts_of(DType dtype) {
  const auto index = static_cast<std::size_t>(dtype);
  if (index >= type_facts.size()) fail(ErrorCode::type, "{} is not the number of a type", index);
  return type_facts[index];
}

}  // namespace

int size_of(DType dtype) { return facts_of(dtype).size; }

std::string_view name_of(DType dtype) { return facts_of(dtype).name; }

std::string_view cpp_name_of(DType dtype) { return facts_of(dtype).cpp_name; }

DType parse_dtype(std::string_view name) {
  const std::string wanted = lower_case(name);
  std::string known;
  for (const DType dtype : all_dtypes) {
    const TypeFacts& facts = facts_of(dtype);
    const bool is_alias = !wanted.empty() && std::ranges::count(facts.aliases, wanted) > 0;
    if (wanted == facts.name || wanted == facts.cpp_name || is_alias) return dtype;
    known.append(" ").append(facts.name);
  }
  fail(ErrorCode::type, "unknown type '{}'; the types are{}", name, known);
}

}  // namespace scalarjit
