#include "capi/handles.hpp"

#include <array>
#include <cstdio>
#include <new>

namespace scalarjit::capi {
namespace {

// A plain array, so that keeping a message cannot fail and needs no destructor at a thread's exit.
thread_local std::array<char, 4096> last_message{};

sj_status report(sj_status status, const char* message) {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return status;
}

}  // namespace

const char* last_error() { return last_message.data(); }

sj_status report_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(static_cast<sj_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return report(SJ_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(SJ_ERROR_INTERNAL, error.what());
  } catch (...) {
    return report(SJ_ERROR_INTERNAL, "a callback threw an unknown exception");
  }
}

}  // namespace scalarjit::capi
