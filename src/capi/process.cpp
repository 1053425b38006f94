// What holds for the whole process: settings, counters, the log and allocators.

#include <string>

#include "capi/handles.hpp"
#include "capi/settings.hpp"
#include "scalarjit/allocator.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::capi {

static_assert(SJ_LOG_OFF == static_cast<int>(LogLevel::off));

#pragma GCC visibility push(default)
extern "C" {

sj_status sj_set_settings(const sj_option* changes, size_t count) {
  return guarded([&] {
    Settings changed = settings();
    for (const sj_option& option : array_of(changes, count, "changes")) apply_option(option, changed);
    set_settings(changed);
  });
}

sj_status sj_get_setting(sj_option_name name, sj_option* value) {
  return guarded([&] {
    static thread_local Settings latest;
    latest = settings();
    required(value, "value") = option_from(name, latest);
  });
}

sj_status sj_wait_for_compiles() { return guarded(wait_for_compiles); }

uint64_t sj_counter(sj_counter_name name) {
  const Counters now = counters();
  switch (name) {
    case SJ_COUNTER_COMPILES: return now.compiles;
    case SJ_COUNTER_MEMORY_HITS: return now.memory_hits;
    case SJ_COUNTER_DISK_HITS: return now.disk_hits;
    case SJ_COUNTER_MEMCPYS: return now.memcpys;
    case SJ_COUNTER_LAUNCHES: return now.launches;
    default: return 0;
  }
}

sj_status sj_set_log_callback(sj_log_function log, void* context) {
  return guarded([&] {
    if (log == nullptr) return set_log_callback({});
    set_log_callback([=](LogLevel level, std::string_view message) {
      log(context, static_cast<sj_log_level>(level), std::string(message).c_str());
    });
  });
}

sj_status sj_set_allocator(sj_device device, sj_allocate_function allocate, sj_deallocate_function deallocate,
                           void* context) {
  return guarded([&] {
    Allocator allocator;
    if (allocate != nullptr)
      allocator.allocate = [=](std::size_t bytes, Stream stream) {
        return allocate(context, bytes, stream.handle());
      };
    if (deallocate != nullptr) {
      allocator.deallocate = [=](void* pointer, std::size_t bytes, Stream stream) {
        deallocate(context, pointer, bytes, stream.handle());
      };
    }
    set_allocator(device_from(device), std::move(allocator));
  });
}

}  // extern "C"
#pragma GCC visibility pop
}  // namespace scalarjit::capi
