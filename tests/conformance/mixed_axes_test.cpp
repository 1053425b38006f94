#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "conformance/seeds.hpp"
#include "conformance/trial.hpp"
#include "core/kinds.hpp"
#include "fusion/views.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"
#include "support/tensors.hpp"

// Random texts whose reductions and scans have axes of their own, against loops over whole arrays.

namespace scalarjit::test {
namespace {

using Integers = std::vector<std::int64_t>;

/// A value of the text, for all the call's elements.
struct MixedValue {
  std::string name;
  Integers values;
  std::uint32_t axes = 0;  ///< Those that it may vary along.
};

class MixedTrial {
 public:
  MixedTrial(Dice& dice, Device device) : dice_(dice), device_(device) {
    for (int axis = dice.between(2, 4); axis > 0; --axis)
      extents.push_back(dice.pick(Integers{2, 3, 4, 5, 8, 16, 33}));
    if (dice.one_in(3)) extents[dice.between(0, rank() - 1)] *= dice.between(20, 130);
    for (int k = dice.between(2, 3); k > 0; --k)
      add_input(pool_.empty() || dice.one_in(2) ? all() : some_axes());
    if (dice.one_in(3)) add_index();
    for (int k = dice.between(2, 4); k > 0; --k) {
      if (!dice.one_in(3)) add_arithmetic();
      add_collective();
    }
    add_arithmetic();
    add_output(pool_.back());
    if (dice.one_in(2)) add_output(pool_[pool_.size() - 2]);
  }

  [[nodiscard]] testing::AssertionResult matches() const {
    for (const auto& [operand, expected] : expected_) {
      if (memory_[operand].read() != expected)
        return testing::AssertionFailure() << options.operand_names[operand] << " differs";
    }
    return testing::AssertionSuccess();
  }

  std::string text;
  KernelOptions options;
  Integers extents;
  std::vector<TensorView> views;

 private:
  [[nodiscard]] int rank() const { return static_cast<int>(extents.size()); }
  [[nodiscard]] std::uint32_t all() const { return bit(rank()) - 1; }
  std::uint32_t some_axes() { return dice_.between(1, static_cast<int>(all()) - 1); }

  /// With its axes in any order, and perhaps with gaps.
  StridedShape add_operand(const std::string& name, std::uint32_t axes) {
    Integers order(extents.size());
    for (std::int64_t& place : order) place = dice_.one_in(3) ? dice_.between(0, 9) : 0;
    Integers padded = fusion::keeping(extents, axes);
    padded.back() += dice_.one_in(4) ? 1 : 0;
    const StridedShape dense = fusion::dense_in_order(padded, order);
    Integers values(dense.count());
    for (std::int64_t& value : values) value = dice_.between(-9, 9);
    options.operand_names.push_back(name);
    const StridedShape shape(fusion::keeping(extents, axes), dense.strides());
    views.push_back(memory_.emplace_back(device_, values, DType::i64).as(shape));
    return shape.broadcast(extents);
  }

  void add_input(std::uint32_t axes) {
    const std::string name = fmt::format("in{}", views.size());
    const StridedShape shape = add_operand(name, axes);
    const StridedShape whole = StridedShape::row_major(extents);
    pool_.push_back({name, after_copy(Integers(whole.count()), whole, memory_.back().read(), shape), axes});
  }

  void add_output(const MixedValue& value) {
    const std::string name = fmt::format("out{}", views.size());
    const StridedShape shape = add_operand(name, value.axes);
    const Integers old = memory_.back().read();
    const bool accumulates = dice_.one_in(4);
    Integers expected = old;
    const Integers places = positions_in(shape);
    for (std::size_t k = 0; k < places.size(); ++k)
      expected[places[k]] = value.values[k] + (accumulates ? old[places[k]] : 0);
    text += fmt::format("{} {}= {};\n", name, accumulates ? "+" : "", value.name);
    expected_.emplace_back(views.size() - 1, std::move(expected));
  }

  void add_value(const std::string& code, Integers values, std::uint32_t axes) {
    pool_.push_back({fmt::format("v{}", pool_.size()), std::move(values), axes});
    text += fmt::format("auto {} = {};\n", pool_.back().name, code);
  }

  void add_index() {
    const int axis = dice_.between(0, rank() - 1);
    const int other = dice_.between(0, rank() - 1);
    Integers values = positions_in(fusion::position_along(extents, bit(axis)));
    for (std::int64_t& value : values) value -= extents[other];
    add_value(fmt::format("i{} - extent({})", axis, other), std::move(values), bit(axis));
  }

  void add_arithmetic() {
    const MixedValue a = pool_.back();
    const MixedValue b = dice_.pick(pool_);
    const bool multiplies = dice_.one_in(2);
    Integers values(a.values.size());
    std::ranges::transform(a.values, b.values, values.begin(), [&](std::int64_t x, std::int64_t y) {
      return multiplies ? x % 97 * (y % 89) : x < y ? y - 3 : x + y;
    });
    add_value(
        fmt::format(fmt::runtime(multiplies ? "{0} % 97 * ({1} % 89)" : "{0} < {1} ? {1} - 3 : {0} + {1}"),
                    a.name, b.name),
        std::move(values), a.axes | b.axes);
  }

  void add_collective() {
    MixedValue term = dice_.one_in(2) ? pool_.back() : dice_.pick(pool_);
    if (term.axes == 0) term = pool_[0];
    std::uint32_t axes = 0;
    while ((axes & term.axes) == 0) axes = dice_.one_in(3) ? some_axes() : bit(dice_.between(0, rank() - 1));
    const std::string name = dice_.pick(
        std::vector<std::string>{"reduce_sum", "reduce_sum", "reduce_max", "reduce_argmin", "scan_sum"});

    const Integers groups = positions_in(fusion::position_along(extents, ~axes));
    const Integers members = positions_in(fusion::position_along(extents, axes));
    Integers results(groups.back() + 1);
    Integers least(results.size());
    Integers values(groups.size());
    for (std::size_t k = 0; k < groups.size(); ++k) {
      std::int64_t& result = results[groups[k]];
      const std::int64_t own = term.values[k];
      if (name.ends_with("sum")) values[k] = result += own;
      if (name == "reduce_max" && (members[k] == 0 || own > result)) result = own;
      if (name == "reduce_argmin" && (members[k] == 0 || own < least[groups[k]]))
        std::tie(result, least[groups[k]]) = std::pair(members[k], own);
    }
    for (std::size_t k = 0; k < groups.size() && name != "scan_sum"; ++k) values[k] = results[groups[k]];
    std::vector<int> named;
    for (int axis = 0; axis < rank(); ++axis) {
      if (has_bit(axes, axis)) named.push_back(dice_.one_in(2) ? axis : axis - rank());
    }
    add_value(fmt::format("{}({}, along({}))", name, term.name, fmt::join(named, ", ")), std::move(values),
              name == "scan_sum" ? term.axes | axes : term.axes & ~axes);
  }

  Dice& dice_;
  Device device_;
  std::vector<MixedValue> pool_;
  std::deque<Flat<std::int64_t>> memory_;
  std::vector<std::pair<std::size_t, Integers>> expected_;
};

/// With a dynamic axis that the run has less than half of.
void run_prepared(const ScalarKernel& kernel, const MixedTrial& trial, Device device, Dice& dice) {
  std::vector<Layout> layouts;
  std::vector<void*> pointers;
  for (const TensorView& view : trial.views) {
    layouts.push_back(view.layout());
    pointers.push_back(view.data);
  }
  const int axis = dice.between(0, static_cast<int>(trial.extents.size()) - 1);
  PrepareOptions options{.dynamic = {{axis, 2 * trial.extents[axis] + 1}}, .alignment = 8};
  Integers strides;
  for (int k = 0; k < std::ssize(layouts); ++k) {
    if (layouts[k].shape.extent(axis) == 1) continue;
    options.strides.push_back({k, StrideRule::given});
    strides.insert(strides.end(), layouts[k].shape.strides().begin(), layouts[k].shape.strides().end());
  }
  const PreparedOp op = kernel.prepare(device, layouts, options);
  const Flat<std::uint8_t> workspace(device, std::vector<std::uint8_t>(op.workspace_size() + 1, 0xA5),
                                     DType::u8);
  op.run({pointers, {}, trial.extents[axis], workspace.data(), strides});
}

using MixedAxesConformance = OnEachDevice;

TEST_P(MixedAxesConformance, RandomTexts) {
  for_each_seed(12'000'000,
                device().is_gpu()            ? 60
                : device() == Device::host() ? 4
                                             : 2,
                [](int k, int seed) {
                  Dice dice(seed);
                  const MixedTrial trial(dice, device());
                  SCOPED_TRACE(fmt::format("{}over ({})", trial.text, fmt::join(trial.extents, ", ")));
                  const ScalarKernel kernel(trial.text, trial.options);
                  if (k % 4 == 3) {
                    run_prepared(kernel, trial, device(), dice);
                  } else if (k % 8 == 2) {
                    kernel.batch({{trial.views}});
                  } else {
                    kernel(trial.views);
                  }
                  EXPECT_TRUE(trial.matches());
                });
}

INSTANTIATE_ON_EACH_DEVICE(MixedAxesConformance);

}  // namespace
}  // namespace scalarjit::test
