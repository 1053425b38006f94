#include "codegen/library.hpp"

namespace scalarjit {

std::string join_templates(Span<std::string_view> files) {
  std::string text;
  for (std::string_view file : files) {
    while (file.starts_with("#pragma") || file.starts_with("#include") || file.starts_with('\n')) {
      file.remove_prefix(file.find('\n') + 1);
    }
    text.append(file).append("\n");
  }
  return text;
}

}  // namespace scalarjit
