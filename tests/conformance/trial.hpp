#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "scalarjit/options.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit::test {

/// The same numbers from a seed on every platform.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  /// From `low` to `high`, both included.
  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class Options>
  auto pick(const Options& options) {
    return options[engine_() % options.size()];
  }

 private:
  std::mt19937_64 engine_;
};

/// One element of the naive loop: its coordinates, and where it is in each operand.
struct Place {
  std::int64_t flat = 0;
  std::vector<std::int64_t> coordinates;
  std::vector<std::byte*> elements;
};

/// A random problem, with its buffers' first contents and what it should do to one element.
struct Trial {
  std::string text;
  KernelOptions options;
  std::vector<std::int64_t> scalars;
  std::vector<std::int64_t> extents;
  std::vector<Layout> layouts;
  std::vector<std::vector<std::byte>> buffers;
  std::function<void(const Place&)> apply;
  /// Whether a NaN must keep its bits.
  bool moves_bits = false;
};

/// A view made by permuting, padding, stepping, flipping and, for an input, broadcasting. A tidy one keeps
/// its alignment.
StridedShape random_view(Dice& dice, const std::vector<std::int64_t>& extents, bool tidy, bool same_order,
                         bool is_output);

/// `program` decides the expression and the types, and `dice` all else. They may be the same.
Trial random_trial(Dice& dice, Dice& program);

/// The buffers after a naive loop over `extents`, which may be less than the trial's own.
std::vector<std::vector<std::byte>> expected_buffers(const Trial& trial,
                                                     const std::vector<std::int64_t>& extents);

std::string describe(const Trial& trial);

}  // namespace scalarjit::test
