#include "runtime/prepared_op.hpp"

#include <thread>
#include <vector>

#include "scalarjit/scalarjit.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/heap.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::counting;
using test::Flat;
using test::Ints;

class Prepared : public test::OnEachDevice {
 protected:
  static constexpr std::int64_t width = 1024;
  static constexpr std::int64_t max_rows = 64;

  /// x0 = s0 * x1 + x2, on rows of `width` with x2 one row.
  static PreparedOp prepare_rows(PrepareOptions options = {}) {
    const Layout rows{DType::i32, {2, width}};
    options.dynamic = {{0, max_rows}};
    // Vectors, whatever the planner would choose at this size, so that the op relies on alignment.
    return ScalarKernel("*x0 = s0 * *x1 + *x2",
                        {.scalars = {DType::i32}, .tuning = {Schedule::direct, {1, 4}}})
        .prepare(device(), {rows, rows, {DType::i32, {width}}}, options);
  }

  /// The memory after a run on operands at these positions in it.
  static Ints after_rows(const Ints& memory, std::array<std::int64_t, 3> at, int scalar, std::int64_t rows) {
    Ints result = memory;
    for (std::int64_t k = 0; k < rows * width; ++k) {
      result[at[0] + k] = scalar * memory[at[1] + k] + memory[at[2] + k % width];
    }
    return result;
  }
};
INSTANTIATE_ON_EACH_DEVICE(Prepared);

TEST_P(Prepared, RunsAnyExtentAndPointerWithoutCompilingOrAllocating) {
  const std::uint64_t compiles = counters().compiles;
  const PreparedOp op = prepare_rows();
  EXPECT_LE(counters().compiles, compiles + 1);
  EXPECT_TRUE(
      std::ranges::equal(op.kinds(), std::vector{OperandKind::out, OperandKind::in, OperandKind::in}));
  EXPECT_EQ(op.workspace_size(), 0U);
  EXPECT_EQ(PreparedOp::State::of(op).step.size(),
            device() == Device::host() ? 1 : 2);  // The CPU takes any pointer.
  const Ints initial = counting(2 * (max_rows + 2) * width);
  const Flat memory(device(), initial);
  const Counters before = counters();

  for (const std::int64_t rows : {0, 1, 3, 64}) {
    for (const std::int64_t shift : {0, 1}) {
      // The input starts right after the output's last row, well within what the largest extent would take.
      const std::array<std::int64_t, 3> at = {shift, shift + rows * width, 2 * (rows + 1) * width};
      memory.write(initial);
      const std::int64_t allocations = test::allocations_by_this_thread();
      op.run({{memory.data() + at[0], memory.data() + at[1], memory.data() + at[2]}, {3}, rows});
      EXPECT_EQ(test::allocations_by_this_thread(), allocations);
      EXPECT_TRUE(memory.read() == after_rows(initial, at, 3, rows)) << rows << " rows at " << shift;
    }
  }
  EXPECT_EQ(counters().launches, before.launches + 6);
  EXPECT_EQ(counters().compiles + counters().memory_hits, before.compiles + before.memory_hits);
}

TEST_P(Prepared, ChecksEachRunAndWritesNothingOnAnError) {
  const PreparedOp op = prepare_rows({.alignment = 64});
  EXPECT_EQ(PreparedOp::State::of(op).step.size(), 1);
  const Ints initial = counting(8 * width);
  const Flat memory(device(), initial);
  std::int32_t* const a = memory.data();
  std::int32_t* const b = a + 2 * width;
  std::int32_t* const c = a + 6 * width;
  EXPECT_ERROR(invalid_argument, "2 pointer(s)", op.run({{a, b}, {1}, 2}));
  EXPECT_ERROR(invalid_argument, "1 scalar(s)", op.run({{a, b, c}, {}, 2}));
  EXPECT_ERROR(invalid_argument, "0 extent(s)", op.run({{a, b, c}, {1}}));
  EXPECT_ERROR(shape, "extent 65, but was prepared for 0 to 64", op.run({{a, b, c}, {1}, 65}));
  EXPECT_ERROR(shape, "extent -1", op.run({{a, b, c}, {1}, -1}));
  EXPECT_ERROR(invalid_argument, "x1 is a null", op.run({{a, nullptr, c}, {1}, 2}));
  EXPECT_ERROR(alignment, "aligned to 64", op.run({{a, b, c + 8}, {1}, 2}));
  EXPECT_ERROR(overlap, "declare overlap {0, 1}", op.run({{a, b, c}, {1}, 3}));
  EXPECT_ERROR(type, "cannot hold", op.run({{a, b, c}, {1e20}, 2}));
  EXPECT_ERROR(type, "cannot hold", op.run({{a, b, c}, {1e20}, 0}));
  op.run({{nullptr, nullptr, nullptr}, {1}, 0});
  EXPECT_TRUE(memory.read() == initial);

  op.run({{a, a, c}, {2}, 3});
  EXPECT_TRUE(memory.read() == after_rows(initial, {0, 0, 6 * width}, 2, 3));
}

TEST_P(Prepared, StagesDeclaredOverlapThroughTheWorkspace) {
  const PreparedOp op = prepare_rows({.overlap = {{0, 1}, {0, 2}}});
  ASSERT_EQ(op.workspace_size(), (max_rows + 1) * width * sizeof(std::int32_t));
  const DeviceTensor workspace = DeviceTensor::empty(device(), {(max_rows + 1) * width}, DType::i32);
  const Ints initial = counting(12 * width);
  const Flat memory(device(), initial);
  std::int32_t* const base = memory.data();

  EXPECT_ERROR(invalid_argument, "needs a workspace", op.run({{base + 1, base, base}, {2}, 5}));
  EXPECT_ERROR(alignment, "workspace", op.run({{base + 1, base, base}, {2}, 5, base + 1}));
  EXPECT_ERROR(overlap, "workspace", op.run({{base + 1, base, base}, {2}, 5, base}));
  for (const std::array<std::int64_t, 3> at : {std::array<std::int64_t, 3>{7, 0, 9}, {0, 5 * width, width}}) {
    memory.write(initial);
    op.run({{base + at[0], base + at[1], base + at[2]}, {2}, 5, workspace.data()});
    EXPECT_TRUE(memory.read() == after_rows(initial, at, 2, 5));
  }

  const std::uint64_t memcpys = counters().memcpys;
  op.run({{base, base + 5 * width, base + 10 * width}, {2}, 5, workspace.data()});
  EXPECT_EQ(counters().memcpys, memcpys);
}

TEST_P(Prepared, ACopyGrowsAlongAnInnerAxisAndOntoItselfDoesNothing) {
  const Layout cache{DType::i32, StridedShape{2, 8, 3}.slice(1, 0, 2)};
  const PreparedOp op = prepare_copy(device(), cache, cache, {.dynamic = {{1, 8}}, .overlap = {{0, 1}}});
  const DeviceTensor workspace =
      DeviceTensor::empty(device(), {static_cast<int>(op.workspace_size())}, DType::u8);
  const Flat memory(device(), counting(50));
  const Counters before = counters();
  op.run({{memory.data(), memory.data()}, {}, 5});
  EXPECT_EQ(counters().launches + counters().memcpys, before.launches + before.memcpys);

  op.run({{memory.data() + 2, memory.data()}, {}, 5, workspace.data()});
  EXPECT_EQ(memory.read(), test::after_copy(counting(50), {{2, 5, 3}, {24, 3, 1}, 2}, counting(50),
                                            {{2, 5, 3}, {24, 3, 1}}));
}

TEST_P(Prepared, ManyThreadsRunOneOp) {
  const PreparedOp op = prepare_rows();
  constexpr int threads = 4;
  const Flat sums(device(), Ints(threads * width, 0));
  const Flat ones(device(), Ints(width, 1));
  {
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (int row = 0; row < threads; ++row) {
      workers.emplace_back([&, sum = sums.data() + row * width] {
        for (int step = 0; step < 20; ++step) op.run({{sum, sum, ones.data()}, {1}, 1});
      });
    }
  }
  EXPECT_TRUE(sums.read() == Ints(threads * width, 20));
}

TEST_P(Prepared, PrepareAllKeepsTheOrderAndThrowsTheFirstError) {
  const ScalarKernel copier("*x0 = *x1");
  const auto copy_of = [&](std::int64_t to, std::int64_t from) {
    return Preparation{copier, {{DType::i32, {to}}, {DType::i32, {from}}}};
  };
  const std::vector<PreparedOp> ops = prepare_all(device(), {copy_of(1, 1), copy_of(2, 2), copy_of(3, 3)});
  const Flat source(device(), Ints{1, 2, 3});
  const Flat target(device(), Ints(9, 0));
  for (int k = 0; k < 3; ++k) ops[k].run({{target.data() + 3 * k, source.data()}});
  EXPECT_EQ(target.read(), (Ints{1, 0, 0, 1, 2, 0, 1, 2, 3}));
  EXPECT_ERROR(shape, "shape (5)", prepare_all(device(), {copy_of(1, 1), copy_of(2, 5), copy_of(3, 7)}));
  EXPECT_ERROR(shape, "op 1: ", prepare_all(device(), {copy_of(1, 1), copy_of(2, 5)}));
  EXPECT_THROW((void)prepare_all(device(), {{ScalarKernel("*x0 = missing"), {{DType::i32, {1}}}}}),
               CompileError);
}

}  // namespace
}  // namespace scalarjit
