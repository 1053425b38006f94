#pragma once

#include <fmt/format.h>

#include <deque>
#include <string>
#include <vector>

#include "conformance/buffer.hpp"
#include "conformance/reference.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"

namespace scalarjit::test {

/// A fixture that finds the values of many short texts with one compile.
class WithValues : public OnEachDevice {
 protected:
  struct Check {
    std::string text;
    double expected;
  };

  /// Evaluates every check in one kernel, where x1, x2, ... hold the given values.
  static void expect_values(const std::vector<Value>& operands, const std::vector<Check>& checks,
                            KernelOptions options = {}, Span<Scalar> scalars = {}) {
    std::string text;
    for (std::size_t k = 0; k < checks.size(); ++k)
      text += fmt::format("x0[{}] = ({});\n", k, checks[k].text);
    std::deque<Buffer> buffers;
    const Buffer& results =
        buffers.emplace_back(device(), std::vector<std::byte>(checks.size() * sizeof(double)));
    std::vector<TensorView> views = {{results.data(), DType::f64, {std::ssize(checks)}, device()}};
    for (const Value& value : operands) {
      std::vector<std::byte> bytes(size_of(value.from));
      write_element(value.from, bytes.data(), value);
      views.push_back({buffers.emplace_back(device(), bytes).data(), value.from, {}, device()});
    }
    options.kinds.insert(options.kinds.begin(), OperandKind::raw_out);
    const ScalarKernel kernel(text, options);
    kernel(views, scalars);

    const std::vector<std::byte> bytes = results.bytes();
    for (std::size_t k = 0; k < checks.size(); ++k) {
      EXPECT_EQ(read_element(DType::f64, &bytes[k * sizeof(double)]).real, checks[k].expected)
          << checks[k].text;
    }
  }
};

}  // namespace scalarjit::test
