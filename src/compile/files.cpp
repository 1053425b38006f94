#include "compile/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <system_error>

#include "core/fail.hpp"

namespace scalarjit {
namespace {

/// Makes a new file, whose name ends in six random characters. mkostemp would leave the umask no say.
int create_unfinished(std::string& name, mode_t mode) {
  const std::string stem = name;
  std::random_device random;
  int file = -1;
  do {
    name = fmt::format("{}{:06x}", stem, random() >> 8U);
    file = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (file < 0 && errno == EEXIST);
  return file;
}

/// The same for those who may read the folder, as far as the umask allows. A file system that has no
/// permissions refuses the changes, which is no reason to give up the file.
int create_like_folder(std::string& name) {
  struct stat folder {};
  if (stat(std::filesystem::path(name).parent_path().c_str(), &folder) != 0) folder.st_mode = 0;
  const mode_t readers = folder.st_mode & (S_IRGRP | S_IROTH);
  const int file = create_unfinished(name, S_IRUSR | S_IWUSR | readers);
  // The group that may read must be the folder's.
  if (file >= 0 && readers == S_IRGRP && fchown(file, static_cast<uid_t>(-1), folder.st_gid) != 0)
    fchmod(file, S_IRUSR | S_IWUSR);
  return file;
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (value_ >= 0) close(value_);
}

ScratchFolder::ScratchFolder() {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  if (error) fail(ErrorCode::io, "there is no folder for temporary files ({}); set TMPDIR", error.message());
  path_ = std::filesystem::absolute(parent) / "scalarjit-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) fail_on_file("make a temporary folder in", parent);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::optional<std::string> read_regular_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;

  std::string bytes(static_cast<std::size_t>(status.st_size), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), &bytes[done], bytes.size() - done));
    if (count <= 0) return std::nullopt;
    done += static_cast<std::size_t>(count);
  }
  return bytes;
}

bool write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file, bytes.data(), bytes.size()));
    if (count <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

void replace_file(const std::string& path, std::string_view bytes, Readers readers) {
  std::string unfinished = path + std::string(unfinished_suffix);
  const int file = readers == Readers::like_folder ? create_like_folder(unfinished)
                                                   : create_unfinished(unfinished, S_IRUSR | S_IWUSR);
  if (file < 0) fail_on_file("write", path);

  const bool is_whole = write_all(file, bytes);
  // A network file system may report a failed write only on closing.
  if (close(file) == 0 && is_whole && std::rename(unfinished.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  unlink(unfinished.c_str());
  errno = cause;
  fail_on_file("write", path);
}

void fail_on_file(std::string_view action, const std::string& path) {
  fail(ErrorCode::io, "cannot {} '{}': {}", action, path, std::generic_category().message(errno));
}

std::string hex_digest(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace scalarjit
