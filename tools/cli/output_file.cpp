#include "cli/output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "core/fail.hpp"

namespace scalarjit::cli {

OutputFile::OutputFile(const std::filesystem::path& path, Span<std::string_view> parts) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  const bool is_regular = std::filesystem::is_regular_file(status);
  if (is_regular || !std::filesystem::exists(status)) {
    target_ = is_regular ? std::filesystem::canonical(path) : path;  // A link stays a link.
    draft_ = target_.string() + "." + std::to_string(getpid()) + ".part";
  }
  std::ofstream file;
  if (!is_regular || access(path.c_str(), W_OK) == 0)
    file.open(draft_.empty() ? path : draft_, std::ios::binary);
  if (file.is_open() && is_regular) std::filesystem::permissions(draft_, status.permissions(), ignored);
  for (const std::string_view part : parts) file.write(part.data(), std::ssize(part));
  file.close();
  if (!file) {
    const std::string cause = std::generic_category().message(errno);
    std::filesystem::remove(draft_, ignored);
    fail(ErrorCode::io, "cannot write {}: {}", path.string(), cause);
  }
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  std::filesystem::remove(draft_, ignored);
}

void OutputFile::commit() {
  if (!draft_.empty()) std::filesystem::rename(draft_, target_);
}

}  // namespace scalarjit::cli
