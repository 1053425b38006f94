#include "support/command_line.hpp"

#include <algorithm>

#include "support/devices.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

const std::string transpose_words = " '*x0 = *x1' --shape '(2048, 4096)' f16 F32:1,2048 ";

TEST(Commands, EveryHelpHasAnExample) {
  const test::CommandLine shell;
  for (const std::string command : {"", "source", "explain", "cases", "run", "bench", "cache", "cache list",
                                    "cache clear", "cache warm", "doctor"}) {
    EXPECT_TRUE(shell(command + " --help").is(0, "Example:\n  scalarjit " + command));
  }
}

TEST(Commands, NamesReachThePlanTheIrAndACaseFile) {
  const test::CommandLine shell;
  const std::string named =
      " 'y = exp(a * x)' --operand-names y,x --scalar-names a -s f32=2 --shape 2048,4096 f16 f32:1,2048";
  EXPECT_TRUE(shell("explain" + named).is(0, "x runs along another axis"));
  EXPECT_TRUE(shell("explain" + named).is(0, "\n  y            out f16"));
  EXPECT_TRUE(shell("explain --json" + named).is(0, R"("name":"x")"));
  const test::CommandResult ir = shell("source --emit ir" + named);
  EXPECT_TRUE(ir.is(0, "call exp"));
  shell.write("named.json", shell("cases" + named).out);
  EXPECT_EQ(shell("source --emit ir --cases named.json").out, ir.out);
  EXPECT_TRUE(shell("explain --cases named.json --operand-names a,b").is(2, "go with an expression"));
}

TEST(Commands, WrongUsageIsTwoAndAFailureIsOne) {
  const test::CommandLine shell;
  EXPECT_TRUE(shell("").is(2, "explain"));
  EXPECT_TRUE(shell("explode").is(2, "explode"));
  EXPECT_TRUE(shell("explain").is(2, "give an expression"));
  EXPECT_TRUE(shell("explain '*x0 = *x1' f32 f32").is(2, "needs --shape"));
  EXPECT_TRUE(shell("explain '*x0 = *x1' --shape 4 f32").is(2, "2 operand(s), but the command gives 1"));
  EXPECT_TRUE(shell("explain '*x0 = *x1' --shape 4 f32 f33").is(2, "x1 ('f33'): unknown type"));
  EXPECT_TRUE(shell("explain --only nonesuch").is(2, "'nonesuch'"));
  EXPECT_TRUE(shell("source --only dense").is(2, "there are 6"));
  EXPECT_TRUE(shell("bench --backend cuda:x").is(2, "'cuda:x'"));
  EXPECT_TRUE(shell("explain --arch 5" + transpose_words).is(2, "--arch"));
  EXPECT_TRUE(shell("explain --threads 33" + transpose_words).is(1, "33"));
  EXPECT_TRUE(shell("explain '*x0 = *x1' --shape 4 f32 'f32[3]'").is(1, "does not broadcast"));
  EXPECT_TRUE(shell("cases >/dev/full").is(1, "cannot write"));
  shell.write("wide.json", std::string("\xFF\xFE[\0]\0", 6));
  EXPECT_TRUE(shell("explain --cases wide.json").is(1, "wide.json has zero bytes, so it is UTF-16"));
}

TEST(Commands, ExplainShowsThePlanAndObeysOverrides) {
  const test::CommandLine shell;
  EXPECT_TRUE(shell("explain" + transpose_words).is(0, "schedule     tiled"));
  EXPECT_TRUE(shell("explain --json --schedule direct" + transpose_words).is(0, R"("schedule":"direct")"));
  EXPECT_TRUE(shell("explain --json --threads 64" + transpose_words).is(0, R"("threads":64)"));
  EXPECT_TRUE(shell("explain --json '*x0 = *x1' --shape 0,3 u8 u8").is(0, R"("schedule":"none")"));
  const test::CommandResult dense = shell("explain --json --only dense");
  EXPECT_TRUE(dense.is(0, R"({"name":"copy_f32","schedule":"memcpy")"));
  EXPECT_EQ(std::ranges::count(dense.out, '\n'), 6);
}

TEST(Commands, SourceEmitsEachForm) {
  const test::CommandLine shell;
  const test::CommandResult prepared = shell("source" + transpose_words);
  EXPECT_TRUE(prepared.is(0, "__global__"));
  EXPECT_NE(shell("source --direct" + transpose_words).out, prepared.out);
  EXPECT_TRUE(shell("source --only copy_f32").is(0, "// A memcpy serves"));
  EXPECT_TRUE(shell("source --emit ptx --arch sm_80" + transpose_words).is(0, ".target sm_80"));
  EXPECT_TRUE(shell("source --emit cubin -o k.cubin" + transpose_words).is(0));
  EXPECT_TRUE(shell.read("k.cubin").starts_with("\177ELF"));
}

TEST(Commands, CasesPrintsWhatItReads) {
  const test::CommandLine shell;
  shell.write("drawn.json", shell("cases --random 3 --seed 9 --scale 1MB").out);
  EXPECT_TRUE(shell("cases --cases drawn.json").is(0, "random_9_002"));
  EXPECT_EQ(shell("cases --cases drawn.json").out, shell.read("drawn.json"));
}

TEST(Commands, CacheWarmsListsAndClears) {
  const test::ScopedSettings scope;
  const test::CommandLine shell;
  const std::string warm = "cache warm --direct --arch sm_80,sm_90" + transpose_words;
  EXPECT_TRUE(shell(warm).is(0, "2 compiled, 0 already"));
  EXPECT_TRUE(shell(warm).is(0, "0 compiled, 2 already"));
  EXPECT_TRUE(shell("cache list").is(0, "sm_80        tiled    f16 f32          *x0 = *x1"));
  EXPECT_TRUE(shell("cache list --json").is(0, R"("target":"sm_90")"));
  EXPECT_TRUE(shell("cache clear").is(0, "removed 2 entries"));
  EXPECT_TRUE(shell("cache list").is(0, "0 entries"));
}

TEST(Commands, DoctorFailsOnlyForWhatIsNeeded) {
  const test::CommandLine shell;
  EXPECT_TRUE(shell("doctor").is(0, "compiles for sm_75"));
  EXPECT_TRUE(shell("doctor", "SCALARJIT_CXX=./none").is(0, "host compiler  not usable"));
  EXPECT_TRUE(shell("doctor", "SCALARJIT_NVRTC=./none.so").is(1, "not usable"));
}

TEST(Commands, DoctorSaysWhetherACacheIsEnoughWithoutNvrtc) {
  const test::CommandLine shell;
  shell.write("calls.json",
              R"({"name": "zero", "expr": "*x0 = 0", "shape": [9], "operands": [{"dtype": "u8"}]})");
  const std::string check = "doctor --cases calls.json --arch ";
  const std::string bare = "SCALARJIT_CACHE_DIR=kernels SCALARJIT_NVRTC=none";
  const test::CommandResult cold = shell(check + "sm_90", bare);
  EXPECT_TRUE(cold.is(1, "the cache is not enough"));
  for (const char* part : {"case 'zero'", "sj_direct_u8", "scalarjit cache warm"})
    EXPECT_NE(cold.out.find(part), std::string::npos) << cold.out;

  EXPECT_TRUE(shell("cache warm --cases calls.json --arch sm_90", "SCALARJIT_CACHE_DIR=kernels").is(0));
  EXPECT_TRUE(shell(check + "sm_90", bare).is(0, "the cache is enough for all 1"));
  EXPECT_TRUE(shell(check + "sm_80", bare).is(1, "the cache is not enough"));
  EXPECT_TRUE(shell("doctor", bare).is(1, "not usable"));
}

TEST(Commands, ExplainShowsWhatStagingWouldCopy) {
  const test::CommandLine shell;
  EXPECT_TRUE(
      shell("explain --direct 'x0[*x2] = x1[*x2]' --kinds raw_out,raw --shape 8 'f32[1000]' 'f32[1000]' i32")
          .is(0, "x1 is staged in a call in which it overlaps an output: all 4000 bytes"));
  shell.write("shift.json", R"({"name": "shift", "expr": "*x0 = *x1", "shape": [9],
      "operands": [{"dtype": "u8"}, {"dtype": "u8"}], "overlap": [{"output": 0, "input": 1}]})");
  EXPECT_TRUE(shell("explain --cases shift.json").is(0, "overlaps x0: its 9 bytes"));
}

using BenchCommand = test::OnEachDevice;

TEST_P(BenchCommand, NeedsNoKernelBeyondACacheWarmedWithItsChecks) {
  const test::CommandLine shell;
  shell.write("calls.json", R"([
      {"name": "gather", "expr": "*x0 = x1(*x2);", "shape": [900],
       "operands": [{"dtype": "f32"}, {"dtype": "f32", "shape": [50]}, {"dtype": "i32"}]},
      {"name": "sum", "expr": "*x0 = reduce_sum(*x1);", "reduce_axes": [0], "shape": [900],
       "operands": [{"dtype": "f32", "shape": [1]}, {"dtype": "f32"}]}])");
  const std::string cache = "SCALARJIT_CACHE_DIR=kernels";
  const std::string target = device().is_gpu() ? "" : " --arch " + to_string(device());
  const auto entries = [&] { return std::ranges::count(shell("cache list --json", cache).out, '\n'); };
  EXPECT_TRUE(shell("cache warm --checks --cases calls.json" + target, cache).is(0));
  const auto warmed = entries();
  EXPECT_TRUE(
      shell("bench --cases calls.json --backend " + to_string(device()), cache + " SCALARJIT_NVRTC=none")
          .is(0, "2 of 2 correct"));
  EXPECT_EQ(entries(), warmed);  // The host backend has its compiler still.
}

TEST_P(BenchCommand, ReportsEachCaseAndGoesOnAfterAFailure) {
  const test::CommandLine shell;
  shell.write("bad.json",
              R"({"name": "bad", "expr": "*x0 = nothing", "shape": [4], "operands": [{"dtype": "u8"}]})");
  const test::CommandResult result = shell(
      "bench --json --scale 16KB --direct --cases bad.json --random 1 --backend " + to_string(device()));
  EXPECT_TRUE(result.is(1, "1 of 2 correct"));
  const std::size_t second_line = result.out.find("\n{\"name\":\"random_1_000\"");
  ASSERT_NE(second_line, std::string::npos) << result.out;
  EXPECT_LT(result.out.find(R"("correct":false)"), second_line);
  EXPECT_NE(result.out.find(R"("correct":true)", second_line), std::string::npos);
}

TEST_P(BenchCommand, ProvesAWarmedCache) {
  const test::ScopedSettings scope;
  const test::CommandLine shell;
  const std::string cases =
      " --cases '" SCALARJIT_SOURCE_DIR "/cache/common-copies.json' --only cast_small_f32_f16";
  const std::string bench = "bench --backend " + to_string(device()) + cases;
  EXPECT_TRUE(shell(bench, "SCALARJIT_NO_COMPILE=1").is(1, "1 case(s) failed"));
  EXPECT_TRUE(shell("cache warm" + cases + (device().is_gpu() ? "" : " --arch " + to_string(device())))
                  .is(0, "1 compiled"));
  EXPECT_TRUE(shell(bench, "SCALARJIT_NO_COMPILE=1").is(0, "1 of 1 correct"));
}

INSTANTIATE_ON_CPU_AND_GPU(BenchCommand);

}  // namespace
}  // namespace scalarjit
