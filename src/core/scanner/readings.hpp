#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "core/scanner/lexer.hpp"
#include "core/scanner/program.hpp"

namespace scalarjit::scanner {

/// The user's texts, and every program that a compiler might read in them. There is just one, unless a
/// conditional depends on the compiler, as `#ifdef __CUDA_ARCH__` does. What is inferred must hold for each.
struct Readings {
  Readings(std::string preamble_text, std::string expression_text);

  /// With their included files in place. These are the texts to render.
  std::unique_ptr<LexedText> preamble;
  std::unique_ptr<LexedText> expression;
  std::vector<Program> programs;

 private:
  /// False if it met a file to include, and has done that instead.
  bool read_all();

  std::deque<std::string> pasted_;
};

}  // namespace scalarjit::scanner
