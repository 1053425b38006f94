#include "ir/builtins.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>
#include <string>
#include <unordered_map>

#include "core/dtype.hpp"
#include "core/immortal.hpp"
#include "lex/tokens.hpp"

namespace scalarjit::ir {
namespace {

struct BuiltinRow {
  Builtin builtin;
  std::string_view names;  ///< With a space after each but the last.
};

constexpr bool cudas = true;
constexpr std::nullopt_t varies = std::nullopt;

// clang-format off
constexpr BuiltinRow builtin_rows[] = {
    {{Header::prelude, 2, Result::given}, "bit_cast convert"},
    {{Header::prelude, 1, Result::sum, varies, cudas}, "max"},
    {{Header::prelude, 1, Result::signed_sum, varies, cudas}, "min"},
    {{Header::cuda, 0, Result::constant, DType::f32}, "INFINITY NAN"},
    {{Header::cuda, 0, Result::constant, DType::f64}, "M_PI"},

    {{Header::math, 1, Result::part, varies, cudas}, "abs"},
    {{Header::math, 1, Result::sum, varies, cudas}, "fmax"},
    {{Header::math, 1, Result::signed_sum, varies, cudas}, "fmin"},
    {{Header::math, 1, Result::fixed, DType::boolean, cudas}, "isnan isinf isfinite signbit"},
    {{Header::math, 1, Result::fixed, DType::i64, cudas}, "lrint llrint"},
    {{Header::math, 5, Result::fixed, DType::i64, cudas}, "lround llround"},
    {{Header::math, 1, Result::real, varies, cudas}, "fabs fma copysign floor ceil trunc rint nearbyint"},
    {{Header::math, 5, Result::real, varies, cudas}, "fdim round rsqrt exp2"},
    {{Header::math, 12, Result::real, varies, cudas}, "sqrt exp exp10"},
    {{Header::math, 25, Result::real, varies, cudas},
     "cbrt hypot expm1 erf log log2 log10 log1p asin acos atan sinh cosh tanh sinpi cospi erfinv"},
    {{Header::math, 60, Result::real, varies, cudas}, "pow erfc normcdf asinh acosh atanh atan2 fmod remainder"},
    {{Header::math, 110, Result::real, varies, cudas}, "sin cos tan"},
    {{Header::math, 200, Result::real, varies, cudas}, "lgamma tgamma"},

    {{Header::cuda, 2, Result::unknown, varies, cudas}, "labs llabs fdivide nan"},
    {{Header::cuda, 15, Result::unknown, varies, cudas}, "ldexp scalbn scalbln frexp modf logb ilogb nextafter rcbrt rhypot"},
    {{Header::cuda, 50, Result::unknown, varies, cudas},
     "norm3d rnorm3d norm4d rnorm4d erfcx erfcinv normcdfinv sincospi remquo cyl_bessel_i0 cyl_bessel_i1"},
    {{Header::cuda, 130, Result::unknown, varies, cudas}, "sincos"},
    {{Header::cuda, 300, Result::unknown, varies, cudas}, "j0 j1 jn y0 y1 yn"},
    {{Header::cuda, 4, Result::fixed, DType::f32, cudas},
     "__expf __exp10f __logf __log2f __log10f __sinf __cosf __tanf __powf __fdividef __saturatef __frcp_rn __frsqrt_rn "
     "__fsqrt_rn __fdiv_rn __fadd_rn __fsub_rn __fmul_rn __fmaf_rn __int_as_float __uint_as_float"},
    {{Header::cuda, 4, Result::fixed, DType::i32, cudas},
     "__popc __popcll __clz __clzll __ffs __ffsll __mulhi __float_as_int __float2int_rn __float2int_rz"},
    {{Header::cuda, 4, Result::fixed, DType::u32, cudas}, "__brev __byte_perm __umulhi __float_as_uint"},
    {{Header::cuda, 4, Result::nothing}, "printf assert"},

    {{Header::constants, 0, Result::constant, DType::f32}, "FLT_MAX FLT_MIN FLT_TRUE_MIN FLT_EPSILON"},
    {{Header::constants, 0, Result::constant, DType::f64},
     "DBL_MAX DBL_MIN DBL_TRUE_MIN DBL_EPSILON M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI "
     "M_SQRT2 M_SQRT1_2"},
    {{Header::constants, 0, Result::constant, DType::i32},
     "FLT_RADIX FLT_MANT_DIG FLT_DIG FLT_DECIMAL_DIG FLT_MIN_EXP FLT_MAX_EXP FLT_MIN_10_EXP FLT_MAX_10_EXP DBL_MANT_DIG "
     "DBL_DIG DBL_DECIMAL_DIG DBL_MIN_EXP DBL_MAX_EXP DBL_MIN_10_EXP DBL_MAX_10_EXP CHAR_BIT CHAR_MIN CHAR_MAX SCHAR_MIN "
     "SCHAR_MAX UCHAR_MAX SHRT_MIN SHRT_MAX USHRT_MAX INT_MIN INT_MAX INT8_MIN INT8_MAX UINT8_MAX INT16_MIN INT16_MAX "
     "UINT16_MAX INT32_MIN INT32_MAX"},
    {{Header::constants, 0, Result::constant, DType::u32}, "UINT_MAX UINT32_MAX"},
    {{Header::constants, 0, Result::constant, DType::i64},
     "LONG_MIN LONG_MAX LLONG_MIN LLONG_MAX INT64_MIN INT64_MAX INTMAX_MIN INTMAX_MAX INTPTR_MIN INTPTR_MAX PTRDIFF_MIN "
     "PTRDIFF_MAX"},
    {{Header::constants, 0, Result::constant, DType::u64}, "ULONG_MAX ULLONG_MAX UINT64_MAX UINTMAX_MAX UINTPTR_MAX SIZE_MAX"},
    {{Header::constants, 0}, "INT32_C INT64_C UINT32_C UINT64_C intmax_t uintmax_t intptr_t uintptr_t ptrdiff_t"},

    {{Header::arithmetic, 2, Result::given}, "lowest highest saturate"},
    {{Header::arithmetic, 12, Result::given}, "round_up round_stochastic"},
    {{Header::arithmetic, 2, Result::sum}, "maximum sign"},
    {{Header::arithmetic, 2, Result::signed_sum}, "minimum"},
    {{Header::arithmetic, 2, Result::clamped}, "clamp"},
    {{Header::arithmetic, 25, Result::signed_sum}, "floor_div"},
    {{Header::arithmetic, 25, Result::remainder}, "floor_mod wrap"},
    {{Header::arithmetic, 25, Result::sum}, "reflect"},
    {{Header::arithmetic, 25, Result::wide}, "ipow"},
    {{Header::arithmetic, 25, Result::real}, "sigmoid"},
    {{Header::arithmetic, 40, Result::real}, "softplus"},

    {{Header::quotient, 0, Result::fixed, DType::f32}, "sj_reciprocal"},
    {{Header::quotient, 8, Result::fixed, DType::f32}, "sj_quotient"},
    {{Header::quotient, 4, Result::fixed, DType::f32}, "sj_share"},
    {{Header::quotient, 0, Result::sum}, "sj_divisor"},

    // The window schedule brings these along.
    {{Header::cuda, 0, Result::fixed, DType::u64}, "sj_origin sj_stride"},
    {{Header::cuda, 12, Result::fixed, DType::u64}, "sj_offset"},
    {{Header::cuda, 1, Result::fixed}, "sj_load"},
    {{Header::cuda, 0, Result::given}, "sj_part"},
    {{Header::cuda, 1, Result::nothing}, "sj_expect sj_require"},

    {{Header::random, 20, Result::fixed, DType::u32}, "random_bits"},
    {{Header::random, 20, Result::given, DType::f32}, "uniform"},
    {{Header::random, 70, Result::fixed, DType::f32}, "normal"},

    {{Header::narrow, 2, Result::fixed, DType::f32}, "sj_round_to_bfloat16"},
    {{Header::narrow}, "half float16 bfloat16 float8_e4m3 float8_e5m2 float8_e8m0 f8e8m0"},
    {{Header::half_intrinsics, 3},
     "__half __nv_bfloat16 nv_bfloat16 __hadd __hadd_rn __hadd_sat __hsub __hsub_rn __hsub_sat __hmul __hmul_rn "
     "__hmul_sat __hmax __hmax_nan __hmin __hmin_nan __hneg __habs __hisnan __hisinf __heq __hne __hlt __hle __hgt "
     "__hge __hequ __hneu __hltu __hleu __hgtu __hgeu hrint hfloor hceil htrunc "
     "__half2float __float2half __float2half_rn __double2half __int2half_rn __uint2half_rn __half2int_rn __half2int_rz "
     "__half2int_rd __half2int_ru __half_as_short __half_as_ushort __short_as_half __ushort_as_half "
     "__bfloat162float __float2bfloat16 __float2bfloat16_rn __double2bfloat16 __int2bfloat16_rn __uint2bfloat16_rn "
     "__bfloat162int_rn __bfloat162int_rz __bfloat162int_rd __bfloat162int_ru __bfloat16_as_short __bfloat16_as_ushort "
     "__short_as_bfloat16 __ushort_as_bfloat16"},
    {{Header::half_intrinsics, 20}, "__hdiv __hfma hrcp hsqrt hrsqrt htanh hexp hexp2 hexp10 hlog hlog2 hlog10"},
    {{Header::half_intrinsics, 110}, "hsin hcos"},
    {{Header::pairs, 12}, "float4_e2m1x2 f4e2m1x2 int4x2 i4x2"},

    {{Header::complex, 3}, "complex complex64 complex128 thrust"},
    {{Header::complex, 3, Result::part}, "real imag norm"},
    {{Header::complex, 3, Result::sum}, "conj proj"},
    {{Header::complex, 60, Result::part}, "arg"},
    {{Header::complex, 130, Result::complex}, "polar"},

    {{Header::atomics, 2, Result::element}, "atomic_add atomic_min atomic_max"},
    {{Header::atomics, 2, Result::element, varies, cudas}, "atomicAdd atomicSub atomicMin atomicMax"},
    {{Header::cuda, 2, Result::element, varies, cudas}, "atomicExch atomicCAS atomicAnd atomicOr atomicXor"},
};

constexpr Reducer extreme = {.most_state_bytes = 8, .has_identity = false};
constexpr Reducer position = {.merge_work = 12, .state_bytes = 8, .has_identity = false, .finds_position = true};

struct ReducerRow {
  BuiltinRow row;
  Reducer reducer{};
};

constexpr ReducerRow reducer_rows[] = {
    {{{Header::reducers, 1, Result::total}, "reduce_sum reduce_prod"}},
    {{{Header::reducers, 1, Result::real}, "reduce_mean"}},
    {{{Header::reducers, 4, Result::real}, "reduce_var"}, {.merge_work = 14, .state_bytes = 16, .most_state_bytes = 32}},
    {{{Header::reducers, 5, Result::real}, "reduce_logsumexp sj_sum_of_exp"}, {.merge_work = 10, .state_bytes = 8}},
    {{{Header::reducers, 1, Result::sum}, "reduce_min reduce_max"}, extreme},
    {{{Header::reducers, 4, Result::fixed, DType::i64}, "reduce_argmin reduce_argmax"}, position},
    {{{Header::reducers, 1, Result::fixed, DType::boolean}, "reduce_any reduce_all"}, {.most_state_bytes = 8}},
    {{{Header::reducers, 4}, "reduce"}, {.merge_work = 8, .state_bytes = 16, .most_state_bytes = 288}},

    {{{Header::reducers, 1, Result::total}, "scan_sum scan_prod"}, {.scans = true}},
    {{{Header::reducers, 1, Result::sum}, "scan_min scan_max"}, {.most_state_bytes = 8, .scans = true}},
    {{{Header::reducers, 12, Result::real}, "scan_logsumexp"}, {.merge_work = 10, .state_bytes = 8, .scans = true}},
    {{{Header::reducers, 4}, "scan"}, {.merge_work = 8, .state_bytes = 16, .most_state_bytes = 288, .scans = true}},
};
// clang-format on

struct BuiltinIndex {
  std::unordered_map<std::string_view, Builtin> by_name;
  std::deque<std::string> float_names;

  BuiltinIndex() {
    for (const BuiltinRow& row : builtin_rows) add(row, nullptr);
    for (const auto& [row, reducer] : reducer_rows) add(row, &reducer);
  }

  void add(BuiltinRow row, const Reducer* reducer) {
    row.builtin.reducer = reducer;
    for (std::size_t start = 0, end = 0; start < row.names.size(); start = end + 1) {
      end = std::min(row.names.find(' ', start), row.names.size());
      add(row.names.substr(start, end - start), row.builtin);
    }
  }

  /// Beside `exp`, CUDA has `expf`.
  void add(std::string_view name, const Builtin& row) {
    by_name[name] = row;
    const bool has_no_twin = name.starts_with("__") || row.header == Header::prelude || name == "abs";
    if (!row.is_cudas || has_no_twin || row.result == Result::element) return;
    const bool gives_float = row.header == Header::math && row.result != Result::fixed;
    by_name.try_emplace(
        float_names.emplace_back(std::string(name) + 'f'),
        Builtin{Header::cuda, row.work, gives_float ? Result::fixed : Result::unknown, DType::f32, cudas});
  }
};

}  // namespace

const Builtin* find_builtin(std::string_view name) {
  const auto& index = immortal<BuiltinIndex>();
  const auto found = index.by_name.find(name);
  return found == index.by_name.end() ? nullptr : &found->second;
}

const Builtin& builtin(std::string_view name) { return *find_builtin(name); }

const Reducer* find_reducer(std::string_view name) {
  const Builtin* found = find_builtin(name);
  return found == nullptr ? nullptr : found->reducer;
}

std::optional<DType> find_type(std::string_view name) {
  constexpr auto aliases = std::to_array<std::pair<std::string_view, DType>>({{"size_t", DType::u64},
                                                                              {"ptrdiff_t", DType::i64},
                                                                              {"float16", DType::f16},
                                                                              {"__half", DType::f16},
                                                                              {"__nv_bfloat16", DType::bf16},
                                                                              {"f8e8m0", DType::f8e8m0},
                                                                              {"f4e2m1x2", DType::f4e2m1x2},
                                                                              {"i4x2", DType::i4x2}});
  for (const DType dtype : all_dtypes) {
    if (name == cpp_name_of(dtype)) return dtype;
  }
  for (const auto& [alias, dtype] : aliases) {
    if (name == alias) return dtype;
  }
  return {};
}

bool has_complex_form(std::string_view name) {
  return lex::Token{.text = name}.is_any({"polar", "proj", "pow", "log10", "sin", "cos", "tan", "sinh",
                                          "cosh", "tanh", "asin", "acos", "atan", "asinh", "acosh", "atanh"});
}

bool is_cuda_function(std::string_view name) {
  if (const Builtin* known = find_builtin(name)) return known->is_cudas;
  return name.starts_with("__") || (name.starts_with("atomic") && name.size() > 6 && name[6] != '_');
}

std::optional<int> number_after(char letter, std::string_view name) {
  if (name.size() < 2 || name[0] != letter || name[1] == '-' || (name[1] == '0' && name.size() > 2))
    return {};
  int number = 0;
  const auto [end, error] = std::from_chars(name.data() + 1, name.data() + name.size(), number);
  return error == std::errc{} && end == name.data() + name.size() ? std::optional(number) : std::nullopt;
}

}  // namespace scalarjit::ir
