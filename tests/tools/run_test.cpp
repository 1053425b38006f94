#include "cli/npy.hpp"
#include "support/command_line.hpp"
#include "support/devices.hpp"

namespace scalarjit {
namespace {

template <class T>
std::string npy_of(DType dtype, const StridedShape& shape, const std::vector<T>& values) {
  return cli::npy_header({dtype, shape}) +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

class RunCommand : public test::OnEachDevice {
 protected:
  RunCommand() {
    // [[1, 2, 3], [4, 5, 6]] in Fortran order, and a row.
    shell.write("a.npy", npy_of<float>(DType::f32, StridedShape({2, 3}, {1, 2}), {1, 4, 2, 5, 3, 6}));
    shell.write("b.npy", npy_of<std::int16_t>(DType::i16, {3}, {10, 20, 30}));
  }

  test::CommandResult run(const std::string& arguments) const {
    return shell("run --backend " + to_string(device()) + " " + arguments);
  }

  test::CommandLine shell;
};

TEST_P(RunCommand, BroadcastsAndTakesTheFirstInputsType) {
  ASSERT_TRUE(run("'*x0 = s0 * *x1 + *x2' a.npy -s f32=-2 b.npy -o 'the sum.npy'").is(0));
  EXPECT_EQ(shell.read("the sum.npy"), npy_of<float>(DType::f32, {2, 3}, {8, 16, 24, 2, 10, 18}));
}

TEST_P(RunCommand, AnOutputHasItsResultsType) {
  shell.write("bytes.npy", npy_of<std::uint8_t>(DType::u8, {2}, {51, 249}));
  ASSERT_TRUE(run("'*x0 = *x1 / 255.0f' bytes.npy -o ratio.npy").is(0));
  EXPECT_EQ(shell.read("ratio.npy"), npy_of<float>(DType::f32, {2}, {51 / 255.0F, 249 / 255.0F}));
  ASSERT_TRUE(run("'*x0 = reduce_sum(*x1)' bytes.npy --reduce-axes 0 -o sum.npy").is(0));
  EXPECT_EQ(shell.read("sum.npy"), npy_of<std::uint64_t>(DType::u64, {2}, {300, 300}));

  std::vector<std::uint16_t> halves(30002);
  halves.back() = 0x3C00;
  shell.write("halves.npy", npy_of(DType::f16, {30002}, halves));
  ASSERT_TRUE(run("'*x0 = reduce_argmax(*x1)' halves.npy --reduce-axes 0 -o top.npy").is(0));
  EXPECT_TRUE(shell.read("top.npy") == npy_of(DType::i64, {30002}, std::vector<std::int64_t>(30002, 30001)));

  shell.write("picks.npy", npy_of<std::int32_t>(DType::i32, {1}, {1}));
  ASSERT_TRUE(run("'*x0 = x2(*x1)' picks.npy ratio.npy -o picked.npy").is(0));
  EXPECT_EQ(shell.read("picked.npy"), npy_of<float>(DType::f32, {1}, {249 / 255.0F}));
}

TEST_P(RunCommand, AnEmptyGroupKeepsItsOtherInputs) {
  shell.write("none.npy", npy_of<float>(DType::f32, {2, 0}, {}));
  shell.write("bias.npy", npy_of<float>(DType::f32, {2, 1}, {10, 20}));
  ASSERT_TRUE(
      run("'*x0 = reduce_sum(*x1) + *x2' none.npy bias.npy --reduce-axes 1 --dtype 'f32[2]' -o c.npy").is(0));
  EXPECT_EQ(shell.read("c.npy"), npy_of<float>(DType::f32, {2}, {10, 20}));
}

TEST_P(RunCommand, TakesNames) {
  const std::string named = "'y = k * a + b' --operand-names a,b,y --scalar-names k -s f32=-2 -o c.npy ";
  ASSERT_TRUE(run(named + "a.npy b.npy").is(0));
  EXPECT_EQ(shell.read("c.npy"), npy_of<float>(DType::f32, {2, 3}, {8, 16, 24, 2, 10, 18}));
  EXPECT_TRUE(run(named + "a.npy").is(2, "a is in, b is in, y is out"));
}

TEST_P(RunCommand, DealsOutputsInOrderAndKeepsOldValues) {
  shell.write("e.cu", "\xEF\xBB\xBF// Two outputs.\r\n*x1 = twice(*x0);\r\n*x2 += i1;\r\n");
  ASSERT_TRUE(run("--expr-file e.cu --preamble '__device__ int twice(int v) { return 2 * v; }' --shape 2x3 "
                  "b.npy -o c.npy -o a.npy --dtype UInt8 --dtype float")
                  .is(0));
  EXPECT_EQ(shell.read("c.npy"), npy_of<std::uint8_t>(DType::u8, {2, 3}, {20, 40, 60, 20, 40, 60}));
  EXPECT_EQ(shell.read("a.npy"), npy_of<float>(DType::f32, StridedShape({2, 3}, {1, 2}), {1, 4, 3, 6, 5, 8}));
}

TEST_P(RunCommand, SaysWhenAnOldOutputSetsTheType) {
  const test::CommandResult result = run("'*x0 += *x1' b.npy -o a.npy");
  ASSERT_TRUE(result.is(0));
  EXPECT_NE(result.err.find("a.npy, so it stays f32"), std::string::npos) << result.err;
  EXPECT_EQ(shell.read("a.npy"),
            npy_of<float>(DType::f32, StridedShape({2, 3}, {1, 2}), {11, 14, 22, 25, 33, 36}));
}

TEST_P(RunCommand, ScattersIntoAnOutputOfItsOwnShape) {
  ASSERT_TRUE(run("'x0[*x1 / 10] = *x1' b.npy --kinds raw_out --dtype 'i32[5]' -o c.npy").is(0));
  EXPECT_EQ(shell.read("c.npy"), npy_of<std::int32_t>(DType::i32, {5}, {0, 10, 20, 30, 0}));
}

TEST_P(RunCommand, ReadsARawFileInRowMajorOrderOverTheStatedShape) {
  ASSERT_TRUE(run("'x0[i] = x1[i]' a.npy --kinds raw_out,raw --shape 6 -o c.npy").is(0));
  EXPECT_EQ(shell.read("c.npy"), npy_of<float>(DType::f32, {6}, {1, 2, 3, 4, 5, 6}));
  ASSERT_TRUE(run("'x0[i] = x1[i]' c.npy --kinds raw_out,raw --shape 2 -o a.npy").is(0));
  EXPECT_EQ(shell.read("a.npy"), npy_of<float>(DType::f32, {2, 3}, {1, 2, 3, 4, 5, 6}));
}

TEST_P(RunCommand, RunsRawTextWithNoIndexOnce) {
  ASSERT_TRUE(run("'atomicAdd(x0, x1[1])' a.npy --kinds raw_out,raw --shape 2 -o c.npy").is(0));
  EXPECT_EQ(shell.read("c.npy"), npy_of<float>(DType::f32, {2}, {2, 0}));
}

TEST_P(RunCommand, RefusesAnEndlessFile) {
  EXPECT_TRUE(run("--expr-file /dev/zero a.npy -o c.npy").is(1, "/dev/zero is past the limit of 64 KiB"));
  EXPECT_TRUE(run("'*x0 = *x1' --preamble-file /dev/zero a.npy -o c.npy").is(1, "limit of 64 KiB"));
  EXPECT_TRUE(run("'*x0 = *x1' /dev/zero -o c.npy").is(1, "not a .npy file"));
  EXPECT_TRUE(shell("cases --cases /dev/zero").is(1, "zero bytes"));
}

TEST_P(RunCommand, AFailureLeavesTheOutputAsItWas) {
  shell.write("old.npy", "old");
  shell.write("cut.npy", shell.read("a.npy").substr(0, 140));
  shell.write("four.npy", npy_of<std::uint8_t>(DType::u8, {4}, {1, 2, 3, 4}));
  EXPECT_TRUE(run("'*x0 = *x1' cut.npy -o old.npy").is(1, "cut.npy: it is truncated"));
  EXPECT_TRUE(run("'*x0 = *x1' none.npy -o old.npy").is(1, "'none.npy': No such file"));
  EXPECT_TRUE(run("'*x0 = *x1 + *x2' a.npy four.npy -o old.npy").is(1, "x2 is four.npy: x2 has shape (4)"));
  EXPECT_TRUE(run("'*x0 = *x1 + nothing' a.npy -o old.npy").is(1, "nothing"));
  EXPECT_TRUE(run("'*x0 = *x1' a.npy -o old.npy --dtype bf16").is(1, ".npy has no bf16"));
  EXPECT_TRUE(run("'*x0 = 1; *x1 = 2' --shape 3 --dtype u8 -o old.npy -o no/new.npy")
                  .is(1, "cannot write no/new.npy"));
  EXPECT_TRUE(run("'*x0 = 1; *x1 = 2' --shape 3 --dtype u8 -o old.npy -o ./old.npy").is(2, "two outputs"));
  EXPECT_TRUE(run("'*x0 = *x1' a.npy b.npy -o old.npy").is(2, "only reads 1"));
  EXPECT_TRUE(run("'*x0 += *x1' a.npy b.npy -o old.npy").is(2, "x0 is inout, x1 is in"));
  EXPECT_EQ(shell.read("old.npy"), "old");
  for (const auto& entry : std::filesystem::directory_iterator(shell.path("")))
    EXPECT_NE(entry.path().extension(), ".part");
}

INSTANTIATE_ON_CPU_AND_GPU(RunCommand);

}  // namespace
}  // namespace scalarjit
