#include "scalarjit/scalar_kernel.hpp"

#include <thread>
#include <vector>

#include "scalarjit/settings.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/heap.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::counting;
using test::Flat;
using test::Ints;

using DirectCall = test::OnEachDevice;
INSTANTIATE_ON_EACH_DEVICE(DirectCall);

ScalarKernel integer_axpy() { return ScalarKernel("*x0 = s0 * *x1 + *x2", {.scalars = {DType::i32}}); }

TEST_P(DirectCall, BroadcastsAndTakesNewScalarsWithoutCompiling) {
  const ScalarKernel axpy = integer_axpy();
  const Flat out(device(), Ints(7, -1));
  const Flat a(device(), counting(6));
  const Flat bias(device(), Ints{100, 200, 300});
  const std::vector<TensorView> views = {out.as({2, 3}), a.as({3, 2}).permute({1, 0}), bias};
  axpy(views, {2});
  EXPECT_EQ(out.read(), (Ints{100, 204, 308, 102, 206, 310, -1}));

  const Counters before = counters();
  axpy(views, {-1});
  EXPECT_EQ(counters().compiles, before.compiles);
  EXPECT_EQ(counters().memory_hits, before.memory_hits + 1);
  EXPECT_EQ(counters().launches, before.launches + 1);
  EXPECT_EQ(out.read(), (Ints{100, 198, 296, 99, 197, 295, -1}));
}

TEST_P(DirectCall, AllocatesNothingOnceSeenEvenAsItsViewsSlide) {
  const ScalarKernel axpy = integer_axpy();
  const Flat memory(device(), Ints(2048, 1));
  const StridedShape block{2, 2, 2, 2, 2, 2, 2, 2};
  const auto call_at = [&](std::int64_t offset) {
    const TensorView out = memory.as({block.extents(), block.strides(), offset});
    axpy({out, out, memory.as({block.extents(), block.strides(), 1024 + offset}).flip(3)}, {2});
  };
  const std::int64_t cold = test::allocations_by_this_thread();
  call_at(0);
  const std::int64_t warm = test::allocations_by_this_thread();
  call_at(256);
  call_at(512);
  EXPECT_EQ(test::allocations_by_this_thread(), warm);
  EXPECT_GT(warm, cold);
  Ints expected(2048, 1);
  std::fill_n(expected.begin(), 768, 3);
  EXPECT_EQ(memory.read(), expected);
}

TEST_P(DirectCall, BadInputNamesItsCauseAndWritesNothing) {
  const ScalarKernel axpy = integer_axpy();
  const Flat out(device(), Ints(6, -1));
  const Flat a(device(), counting(6));
  const TensorView matrix = out.as({2, 3});
  const auto changed = [&](auto member, auto value) {
    TensorView view = a.as({2, 3});
    view.*member = value;
    return view;
  };
  const auto call = [&](const TensorView& input, Span<Scalar> scalars = {1}) {
    axpy({matrix, a.as({2, 3}), input}, scalars);
  };
  // Once with nothing cached, and once more after a good call on the same layouts.
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_ERROR(shape, "x2 has shape (2)", call(a.as({2})));
    EXPECT_ERROR(type, "99 is not", call(changed(&TensorView::dtype, DType{99})));
    EXPECT_ERROR(invalid_argument, "3 operand(s)", axpy({matrix, matrix}, {1}));
    EXPECT_ERROR(invalid_argument, "3 operand(s)", axpy({}, {1}));
    EXPECT_ERROR(invalid_argument, "x2 is a null", call(changed(&TensorView::data, nullptr)));
    EXPECT_ERROR(alignment, "4 bytes of i32",
                 call(changed(&TensorView::data, reinterpret_cast<char*>(a.data()) + 2)));
    EXPECT_ERROR(invalid_argument, "x2 is on cuda:7", call(changed(&TensorView::device, Device::cuda(7))));
    EXPECT_ERROR(invalid_argument, "1 scalar(s)", call(a.as({2, 3}), {}));
    EXPECT_ERROR(type, "s0 is 0.5", call(a.as({2, 3}), {0.5}));
    EXPECT_ERROR(compile, "*x0 = 1 +* ;", ScalarKernel("*x0 = 1 +* ;")({matrix}));
    EXPECT_EQ(out.read(), Ints(6, -1));

    call(a.as({2, 3}));
    EXPECT_EQ(out.read(), (Ints{0, 2, 4, 6, 8, 10}));
    out.write(Ints(6, -1));
  }
}

TEST(DirectCallWithoutDevice, SaysThatThereIsNoSuchGpu) {
  std::int32_t value = 0;
  const TensorView view{&value, DType::i32, {}, Device::cuda(cuda_device_count())};
  EXPECT_ERROR(unavailable, "", ScalarKernel("*x0 = 1")({view}));
}

TEST_P(DirectCall, TheCompilerChecksAStatedInput) {
  const Flat data(device(), Ints{1, 2});
  const KernelOptions stated{.kinds = {OperandKind::out, OperandKind::in}};
  EXPECT_ERROR(compile, "x1 is an input", ScalarKernel("*x0 = *x1 = 5", stated));
  const ScalarKernel writes_input("*x0 = [&] { return *x1 = 5; }()", stated);
  EXPECT_ERROR(compile, "*x1 = 5", writes_input({data.as(StridedShape()), data.as({{}, {}, 1})}));
}

TEST_P(DirectCall, AGatherFromItsOwnOutputReadsTheOldValues) {
  const ScalarKernel gather("*x0 = x1[-*x2]", {.kinds = {OperandKind::automatic, OperandKind::raw}});
  const Flat data(device(), counting(6, 10));
  const Flat index(device(), Ints{3, 0, 1, 2, 4});
  gather({data.as({5}), data.as({5}).flip(0), index});
  EXPECT_EQ(data.read(), (Ints{11, 14, 13, 12, 10, 15}));
}

TEST_P(DirectCall, AScatterNeverRunsInPlace) {
  const ScalarKernel scatter("x0[4 - i] = *x1", {.kinds = {OperandKind::raw_out}});
  const Flat data(device(), counting(5));
  scatter({data, data});
  EXPECT_EQ(data.read(), (Ints{4, 3, 2, 1, 0}));
}

TEST_P(DirectCall, OutputsMayInterleaveButNotMeet) {
  const ScalarKernel both("*x0 = i; *x1 = -i");
  const Flat data(device(), Ints(7, 9));
  const TensorView all = data;
  EXPECT_ERROR(overlap, "x0 overlaps output x1", both({all, all}));
  EXPECT_ERROR(overlap, "x0 overlaps output x1", both({all.slice(0, 0, 4), all.slice(0, 3, 7)}));
  both({all.slice(0, 0, 6, 2), all.slice(0, 1, 6, 2)});
  EXPECT_EQ(data.read(), (Ints{0, 0, 1, -1, 2, -2, 9}));
}

TEST_P(DirectCall, ThreadsShareOneKernel) {
  const ScalarKernel axpy = integer_axpy();
  constexpr int threads = 4;
  constexpr int length = 40;
  const Flat sums(device(), Ints(threads * length, 0));
  const Flat ones(device(), Ints(length, 1));
  {
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (int row = 0; row < threads; ++row) {
      workers.emplace_back([&, row] {
        for (int n = 2; n <= length; ++n) {
          const TensorView part = sums.as({{n}, {1}, row * length});
          axpy({part, ones.as({n}), part}, {row + 1});
        }
      });
    }
  }
  const Ints result = sums.read();
  for (int k = 0; k < threads * length; ++k) {
    ASSERT_EQ(result[k], (k / length + 1) * (length - std::max(k % length, 1))) << k;
  }
}

}  // namespace
}  // namespace scalarjit
