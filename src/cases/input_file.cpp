#include "cases/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "core/fail.hpp"

namespace scalarjit {
namespace {

constexpr std::size_t input_block_bytes = std::size_t{1} << 20;

}  // namespace

InputFile::InputFile(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (file_.get() < 0) fail_on_file("read", path_);
}

void InputFile::read_up_to(std::size_t size, std::string& bytes) const {
  std::vector<char> block(std::min(size, input_block_bytes));
  while (bytes.size() < size) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(read(file_.get(), block.data(), std::min(block.size(), size - bytes.size())));
    if (count < 0) fail_on_file("read", path_);
    if (count == 0) return;
    bytes.append(block.data(), count);
  }
}

std::string read_text_file(const std::string& path, std::size_t max_bytes) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const InputFile file(path);
  std::string text;
  file.read_up_to(byte_order_mark.size(), text);
  if (text == byte_order_mark) text.clear();

  for (std::size_t checked = 0;; checked = text.size()) {
    file.read_up_to(std::min(checked + input_block_bytes, max_bytes + 1), text);
    if (text.size() > max_bytes)
      fail(ErrorCode::limit, "{} is past the limit of {} KiB", path, max_bytes / 1024);
    if (text.size() == checked) return text;
    if (text.find('\0', checked) != std::string::npos) {
      fail(ErrorCode::io, "{} has zero bytes, so it is UTF-16 or not text; save it as UTF-8", path);
    }
  }
}

}  // namespace scalarjit
