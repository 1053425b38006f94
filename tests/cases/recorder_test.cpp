#include "cases/recorder.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "cases/case_file.hpp"
#include "plan/broadcast.hpp"
#include "scalarjit/scalarjit.hpp"
#include "support/command_line.hpp"
#include "support/devices.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

class Recording : public testing::Test {
 protected:
  Recording() { scope.set(&Settings::record_file, path); }

  static void record_fill(std::int64_t count) {
    record_prepared(make_call(read_expression("*x0 = 0"), {{DType::u8, {count}}}), {}, {});
  }

  test::ScopedSettings scope;
  std::string path = scope.scratch() + "/calls.json";
};

TEST_F(Recording, ThreadsAndProcessesAddEachCaseOnce) {
  const auto record_from_threads = [] {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([] {
        for (int count = 1; count <= 40; ++count) record_fill(count);
      });
    }
  };
  std::vector<pid_t> children(3);
  for (pid_t& child : children) {
    child = fork();
    if (child != 0) continue;
    for (int count = 60; count >= 1; --count) record_fill(count);
    _exit(0);
  }
  record_from_threads();
  for (const pid_t child : children) waitpid(child, nullptr, 0);
  EXPECT_EQ(read_cases(path).size(), 60U);
  EXPECT_TRUE(scope.messages().empty());
}

TEST_F(Recording, DirectCallsThatShareAKernelMakeOneCase) {
  for (std::int64_t count = 2; count < 100; ++count) {
    const Call call = make_call(read_expression("*x0 = i"), {{DType::f32, {count}}});
    record_direct(call, {}, make_plan(call, {.form = Form::run_time}));
  }
  EXPECT_EQ(read_cases(path).size(), 1U);
}

TEST_F(Recording, AnIndexedCallKeepsItsTableAndItsStatedShape) {
  const std::vector<Layout> layouts = {{DType::f16, StridedShape({900, 515}, {520, 1}, 3)},
                                       {DType::i64, {300, 1}}};
  const std::vector<std::int64_t> extents = {300, 515};
  const Call call = make_call(read_expression("x0(*x1, i1) = 0"), layouts, {}, {extents});
  const BoundPlan plan = make_plan(call, {.form = Form::run_time});
  record_direct(call, {}, plan);
  const Case item = read_cases(path).at(0);
  EXPECT_EQ(item.options.kinds, (std::vector{OperandKind::indexed_out, OperandKind::in}));
  EXPECT_EQ(item.operands.at(0), layouts[0]);
  EXPECT_EQ(item.shape, extents);
  EXPECT_EQ(item.bytes, 300 * 515 * 2 + 300 * 8);
  EXPECT_EQ(signature_of(*make_plan(call_of(item), {.form = Form::run_time}).spec), signature_of(*plan.spec));
}

TEST_F(Recording, ANamedCallKeepsItsNames) {
  const KernelOptions options{.scalars = {DType::f32}, .operand_names = {"x", "y"}, .scalar_names = {"a"}};
  const Call call = make_call(read_expression("y = a * x", options), {{DType::f16, {9}}, {DType::f32, {9}}});
  const BoundPlan plan = make_plan(call, {.form = Form::run_time});
  record_direct(call, {}, plan);
  const Case item = read_cases(path).at(0);
  EXPECT_EQ(item.options.operand_names, options.operand_names);
  EXPECT_EQ(signature_of(*make_plan(call_of(item), {.form = Form::run_time}).spec), signature_of(*plan.spec));
}

TEST_F(Recording, ACaseIsReadBackAsTheSameCall) {
  const auto expression = read_expression("*x0 = reduce_sum(*x1 * *x2)");
  const Domain rows{{}, {1}};
  const PrepareOptions options{.dynamic = {{0, 64}}, .strides = {{2, StrideRule::given}}};
  record_prepared(
      make_call(expression, {{DType::f32, {16}}, {DType::f32, {16, 8}}, {DType::f32, {8}}}, options, rows),
      {}, options);
  record_prepared(
      make_call(expression, {{DType::f32, {8}}, {DType::f32, {8, 1}}, {DType::f32, {1}}}, {}, rows), {}, {});
  record_fill(0);
  const std::vector<Case> cases = read_cases(path);
  ASSERT_EQ(cases.size(), 2U);
  const Call varying = make_call(expression, cases[0].operands, cases[0].prepare, domain_of(cases[0]));
  EXPECT_EQ(varying.varying.at(0).call_axes, (std::vector{-1, 1}));
  EXPECT_TRUE(call_of(cases[1]).operands[0].per_group);
}

TEST_F(Recording, CallsThatDifferInAnyKernelMakeTwoCases) {
  const auto expression = read_expression("float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e);");
  const auto softmax = [&](std::int64_t offset) {
    const Layout out{DType::f32, StridedShape({4096, 2048}, {1, 4096}, offset)};
    return make_call(expression, {out, {DType::f32, {4096, 2048}}}, {}, {{}, {0, 1}});
  };
  const BoundPlan aligned = make_plan(softmax(0), {.form = Form::run_time});
  const BoundPlan shifted = make_plan(softmax(1), {.form = Form::run_time});
  ASSERT_EQ(signature_of(*aligned.spec), signature_of(*shifted.spec));
  record_direct(softmax(0), {}, aligned);
  record_direct(softmax(1), {}, shifted);
  EXPECT_EQ(read_cases(path).size(), 2U);

  record_item(softmax(0), {}, 0, 2, aligned, &aligned);
  record_item(softmax(0), {}, 0, 2, aligned, &shifted);
  EXPECT_EQ(read_cases(path).size(), 4U);
}

TEST_F(Recording, AFullOrForeignFileCostsOneWarningAndStaysAsItWas) {
  const std::string full = std::string(max_record_bytes - 10, ' ') + "}\n]\n";
  for (const std::string& content : {full, std::string("my notes")}) {
    path += "+";
    scope.set(&Settings::record_file, path);
    replace_file(path, content);
    record_fill(1);
    record_fill(2);
    EXPECT_TRUE(read_regular_file(path) == content);
  }
  ASSERT_EQ(scope.messages().size(), 2U);
  EXPECT_NE(scope.messages()[0].find("16 MiB"), std::string::npos);
  EXPECT_NE(scope.messages()[1].find("not a file that recording made"), std::string::npos);
}

/// Launches in both ways, with a scalar, a preamble, a dynamic axis, declared overlap and odd pointers.
void run_recorded_program(Device device, const std::string& marker) {
  const ScalarKernel kernel(
      "*x0 = twice(*x1) + s0 // " + marker,
      {.scalars = {DType::f32}, .preamble = "__device__ float twice(float v) { return 2 * v; }"});
  const DeviceTensor out = DeviceTensor::empty(device, {256, 1024}, DType::f32);
  const DeviceTensor in = DeviceTensor::empty(device, {1024, 257}, DType::f16);
  kernel({out, in.slice(1, 1, 257).flip(0).permute({1, 0})}, {1.5});
  const Layout backwards{DType::f16, StridedShape({256, 1024}, {2048, -1}, 1007)};
  (void)kernel.prepare(device, {out.layout(), backwards}, {.dynamic = {{0, 512}}, .overlap = {{0, 1}}});
  synchronize(device);
}

using RecordAndWarm = test::OnEachDevice;

TEST_P(RecordAndWarm, LeavesNothingToCompile) {
  const test::ScopedSettings scope;
  const test::CommandLine shell;
  scope.set(&Settings::record_file, shell.path("calls.json"));
  const std::uint64_t before = counters().compiles;
  run_recorded_program(device(), "recorded");
  const std::uint64_t kernels = counters().compiles - before;
  EXPECT_GE(kernels, 4U);

  // This process has those kernels in memory, so the program runs again with another comment in its text.
  std::string recorded = shell.read("calls.json");
  for (std::size_t at = 0; (at = recorded.find("// recorded")) != std::string::npos;)
    recorded.replace(at, 11, "// replayed");
  shell.write("calls.json", recorded);
  scope.set(&Settings::record_file, "");
  scope.set(&Settings::cache_dir, scope.scratch() + "/warmed");
  const std::string target = device().is_gpu() ? "" : " --arch " + to_string(device());
  ASSERT_TRUE(shell("cache warm --cases calls.json" + target).is(0, "2 case(s)"));
  EXPECT_TRUE(shell("cache list --json").is(0, R"("expr":"*x0 = *x1")")) << "the copy that stages x1";

  scope.set(&Settings::no_compile, true);
  const std::uint64_t hits = counters().disk_hits;
  run_recorded_program(device(), "replayed");
  EXPECT_GE(counters().disk_hits - hits, 3U);
}

INSTANTIATE_ON_EACH_DEVICE(RecordAndWarm);

}  // namespace
}  // namespace scalarjit
