#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "cases/case.hpp"
#include "plan/call.hpp"
#include "scalarjit/prepared_op.hpp"

namespace scalarjit {

/// Random 64-bit words are cut down to values of a type by `(word & mask) + base`.
struct DataPattern {
  std::uint64_t mask = ~std::uint64_t{0};
  std::uint64_t base = 0;
};

/// Any bits for a copy. Otherwise floats are of either sign and from 1/16 to 16, products of integers do not
/// overflow, and beside a raw operand an integer is a valid index along its first axis.
DataPattern data_pattern(const Call& call, std::size_t operand);

/// The kernels of WordKernels, for warming a cache with them.
std::vector<Case> word_cases();

/// Fills and compares aligned buffers of 64-bit words, on the device.
class WordKernels {
 public:
  explicit WordKernels(Device device);

  void fill(void* words, std::size_t bytes, DataPattern pattern, std::uint64_t seed, Stream stream) const;
  /// Where the words differ, it sets the one word of `result` to 1 + the position of any such. With
  /// `computed`, elements of that type are also equal if both are NaN.
  void compare(void* found, void* expected, std::size_t bytes, std::optional<DType> computed, void* result,
               Stream stream) const;

  /// A range of values for each element of a buffer, as two buffers of its size.
  struct Ranges {
    void* low;
    void* high;
    std::size_t bytes;
    DType dtype;
  };
  /// Widens the ranges to hold `values`, or with `is_first` sets them to those.
  void widen(const Ranges& ranges, void* values, bool is_first, Stream stream) const;
  /// As compare(), for values that may be `slack` steps of their type outside the ranges.
  void compare(void* found, const Ranges& ranges, int slack, void* result, Stream stream) const;

 private:
  void run_on_ranges(const Ranges& ranges, void* values, int task, void* result, Stream stream) const;

  PreparedOp fill_;
  PreparedOp compare_;
  PreparedOp ranges_;
};

}  // namespace scalarjit
