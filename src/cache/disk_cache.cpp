#include "cache/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "cache/compile_lock.hpp"
#include "cache/entry.hpp"
#include "cache/folder.hpp"
#include "compile/files.hpp"
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "core/log.hpp"

namespace scalarjit {
namespace {

/// Trimming scans the whole folder, so a process does it at its first store and then each time that it has
/// stored this part of the cap. That is also how far each process can take the folder past the cap.
constexpr std::int64_t trims_per_cap = 32;

class TrimSchedule {
 public:
  bool is_due(const std::string& folder, std::int64_t stored_bytes, std::int64_t max_bytes) {
    const std::lock_guard lock(mutex_);
    const auto [since_trim, is_first] = stored_since_trim_.try_emplace(folder, 0);
    since_trim->second += stored_bytes;
    if (!is_first && since_trim->second < max_bytes / trims_per_cap) return false;
    since_trim->second = 0;
    return true;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::int64_t> stored_since_trim_;
};

std::string entry_path(const Settings& current, const std::string& identity) {
  return fmt::format("{}/{}{}", current.cache_dir, hex_digest(identity), entry_extension);
}

std::optional<std::string> find_entry(const std::string& path, const std::string& identity) {
  std::optional<CacheEntry> entry = decode_entry(read_regular_file(path).value_or(""));
  if (!entry || identity_of(*entry) != identity) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // Marks the use, unless the folder is read-only.
  increment(Counter::disk_hits);
  log_message(LogLevel::debug, "found {} in {}", entry->name, path);
  return std::move(entry->binary);
}

void store_entry(const Settings& current, const std::string& path, const CacheEntry& entry) {
  const std::string bytes = encode_entry(entry);
  open_cache_folder(current.cache_dir);  // It may have been removed during the compile.
  replace_file(path, bytes, Readers::like_folder);
  const std::int64_t max_bytes = current.cache_max_mb << 20U;
  if (immortal<TrimSchedule>().is_due(current.cache_dir, std::ssize(bytes), max_bytes)) {
    trim_cache(current.cache_dir, max_bytes);
  }
}

struct CacheOutcome {
  std::string binary{};
  bool compiled = false;
  /// Why the folder could not be used, if it could not.
  std::string trouble{};
};

CacheOutcome consult_cache(const Recipe& recipe, const Settings& current) {
  CacheEntry entry = entry_for(recipe);
  const std::string identity = identity_of(entry);
  const std::string path = entry_path(current, identity);

  std::string trouble;
  const auto attempt = [&](const auto& action) {
    try {
      if (trouble.empty()) action();
    } catch (const Error& error) {
      trouble = error.what();
    }
    return trouble.empty();
  };
  if (current.cache_dir.empty()) trouble = "there is no cache folder; set SCALARJIT_CACHE_DIR";

  std::optional<CompileLock> lock;
  if (attempt([&] { open_cache_folder(current.cache_dir); })) {
    if (auto binary = find_entry(path, identity)) return {std::move(*binary)};
    if (!current.no_compile) {
      lock.emplace(path);
      if (auto binary = find_entry(path, identity)) return {std::move(*binary)};
    }
  }
  if (current.no_compile) {
    fail_cache_miss("compiling is off (SCALARJIT_NO_COMPILE)", recipe.source, recipe.target,
                    trouble.empty()
                        ? fmt::format("'{}', by {}, is missing, unreadable or damaged", path, entry.compiler)
                        : trouble);
  }
  entry.binary = compile(recipe);
  attempt([&] { store_entry(current, path, entry); });
  return {std::move(entry.binary), true, trouble};
}

}  // namespace

std::string find_or_compile(const Recipe& recipe) {
  const Settings current = settings();
  CacheOutcome outcome = consult_cache(recipe, current);
  if (!outcome.trouble.empty() && !current.cache_dir.empty()) {
    warn_once(current.cache_dir, "new kernels are not being cached: " + outcome.trouble);
  }
  return std::move(outcome.binary);
}

std::optional<std::string> find_in_cache(const Recipe& recipe) {
  const std::string identity = identity_of(entry_for(recipe));
  return find_entry(entry_path(settings(), identity), identity);
}

void fail_cache_miss(std::string_view obstacle, const KernelSource& source, std::string_view target,
                     std::string_view cause) {
  fail(ErrorCode::cache_miss,
       "{}, and the kernel {} of '{}' on {} for {} is not cached: {}. To warm the cache, run the program "
       "once with SCALARJIT_RECORD=calls.json where it can compile, and then 'scalarjit cache warm "
       "--cases calls.json --arch {}'",
       obstacle, source.name, source.expression, source.types, target, cause,
       target.starts_with("host") ? "host" : target);
}

bool warm_cache(const Recipe& recipe) {
  const CacheOutcome outcome = consult_cache(recipe, settings());
  if (!outcome.trouble.empty()) fail(ErrorCode::io, "{}", outcome.trouble);
  return outcome.compiled;
}

}  // namespace scalarjit
