#pragma once

#include <string_view>

#include "core/text_facts.hpp"

namespace scalarjit::scanner {

/// A function, type or constant that a text can use without declaring it.
struct Word {
  Vocabulary group = Vocabulary::prelude;  ///< The file of templates/ that defines it.
  int work = 1;                            ///< Roughly the instructions of one call, in float.
  bool is_cudas = false;
};

/// Null for a name that is no such word. CUDA's `expf` is found by way of `exp`.
const Word* find_word(std::string_view name);

/// Whether the word also takes or gives complex numbers by way of Vocabulary::complex_math.
bool has_complex_form(std::string_view name);

/// Whether CUDA C++ has a function of this name, which a helper therefore overloads and does not hide.
bool is_cuda_function(std::string_view name);

}  // namespace scalarjit::scanner
