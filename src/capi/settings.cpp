#include "capi/settings.hpp"

#include <limits>
#include <string>
#include <type_traits>

#include "capi/translate.hpp"

namespace scalarjit::capi {
namespace {

template <class T>
T bounded_integer(const sj_option& option, std::string_view name,
                  std::int64_t most = std::numeric_limits<T>::max()) {
  if (option.integer < 0 || option.integer > most) {
    fail(ErrorCode::invalid_argument, "{} is {}, but must be from 0 to {}", name, option.integer, most);
  }
  return static_cast<T>(option.integer);
}

/// Calls visit(spelling, member) for the setting of this name.
void visit_setting(const sj_option& option, auto& all, const auto& visit) {
  switch (option.name) {
    case SJ_SETTING_CACHE_DIR: return visit("SJ_SETTING_CACHE_DIR", all.cache_dir);
    case SJ_SETTING_CACHE_MAX_MB: return visit("SJ_SETTING_CACHE_MAX_MB", all.cache_max_mb);
    case SJ_SETTING_LOG_LEVEL: return visit("SJ_SETTING_LOG_LEVEL", all.log_level);
    case SJ_SETTING_DUMP_DIR: return visit("SJ_SETTING_DUMP_DIR", all.dump_dir);
    case SJ_SETTING_NO_COMPILE: return visit("SJ_SETTING_NO_COMPILE", all.no_compile);
    case SJ_SETTING_DEPENDENT_LAUNCH: return visit("SJ_SETTING_DEPENDENT_LAUNCH", all.dependent_launch);
    case SJ_SETTING_RECORD_FILE: return visit("SJ_SETTING_RECORD_FILE", all.record_file);
    case SJ_SETTING_NVRTC: return visit("SJ_SETTING_NVRTC", all.nvrtc);
    case SJ_SETTING_HOST_COMPILER: return visit("SJ_SETTING_HOST_COMPILER", all.host_compiler);
    case SJ_SETTING_WEIGHTS_FILE: return visit("SJ_SETTING_WEIGHTS_FILE", all.weights_file);
    case SJ_SETTING_COMPILE_PROCESSES: return visit("SJ_SETTING_COMPILE_PROCESSES", all.compile_processes);
    case SJ_SETTING_BACKGROUND_COMPILE: return visit("SJ_SETTING_BACKGROUND_COMPILE", all.background_compile);
    case SJ_SETTING_HOST_THREADS: return visit("SJ_SETTING_HOST_THREADS", all.host_threads);
    default:
      fail(ErrorCode::invalid_argument, "{} is not the name of a setting in scalarjit {}", option.name,
           version());
  }
}

}  // namespace

void apply_option(const sj_option& option, Settings& target) {
  visit_setting(option, target, [&]<class T>(std::string_view name, T& member) {
    if constexpr (std::is_same_v<T, std::string>) {
      member = option.text != nullptr ? option.text : "";
    } else if constexpr (std::is_same_v<T, LogLevel>) {
      member = bounded_integer<T>(option, name, SJ_LOG_OFF);
    } else {
      member = bounded_integer<T>(option, name);
    }
  });
}

sj_option option_from(sj_option_name name, const Settings& source) {
  sj_option option{name, 0, nullptr};
  visit_setting(option, source, [&]<class T>(std::string_view /*name*/, const T& member) {
    if constexpr (std::is_same_v<T, std::string>) {
      option.text = member.c_str();
    } else {
      option.integer = static_cast<std::int64_t>(member);
    }
  });
  return option;
}

}  // namespace scalarjit::capi
