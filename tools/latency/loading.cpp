#include <fmt/core.h>

#include <algorithm>

#include "bench/timer.hpp"
#include "latency/latency.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::latency {

void report_loading(Stream stream) {
  fmt::print("\nWhile one thread of another stream is busy, in ms\n");
  const Matrices matrices(256);
  const std::vector<TensorView>& views = matrices.views;
  const Timer other(Device::cuda());
  const ScalarKernel slow("float t = *x0; for (int k = 0; k < s0; ++k) t = sinf(t); *x0 = t;",
                          {.scalars = {DType::i32}});
  const TensorView element{views[2].data, DType::f32, {1}, Device::cuda()};
  const auto while_busy = [&](std::string_view label, const std::function<double()>& measure) {
    slow({element}, {20'000'000}, other.stream());
    const double microseconds = measure();
    const double rest = microseconds_of([&] { synchronize(Device::cuda(), other.stream()); });
    fmt::print("{:<52}{:>10.2f}, and it is busy for {:.0f} more\n", label, microseconds / 1000, rest / 1000);
  };

  const ScalarKernel loaded("*x0 = *x1 + 0.25f");
  const auto call = [&](const ScalarKernel& kernel) {
    return microseconds_of([&] { kernel({views[0], views[1]}, {}, stream); });
  };
  call(loaded);
  while_busy("a call of a loaded kernel", [&] { return call(loaded); });
  while_busy("a first call, with its compile", [&] { return call(ScalarKernel("*x0 = *x1 + 0.5f")); });
  while_busy("the slowest call while another thread loads a kernel", [&] {
    const ScalarKernel ahead("*x0 = *x1 + 0.75f");
    double slowest = 0;
    while (!ahead.compile_ahead({views[0], views[1]})) {
      slowest = std::max(slowest, call(loaded));
      synchronize(Device::cuda(), stream);
    }
    return slowest;
  });
}

}  // namespace scalarjit::latency
