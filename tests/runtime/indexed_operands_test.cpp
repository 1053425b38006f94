#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "scalarjit/scalarjit.hpp"
#include "support/cuda_graph.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/scoped_settings.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

using Longs = std::vector<std::int64_t>;
using testing::HasSubstr;

/// A kernel whose faults leave the GPU to the other tests.
ScalarKernel reporting(std::string_view text, KernelOptions options = {}) {
  options.out_of_range = OutOfRange::report;
  return ScalarKernel(text, options);
}

class IndexedOperands : public OnEachDevice {
 protected:
  /// A call, with its faults thrown on either backend.
  static void run(const ScalarKernel& kernel, Span<TensorView> operands, Span<Scalar> scalars = {}) {
    kernel(operands, scalars);
    check_indices(device());
  }
};

TEST_P(IndexedOperands, ReadsOutOfRangeGiveZeroAndTheFirstIsReported) {
  const Flat table(device(), Ints{10, 11, 12});
  const Flat<std::int64_t> at(device(), {2, 3, -4, (std::int64_t{1} << 32) + 1, 0}, DType::i64);
  const Flat out(device(), Ints(5, -1));
  const ScalarKernel kernel = reporting("*x0 = x1(*x2)");
  EXPECT_ERROR(index, "coordinate 3 is out of range for axis 0 of x1, whose extent is 3, in '*x0 = x1(*x2)'",
               run(kernel, {out, table, at}));
  EXPECT_EQ(out.read(), (Ints{12, 0, 0, 0, 10}));
  EXPECT_ERROR(index, "coordinate 4294967297",
               run(kernel, {out.as(StridedShape({2}, {1})), table, at.as(StridedShape({2}, {1}, 3))}));

  at.write({2, 1, 0, 1, 2});
  run(kernel, {out, table, at});
  EXPECT_EQ(out.read(), (Ints{12, 11, 10, 11, 12}));
}

TEST_P(IndexedOperands, WritesOutOfRangeChangeNoByte) {
  const Flat buffer(device(), counting(16));
  const Flat<std::int64_t> at(device(), {3, -4, (std::int64_t{1} << 32) + 1}, DType::i64);
  const ScalarKernel kernel =
      reporting("x0(*x1) = -1; x0(*x1) += 5; atomic_add(x0(*x1), 1); atomicExch(&x0(*x1), 9);");
  EXPECT_ERROR(index, "coordinate 3 is", run(kernel, {buffer.as(StridedShape({3}, {1}, 6)), at}));
  EXPECT_EQ(buffer.read(), counting(16));
}

TEST_P(IndexedOperands, ValueOrGivesItsFallbackAndIndexCountsFromEitherEnd) {
  const Flat<std::uint8_t> table(device(), {1, 2, 3, 4}, DType::u8);
  const Flat out(device(), Ints(6));
  const std::string value = "x1.value_or(-7, index(0), index(-1) - 1) + 100 * index(s0)";
  for (const std::string& text : {"*x0 = " + value, "int kept[] = {int(" + value + ")}; *x0 = kept[0]"}) {
    const ScalarKernel kernel = reporting(text, {.scalars = {DType::i32}});
    run(kernel, {out.as({2, 3}), table.as({2, 2})}, {-2});
    EXPECT_EQ(out.read(), (Ints{-7, 1, 2, 93, 103, 104})) << text;
    run(kernel, {out.as({2, 1, 3}), table.as({2, 2})}, {3});
    EXPECT_EQ(out.read(), (Ints{-7, 1, 2, -7, 3, 4})) << text;
  }
  EXPECT_ERROR(shape, "an axis that needs rank 3", run(reporting("*x0 = index(-3)"), {out.as({2, 3})}));
  run(reporting("i0 = index(0)", {.operand_names = {"i0"}}), {out});
  EXPECT_EQ(out.read(), counting(6));
}

TEST_P(IndexedOperands, OneCoordinateCannotHideInAnother) {
  const Flat table(device(), counting(16));
  const Flat out(device(), Ints{-1});
  EXPECT_ERROR(index, "coordinate 5 is out of range for axis 1 of x1, whose extent is 4",
               run(reporting("*x0 = x1(0, 5)"), {out, table.as({4, 4})}));
  EXPECT_EQ(out.read(), Ints{0});
}

TEST_P(IndexedOperands, ANarrowCoordinateReachesPastTwoGigabytes) {
  // Only the last row is ever touched, so the host need not find memory for the rest.
  const DeviceTensor table = DeviceTensor::empty(device(), {50000, 45000}, DType::u8);
  const Flat row(device(), Ints{49999});
  const Flat<std::uint8_t> out(device(), std::vector<std::uint8_t>(45000), DType::u8);
  run(ScalarKernel("*x0 = i % 251"),
      {TensorView{table.data(), DType::u8, table.shape().index(0, 49999), device()}});
  run(ScalarKernel("*x0 = x1(*x2, i0)"), {out, table, row});
  const std::vector<std::uint8_t> found = out.read();
  for (int k = 0; k < 45000; ++k) ASSERT_EQ(found[k], k % 251) << k;
}

TEST_P(IndexedOperands, TellTheirShapesAndTakePositionsInRowMajorOrder) {
  const Flat table(device(), counting(6));
  const Flat out(device(), Ints(6));
  const ScalarKernel kernel = reporting(
      "*x0 = x1[i] + 10 * x1.extent(0) + 100 * x1.extent(-1) + 1000 * x1.size() + 10000 * extent(0) + "
      "x1.contains(i, 2)");
  run(kernel, {out, table.as(StridedShape({2, 3}, {1, 2}))});
  EXPECT_EQ(out.read(), (Ints{66321, 66323, 66324, 66321, 66323, 66325}));
  EXPECT_ERROR(index, "position 4 is out of range for x1, whose size is 4",
               run(kernel, {out, table.as(StridedShape({2, 2}, {1, 2}))}));
}

TEST_P(IndexedOperands, AnEmptyTableHasNoElementToRead) {
  const Flat out(device(), Ints{-1, -1});
  EXPECT_ERROR(index, "whose extent is 0",
               run(reporting("*x0 = x1(0, 5)"), {out, TensorView{nullptr, DType::i32, {0, 4}, device()}}));
  EXPECT_EQ(out.read(), (Ints{0, 0}));
}

TEST_P(IndexedOperands, WrongRanksAndShapesAreRefusedBeforeCompiling) {
  const Flat data(device(), counting(8));
  const Flat out(device(), Ints(8));
  EXPECT_ERROR(shape, "x1 has shape (2, 4), but line 1 of the expression gives it 1 coordinate(s)",
               ScalarKernel("*x0 = x1(i)")({out, data.as({2, 4})}));
  EXPECT_ERROR(shape, "needs rank 2", ScalarKernel("*x0 = extent(1)")({out}));
  EXPECT_ERROR(shape, "state one", ScalarKernel("x0(i) = x1(i)")({out, data}));
  EXPECT_ERROR(overlap, "overlaps itself",
               ScalarKernel("x0(i) = *x1")({out.as(StridedShape({8}, {0})), data}));
  EXPECT_ERROR(compile, "must be an integer", ScalarKernel("*x0 = x1(i * 0.5f)")({out, data}));
}

TEST_P(IndexedOperands, AGatherInPlaceReadsTheOldValues) {
  const Flat data(device(), counting(5));
  run(ScalarKernel("*x0 = x1(4 - i0)"), {data, data});
  EXPECT_EQ(data.read(), (Ints{4, 3, 2, 1, 0}));
}

TEST_P(IndexedOperands, AnElementSeesItsOwnWritesInAnyPlan) {
  const Flat table(device(), Ints(64));
  const Flat out(device(), Ints(64));
  const Flat rows(device(), Ints{1, 0});
  const ScalarKernel kernel(
      "auto before = x0(*x2, i1); x0(*x2, i1) = i1; x0(*x2, i1) *= 2; *x1 = before + x0(*x2, i1);",
      {.tuning = {.schedule = Schedule::direct, .tile = {1, 4}}});
  table.write(Ints(64, 100));
  run(kernel, {table.as({2, 32}), out.as({2, 32}), rows.as({2, 1})});
  for (int k = 0; k < 64; ++k) {
    EXPECT_EQ(table.read()[k], 2 * (k % 32));
    EXPECT_EQ(out.read()[k], 100 + 2 * (k % 32));
  }
}

TEST_P(IndexedOperands, APageTableAndAGuardedDivisorWorkInRows) {
  const Flat cache(device(), counting(3 * 2 * 8));
  const Flat pages(device(), Ints{2, 0});
  const Flat out(device(), Ints(32, -1));
  const ScalarKernel kernel =
      reporting("*x0 = s0 == 0 ? 0 : x1(x2(i0 / s0), i0 % s0, i1)",
                {.scalars = {DType::i32}, .tuning = {.schedule = Schedule::direct, .tile = {1, 4}}});
  const std::vector<TensorView> operands = {out.as({4, 8}), cache.as({3, 2, 8}), pages};
  run(kernel, operands, {2});
  for (int k = 0; k < 32; ++k) EXPECT_EQ(out.read()[k], k < 16 ? 32 + k : k - 16);
  run(kernel, operands, {0});
  EXPECT_EQ(out.read(), Ints(32, 0));
  EXPECT_ERROR(index, "axis 0 of x2", run(kernel, operands, {1}));
}

TEST_P(IndexedOperands, ARampNoticesBendsThatItsEndsHide) {
  const Flat table(device(), counting(2000));
  const Flat out(device(), Ints(1024, -1));
  const auto check = [&](const std::string& coordinate, const auto& expected) {
    const ScalarKernel kernel("*x0 = x1(" + coordinate + ")",
                              {.tuning = {.schedule = Schedule::direct, .tile = {4}}});
    const Inspection seen = kernel.inspect({{DType::i32, {1024}}, {DType::i32, {2000}}}, "sm_90");
    EXPECT_THAT(seen.operands[1].access, HasSubstr("ramps"));
    run(kernel, {out, table});
    const Ints found = out.read();
    for (int k = 0; k < 1024; ++k) ASSERT_EQ(found[k], expected(k)) << coordinate << " at " << k;
  };
  check("abs(wrap(i0, 1002) - 501)", [](int k) { return std::abs(k % 1002 - 501); });
  check("(i0 - 1) / 2", [](int k) { return (k - 1) / 2; });
  check("min(i0 - 3ull, ~0ull - 1) + 3", [](int k) { return k == 2 ? 1 : k; });
}

TEST_P(IndexedOperands, ARampKeepsItsRhythmPast32Bits) {
  constexpr std::int64_t start = std::int64_t{1} << 32;
  const Flat table(device(), counting(1000));
  const Flat out(device(), Ints(1024, -1));
  const ScalarKernel kernel("*x0 = x1((i0 + s0) / 3 % 1000)",
                            {.scalars = {DType::i64}, .tuning = {Schedule::direct, {4}}});
  const Inspection seen = kernel.inspect({{DType::i32, {1024}}, {DType::i32, {1000}}}, "sm_90");
  EXPECT_THAT(seen.operands[1].access, HasSubstr("ramps"));
  run(kernel, {out, table}, {start});
  const Ints found = out.read();
  for (int k = 0; k < 1024; ++k) ASSERT_EQ(found[k], (k + start) / 3 % 1000) << k;
}

TEST_P(IndexedOperands, TheFlatIndexStepsByTheExtentsOfTheRun) {
  const Flat table(device(), counting(8 * 64, 1));
  const Flat out(device(), Ints(8 * 64, -1));
  const ScalarKernel kernel("*x0 = x1.contains(i - 8 * i0, i0) ? x1(i - 8 * i0, i0) : 0",
                            {.tuning = {Schedule::direct, {1, 4}}});
  const PreparedOp op = kernel.prepare(device(), {{DType::i32, {{64, 8}, {1, 64}}}, {DType::i32, {8, 64}}},
                                       {.dynamic = {{1, 8}}, .alignment = 16});
  op.run({{out.data(), table.data()}, {}, {7}});
  const Ints found = out.read();
  for (int k = 0; k < 7 * 64; ++k) {
    const int row = k / 64 - k % 64;
    ASSERT_EQ(found[k], row < 0 ? 0 : 1 + 64 * row + k % 64) << k;
  }
}

TEST_P(IndexedOperands, ACoordinateUsesTheTextsOwnTypes) {
  const Flat table(device(), counting(1000));
  const Flat out(device(), Ints(1024, -1));
  const auto check = [&](const std::string& preamble, const std::string& text, const auto& expected) {
    run(ScalarKernel(text, {.preamble = preamble, .tuning = {Schedule::direct, {4}}}), {out, table});
    const Ints found = out.read();
    for (unsigned k = 0; k < 1024; ++k) ASSERT_EQ(found[k], expected(k)) << text << " at " << k;
  };
  const auto wrapped = [](unsigned k) { return (k - 4) % 1000; };
  check("typedef unsigned int size_t;", "*x0 = x1(size_t(i0 - 4) % 1000)", wrapped);
  check("using uint64_t = unsigned;", "uint64_t j = i0 - 4; *x0 = x1(j % 1000)", wrapped);
  check("", "typedef unsigned short uint8_t; *x0 = x1(uint8_t(i0) % 1000)",
        [](unsigned k) { return k % 1000; });
  check("typedef long int64_t; typedef short int32_t; struct Element {};", "*x0 = x1(i0 % extent(0) % 1000)",
        [](unsigned k) { return k % 1000; });
}

TEST_P(IndexedOperands, AFaultInOneLaunchOfABatchStopsNoOther) {
  const Flat table(device(), Ints{7, 8});
  const Flat bad(device(), Ints{0, 99});
  const Flat good(device(), Ints(100'000, 1));
  const Flat small(device(), Ints(2, -1));
  const Flat large(device(), Ints(100'000, -1));
  const ScalarKernel kernel = reporting("*x0 = x1(*x2)");
  const std::vector<BatchItem> items = {{{small, table, bad}}, {{large, table, good}}};
  EXPECT_ERROR(index, "coordinate 99", (kernel.batch(items), check_indices(device())));
  EXPECT_EQ(small.read(), (Ints{7, 0}));
  EXPECT_EQ(large.read(), Ints(100'000, 8));
}

TEST_P(IndexedOperands, ARowOutOfRangeLeavesAPeeledScattersInputAligned) {
  constexpr std::int64_t count = 4096;  // A small scatter is not peeled.
  const DeviceTensor table = DeviceTensor::empty(device(), {count, 1, 1024}, DType::i32);
  const DeviceTensor rows = DeviceTensor::empty(device(), {count, 1024}, DType::i32);
  fill(table, 0);
  fill(rows, 1);
  Ints coordinates(count, 0);
  coordinates[0] = 1;
  const Flat at(device(), coordinates);
  const ScalarKernel kernel =
      reporting("atomic_add(x0(i0, *x2, i1), *x1)", {.tuning = {Schedule::direct, {1, 4}}});
  const Inspection seen = kernel.inspect(
      {{DType::i32, table.shape()}, {DType::i32, rows.shape()}, {DType::i32, {count, 1}}}, "sm_90");
  EXPECT_THAT(seen.operands[0].access, HasSubstr("peeled"));
  EXPECT_ERROR(index, "coordinate 1 is out of range for axis 1",
               run(kernel, {table, rows, at.as({count, 1})}));

  const Flat corners(device(), Ints(4, -1));
  run(ScalarKernel("*x0 = x1(i0, 0, 1023 * i1)"), {corners.as({2, 2}), table});
  EXPECT_EQ(corners.read(), (Ints{0, 0, 1, 1}));
}

TEST_P(IndexedOperands, ARowThatTheFlatIndexWalksStartsWhereItsOtherCoordinatesPutIt) {
  constexpr std::int64_t length = 4096;
  const Flat table(device(), counting(2 * (length + 1)));
  const Flat row(device(), Ints(length));
  const KernelOptions options{.tuning = {Schedule::direct, {4}}};
  const ScalarKernel gather("*x0 = x1(1, i)", options);
  const auto access = [&](std::int64_t pitch) {
    return gather.inspect({{DType::i32, {length}}, {DType::i32, {2, pitch}}}, "sm_90").operands[1].access;
  };
  EXPECT_THAT(access(length), HasSubstr("aligned 16-byte words"));
  EXPECT_THAT(access(length + 1), HasSubstr("aligned 4-byte words"));

  run(gather, {row, table.as({2, length + 1})});
  EXPECT_EQ(row.read(), counting<std::int32_t>(length, length + 1));
  run(ScalarKernel("atomic_add(x0(1, i), *x1)", options), {table.as({2, length + 1}), row});
  EXPECT_EQ(table.read()[2 * length], 4 * length);
}

TEST_P(IndexedOperands, APreparedOpFollowsItsDynamicExtent) {
  const Flat table(device(), counting(8));
  const Flat out(device(), Ints(8, -1));
  const PreparedOp op =
      ScalarKernel("*x0 = x1(extent(0) - 1 - i0)")
          .prepare(device(), {{DType::i32, {8}}, {DType::i32, {8}}}, {.dynamic = {{0, 8}}, .alignment = 16});
  op.run({{out.data(), table.data()}, {}, {3}});
  EXPECT_EQ(out.read(), (Ints{2, 1, 0, -1, -1, -1, -1, -1}));
}

TEST_P(IndexedOperands, RawScattersGoThroughThePointer) {
  const Flat table(device(), Ints(48, -1));
  const Flat data(device(), counting(32));
  const Flat rows(device(), Ints{2, 0});
  const ScalarKernel kernel(
      "x0[*x2 * 16 + i1] = *x1",
      {.kinds = {OperandKind::raw_out}, .tuning = {.schedule = Schedule::direct, .tile = {1, 4}}});
  kernel({table, data.as({2, 16}), rows.as({2, 1})});
  for (int k = 0; k < 48; ++k) EXPECT_EQ(table.read()[k], k < 16 ? 16 + k : k < 32 ? -1 : k - 32);
  const Inspection seen =
      kernel.inspect({{DType::i32, {48}}, {DType::i32, {2, 16}}, {DType::i32, {2, 1}}}, "sm_90");
  EXPECT_THAT(seen.operands[0].access, HasSubstr("through a pointer, element by element"));
}

TEST_P(IndexedOperands, FloatExtremesOrderSignedZerosAndLetNanWin) {
  const Flat<float> cells(device(), {-8, 8, 1, 1}, DType::f32);
  const Flat<float> values(device(), {-3, -0.0F, -3}, DType::f32);
  run(ScalarKernel("atomic_max(x0(0), *x1); atomicMin(&x0(1), -*x1); atomic_min(x0(1), -0.0f); "
                   "atomicMax(&x0(2), i == 1 ? NAN : 5);"),
      {cells, values});
  const std::vector<float> found = cells.read();
  EXPECT_EQ(std::bit_cast<std::uint32_t>(found[0]), 0x80000000U);
  EXPECT_EQ(std::bit_cast<std::uint32_t>(found[1]), 0x80000000U);
  EXPECT_TRUE(std::isnan(found[2]));
}

TEST_P(IndexedOperands, NarrowAtomicsLeaveTheirNeighboursAlone) {
  const Flat<std::uint8_t> bytes(device(), std::vector<std::uint8_t>(8, 0xFF), DType::u8);
  const Flat<std::uint16_t> halves(device(), {0x7E01, 0x7E02, 0, 0x7E03}, DType::f16);
  run(ScalarKernel("atomic_add(x0(4), 1); atomicAdd(&x1(2), 1);").with_shape({1000}),
      {bytes.as(StridedShape({5}, {1}, 1)), halves.as({3})});
  EXPECT_THAT(bytes.read(),
              testing::ElementsAre(0xFF, 0xFF, 0xFF, 0xFF, 0xFF, (0xFF + 1000) % 256, 0xFF, 0xFF));
  EXPECT_THAT(halves.read(), testing::ElementsAre(0x7E01, 0x7E02, 0x63D0, 0x7E03));
}

TEST_P(IndexedOperands, AtomicsTakeEveryRealType) {
  const std::vector<DType> types = {DType::boolean, DType::i8,  DType::i16, DType::i32,    DType::i64,
                                    DType::u8,      DType::u16, DType::u32, DType::u64,    DType::f16,
                                    DType::bf16,    DType::f32, DType::f64, DType::f8e4m3, DType::f8e5m2};
  std::vector<DeviceTensor> tensors;
  std::string start;
  std::string update = "int v = i % 3;";
  std::string finish;
  for (std::size_t k = 0; k < types.size(); ++k) {
    // An atomic on a byte swaps an aligned pair, which a memory checker wants inside the allocation.
    tensors.push_back(DeviceTensor::empty(device(), {4}, types[k]).slice(0, 0, 3));
    start += fmt::format("*x{} = i == 1 ? 4 : 0;", k);
    update += fmt::format("atomic_add(x{0}(0), v); atomic_min(x{0}(1), v + 1); atomicMax(&x{0}(2), v);", k);
    finish += fmt::format("x15({0}, i) = int(*x{0});", k);
  }
  std::vector<TensorView> views(tensors.begin(), tensors.end());
  run(ScalarKernel(start), views);
  run(ScalarKernel(update).with_shape({6}), views);
  const Flat out(device(), Ints(45));
  views.push_back(out.as({15, 3}));
  run(ScalarKernel(finish), views);
  const Ints found = out.read();
  for (std::size_t k = 0; k < types.size(); ++k) {
    EXPECT_EQ(Ints(&found[3 * k], &found[3 * k] + 3), k == 0 ? (Ints{1, 1, 1}) : (Ints{6, 1, 2}))
        << name_of(types[k]);
  }
}

TEST_P(IndexedOperands, AtomicsGiveTheOldValueAndWorkOnRawOperands) {
  const Flat counter(device(), Ints{0});
  const Flat<std::int64_t> total(device(), {0}, DType::i64);
  const Flat tickets(device(), Ints(100));
  run(ScalarKernel("*x0 = atomic_add(x1(0), 1); atomicAdd(x2, -1); atomic_add(x2[0], -2);",
                   {.kinds = {OperandKind::out, OperandKind::automatic, OperandKind::raw_out}}),
      {tickets, counter, total});
  EXPECT_THAT(tickets.read(), testing::UnorderedElementsAreArray(counting(100)));
  EXPECT_EQ(total.read(), Longs{-300});
}

TEST_P(IndexedOperands, AnEmbeddingBagSumsRowsAndReportsAnyMembersFault) {
  for (const int width : {256, 259}) {
    const Flat table(device(), counting(10 * width));
    Ints words(40 * 5);
    for (int k = 0; k < 200; ++k) words[k] = k * 7 % 9;
    const Flat at(device(), words);
    const Flat out(device(), Ints(40 * width));
    const ScalarKernel kernel =
        reporting("*x0 = reduce_sum(x1(*x2, i2))", {.reduce_axes = {1}}).with_shape({40, 5, width});
    const std::vector<TensorView> operands = {out.as({40, width}), table.as({10, width}), at.as({40, 5, 1})};
    run(kernel, operands);
    const Ints found = out.read();
    for (int k = 0; k < 40 * width; ++k) {
      const auto bag = words.begin() + k / width * 5;
      ASSERT_EQ(found[k], std::accumulate(bag, bag + 5, 0) * width + 5 * (k % width)) << k;
    }
    words[103] = 10;
    at.write(words);
    EXPECT_ERROR(index, "coordinate 10 is", run(kernel, operands));
  }
}

TEST_P(IndexedOperands, AReductionPicksAndScattersOnceAnElement) {
  const Flat data(device(), counting(40 * 1001));
  const Flat labels(device(), counting(40));
  const Flat out(device(), Ints(40));
  const Flat totals(device(), Ints(1001));
  const ScalarKernel kernel("atomic_add(x4(i1), 1); *x0 = reduce_max(*x1) - x2(i0, *x3);",
                            {.reduce_axes = {1}});
  run(kernel, {out, data.as({40, 1001}), data.as({40, 1001}), labels.as({40, 1}), totals});
  for (int row = 0; row < 40; ++row) EXPECT_EQ(out.read()[row], 1000 - row);
  EXPECT_EQ(totals.read(), Ints(1001, 40));
}

TEST_P(IndexedOperands, EachItemOfABatchHasItsOwnTable) {
  const Flat table(device(), counting(64));
  const Flat at(device(), Ints{1, 3});
  const Flat out(device(), Ints(24));
  const auto gather = [&](const StridedShape& second) {
    const std::vector<BatchItem> items = {
        {{out.as({2, 4}), table.as({4, 4}), at.as({2, 1})}},
        {{out.as(StridedShape({2, 8}, {8, 1}, 8)), table.as(second), at.as({2, 1})}}};
    reporting("*x0 = x1(*x2, i1)").batch(items);
    check_indices(device());
  };
  gather({8, 8});
  EXPECT_EQ(out.read(),
            (Ints{4, 5, 6, 7, 12, 13, 14, 15, 8, 9, 10, 11, 12, 13, 14, 15, 24, 25, 26, 27, 28, 29, 30, 31}));
  EXPECT_ERROR(index, "whose extent is 3", gather({3, 8}));
}

INSTANTIATE_ON_EACH_DEVICE(IndexedOperands);

using IndexFaultsOnGpu = OnGpu;

TEST_F(IndexFaultsOnGpu, AReplayRecordsItsFaultAndALaterCallLogsItOnce) {
  const Device gpu = Device::cuda();
  const Flat table(gpu, counting(4));
  const Flat at(gpu, Ints{1, 2});
  const Flat out(gpu, Ints(2));
  CudaGraph graph;
  graph.capture([&](Stream stream) { reporting("*x0 = 1 + x1(*x2)")({out, table, at}, {}, stream); });
  graph.replay();
  check_indices(gpu);

  const ScopedSettings scope;
  at.write({1, 9});
  graph.replay();
  EXPECT_EQ(out.read(), (Ints{2, 1}));
  for (int call = 0; call < 3; ++call) ScalarKernel("*x0 = 0")({out});
  EXPECT_THAT(scope.messages(), testing::ElementsAre(HasSubstr("coordinate 9 is out of range")));
  EXPECT_ERROR(index, "in '*x0 = 1 + x1(*x2)'", check_indices(gpu));
  check_indices(gpu);
}

}  // namespace
}  // namespace scalarjit::test
