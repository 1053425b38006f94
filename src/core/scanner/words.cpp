#include "core/scanner/words.hpp"

#include <string>
#include <unordered_map>

#include "core/scanner/tokens.hpp"

namespace scalarjit::scanner {
namespace {

struct WordRow {
  Word word;
  std::string_view names;  ///< With a space after each but the last.
};

// clang-format off
constexpr WordRow word_rows[] = {
    {{Vocabulary::prelude, 2}, "bit_cast convert"},
    {{Vocabulary::prelude, 1, true}, "min max"},
    {{Vocabulary::math, 1, true}, "abs fabs fmin fmax fma copysign floor ceil trunc rint nearbyint isnan isinf isfinite signbit lrint llrint"},
    {{Vocabulary::math, 5, true}, "fdim round lround llround rsqrt exp2"},
    {{Vocabulary::math, 12, true}, "sqrt exp exp10"},
    {{Vocabulary::math, 25, true}, "cbrt hypot expm1 erf log log2 log10 log1p asin acos atan sinh cosh tanh sinpi cospi erfinv"},
    {{Vocabulary::math, 60, true}, "pow erfc normcdf asinh acosh atanh atan2 fmod remainder"},
    {{Vocabulary::math, 110, true}, "sin cos tan"},
    {{Vocabulary::math, 200, true}, "lgamma tgamma"},
    {{Vocabulary::prelude, 2, true}, "labs llabs fdivide nan"},
    {{Vocabulary::prelude, 15, true}, "ldexp scalbn scalbln frexp modf logb ilogb nextafter rcbrt rhypot"},
    {{Vocabulary::prelude, 50, true}, "norm3d rnorm3d norm4d rnorm4d erfcx erfcinv normcdfinv sincospi remquo cyl_bessel_i0 cyl_bessel_i1"},
    {{Vocabulary::prelude, 130, true}, "sincos"},
    {{Vocabulary::prelude, 300, true}, "j0 j1 jn y0 y1 yn"},
    {{Vocabulary::constants, 0},
     "FLT_MAX FLT_MIN FLT_TRUE_MIN FLT_EPSILON FLT_RADIX FLT_MANT_DIG FLT_DIG FLT_DECIMAL_DIG FLT_MIN_EXP FLT_MAX_EXP "
     "FLT_MIN_10_EXP FLT_MAX_10_EXP DBL_MAX DBL_MIN DBL_TRUE_MIN DBL_EPSILON DBL_MANT_DIG DBL_DIG DBL_DECIMAL_DIG "
     "DBL_MIN_EXP DBL_MAX_EXP DBL_MIN_10_EXP DBL_MAX_10_EXP CHAR_BIT CHAR_MIN CHAR_MAX SCHAR_MIN SCHAR_MAX UCHAR_MAX "
     "SHRT_MIN SHRT_MAX USHRT_MAX INT_MIN INT_MAX UINT_MAX LONG_MIN LONG_MAX ULONG_MAX LLONG_MIN LLONG_MAX ULLONG_MAX "
     "INT8_MIN INT8_MAX UINT8_MAX INT16_MIN INT16_MAX UINT16_MAX INT32_MIN INT32_MAX UINT32_MAX INT64_MIN INT64_MAX "
     "UINT64_MAX INTMAX_MIN INTMAX_MAX UINTMAX_MAX INTPTR_MIN INTPTR_MAX UINTPTR_MAX PTRDIFF_MIN PTRDIFF_MAX SIZE_MAX "
     "INT32_C INT64_C UINT32_C UINT64_C intmax_t uintmax_t intptr_t uintptr_t ptrdiff_t "
     "M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2"},
    {{Vocabulary::arithmetic, 2}, "lowest highest maximum minimum clamp sign saturate"},
    {{Vocabulary::arithmetic, 25}, "floor_div floor_mod ipow wrap reflect sigmoid"},
    {{Vocabulary::arithmetic, 40}, "softplus"},
    {{Vocabulary::random, 20}, "random_bits uniform"},
    {{Vocabulary::random, 70}, "normal"},
    {{Vocabulary::narrow, 1}, "half bfloat16 float8_e4m3 float8_e5m2 float8_e8m0 f8e8m0"},
    {{Vocabulary::half_intrinsics, 3},
     "__half __nv_bfloat16 nv_bfloat16 __hadd __hadd_rn __hadd_sat __hsub __hsub_rn __hsub_sat __hmul __hmul_rn "
     "__hmul_sat __hmax __hmax_nan __hmin __hmin_nan __hneg __habs __hisnan __hisinf __heq __hne __hlt __hle __hgt "
     "__hge __hequ __hneu __hltu __hleu __hgtu __hgeu hrint hfloor hceil htrunc "
     "__half2float __float2half __float2half_rn __double2half __int2half_rn __uint2half_rn __half2int_rn __half2int_rz "
     "__half2int_rd __half2int_ru __half_as_short __half_as_ushort __short_as_half __ushort_as_half "
     "__bfloat162float __float2bfloat16 __float2bfloat16_rn __double2bfloat16 __int2bfloat16_rn __uint2bfloat16_rn "
     "__bfloat162int_rn __bfloat162int_rz __bfloat162int_rd __bfloat162int_ru __bfloat16_as_short __bfloat16_as_ushort "
     "__short_as_bfloat16 __ushort_as_bfloat16"},
    {{Vocabulary::half_intrinsics, 20}, "__hdiv __hfma hrcp hsqrt hrsqrt htanh hexp hexp2 hexp10 hlog hlog2 hlog10"},
    {{Vocabulary::half_intrinsics, 110}, "hsin hcos"},
    {{Vocabulary::pairs, 12}, "float4_e2m1x2 f4e2m1x2 int4x2 i4x2"},
    {{Vocabulary::complex, 3}, "complex complex64 complex128 real imag conj norm proj"},
    {{Vocabulary::complex, 60}, "arg"},
    {{Vocabulary::complex, 130}, "polar"},
    {{Vocabulary::atomics, 2}, "atomic_add atomic_min atomic_max"},
    {{Vocabulary::atomics, 2, true}, "atomicAdd atomicSub atomicMin atomicMax"},
};
// clang-format on

std::unordered_map<std::string, Word> index_words() {
  std::unordered_map<std::string, Word> words;
  for (const auto& [word, names] : word_rows) {
    for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
      end = std::min(names.find(' ', start), names.size());
      const std::string name(names.substr(start, end - start));
      words[name] = word;
      if (word.is_cudas) words.try_emplace(name + 'f', Word{Vocabulary::prelude, word.work, true});
    }
  }
  return words;
}

}  // namespace

const Word* find_word(std::string_view name) {
  static const auto words = index_words();
  const auto found = words.find(std::string(name));
  return found == words.end() ? nullptr : &found->second;
}

bool has_complex_form(std::string_view name) {
  return Token{.text = name}.is_any({"polar", "proj", "pow", "log10", "sin", "cos", "tan", "sinh", "cosh",
                                     "tanh", "asin", "acos", "atan", "asinh", "acosh", "atanh"});
}

bool is_cuda_function(std::string_view name) {
  const Word* word = find_word(name);
  if (word != nullptr) return word->is_cudas;
  return name.starts_with("__") || (name.starts_with("atomic") && name.size() > 6 && name[6] != '_');
}

}  // namespace scalarjit::scanner
