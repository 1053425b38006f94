#include "runtime/quoted_text.hpp"

#include <algorithm>

namespace scalarjit {

std::string quoted_text(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string shown;
  while (!text.empty() && shown.size() <= longest) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    if (!line.starts_with("#line ")) shown += line;
    text.remove_prefix(line.size());
  }
  if (shown.size() <= longest) return "'" + shown + "'";
  std::size_t end = longest;
  while (end > 0 && (static_cast<unsigned char>(shown[end]) & 0xC0U) == 0x80U) --end;
  return "'" + shown.substr(0, end) + "...'";
}

}  // namespace scalarjit
