#include "scalarjit/settings.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>

#include "bindings.hpp"
#include "core/fail.hpp"
#include "operands.hpp"

namespace scalarjit::python {
namespace {

/// In the order of LogLevel.
constexpr std::array<std::string_view, 5> log_level_names = {"debug", "info", "warning", "error", "off"};

void for_each_setting(Settings& all, const auto& visit) {
  visit("cache_dir", all.cache_dir);
  visit("cache_max_mb", all.cache_max_mb);
  visit("log_level", all.log_level);
  visit("dump_dir", all.dump_dir);
  visit("no_compile", all.no_compile);
  visit("dependent_launch", all.dependent_launch);
  visit("record_file", all.record_file);
  visit("nvrtc", all.nvrtc);
  visit("host_compiler", all.host_compiler);
  visit("weights_file", all.weights_file);
  visit("compile_processes", all.compile_processes);
  visit("background_compile", all.background_compile);
  visit("host_threads", all.host_threads);
}

// Every text among the settings is a path, which need not be UTF-8.

nb::object shown(const std::string& path) {
  return checked(PyUnicode_DecodeFSDefaultAndSize(path.data(), std::ssize(path)));
}
nb::object shown(LogLevel level) {
  return nb::cast(std::string(log_level_names.at(static_cast<int>(level))));
}
nb::object shown(std::integral auto value) { return nb::cast(value); }

void assign(const char* name, nb::handle value, std::string& path) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(value.ptr(), static_cast<void*>(&bytes)) == 0) {
    PyErr_Clear();
    fail(ErrorCode::type, "{} is {}, but must be a path", name, nb::repr(value).c_str());
  }
  path = nb::steal<nb::bytes>(bytes).c_str();
}

void assign(const char* name, nb::handle value, LogLevel& level) {
  const auto* found = std::ranges::find(log_level_names, std::string_view(nb::str(value).c_str()));
  if (found == log_level_names.end()) {
    fail(ErrorCode::invalid_argument, "{} is {}; write debug, info, warning, error or off", name,
         nb::repr(value).c_str());
  }
  level = static_cast<LogLevel>(found - log_level_names.begin());
}

template <std::integral T>
void assign(const char* name, nb::handle value, T& number) {
  if (nb::try_cast(value, number)) return;
  fail(ErrorCode::type, "{} is {}, but must be {}", name, nb::repr(value).c_str(),
       std::is_same_v<T, bool> ? "True or False" : "an integer in its range");
}

nb::dict read_settings() {
  Settings all = settings();
  nb::dict values;
  for_each_setting(all, [&](const char* name, const auto& value) { values[name] = shown(value); });
  return values;
}

/// Ignores names that it does not know.
void change_settings(const nb::dict& changes) {
  Settings all = settings();
  for_each_setting(all, [&](const char* name, auto& value) {
    if (changes.contains(name)) assign(name, changes[name], value);
  });
  set_settings(all);
}

nb::dict counter_totals() {
  const Counters now = counters();
  nb::dict totals;
  totals["compiles"] = now.compiles;
  totals["memory_hits"] = now.memory_hits;
  totals["disk_hits"] = now.disk_hits;
  totals["memcpys"] = now.memcpys;
  totals["launches"] = now.launches;
  return totals;
}

/// On the array's device.
void check_array_indices(nb::handle array, nb::handle stream) {
  const Operands operands({array.ptr()}, {}, stream, Purpose::inspect);
  const nb::gil_scoped_release release;
  check_indices(operands.views()[0].device, operands.stream());
}

}  // namespace

void bind_settings(nb::module_& core) {
  core.def("settings", read_settings);
  core.def("set_settings", change_settings);
  core.def("check_indices", check_array_indices, nb::arg().none(), nb::arg().none());
  core.def("stats", counter_totals);
  core.def("wait_for_compiles", wait_for_compiles, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace scalarjit::python
