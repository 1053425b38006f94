#include <map>
#include <numeric>

#include "cases/random_cases.hpp"
#include "codegen/inspect.hpp"
#include "plan/bind.hpp"
#include "plan/broadcast.hpp"
#include "plan/normalize.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/expect_error.hpp"

namespace scalarjit {
namespace {

Layout dense_layout(DType dtype, const StridedShape& shape) { return {dtype, shape}; }
Layout turned(DType dtype, std::int64_t rows, std::int64_t columns) {
  return {dtype, StridedShape({rows, columns}, {1, rows})};
}

Inspection planned(const char* text, Span<Layout> layouts, const PlanOptions& options = {},
                   const PrepareOptions& prepare = {}) {
  return inspect_plan(make_call(read_expression(text), layouts, prepare), options);
}

struct PlanRow {
  const char* name;
  const char* text;
  std::vector<Layout> layouts;
  Schedule schedule;
  /// For some operands, words that the description of the access must have.
  std::map<int, std::string> accesses;
};

TEST(Planner, ChoosesTheMechanismThatALayoutNeeds) {
  using enum DType;
  const char* copy = "*x0 = *x1";
  const StridedShape square{4096, 4096};
  const StridedShape image{16, 1080, 1920, 3};
  const std::vector<PlanRow> rows = {
      {"dense", copy, {{f32, square}, {f32, square}}, Schedule::memcpy, {}},
      {"dense once reordered",
       copy,
       {{u8, square.flip(0).permute({1, 0})}, {u8, square.flip(0).permute({1, 0})}},
       Schedule::memcpy,
       {}},
      {"empty", copy, {{f32, {0, 3}}, {f32, {3}}}, Schedule::none, {}},
      {"small", copy, {{u8, {64, 64}}, turned(u8, 64, 64)}, Schedule::direct, {{1, "element by element"}}},
      {"cast", copy, {{bf16, square}, {f32, square}}, Schedule::direct, {{1, "16-byte"}}},
      {"flip", copy, {{f16, square}, {f16, square.flip(1)}}, Schedule::direct, {{1, "reversed"}}},
      {"column",
       "*x0 = *x1 * *x2",
       {{f32, square}, {f32, square}, {f32, {4096, 1}}},
       Schedule::direct,
       {{2, "broadcast"}}},
      {"odd offset",
       "*x0 = *x1 + 1",
       {{u8, square}, {u8, StridedShape({4096, 4096}, {4096, 1}, 1)}},
       Schedule::direct,
       {{1, "shifted"}}},
      {"odd crop",
       copy,
       {{u8, {20001, 1901}}, {u8, StridedShape({20001, 1901}, {1920, 1})}},
       Schedule::direct,
       {{0, "16-byte"}, {1, "across row ends"}}},
      {"pixels to planes",
       copy,
       {{u8, {16, 3, 1080, 1920}}, {u8, image.permute({0, 3, 1, 2})}},
       Schedule::direct,
       {{1, "vectors"}}},
      {"transpose",
       copy,
       {dense_layout(u8, {16384, 8192}), turned(u8, 16384, 8192)},
       Schedule::tiled,
       {{0, "vectors"}, {1, "staged, aligned"}}},
      {"odd transpose",
       copy,
       {dense_layout(f16, {8191, 8193}), turned(f16, 8191, 8193)},
       Schedule::tiled,
       {{0, "skew"}, {1, "skew"}}},
      {"padding",
       copy,
       {{f32, StridedShape({400000, 112}, {114, 1}, 1)}, {f32, {400000, 112}}},
       Schedule::tiled,
       {{0, "prefetched"}}},
  };
  for (const PlanRow& row : rows) {
    const Inspection seen = planned(row.text, row.layouts);
    EXPECT_EQ(name_of(seen.schedule), name_of(row.schedule)) << row.name;
    for (const auto& [operand, words] : row.accesses) {
      EXPECT_NE(seen.operands[operand].access.find(words), std::string::npos)
          << row.name << ": " << seen.operands[operand].access;
    }
  }
}

TEST(Planner, PeelsNoRowsThatWouldThenBeOutOfStepInAnotherOperand) {
  const ScalarKernel softmax("float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e);",
                             {.tuning = {.schedule = Schedule::reduction}, .reduce_axes = {2}});
  const Layout rows{DType::f16, {8, 1414, 6669}};
  const Layout columns{DType::f16, StridedShape({8, 1414, 6669}, {1414, 1, 11312})};
  const auto peels = [&](const Layout& output) {
    return softmax.inspect({output, rows}, "sm_90").source.find("row's ends peeled off") != std::string::npos;
  };
  EXPECT_TRUE(peels(rows));
  EXPECT_FALSE(peels(columns));
}

TEST(Planner, SplitsTheGroupsOfADirectCallOnlyWhereThatRepaysTheLaunches) {
  const ScalarKernel sum("*x0 = reduce_sum(*x1 * *x1)", {.reduce_axes = {0}});
  const auto splits = [&](std::int64_t count) {
    const Inspection seen = sum.inspect_call({{DType::f32, {1}}, {DType::f32, {count}}}, "sm_90");
    return seen.source.find("splits = true") != std::string::npos;
  };
  EXPECT_FALSE(splits(1 << 16));
  EXPECT_TRUE(splits(1 << 24));
}

TEST(Planner, WidensIndicesForTheCountOrForTheReach) {
  const Layout three{DType::u8, {3}};
  EXPECT_EQ(planned("*x0 = *x1 + 1", {three, three}).index_bits, 32);
  EXPECT_EQ(planned("*x0 = *x1", {three, {DType::u8, StridedShape({3}, {(1 << 30) + 1})}}).index_bits, 64);
  EXPECT_EQ(planned("*x0 = *x1", {{DType::u8, {2, std::int64_t{1} << 31}}, {DType::u8, {2, 1}}}).index_bits,
            64);
}

TEST(Planner, BakesShapesOnlyIntoTheConstantForm) {
  const auto signature = [](std::int64_t rows, Form form, const PrepareOptions& prepare = {}) {
    return planned("*x0 = *x1", {dense_layout(DType::f32, {rows, 4096}), turned(DType::f32, rows, 4096)},
                   {.form = form}, prepare)
        .signature;
  };
  EXPECT_EQ(signature(8192, Form::run_time), signature(12288, Form::run_time));
  EXPECT_NE(signature(8192, Form::constant), signature(12288, Form::constant));
}

TEST(Planner, ReliesOnNoMoreAlignmentThanItIsGiven) {
  const std::vector<Layout> layouts = {dense_layout(DType::f16, {1024, 1024}),
                                       turned(DType::f16, 1024, 1024)};
  for (const int alignment : {2, 4, 16}) {
    const BoundPlan plan =
        make_plan(make_call(read_expression("*x0 = *x1"), layouts, {.alignment = alignment}), {});
    for (const int needed : plan.alignment) EXPECT_LE(needed, alignment);
    for (const AccessPattern& pattern : cells_of(plan.binding->plan).patterns)
      EXPECT_TRUE(pattern.access.shifted || pattern.access.word <= alignment);
  }
}

TEST(Planner, KeepsToALegalOverrideAndRefusesAnIllegalOne) {
  const auto tuned = [](const Tuning& tuning) {
    return planned("*x0 = *x1", {dense_layout(DType::f32, {2048, 1024}), turned(DType::f32, 2048, 1024)},
                   {.tuning = tuning});
  };
  const Inspection tiled = tuned({.tile = {16, 48}, .threads = 96});
  EXPECT_EQ(tiled.schedule, Schedule::tiled);
  EXPECT_EQ(tiled.tile, (Sizes{16, 48}));
  EXPECT_EQ(tiled.threads, 96);
  EXPECT_EQ(tuned({Schedule::direct, {4, 2}}).cell, (Sizes{4, 2}));

  EXPECT_ERROR(invalid_argument, "merged axes (2048, 1024)", tuned({.tile = {16}}));
  EXPECT_ERROR(invalid_argument, "positive", tuned({.tile = {16, 0}}));
  EXPECT_ERROR(invalid_argument, "shared memory", tuned({.tile = {256, 256}}));
  EXPECT_ERROR(invalid_argument, "at most 64", tuned({Schedule::direct, {16, 16}}));
  EXPECT_ERROR(invalid_argument, "100 threads", tuned({.threads = 100}));
  EXPECT_ERROR(invalid_argument, "'memcpy' cannot run", tuned({.schedule = Schedule::memcpy}));
}

TEST(Planner, TakesALargeTileOnlyWhereItIsNeededAndAllowed) {
  const auto shared_bytes = [](Span<Layout> layouts, int capability) {
    return planned("*x0 = *x1 + *x2", layouts, {.architecture = {capability}}).shared_bytes;
  };
  const std::vector<Layout> odd = {{DType::bf16, {21, 101, 30000}},
                                   {DType::bf16, StridedShape({30000, 21, 101}).permute({1, 2, 0})},
                                   {DType::bf16, StridedShape({30000, 101, 21}).permute({2, 1, 0})}};
  EXPECT_GT(shared_bytes(odd, 90), usual_shared_bytes);
  EXPECT_LE(shared_bytes(odd, 86), usual_shared_bytes);
  const Layout square = dense_layout(DType::f32, {8192, 8192});
  EXPECT_LE(shared_bytes({square, square, turned(DType::f32, 8192, 8192)}, 90), usual_shared_bytes);
}

TEST(Planner, ReadsBackThePlansThatItPrints) {
  for (const Case& item : random_cases(12, 5)) {
    const Call call = call_of(item);
    const Problem problem = normalize(call, machine_for({90}));
    const auto signature = [&](const Plan& plan) {
      return signature_of(*bind_plan(call, problem, plan, Form::constant).spec);
    };
    for (const auto& [plan, cost] : search_plans(problem, {})) {
      const std::string text = to_string(problem, plan);
      EXPECT_TRUE(signature(parse_plan(problem, text)) == signature(plan)) << item.name << ": " << text;
    }
  }
  const Problem square = normalize(make_call(
      read_expression("*x0 = *x1"), {dense_layout(DType::f32, {512, 512}), turned(DType::f32, 512, 512)}));
  EXPECT_ERROR(invalid_argument, "'cell'", parse_plan(square, "direct cell=4 threads=256"));
  EXPECT_ERROR(invalid_argument, "'cell'",
               parse_plan(square, "tiled tile=8x8 cell=3x1 blocks=1,0 threads=256"));
  EXPECT_ERROR(invalid_argument, "'threads'", parse_plan(square, "direct cell=1x4"));
  EXPECT_ERROR(invalid_argument, "no plan", parse_plan(square, "folded cell=1x4 threads=256"));
}

TEST(Planner, FitsTheMostOperandsAtTheHighestRank) {
  std::string text = "*x0 = i + i31";
  Sizes extents(32, 1);
  std::fill_n(extents.begin() + 8, 24, 2);
  std::vector<Layout> layouts = {{DType::c128, StridedShape::row_major(extents)}};
  std::vector<int> order(32);
  std::iota(order.begin(), order.end(), 0);
  for (int k = 1; k < 32; ++k) {
    std::swap(order[8 + k % 24], order[8 + (7 * k + 3) % 24]);
    text += " + *x" + std::to_string(k);
    layouts.push_back({DType::c128, layouts[0].shape.permute(order)});
  }
  EXPECT_LE(planned(text.c_str(), layouts, {.form = Form::run_time}).shared_bytes, most_shared_bytes({90}));
  EXPECT_LE(planned(text.c_str(), layouts, {{80}, Form::run_time}).shared_bytes, usual_shared_bytes);
}

}  // namespace
}  // namespace scalarjit
