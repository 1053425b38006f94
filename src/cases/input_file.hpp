#pragma once

#include <cstddef>
#include <string>

#include "compile/files.hpp"

namespace scalarjit {

/// A file, a pipe or a device that the user has named. It may never end, so it is read only as far as asked.
class InputFile {
 public:
  /// Throws if it cannot be opened.
  explicit InputFile(std::string path);

  /// Appends to `bytes` until it has this size or the file ends.
  void read_up_to(std::size_t size, std::string& bytes) const;

 private:
  std::string path_;
  FileDescriptor file_;
};

/// The text of a UTF-8 file, without a byte-order mark. Throws if it is no such file, or is past the limit.
/// The default leaves room for the most random cases that the command line prints.
std::string read_text_file(const std::string& path, std::size_t max_bytes = std::size_t{1} << 30);

}  // namespace scalarjit
