#include "core/settings.hpp"

#include <array>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "core/counters.hpp"
#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "core/text.hpp"

namespace scalarjit {
namespace {

/// Keeps the cap in bytes within 64 bits.
constexpr std::int64_t largest_cache_mb = std::int64_t{1} << 40;

bool is_cache_size(std::int64_t megabytes) { return megabytes >= 1 && megabytes <= largest_cache_mb; }

void parse_setting(std::string_view /*name*/, std::string_view text, std::string& value) { value = text; }

void parse_setting(std::string_view name, std::string_view text, bool& value) {
  const std::string word = lower_case(text);
  value = word == "1" || word == "true" || word == "on" || word == "yes";
  if (!value && word != "0" && word != "false" && word != "off" && word != "no") {
    fail(ErrorCode::invalid_argument, "{} is '{}'; write 1 or 0", name, text);
  }
}

void parse_setting(std::string_view name, std::string_view text, std::int64_t& value) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error != std::errc() || !is_cache_size(value)) {
    fail(ErrorCode::invalid_argument, "{} is '{}'; write a whole number of megabytes from 1 to 2^40", name,
         text);
  }
}

void parse_setting(std::string_view name, std::string_view text, int& value) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error != std::errc() || value < 0) {
    fail(ErrorCode::invalid_argument, "{} is '{}'; write a whole number from 0 on", name, text);
  }
}

void parse_setting(std::string_view name, std::string_view text, LogLevel& value) {
  constexpr std::array<std::pair<std::string_view, LogLevel>, 6> levels = {{{"debug", LogLevel::debug},
                                                                            {"info", LogLevel::info},
                                                                            {"warn", LogLevel::warning},
                                                                            {"warning", LogLevel::warning},
                                                                            {"error", LogLevel::error},
                                                                            {"off", LogLevel::off}}};
  for (const auto& [word, level] : levels) {
    value = level;
    if (word == lower_case(text)) return;
  }
  fail(ErrorCode::invalid_argument, "{} is '{}'; write debug, info, warning, error or off", name, text);
}

bool compiles_in_background(const Settings& settings) {
  return settings.background_compile && settings.record_file.empty() && settings.compile_processes > 0;
}

struct SettingsStore {
  std::mutex mutex;
  Settings settings = settings_from(std::getenv);
  std::atomic<bool> dependent_launch = settings.dependent_launch;
  std::atomic<bool> recording = !settings.record_file.empty();
  std::atomic<bool> background_compile = compiles_in_background(settings);
  std::atomic<int> host_threads = settings.host_threads;
};

}  // namespace

Settings settings_from(const std::function<const char*(const char*)>& variable) {
  // A variable that is set but empty counts as unset.
  const auto read = [&](const char* name, auto& value) {
    const char* text = variable(name);
    if (text != nullptr && *text != '\0') parse_setting(name, text, value);
  };
  std::string home;
  std::string cache_home;
  read("HOME", home);
  read("XDG_CACHE_HOME", cache_home);

  Settings settings;
  if (!home.empty()) settings.cache_dir = home + "/.cache/scalarjit";
  if (cache_home.starts_with('/')) settings.cache_dir = cache_home + "/scalarjit";
  read("SCALARJIT_CACHE_DIR", settings.cache_dir);
  read("SCALARJIT_CACHE_MAX_MB", settings.cache_max_mb);
  read("SCALARJIT_LOG", settings.log_level);
  read("SCALARJIT_DUMP_DIR", settings.dump_dir);
  read("SCALARJIT_NO_COMPILE", settings.no_compile);
  read("SCALARJIT_DEPENDENT_LAUNCH", settings.dependent_launch);
  read("SCALARJIT_RECORD", settings.record_file);
  read("SCALARJIT_NVRTC", settings.nvrtc);
  read("SCALARJIT_CXX", settings.host_compiler);
  read("SCALARJIT_WEIGHTS", settings.weights_file);
  read("SCALARJIT_COMPILE_PROCESSES", settings.compile_processes);
  read("SCALARJIT_BACKGROUND_COMPILE", settings.background_compile);
  read("SCALARJIT_HOST_THREADS", settings.host_threads);
  return settings;
}

Settings settings() {
  auto& store = immortal<SettingsStore>();
  const std::lock_guard lock(store.mutex);
  return store.settings;
}

void set_settings(const Settings& settings) {
  if (!is_cache_size(settings.cache_max_mb)) {
    fail(ErrorCode::invalid_argument, "cache_max_mb is {}; it must be from 1 to 2^40", settings.cache_max_mb);
  }
  if (settings.compile_processes < 0) {
    fail(ErrorCode::invalid_argument, "compile_processes is {}; it must be 0 or more",
         settings.compile_processes);
  }
  if (settings.host_threads < 0)
    fail(ErrorCode::invalid_argument, "host_threads is {}; it must be 0 or more", settings.host_threads);
  auto& store = immortal<SettingsStore>();
  const std::lock_guard lock(store.mutex);
  store.settings = settings;
  store.host_threads = settings.host_threads;
  store.dependent_launch = settings.dependent_launch;
  store.recording = !settings.record_file.empty();
  store.background_compile = compiles_in_background(settings);
}

bool dependent_launch_enabled() {
  return immortal<SettingsStore>().dependent_launch.load(std::memory_order_relaxed);
}

bool recording_enabled() { return immortal<SettingsStore>().recording.load(std::memory_order_relaxed); }

bool background_compile_enabled() {
  return immortal<SettingsStore>().background_compile.load(std::memory_order_relaxed);
}

int wanted_host_threads() { return immortal<SettingsStore>().host_threads.load(std::memory_order_relaxed); }

Counters counters() {
  return {.compiles = total_of(Counter::compiles),
          .memory_hits = total_of(Counter::memory_hits),
          .disk_hits = total_of(Counter::disk_hits),
          .memcpys = total_of(Counter::memcpys),
          .launches = total_of(Counter::launches)};
}

const char* version() { return SCALARJIT_VERSION; }

}  // namespace scalarjit
