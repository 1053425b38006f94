#include <gmock/gmock.h>

#include <array>
#include <numeric>
#include <random>

#include "expression/expression.hpp"
#include "plan/broadcast.hpp"
#include "plan/plan.hpp"
#include "plan/spec.hpp"
#include "scalarjit/graph.hpp"
#include "scalarjit/scalarjit.hpp"
#include "support/cuda_graph.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/heap.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::Flat;
using test::Ints;

using Batch = test::OnEachDevice;
INSTANTIATE_ON_EACH_DEVICE(Batch);
using BatchInGraph = test::OnGpu;

const ScalarKernel& add_scaled() {
  static const ScalarKernel kernel("*x0 += *x1 * s0", {.scalars = {DType::i32}});
  return kernel;
}

std::vector<std::vector<Layout>> layouts_of(const std::vector<BatchItem>& items) {
  std::vector<std::vector<Layout>> layouts(items.size());
  for (std::size_t number = 0; number < items.size(); ++number) {
    for (const TensorView& view : items[number].operands) layouts[number].push_back(view.layout());
  }
  return layouts;
}

/// The same items as arguments of a prepared batch.
struct Flattened {
  explicit Flattened(const std::vector<BatchItem>& items) {
    for (const BatchItem& item : items) {
      for (const TensorView& view : item.operands) pointers.push_back(view.data);
      scalars.insert(scalars.end(), item.scalars.begin(), item.scalars.end());
    }
  }

  std::vector<void*> pointers;
  std::vector<Scalar> scalars;
};

/// Items of add_scaled that follow each other with gaps, and what one run adds to `out`.
struct Ragged {
  Ragged(Device device, const std::vector<std::int64_t>& sizes)
      : added(std::reduce(sizes.begin(), sizes.end()) + sizes.size()),
        out(device, added),
        in(device, test::counting(added.size())) {
    std::int64_t start = 0;
    for (const std::int64_t size : sizes) {
      const auto factor = static_cast<std::int32_t>(items.size() + 1);
      items.push_back({{out.as({{size}, {1}, start}), in.as({{size}, {1}, 0})}, {factor}});
      for (std::int32_t k = 0; k < size; ++k) added[start + k] = k * factor;
      start += size + 1;
    }
  }

  [[nodiscard]] Ints times(int runs) const {
    Ints values = added;
    for (std::int32_t& value : values) value *= runs;
    return values;
  }

  Ints added;
  Flat<> out;
  Flat<> in;
  std::vector<BatchItem> items;
};

std::vector<std::int64_t> every_seventh_empty(int count) {
  std::vector<std::int64_t> sizes(count);
  for (int k = 0; k < count; ++k) sizes[k] = k % 7 == 6 ? 0 : 1 + k * 37 % 101;
  return sizes;
}

TEST_P(Batch, DoesEveryItemOfFewOrManyAmongEmptyOnes) {
  std::vector<std::int64_t> huge_among_tiny = every_seventh_empty(1400);
  huge_among_tiny[3] = 300'001;
  for (const auto& sizes :
       {std::vector<std::int64_t>{5, 4099, 0}, every_seventh_empty(700), huge_among_tiny}) {
    const Ragged ragged(device(), sizes);
    const std::uint64_t launches = counters().launches;
    add_scaled().batch(ragged.items);
    // The CPU has a kernel of its own for an item of a few thousand elements.
    EXPECT_LE(counters().launches - launches, (device() == Device::host() ? 2 : 1) + sizes.size() / 64);
    EXPECT_EQ(ragged.out.read(), ragged.added);

    const PreparedOp op = add_scaled().prepare_batch(device(), layouts_of(ragged.items));
    const Flattened flat(ragged.items);
    op.run({flat.pointers, flat.scalars});
    const std::int64_t allocations = test::allocations_by_this_thread();
    op.run({flat.pointers, flat.scalars});
    EXPECT_EQ(test::allocations_by_this_thread(), allocations);
    EXPECT_EQ(ragged.out.read(), ragged.times(3));
    EXPECT_EQ(op.kinds().size(), flat.pointers.size());
  }
  add_scaled().batch({});
  add_scaled().prepare_batch(device(), {}).run({});
}

TEST_P(Batch, GivesWhatTheCallsWouldOneByOneForAnyLayouts) {
  const ScalarKernel kernel("*x0 = *x1 + *x2 * s0 + i % 7; *x3 += *x1", {.scalars = {DType::i32}});
  std::mt19937 random(7);
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random() % end); };
  constexpr std::int64_t rows = 37;
  constexpr std::int64_t pitch = 3001;
  const Flat<std::uint8_t> bytes(device(), test::counting<std::uint8_t>(rows * pitch), DType::u8);
  const Flat words(device(), test::counting(rows * pitch));
  std::array<std::vector<std::int16_t>, 2> results;
  for (const bool as_batch : {false, true}) {
    random.seed(7);
    const Flat<std::int16_t> outputs(device(), test::counting<std::int16_t>(2 * rows * pitch), DType::i16);
    std::vector<BatchItem> items;
    for (std::int64_t start = 0, width = 0; start < pitch - 200; start += width + below(2)) {
      width = 32 + below(150);
      const std::int64_t height = 2 + below(rows - 1);
      const auto at = [&](std::int64_t step, std::int64_t offset) {
        return StridedShape({height, width}, {step, 1}, offset);
      };
      const StridedShape transposed({height, width}, {1, height});
      const StridedShape column({height, 1}, {1, 1});
      const std::int64_t last = rows * pitch - height * width;
      const std::int64_t choice = below(4);
      items.push_back({{outputs.as(at(pitch, start)), bytes.as(at(width, below(2) * last)),
                        words.as(choice == 0   ? transposed
                                 : choice == 1 ? column
                                               : at(0, below(9))),
                        outputs.as(at(pitch, rows * pitch + start))},
                       {below(100)}});
    }
    if (as_batch) kernel.batch(items);
    for (const BatchItem& item : as_batch ? std::vector<BatchItem>() : items)
      kernel(item.operands, item.scalars);
    results[as_batch ? 1 : 0] = outputs.read();
  }
  EXPECT_EQ(results[1], results[0]);
}

TEST_P(Batch, SharesATiledKernelAndStagesAnItemThatOverlapsItself) {
  const StridedShape square{256, 256};
  const Flat a(device(), test::counting(square.count()));
  const Flat b(device(), test::counting(square.count(), 5));
  const Flat c(device(), Ints(square.count()));
  const Ints old_a = a.read();
  const Ints old_b = b.read();
  const StridedShape transposed = square.permute({1, 0});
  copy_all({a.as(square), c.as(square)}, {a.as(transposed), b.as(transposed)});
  EXPECT_EQ(a.read(), test::after_copy(old_a, square, old_a, transposed));
  EXPECT_EQ(c.read(), test::after_copy(old_b, square, old_b, transposed));
}

/// Joins parts of `T` along the rows of a matrix, where a negative width is a gap.
template <class T>
void check_join(Device device, DType dtype, const ScalarKernel& kernel, std::int64_t rows,
                const std::vector<int>& widths, int skew) {
  std::int64_t pitch = 0;
  for (const int width : widths) pitch += std::abs(width);
  std::vector<T> values(rows * pitch + 16 * widths.size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = static_cast<T>(k % 241);
  std::vector<T> expected(rows * pitch + 3, 7);
  const Flat<T> in(device, values, dtype);
  const Flat<T> out(device, expected, dtype);
  std::vector<BatchItem> items;
  std::int64_t column = 3;
  std::int64_t start = skew;
  for (const int width : widths) {
    for (std::int64_t k = 0; k < rows * width; ++k)
      expected[k / width * pitch + column + k % width] = static_cast<T>(values[start + k] + items.size() % 5);
    if (width > 0) {
      items.push_back(
          {{out.as({{rows, width}, {pitch, 1}, column}), in.as({{rows, width}, {width, 1}, start})},
           {static_cast<int>(items.size() % 5)}});
      start += (rows * width + 3) / 4 * 4;
    }
    column += std::abs(width);
  }
  kernel.batch(items);
  EXPECT_TRUE(out.read() == expected) << rows << " rows of " << testing::PrintToString(widths);
}

TEST_P(Batch, JoinsNarrowPartsAndLeavesTheGapsBetweenThem) {
  const ScalarKernel kernel("*x0 = *x1 + s0", {.scalars = {DType::i32}});
  std::vector<std::vector<int>> joins = {
      {1, 1, 1}, {17, -2}, std::vector(64, 17), std::vector(300, 1), {3, 255, 300, 2}};
  std::mt19937 random(1);
  for (int more = 0; more < 12; ++more) {
    std::vector<int>& widths = joins.emplace_back(2 + random() % 30);
    for (int& width : widths)
      width = static_cast<int>(1 + random() % (3 << more % 6)) * (random() % 6 == 0 ? -1 : 1);
    widths[0] = 5;
  }
  for (std::size_t k = 0; k < joins.size(); ++k) {
    const auto rows = static_cast<std::int64_t>(k == 0 ? 25'001 : 256 + random() % 300);
    check_join<std::uint8_t>(device(), DType::u8, kernel, rows, joins[k], k % 3 == 2 ? 1 : 0);
    if (k % 2 == 0) check_join<std::int16_t>(device(), DType::i16, kernel, rows, joins[k], 0);
    if (k % 2 == 1) check_join<double>(device(), DType::f64, kernel, rows, joins[k], 0);
  }
}

TEST_P(Batch, TakesAnOperandThatOnlyItsKindsName) {
  const ScalarKernel kernel("*x0 = *x1 + 1;\n#if 0\n*x0 += *x2;\n#endif",
                            {.kinds = std::vector(3, OperandKind::automatic)});
  const Flat in(device(), Ints{1, 2});
  const Flat first(device(), Ints(2));
  const Flat second(device(), Ints(2));
  std::vector<BatchItem> items = {{{first, in, in}}, {{second, in, in}}};
  kernel.batch(items);
  EXPECT_EQ(second.read(), (Ints{2, 3}));
  in.write({5, 6});
  kernel.prepare_batch(device(), layouts_of(items)).run({Flattened(items).pointers});
  EXPECT_EQ(second.read(), (Ints{6, 7}));

  items[1].operands.pop_back();
  EXPECT_ERROR(invalid_argument, "item 1: the expression has 3 operand(s)", kernel.batch(items));
  EXPECT_ERROR(invalid_argument, "item 1: the expression has 3 operand(s)",
               kernel.prepare_batch(device(), layouts_of(items)));
}

TEST_P(Batch, ReducesItemsThatPassThroughSharedMemory) {
  constexpr std::int64_t rows = 400'000;
  const ScalarKernel sum("*x0 = reduce_sum(*x1)", {.reduce_axes = {-1}});
  const Flat<std::uint16_t> in(device(), std::vector<std::uint16_t>(rows * 21, 0x3c00), DType::f16);  // 1
  const Flat<std::uint16_t> out(device(), std::vector<std::uint16_t>(2 * rows), DType::f16);
  const Call item = make_call(read_expression("*x0 = reduce_sum(*x1)", {}),
                              {{DType::f16, {rows}}, {DType::f16, {rows, 21}}}, {}, {{}, {-1}});
  ASSERT_EQ(make_plan(item, {.form = Form::general, .batch_bytes = max_parameter_bytes}).spec->config.runner,
            "StagedReduction");
  sum.batch({{{out.as({rows}), in.as({rows, 21})}}, {{out.as({{rows}, {1}, rows}), in.as({rows, 21})}}});
  EXPECT_THAT(out.read(), testing::Each(0x4d40));  // 21
}

TEST_P(Batch, ReducesEachItemWithinItself) {
  const ScalarKernel above("*x0 = reduce_sum(*x1 - reduce_min(*x1))", {.reduce_axes = {all_axes}});
  const Flat in(device(), test::counting(700'000));
  const std::vector<std::int64_t> sizes = {3, 600'000, 1, 700, 600'004, 5000};
  for (const bool is_prepared : {false, true}) {
    const Flat<std::int64_t> out(device(), std::vector<std::int64_t>(sizes.size(), -1), DType::i64);
    std::vector<BatchItem> items;
    std::vector<std::int64_t> expected;
    for (const std::int64_t size : sizes) {
      items.push_back({{out.as({{}, {}, std::ssize(items)}), in.as({{size}, {1}, 8 * std::ssize(items)})}});
      expected.push_back(size * (size - 1) / 2);
    }
    if (is_prepared) {
      const PreparedOp op = above.prepare_batch(device(), layouts_of(items), {.alignment = 32});
      const Flattened flat(items);
      EXPECT_ERROR(invalid_argument, "needs a workspace", op.run({flat.pointers}));
      const auto workspace =
          DeviceTensor::empty(device(), {static_cast<std::int64_t>(op.workspace_size())}, DType::u8);
      op.run({.pointers = flat.pointers, .workspace = workspace.data()});
    } else {
      above.batch(items);
    }
    EXPECT_EQ(out.read(), expected);
  }
}

TEST_P(Batch, TakesSharedScalarsAndDynamicAxes) {
  const Flat out(device(), Ints(16));
  const Flat in(device(), test::counting(16));
  const StridedShape line{4};
  add_scaled().batch({{{out.as(line), in.as(line)}}, {{out.as({{4}, {1}, 8}), in.as(line)}, {3}}}, {2});
  const std::vector<Layout> item = {{DType::i32, line}, {DType::i32, line}};
  const PreparedOp op = add_scaled().prepare_batch(device(), {item, item}, {.dynamic = {{0, 8}}});
  const std::vector<void*> pointers = {out.data(), in.data(), out.data() + 6, in.data()};
  EXPECT_ERROR(overlap, "of item 1", op.run({pointers, {10}, {7}}));
  EXPECT_ERROR(shape, "item 0: dynamic axis 0", op.run({pointers, {10}, {9}}));
  op.run({pointers, {10}, {6}});
  op.run({pointers, {10}, {0}});
  EXPECT_EQ(out.read(), (Ints{0, 12, 24, 36, 40, 50, 0, 10, 20, 33, 46, 59, 0, 0, 0, 0}));
}

TEST_P(Batch, RefusesABadItemByNumberAndWritesNothing) {
  const Ragged ragged(device(), {8, 8, 8, 8});
  const auto with = [&](const auto& change) {
    std::vector<BatchItem> items = ragged.items;
    change(items[3]);
    return items;
  };
  const auto retyped = with([](BatchItem& item) { item.operands[1].dtype = DType::f32; });
  const auto shorter = with([](BatchItem& item) { item.operands[1] = item.operands[1].slice(0, 0, 7); });
  const auto lacking = with([](BatchItem& item) { item.operands.pop_back(); });
  const auto null = with([](BatchItem& item) { item.operands[0].data = nullptr; });
  const auto fraction = with([](BatchItem& item) { item.scalars = {0.5}; });
  const auto twice = with([&](BatchItem& item) { item.operands[0] = ragged.out.as({{8}, {1}, 16}); });
  const auto chained = with([&](BatchItem& item) { item.operands[1] = ragged.items[1].operands[0]; });
  for (const bool is_prepared : {false, true}) {
    const auto run = [&](const std::vector<BatchItem>& items) {
      if (!is_prepared) return add_scaled().batch(items);
      const Flattened flat(items);
      add_scaled().prepare_batch(device(), layouts_of(items)).run({flat.pointers, flat.scalars});
    };
    EXPECT_ERROR(type, "item 3: x1 is f32, but i32 in item 0", run(retyped));
    EXPECT_ERROR(shape, "item 3: x1 has shape (7)", run(shorter));
    EXPECT_ERROR(invalid_argument, "item 3: the expression has 2", run(lacking));
    EXPECT_ERROR(invalid_argument, "item 3: x0 is a null pointer", run(null));
    EXPECT_ERROR(type, "item 3: scalar s0", run(fraction));
    EXPECT_ERROR(overlap, "item 1: output x0 overlaps output x0 of item 3", run(twice));
    EXPECT_ERROR(overlap, "item 1: output x0 overlaps input x1 of item 3", run(chained));
  }
  const auto layouts = layouts_of(ragged.items);
  const Flattened flat(ragged.items);
  const PreparedOp op = add_scaled().prepare_batch(device(), layouts);
  EXPECT_ERROR(invalid_argument, "4 item(s)", op.run({{flat.pointers.data(), 7}, flat.scalars}));
  EXPECT_ERROR(invalid_argument, "gives 2", op.run({flat.pointers, {1, 2}}));
  EXPECT_ERROR(invalid_argument, "overlap",
               add_scaled().prepare_batch(device(), layouts, {.overlap = {{0, 1}}}));
  EXPECT_EQ(ragged.out.read(), ragged.times(0));
}

TEST_F(BatchInGraph, IsCapturedByValue) {
  Ragged ragged(Device::cuda(), every_seventh_empty(1400));
  synchronize(Device::cuda());
  test::CudaGraph graph;
  graph.capture([&](Stream stream) { add_scaled().batch(ragged.items, {}, stream); });
  ragged.items.clear();
  graph.replay();
  graph.replay();
  EXPECT_EQ(ragged.out.read(), ragged.times(2));
}

TEST_F(BatchInGraph, TakesNewArguments) {
  const Ragged first(Device::cuda(), every_seventh_empty(1400));
  const Ragged second(Device::cuda(), every_seventh_empty(1400));
  synchronize(Device::cuda());
  const Flattened before(first.items);
  const Flattened after(second.items);
  test::CudaGraph graph;
  const GraphOp node(add_scaled().prepare_batch(Device::cuda(), layouts_of(first.items)),
                     {before.pointers, before.scalars}, graph.graph());
  graph.replay();
  node.update(graph.executable(), {after.pointers, after.scalars});
  graph.replay();
  EXPECT_EQ(first.out.read(), first.added);
  EXPECT_EQ(second.out.read(), second.added);
}

}  // namespace
}  // namespace scalarjit
