#include "cache/folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <functional>

#include "cache/entry.hpp"
#include "compile/files.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"

namespace scalarjit {
namespace {

/// No compile holds a lock or an unfinished file this long, even by another machine's clock.
constexpr std::chrono::hours leftover_age(1);

struct CacheFile {
  std::string path;
  bool is_entry = false;  ///< Otherwise a lock or an unfinished entry.
  std::int64_t bytes = 0;
  std::chrono::system_clock::time_point last_use;
};

bool is_cache_file_name(std::string_view name) {
  constexpr std::size_t digits = 16;
  if (name.find_first_not_of("0123456789abcdef") != digits) return false;
  if (!name.substr(digits).starts_with(entry_extension)) return false;
  const std::string_view suffix = name.substr(digits + entry_extension.size());
  return suffix.empty() || suffix == lock_suffix ||
         (suffix.starts_with(unfinished_suffix) && suffix.size() == unfinished_suffix.size() + 6);
}

/// Our files, with the one used last first. Other processes may add and remove files meanwhile.
std::vector<CacheFile> scan_cache(const std::string& folder) {
  std::vector<CacheFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end; each != end; each.increment(error)) {
    const std::string path = each->path();
    struct stat status {};
    if (!is_cache_file_name(each->path().filename().native())) continue;
    if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const auto time =
        std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec);
    files.push_back(
        {path, path.ends_with(entry_extension), status.st_size, std::chrono::system_clock::time_point(time)});
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    fail(ErrorCode::io, "cannot read the cache folder '{}': {}", folder, error.message());
  }
  std::ranges::sort(files, std::greater(), &CacheFile::last_use);
  return files;
}

void remove_cache_file(const CacheFile& file) {
  if (unlink(file.path.c_str()) != 0 && errno != ENOENT) fail_on_file("remove", file.path);
}

}  // namespace

std::vector<CacheListing> list_cache(const std::string& folder) {
  std::vector<CacheListing> listings;
  for (const CacheFile& file : scan_cache(folder)) {
    if (!file.is_entry) continue;
    const std::optional<CacheEntry> decoded = decode_entry(read_regular_file(file.path).value_or(""));
    const CacheEntry entry = decoded.value_or(CacheEntry());
    listings.push_back({file.path, file.bytes, file.last_use, decoded.has_value(), entry.name,
                        entry.expression, entry.types, entry.schedule, entry.compiler, entry.target});
  }
  return listings;
}

std::size_t clear_cache(const std::string& folder) {
  const std::vector<CacheFile> files = scan_cache(folder);
  std::ranges::for_each(files, remove_cache_file);
  return static_cast<std::size_t>(std::ranges::count(files, true, &CacheFile::is_entry));
}

void trim_cache(const std::string& folder, std::int64_t max_bytes) {
  const auto now = std::chrono::system_clock::now();
  std::int64_t total = 0;
  for (const CacheFile& file : scan_cache(folder)) {
    if (file.is_entry) total += file.bytes;
    if (file.is_entry ? total > max_bytes : now - file.last_use > leftover_age) {
      remove_cache_file(file);
      log_message(LogLevel::debug, "evicted {}", file.path);
    }
  }
}

void open_cache_folder(const std::string& folder) {
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0) {
    // If the parents cannot be made, mkdir fails and gives the reason.
    std::error_code ignored;
    const std::filesystem::path path = folder.substr(0, folder.find_last_not_of('/') + 1);
    std::filesystem::create_directories(path.parent_path(), ignored);
    if ((mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) || stat(folder.c_str(), &status) != 0) {
      fail_on_file("make the cache folder", folder);
    }
  }
  if (!S_ISDIR(status.st_mode)) fail(ErrorCode::io, "the cache folder '{}' is a file", folder);
  if ((status.st_uid != geteuid() && status.st_uid != 0) || (status.st_mode & S_IWOTH) != 0) {
    fail(
        ErrorCode::io,
        "other users could put code into the cache folder '{}'; it must belong to you or to root, and not be "
        "writable by all",
        folder);
  }
}

}  // namespace scalarjit
