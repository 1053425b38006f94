#include "print/print_text.hpp"

#include "print/marks.hpp"

namespace scalarjit {

std::string print_text(const ir::Program& program) {
  const Given given{.is_for_parser = true};
  KernelSource source;
  source.text = "\n" + CodePrinter(program, slice_of(program, roots_of(program)), given).statements();
  extract_marks(source);
  std::string& text = source.text;
  for (std::size_t at = 0; (at = text.find("\n  ", at)) != std::string::npos;) text.erase(++at, 2);
  return text.substr(1, text.size() - 2);
}

}  // namespace scalarjit
