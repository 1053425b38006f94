#include "core/scanner/words.hpp"

#include <string>
#include <unordered_map>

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
    {{Vocabulary::narrow, 1}, "half bfloat16 float8_e4m3 float8_e5m2"},
    {{Vocabulary::complex, 3}, "complex complex64 complex128 real imag conj norm"},
    {{Vocabulary::complex, 60}, "arg"},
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

bool is_cuda_function(std::string_view name) {
  const Word* word = find_word(name);
  if (word != nullptr) return word->is_cudas;
  return name.starts_with("__") || (name.starts_with("atomic") && name.size() > 6 && name[6] != '_');
}

}  // namespace scalarjit::scanner
