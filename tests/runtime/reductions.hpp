#pragma once

#include <limits>
#include <vector>

#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {

/// What the tests of reductions share.
class ReductionTest : public OnEachDevice {
 protected:
  using Floats = std::vector<float>;
  using Longs = std::vector<std::int64_t>;

  static constexpr float infinite = std::numeric_limits<float>::infinity();
  static constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

  static Flat<float> floats(const Floats& values) { return {device(), values, DType::f32}; }
  static Flat<std::int64_t> longs(std::size_t count) { return {device(), Longs(count, -7), DType::i64}; }
  static ScalarKernel over_rows(std::string_view text) { return ScalarKernel(text, {.reduce_axes = {-1}}); }
  /// The host takes its time over many elements.
  static std::int64_t many(std::int64_t on_gpu, std::int64_t on_host) {
    return device().is_gpu() ? on_gpu : on_host;
  }
};

}  // namespace scalarjit::test
