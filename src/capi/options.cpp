#include "capi/options.hpp"

#include <limits>
#include <string>
#include <type_traits>

#include "capi/translate.hpp"
#include "plan/groups.hpp"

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

std::vector<std::int64_t> integer_list(const sj_option& option) {
  const Span<std::int64_t> values = array_of(option.integers, option.integer_count, "integers");
  return {values.begin(), values.end()};
}

[[noreturn]] void refuse_option(const sj_option& option, std::string_view role) {
  fail(ErrorCode::invalid_argument, "{} is not the name of {} in scalarjit {}", option.name, role, version());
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
    default: refuse_option(option, "a setting");
  }
}

}  // namespace

void apply_option(const sj_option& option, KernelOptions& target) {
  switch (option.name) {
    case SJ_OPTION_SCHEDULE:
      target.tuning.schedule = bounded_integer<Schedule>(option, "SJ_OPTION_SCHEDULE", SJ_SCHEDULE_REDUCTION);
      break;
    case SJ_OPTION_TILE: target.tuning.tile = integer_list(option); break;
    case SJ_OPTION_THREADS: target.tuning.threads = bounded_integer<int>(option, "SJ_OPTION_THREADS"); break;
    case SJ_OPTION_TWO_PASSES:
      target.tuning.two_passes = bounded_integer<bool>(option, "SJ_OPTION_TWO_PASSES");
      break;
    case SJ_OPTION_REDUCE_AXES: target.reduce_axes = axes_from(integer_list(option)); break;
    case SJ_OPTION_BATCH_INVARIANT:
      target.batch_invariant = bounded_integer<bool>(option, "SJ_OPTION_BATCH_INVARIANT");
      break;
    case SJ_OPTION_OUT_OF_RANGE:
      target.out_of_range =
          bounded_integer<OutOfRange>(option, "SJ_OPTION_OUT_OF_RANGE", SJ_OUT_OF_RANGE_REPORT);
      break;
    default: refuse_option(option, "a kernel's option");
  }
}

void apply_option(const sj_option& option, PrepareOptions& target) {
  if (option.name != SJ_OPTION_DENSE_STRIDES && option.name != SJ_OPTION_GIVEN_STRIDES)
    refuse_option(option, "a prepared op's option");
  const StrideRule rule = option.name == SJ_OPTION_DENSE_STRIDES ? StrideRule::dense : StrideRule::given;
  const std::vector<std::int64_t> pairs = integer_list(option);
  for (std::size_t k = 0; k < pairs.size(); k += 2) {
    if (k + 1 == pairs.size() || pairs[k] < 0 || pairs[k] >= max_operands)
      fail(ErrorCode::invalid_argument,
           "a declaration of strides takes pairs of an operand's number and its bound");
    target.strides.push_back({static_cast<int>(pairs[k]), rule, pairs[k + 1]});
  }
}

RunArguments with_options(RunArguments arguments, const sj_option* more, std::size_t more_count) {
  for (const sj_option& option : array_of(more, more_count, "more")) {
    if (option.name != SJ_OPTION_STRIDES) refuse_option(option, "a run's option");
    arguments.strides = array_of(option.integers, option.integer_count, "integers");
  }
  return arguments;
}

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
  sj_option option{name, 0, nullptr, 0, nullptr};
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
