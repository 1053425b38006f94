#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace scalarjit {

/// An entry as `cache list` shows it. The labels are empty if it is damaged or of another format version.
struct CacheListing {
  std::string file;
  std::int64_t bytes = 0;
  std::chrono::system_clock::time_point last_use;
  bool readable = false;

  std::string name;
  std::string expression;
  std::string types;
  std::string schedule;
  std::string compiler;
  std::string target;
};

/// The entry used last comes first. A missing folder is empty, and an unreadable one is an error.
std::vector<CacheListing> list_cache(const std::string& folder);

/// Removes our own files and no others, and returns the number of entries. Throws if one cannot be removed.
std::size_t clear_cache(const std::string& folder);

/// Removes the entries used least recently until the rest fit, and what dead processes have left behind.
void trim_cache(const std::string& folder, std::int64_t max_bytes);

/// Makes the folder, private to its owner, if it is missing. Throws if it is not safe to load code from.
void open_cache_folder(const std::string& folder);

}  // namespace scalarjit
