#include <gmock/gmock.h>

#include "scalarjit/scalarjit.hpp"
#include "support/command_line.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Makes kernels as it goes.
struct Model : Fusion {
  Value operator()(const char* text, Span<Value> values, NodeOptions options = {}) {
    return call(ScalarKernel(text), values, std::move(options));
  }
  Value activations(const Extents& extents) { return input({DType::bf16, extents}); }
};

TEST(Fusing, JoinsAResidualANormAndAChangeOfLayout) {
  Model model;
  const Value h =
      model("*x0 = *x1 + *x2", {model.activations({8192, 4096}), model.activations({8192, 4096})});
  const Value y = model("*x0 = *x1 * rsqrt(reduce_mean(*x1 * *x1, along(-1)) + 1e-6f) * *x2",
                        {h, model.activations({4096})});
  model.output(h);
  model.output(y.reshape({8192, 32, 128}).permute({1, 0, 2}));
  EXPECT_THAT(model.explain(), HasSubstr("as 1 kernel(s) and 0 external step(s). The kernels move 268 MB, "
                                         "and the temporaries share 0 bytes"));
}

TEST(Fusing, JoinsASoftmaxThatIsWrittenAsFiveNodes) {
  Model model;
  const Value x = model("*x0 = *x1", {model.activations({8192, 50257})}, {.dtypes = {DType::f32}});
  const Value e =
      model("*x0 = exp(*x1)", {model("*x0 = *x1 - *x2", {x, model("*x0 = reduce_max(*x1, along(1))", {x})})});
  model.output(model("*x0 = *x1 / *x2", {e, model("*x0 = reduce_sum(*x1, along(1))", {e})},
                     {.dtypes = {DType::bf16}}));
  EXPECT_THAT(model.explain(), HasSubstr("as 1 kernel(s)"));
}

TEST(Fusing, JoinsTheGradientsOfANormsInputAndWeight) {
  Model model;
  const Value x = model.activations({8, 1024, 4096});
  const Value g = model.activations({8, 1024, 4096});
  const Value h = model("*x0 = *x1 * rsqrt(reduce_mean(*x1 * *x1, along(2)))", {x}, {.dtypes = {DType::f32}});
  model.output(model("*x0 = reduce_sum(*x1 * *x2, along(0, 1))", {g, h}));
  model.output(model("*x0 = *x1 - *x2 * reduce_mean(*x1 * *x2, along(2))", {g, h}));
  EXPECT_THAT(model.explain(), HasSubstr("as 1 kernel(s) and 0 external step(s). The kernels move 201 MB"));
}

TEST(Fusing, SeesThroughTheConcatenationOfARotaryEmbedding) {
  Model model;
  const Value x = model.activations({4, 2048, 32, 64}).permute({0, 2, 1, 3});
  const Value turned = model.concat({model("*x0 = -*x1", {x.slice(3, 32, 64)}), x.slice(3, 0, 32)}, -1);
  const Value sum =
      model("*x0 = *x1 + *x2", {model("*x0 = *x1 * *x2", {x, model.activations({2048, 64})}),
                                model("*x0 = *x1 * *x2", {turned, model.activations({2048, 64})})});
  model.output(sum);
  EXPECT_THAT(model.explain(), HasSubstr("as 1 kernel(s) and 0 external step(s). The kernels move 68 MB"));
}

TEST(Fusing, KeepsAValueInItsPaddedCopyAlone) {
  Model model;
  const Value x = model.activations({8192, 4095});
  const Value y = model("*x0 = scan_sum(*x1, along(1))", {x});
  model.output(y.pad({0, 0}, {0, 1}));
  model.output(model("*x0 = reduce_max(*x1, along(0))", {y}));
  EXPECT_THAT(model.explain(), HasSubstr("The kernels move 201 MB, and the temporaries share 0 bytes"));
}

TEST(Fusing, WorksOutOnlyTheElementsThatAreGathered) {
  Model model;
  const Value logits = model.activations({8192, 4096});
  const Value shifted = model("*x0 = *x1 - reduce_logsumexp(*x1, along(1))", {logits});
  model.output(model("*x0 = x1(i0, *x2)", {shifted, model.input({DType::i64, {8192}})}));
  EXPECT_THAT(model.explain(), HasSubstr("The kernels move 67 MB, and the temporaries share 33 kB"));
}

TEST(Fusing, SplitsAKernelAtTheLimitOfOperands) {
  Model model;
  Value sum = model.activations({1 << 20});
  for (int k = 0; k < 70; ++k) sum = model("*x0 = *x1 + *x2", {sum, model.activations({1 << 20})});
  model.output(sum);
  EXPECT_THAT(model.explain(), HasSubstr("there would be too many operands"));
  EXPECT_THAT(model.explain(), Not(HasSubstr("step 5")));
}

TEST(Fusing, LetsTemporariesShareMemory) {
  Model model;
  Value x = model.activations({1000, 1000});
  for (int k = 0; k < 6; ++k)
    x = model("*x0 = *x1 + 1", {model.external({}, {x}, {{DType::bf16, {1000, 1000}}})});
  model.output(x);
  EXPECT_THAT(
      model.explain(),
      HasSubstr(
          "6 kernel(s) and 6 external step(s). The kernels move 24 MB, and the temporaries share 4000 kB"));
}

TEST(Fusions, NameTheNodeThatIsAtFault) {
  Model model;
  const Value x = model.activations({4, 6});
  const Value y = model.activations({4, 5});
  EXPECT_ERROR(shape, "node 2 (sum): x2 has shape (4, 5)", model("*x0 = *x1 + *x2", {x, y}, {.name = "sum"}));
  EXPECT_ERROR(invalid_argument, "node 2 (call): value 1 is from another fusion",
               model("*x0 = *x1 + *x2", {x, Model().activations({4, 6})}));
  EXPECT_ERROR(invalid_argument, "takes 2 value(s)", model("*x0 = *x1 + *x2", {x}));
  EXPECT_ERROR(shape, "node 2 (concat): part 1 has shape (4, 5)", model.concat({x, y}, 0));
  EXPECT_ERROR(shape, "node 2 (reshape)", x.reshape({5, -1}));
  EXPECT_ERROR(shape, "reaches outside", x.as_strided({5, 6}, {6, 1}));
  EXPECT_ERROR(overlap, "node 2 (output)", model.output(x, {DType::bf16, {4, 6}, {1, 1}}));
  EXPECT_ERROR(type, "the value is bf16, but its layout is f32", model.output(x, {DType::f32, {4, 6}}));
  EXPECT_ERROR(invalid_argument, "has 1 result(s)", x[1]);
  model.update(x.slice(0, 0, 3), x.slice(0, 1, 4));
  EXPECT_ERROR(overlap, "an earlier node updates", model.update(x, x));
  EXPECT_ERROR(invalid_argument, "only an input", model.update(model("*x0 = *x1 + 1", {y}), y));
}

/// Takes away each row's least, and gives the sums of those rows in reverse.
Fusion with_dynamic_rows() {
  Model model;
  const Value x = model.input({DType::i32, {model.extent(2), 3}}, "x");
  const ScalarKernel lower("*x0 = s0 * (*x1 - reduce_min(*x1, along(1))) + extent(0)",
                           {.scalars = {DType::i32}});
  const Value lowered = model.call(lower, {x}, {.scalars = {model.scalar()}, .dtypes = {DType::i32}});
  model.output(
      model("*x0 = reduce_sum(*x1, along(1))", {lowered.flip(0)}, {.dtypes = {DType::i32}}).index(1, 0));
  model.update(x, lowered);
  return model;
}

using FusedPrograms = OnEachDevice;

TEST_P(FusedPrograms, RunAtAnyExtentsAfterSavingAndLoading) {
  const std::string saved = with_dynamic_rows().save();
  EXPECT_EQ(Fusion::load(saved).save(), saved);
  const Program program = Fusion::load(saved).compile(device(), {.alignment = 4});
  const Flat x(device(), Ints{1, 2, 3, 6, 4, 4, 0, 9, 0});
  const Flat sums(device(), Ints(3, -1));
  const Flat workspace(device(), Ints(program.workspace_size(3) + 1));
  program.run({{x.data(), sums.data()}, {10}, 3, workspace.data()});
  EXPECT_THAT(x.read(), ElementsAre(3, 13, 23, 23, 3, 3, 3, 93, 3));
  EXPECT_THAT(sums.read(), ElementsAre(99, 29, 39));
  program.run({{nullptr, nullptr}, {10}, 0});
  EXPECT_EQ(program.kernel_count(0), 0);

  sums.write(Ints(3, -1));
  EXPECT_ERROR(overlap, "to change an input, use update", program.run({{x.data(), x.data() + 8}, {10}, 3}));
  EXPECT_ERROR(invalid_argument, "node 0 (x) has a null pointer",
               program.run({{nullptr, sums.data()}, {10}, 3}));
  EXPECT_ERROR(type, "cannot hold", program.run({{x.data(), sums.data()}, {0.5}, 3}));
  EXPECT_ERROR(invalid_argument, "1 dynamic extent(s)", program.run({{x.data(), sums.data()}, {10}}));
  EXPECT_ERROR(shape, "node 0 (x)", program.run({{x.data(), sums.data()}, {10}, -1}));
  EXPECT_THAT(sums.read(), Each(-1));
}

TEST_P(FusedPrograms, GiveEmptyGroupsTheirValues) {
  Model model;
  const Value none = model("*x0 = *x1 + 1", {model.input({DType::i32, {3, 0}})});
  model.output(model("*x0 = reduce_prod(*x1 * *x2, along(1)) + *x2",
                     {none, model.input({DType::i32, {3, 1}})}, {.dtypes = {DType::i32}}));
  const Flat bias(device(), counting(3));
  const Flat out(device(), Ints(3));
  model.compile(device(), {.alignment = 4}).run({{nullptr, bias.data(), out.data()}});
  EXPECT_THAT(out.read(), ElementsAre(1, 2, 3));
}

INSTANTIATE_ON_CPU_AND_GPU(FusedPrograms);

TEST(SavedFusions, AreCasesToTheCommandLine) {
  const CommandLine shell;
  shell.write("rows.json", with_dynamic_rows().save());
  EXPECT_TRUE(shell("explain --fusion rows.json").is(0, "of node 0 (x)"));
  EXPECT_TRUE(shell("explain --fusion rows.json").is(0, "step_1, as a direct call"));
  EXPECT_TRUE(shell("source --fusion rows.json --only step_1 --kernel-only").is(0, "reduce_min("));
  shell.write("bad.json", R"({"nodes": [{"op": "flip", "inputs": [0], "numbers": [0]}]})");
  EXPECT_TRUE(
      shell("explain --fusion bad.json").is(1, "bad.json: node 0 (flip): it takes result 0 of node 0"));
  shell.write("later.json", R"({"version": 2, "nodes": []})");
  EXPECT_TRUE(shell("explain --fusion later.json").is(1, "has version 2"));
}

}  // namespace
}  // namespace scalarjit::test
