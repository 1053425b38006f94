#include "core/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "core/immortal.hpp"

namespace scalarjit {
namespace {

/// The logger is not in spdlog's registry, so the host program's loggers and this one never meet.
struct LogOutput {
  LogOutput() {
    logger.set_level(spdlog::level::trace);
    logger.set_pattern("%n: %l: %v");
  }

  std::mutex mutex;
  spdlog::logger logger{"scalarjit", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  std::shared_ptr<const LogCallback> callback;
  std::set<std::string> warned_about;
};

}  // namespace

void set_log_callback(LogCallback callback) {
  auto shared = callback ? std::make_shared<const LogCallback>(std::move(callback)) : nullptr;
  auto& output = immortal<LogOutput>();
  const std::lock_guard lock(output.mutex);
  output.callback.swap(shared);
}

void log_with(LogLevel level, fmt::string_view format, fmt::format_args arguments) {
  if (level < settings().log_level) return;
  const std::string message = fmt::vformat(format, arguments);

  auto& output = immortal<LogOutput>();
  std::unique_lock lock(output.mutex);
  if (const auto callback = output.callback) {
    lock.unlock();  // The callback may call the library, or wait for a lock of its own.
    (*callback)(level, message);
  } else {
    constexpr std::array levels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                   spdlog::level::err};
    output.logger.log(levels.at(static_cast<std::size_t>(level)), spdlog::string_view_t(message));
  }
}

void warn_once(const std::string& subject, std::string_view message) {
  auto& output = immortal<LogOutput>();
  std::unique_lock lock(output.mutex);
  if (!output.warned_about.insert(subject).second) return;
  lock.unlock();
  log_message(LogLevel::warning, "{}", message);
}

}  // namespace scalarjit
