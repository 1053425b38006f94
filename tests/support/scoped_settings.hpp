#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "compile/files.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::test {

/// While it lives, the cache is a new folder and messages are gathered. Then the settings are as they were.
class ScopedSettings {
 public:
  ScopedSettings() {
    set(&Settings::cache_dir, scratch() + "/cache");
    set(&Settings::log_level, LogLevel::warning);
    set_log_callback([this](LogLevel /*level*/, std::string_view message) {
      const std::lock_guard lock(mutex_);
      messages_.emplace_back(message);
    });
  }
  ScopedSettings(const ScopedSettings&) = delete;
  ScopedSettings& operator=(const ScopedSettings&) = delete;
  ~ScopedSettings() {
    set_log_callback({});
    set_settings(saved_);
  }

  template <class Field, class Value>
  void set(Field Settings::*field, const Value& value) const {
    Settings changed = settings();
    changed.*field = value;
    set_settings(changed);
  }

  /// A folder for the test's own files.
  [[nodiscard]] const std::string& scratch() const { return scratch_.path(); }
  [[nodiscard]] const std::vector<std::string>& messages() const { return messages_; }

 private:
  Settings saved_ = settings();
  ScratchFolder scratch_;
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

}  // namespace scalarjit::test
