#include "capi/options.hpp"

#include <limits>

#include "capi/translate.hpp"
#include "plan/groups.hpp"
#include "scalarjit/settings.hpp"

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

}  // namespace

void apply_option(const sj_option& option, KernelOptions& target) {
  switch (option.name) {
    case SJ_OPTION_SCHEDULE:
      target.tuning.schedule = bounded_integer<Schedule>(option, "SJ_OPTION_SCHEDULE", SJ_SCHEDULE_REDUCTION);
      break;
    case SJ_OPTION_TILE: target.tuning.tile = integer_list(option); break;
    case SJ_OPTION_THREADS: target.tuning.threads = bounded_integer<int>(option, "SJ_OPTION_THREADS"); break;
    case SJ_OPTION_REDUCE_AXES: target.reduce_axes = axes_from(integer_list(option)); break;
    case SJ_OPTION_BATCH_INVARIANT:
      target.batch_invariant = bounded_integer<bool>(option, "SJ_OPTION_BATCH_INVARIANT");
      break;
    default: refuse_option(option, "a kernel's option");
  }
}

}  // namespace scalarjit::capi
