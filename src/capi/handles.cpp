#include "capi/handles.hpp"

#include <cstdio>
#include <new>

namespace scalarjit::capi {
namespace {

thread_local Failure latest_failure;

sj_status report(sj_status status, const char* message, const ErrorSubject& subject = {}) {
  Failure& failure = latest_failure;
  std::snprintf(failure.message.data(), failure.message.size(), "%s", message);
  failure.operand = subject.operand.value_or(-1);
  failure.place = {};
  if (const std::optional<TextPlace>& place = subject.place) {
    std::snprintf(failure.file.data(), failure.file.size(), "%s", place->file.c_str());
    failure.place = {failure.file.data(), place->line, place->column};
  }
  return status;
}

}  // namespace

const Failure& last_failure() { return latest_failure; }

sj_status report_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(static_cast<sj_status>(error.code()), error.what(), error.subject());
  } catch (const std::bad_alloc&) {
    return report(SJ_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(SJ_ERROR_INTERNAL, error.what());
  } catch (...) {
    return report(SJ_ERROR_INTERNAL, "a callback threw an unknown exception");
  }
}

}  // namespace scalarjit::capi
