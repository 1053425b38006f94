// Runs the recipes of the manual and of tools/cases, as they are written there, on values at the edges.

#include <gmock/gmock.h>

#include <cmath>
#include <deque>
#include <filesystem>
#include <set>
#include <sstream>

#include "cases/case_file.hpp"
#include "cases/input_file.hpp"
#include "conformance/buffer.hpp"
#include "conformance/reference.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"

namespace scalarjit::test {
namespace {

using Reals = std::vector<double>;

/// A text, and the names of its operands and then its scalars, if it has any.
struct NamedText {
  std::string text;
  std::vector<std::string> names{};

  NamedText(std::string own_text, std::vector<std::string> own_names = {})
      : text(std::move(own_text)), names(std::move(own_names)) {}
  auto operator<=>(const NamedText&) const = default;  // NOLINT(modernize-use-nullptr)
};
using Texts = std::set<NamedText>;

/// The text between `before` and `after` that first follows `label` on a page.
std::string quoted(const std::string& page, const std::string& label, const std::string& before,
                   const std::string& after) {
  const std::string text = read_text_file(SCALARJIT_SOURCE_DIR "/docs/" + page);
  const std::string rest = text.substr(text.find(label)).substr(label.size());
  const std::size_t start = rest.find(before) + before.size();
  return rest.substr(start, rest.find(after, start) - start);
}

std::string in_table(const std::string& page, const std::string& task) {
  return quoted(page, "| " + task, "| `", "`");
}
/// A row of docs/recipes.md, whose names each end a part of its second column.
NamedText recipe_for(const std::string& task) {
  std::istringstream operands(quoted("recipes.md", "| " + task, "| ", " |"));
  std::vector<std::string> names;
  for (std::string part; std::getline(operands, part, ',');)
    names.push_back(part.substr(part.rfind(' ') + 1));
  return {in_table("recipes.md", task), names};
}
std::string in_example(const std::string& page, const std::string& name) {
  return quoted(page, " " + name + "(", "\"", "\"");
}

/// These texts, and those of the cases in tools/cases that have this `op` or name.
Texts with_suites(const std::string& op, Texts texts = {}) {
  static const std::vector<Case> cases = [] {
    std::vector<Case> all;
    for (const auto& file : std::filesystem::directory_iterator(SCALARJIT_SOURCE_DIR "/tools/cases"))
      std::ranges::move(read_cases(file.path()), std::back_inserter(all));
    return all;
  }();
  int found = 0;
  for (const Case& item : cases) {
    if (item.op != op && item.name != op) continue;
    texts.insert(item.expression);
    ++found;
  }
  EXPECT_GT(found, 0) << op;
  return texts;
}

/// An input's values, or those that an output should end with.
struct Sample {
  Reals values;
  StridedShape shape{std::ssize(values)};
  DType dtype = DType::f32;
};

/// Rows of equal length.
Sample rows_of(std::int64_t rows, const Reals& values, DType dtype = DType::f32) {
  return {values, {rows, std::ssize(values) / rows}, dtype};
}

class Recipes : public OnEachDevice {
 protected:
  /// The outputs come first and start as zeros. A text that reduces does so along axis 1.
  static void expect(const Texts& texts, const std::vector<Sample>& outputs,
                     const std::vector<Sample>& inputs, const KernelOptions& common = {},
                     Span<std::int64_t> stated_shape = {}) {
    for (const auto& [text, names] : texts) {
      KernelOptions options = common;
      options.out_of_range = OutOfRange::report;
      if (!names.empty()) {
        const auto scalars = names.end() - std::ssize(options.scalars);
        options.operand_names.assign(names.begin(), scalars);
        options.scalar_names.assign(scalars, names.end());
      }
      if (text.find("reduce_") != std::string::npos && options.reduce_axes.empty()) options.reduce_axes = {1};
      std::deque<Buffer> buffers;
      std::vector<TensorView> views;
      for (const std::vector<Sample>* list : {&outputs, &inputs}) {
        for (const auto& [values, shape, dtype] : *list) {
          std::vector<std::byte> bytes(values.size() * size_of(dtype));
          for (std::size_t k = 0; k < values.size() && list == &inputs; ++k)
            write_element(dtype, &bytes[k * size_of(dtype)], {values[k], 0, DType::f64});
          views.push_back({buffers.emplace_back(device(), bytes).data(), dtype, shape, device()});
        }
      }
      const ScalarKernel kernel(text, options);
      (stated_shape.empty() ? kernel : kernel.with_shape(stated_shape))(
          views, std::vector<Scalar>(options.scalars.size(), 2));
      check_indices(device());
      for (std::size_t k = 0; k < outputs.size(); ++k) expect_near(text, outputs[k], buffers[k].bytes());
    }
  }

  static void expect_near(const std::string& text, const Sample& expected,
                          const std::vector<std::byte>& bytes) {
    const double tolerance = expected.dtype == DType::f64 ? 1e-14 : 2e-6;
    for (std::size_t k = 0; k < expected.values.size(); ++k) {
      const double wanted = expected.values[k];
      const auto found =
          static_cast<double>(read_element(expected.dtype, &bytes[k * size_of(expected.dtype)]).real);
      EXPECT_THAT(found, testing::NanSensitiveDoubleNear(
                             wanted, std::isfinite(wanted) ? tolerance * std::abs(wanted) : 0))
          << "element " << k << " of " << text;
    }
  }

  static constexpr double inf = INFINITY;
  static constexpr double nan = NAN;
  const double ln2 = std::log(2.0);
  const Sample logits = rows_of(5, {1e8, 1e8, -3e38, -3e38, 5, -inf, 1, nan, -inf, -inf});
  static inline const std::string page = "reductions.md";
};

TEST_P(Recipes, Softmaxes) {
  const std::string softmax = in_example(page, "softmax");
  expect(with_suites("softmax", {softmax}), {rows_of(5, {0.5, 0.5, 0.5, 0.5, 1, 0, nan, nan, nan, nan})},
         {logits});
  expect({softmax}, {rows_of(1, Reals(3, 1.0 / 3), DType::f64)}, {rows_of(1, Reals(3, 1e300), DType::f64)});
  expect({recipe_for("Softmax with a mask")}, {rows_of(1, {0.5, 0, 0, 0.5})},
         {rows_of(1, {60000, nan, inf, 60000}, DType::f16), rows_of(1, {1, 0, 0, 1}, DType::boolean)});
  expect(with_suites("log_softmax", {recipe_for("Log-softmax")}),
         {rows_of(5, {-ln2, -ln2, -ln2, -ln2, 0, -inf, nan, nan, nan, nan})}, {logits});
  expect(with_suites("logsumexp"), {{{1e8, -3e38, 5, nan, -inf}}}, {logits});
  expect(with_suites("softmax_backward"), {rows_of(2, {-0.5, 0.5, nan, nan})},
         {rows_of(2, Reals(4, 0.5)), rows_of(2, {1, 3, nan, 0})});
}

TEST_P(Recipes, CrossEntropy) {
  const Texts by_mask = {recipe_for("Cross-entropy")};
  const Texts by_lookup = {recipe_for("Cross-entropy that")};
  const Sample labels = rows_of(5, {1, -100, 1, 0, -100}, DType::i64);
  const Sample losses{{ln2, 0, inf, nan, 0}};
  expect(by_mask, {losses}, {logits, labels});
  expect(by_lookup, {losses}, {logits, logits, labels});
  const Sample no_classes = rows_of(5, {2, -1, 2, 2, 2}, DType::i64);
  expect(by_mask, {{Reals(5, nan)}}, {logits, no_classes});
  EXPECT_ERROR(index, "axis 1 of logits", expect(by_lookup, {losses}, {logits, logits, no_classes}));
}

TEST_P(Recipes, Norms) {
  const Sample values = rows_of(3, {60000, -60000, 0, 0, 1, nan}, DType::f16);
  const Sample weights{{2, 3}};
  const Sample normalised = rows_of(3, {2, -3, 0, 0, nan, nan});
  expect(with_suites("rms_norm", {recipe_for("RMSNorm")}), {normalised}, {values, weights});
  expect(with_suites("add_rms_norm", {recipe_for("A residual")}),
         {normalised, rows_of(3, {120000, -120000, 0, 0, 2, nan})}, {values, values, weights});
  const Sample far = rows_of(3, {1e7 + 1024, 1e7 - 1024, 7, 7, 1, inf});
  expect(with_suites("layer_norm", {recipe_for("Layer norm")}), {rows_of(3, {3, -2, 1, 1, nan, nan})},
         {far, weights, {{1, 1}}});
  expect(with_suites("mean_var", {recipe_for("Batch statistics")}),
         {{{1e7, 7, inf}}, {{1024 * 1024, 0, nan}}}, {far});
  expect(with_suites("norm"), {{{60000 * std::sqrt(2), 0, nan}}}, {values});
}

TEST_P(Recipes, Quantisations) {
  expect(with_suites("quantize", {recipe_for("fp8 for each token")}),
         {rows_of(4, {nan, nan, nan, 0, 0, 0, 448, -224, 0, 0, nan, 0}, DType::f8e4m3),
          {{nan, 1e-12 / 448, 3e38 / 448, inf}}},
         {rows_of(4, {1, nan, -2, 0, 0, 0, 3e38, -1.5e38, 1, 1, inf, 2})});
  expect({in_example("vocabulary.md", "quantize")}, {{{127, -128, 0, 2}, {4}, DType::i8}},
         {{{1e9, -inf, nan, 5}}, {{2}}});

  // The pair and the scale are read as their bits.
  Texts packs;
  for (const auto& [text, names] :
       with_suites("bf16_to_mxfp4", {quoted("vocabulary.md", " pack(", "R\"(", ")\"")})) {
    std::string own = "f4e2m1x2 pair; f8e8m0 power;\n" + text + "\n*x0 = pair.bits; *x1 = power.bits;";
    own.replace(own.find("*x0"), 3, "pair").replace(own.find("*x1"), 3, "power");
    packs.insert(own);
  }
  expect(packs, {{{0xF2, 0, 0x77, 0x77}, {4}, DType::u8}, {{127, 0, 255, 255}, {4}, DType::u8}},
         {rows_of(4, {1, 0, nan, inf}), rows_of(4, {-7.9, 0, 1, 1})});
}

TEST_P(Recipes, ExtremesAndActivations) {
  expect(with_suites("argmax", {recipe_for("Greedy")}), {{{0, 0, 0, 1, 0}, {5}, DType::i64}}, {logits});
  expect(with_suites("max", {recipe_for("2x2 pooling")}), {{{1e8, -3e38, 5, nan, -inf}}}, {logits});
  const Sample edges{{nan, inf, -200, 200, 0}};
  const Sample one{{1}};
  const Sample zero{{0}};
  const Sample rectified{{nan, inf, 0, 200, 0}};
  expect(with_suites("scale_shift"), {rectified}, {edges, one, zero});
  expect({in_example("vocabulary.md", "relu6")}, {{{nan, 6, 0, 6, 0}}}, {edges});
  expect({in_example("vocabulary.md", "silu")}, {rectified}, {edges});
  expect(with_suites("swiglu"), {rectified}, {edges, one});
  expect(with_suites("bias_gelu"), {rectified}, {edges, zero});
}

TEST_P(Recipes, GathersScattersAndWindows) {
  const auto recipe = [](const char* task) { return Texts{recipe_for(task)}; };
  const Sample table = rows_of(2, {1, nan, -inf, 4});
  const Sample places = rows_of(2, {1, 0}, DType::i32);
  const Sample swapped = rows_of(2, {-inf, 4, 1, nan});
  expect(recipe("Take along"), {rows_of(2, {nan, -inf})}, {table, places});
  expect(recipe("Look up each"), {{{nan, 1}}}, {{{1, nan}}, {{1, 0}, {2}, DType::u8}});
  expect(recipe("Put rows"), {swapped}, {table, places});
  expect(recipe("Add rows"), {rows_of(2, {0, 0, -inf, nan})}, {table, rows_of(2, {1, 1}, DType::i32)});
  expect(recipe("Histogram"), {{{0, 5000}}}, {{Reals(5000, 1), {5000}, DType::u8}});
  Reals pages(32);
  pages[17] = 6;
  expect(recipe("Write a paged"), {{pages, {2, 1, 16, 1}}},
         {{{nan, 3}, {2, 1, 1}}, {{-1, 17}, {2, 1, 1}, DType::i32}}, {.scalars = {DType::f32}});
  expect(recipe("Read one through"), {{{0, 6}, {2, 1, 1}}}, {{pages, {2, 1, 16, 1}}, {{1}, {1}, DType::i32}});
  expect(recipe("Embedding bag"), {rows_of(1, {-inf, 8})}, {table, {{1, 1}, {1, 2, 1}, DType::i32}}, {},
         {1, 2, 2});
  expect(recipe("Embedding bag"), {rows_of(1, {0, 0})}, {table, {{}, {1, 0, 1}, DType::i32}}, {}, {1, 0, 2});
  Reals padded(25);
  padded[12] = inf;
  expect(recipe("Pad with zeros"), {rows_of(5, padded)}, {rows_of(1, {inf})});
  expect(recipe("Pad by mirroring"), {rows_of(5, Reals(25, inf))}, {rows_of(1, {inf})});
  expect(recipe("Roll"), {swapped}, {table});
  expect(recipe("Upsample"), {rows_of(2, {1, 1, nan, nan, 1, 1, nan, nan})}, {rows_of(1, {1, nan})});
}

TEST_P(Recipes, Scans) {
  const auto recipe = [](const char* task) { return Texts{in_table("scans.md", task)}; };
  expect(recipe("Compaction"), {{{nan, 4, 0, 0}}, {{2}, {1}, DType::i64}},
         {{{1, nan, 3, 4}}, {{0, 7, 0, 1}, {4}, DType::u8}},
         {.operand_names = {"packed", "count", "x", "keep"}});
  expect(recipe("Sampling"), {{{1, 3, 3, 0}, {4}, DType::i64}},
         {rows_of(4, {-inf, 1e8, -inf, 1e8, -inf, 5, -inf, 5, 0, 0, 0, 0, 0, -inf, -inf, -inf}),
          rows_of(4, {0, 0.5, 0.99999994, 0.99999994})},
         {.operand_names = {"token", "x", "u"}});
  expect(recipe("The last valid"), {{{-1, 1, 1, 3}, {4}, DType::i64}}, {{{nan, 0, nan, inf}}},
         {.operand_names = {"last", "x"}});
  expect({in_example("scans.md", "starts")}, {{{0, 3, 4}, {3}, DType::i64}}, {{{3, 1, 4}, {3}, DType::u8}},
         {.operand_names = {"y", "x"}});
  expect({in_example("scans.md", "recurrence")}, {rows_of(1, {1, 5, 1, -2})},
         {rows_of(1, {9, 2, 0, -3}), rows_of(1, {1, 3, 1, 1})},
         {.preamble = quoted("scans.md", " recurrence(", "R\"(", ")\""), .operand_names = {"h", "a", "b"}});
}

TEST_P(Recipes, GradientsOfNorms) {
  const Sample x = rows_of(2, {3000, 4000, -4000, 3000});
  const Sample g = rows_of(2, {1, 0, 0, 2});
  const double r = 1 / std::sqrt(12.5e6);
  expect({in_table(page, "RMSNorm's backward")},
         {rows_of(2, {1.28 * r, -0.96 * r, 2.88 * r, 3.84 * r}), {{3000 * r, 6000 * r}}}, {g, x, {{2, 3}}},
         {.operand_names = {"dx", "dw", "g", "x", "w"}});
  const Sample four = rows_of(1, {1024, 1024, -1024, -1024});
  expect({in_table(page, "A layer norm's backward")},
         {rows_of(1, {1 / 1024.0, -1 / 1024.0, 0, 0}), {{1, 0, 0, 0}}, {{1, 0, 0, 0}}},
         {rows_of(1, {1, 0, 0, 0}), four, {{2, 2, 2, 2}}},
         {.operand_names = {"dx", "dw", "db", "g", "x", "w"}});
}

INSTANTIATE_ON_EACH_DEVICE(Recipes);

}  // namespace
}  // namespace scalarjit::test
