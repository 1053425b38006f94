#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace scalarjit {

/// Closes a file descriptor, if it is one.
class FileDescriptor {
 public:
  explicit FileDescriptor(int value) : value_(value) {}
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor();

  [[nodiscard]] int get() const { return value_; }

 private:
  int value_;
};

/// A new private folder among the system's temporary files, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// A regular file's bytes, or nothing if they cannot be read.
std::optional<std::string> read_regular_file(const std::string& path);

/// False if a write fails, with the cause in errno.
bool write_all(int file, std::string_view bytes);

/// Who may read a new file, unless the umask forbids it.
enum class Readers : std::uint8_t { owner, like_folder };

/// Writes a file named `path` plus this and six characters, and renames it. Throws on failure.
inline constexpr std::string_view unfinished_suffix = ".tmp-";
void replace_file(const std::string& path, std::string_view bytes, Readers readers = Readers::owner);

/// Throws an `io` error that gives errno's meaning.
[[noreturn]] void fail_on_file(std::string_view action, const std::string& path);

/// XXH3 as sixteen hexadecimal digits, which tell accidents apart. It is no defence against a forger.
std::string hex_digest(std::string_view bytes);

}  // namespace scalarjit
