// The golden files hold the part of a source that follows the library. After a deliberate change, run the
// tests with SCALARJIT_UPDATE_GOLDEN=1 and read the difference.

#include "codegen/render.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "cases/case_file.hpp"
#include "compile/nvrtc.hpp"
#include "plan/broadcast.hpp"

namespace scalarjit {
namespace {

KernelSource rendered(const char* text, Span<Layout> layouts, Form form, const KernelOptions& options) {
  return render(
      *make_plan(make_call(read_expression(text, options), layouts), {{}, form, options.tuning}).spec);
}

void expect_golden(const std::string& name, const KernelSource& source) {
  const std::string path = SCALARJIT_SOURCE_DIR "/tests/codegen/golden/" + name + ".txt";
  const std::string own_part = source.text.substr(source.text.find("// ---- "));
  if (std::getenv("SCALARJIT_UPDATE_GOLDEN") != nullptr) std::ofstream(path) << own_part;
  EXPECT_EQ(own_part, read_text_file(path));
}

TEST(Render, MatchesTheGoldenSources) {
  const StridedShape matrix{4096, 4096};
  expect_golden("direct_bias_relu",
                rendered("float v = s0 * *x1 + *x2;\n*x0 = v > 0 ? v : 0;",
                         {{DType::f16, matrix}, {DType::f16, matrix}, {DType::f32, {4096}}}, Form::constant,
                         {.scalars = {DType::f32}, .tuning = {Schedule::direct, {1, 8}, 256}}));
  expect_golden("plain_gather",
                rendered("*x0 = x1[*x2 * 16 + i1]",
                         {{DType::f32, {8, 16}}, {DType::f32, {100, 16}}, {DType::i64, {8, 1}}},
                         Form::run_time, {.kinds = {OperandKind::out, OperandKind::raw}}));
  expect_golden("tiled_cast",
                rendered("*x0 = *x1", {{DType::bf16, matrix}, {DType::f32, matrix.permute({1, 0})}},
                         Form::constant, {.tuning = {Schedule::tiled, {64, 64}, 256}}));
}

TEST(Render, EachScheduleAndTypeFamilyCompilesForEachGeneration) {
  const StridedShape odd{1001, 333};
  const StridedShape turned = StridedShape{333, 1001}.permute({1, 0});
  const char* text =
      "*x0 = convert<bfloat16>(*x1 + *x2 * i); *x3 = *x4 ? *x5 : 0; *x6 = convert<int16_t>(*x7 + *x3)";
  const std::vector<Layout> layouts = {{DType::bf16, odd},   {DType::c128, turned}, {DType::f16, turned},
                                       {DType::f8e4m3, odd}, {DType::boolean, odd}, {DType::f8e5m2, turned},
                                       {DType::i16, odd},    {DType::f64, odd}};
  for (const Architecture architecture :
       {Architecture{75}, Architecture{80}, Architecture{90}, nvrtc_info().architectures.back()}) {
    for (const Schedule schedule : {Schedule::direct, Schedule::tiled}) {
      const Form form = architecture.capability % 20 == 0 ? Form::constant : Form::run_time;
      const std::string cubin = compile(nvrtc_recipe(rendered(text, layouts, form, {.tuning = {schedule}}),
                                                     architecture, NvrtcOutput::cubin));
      EXPECT_EQ(cubin.substr(1, 3), "ELF") << to_string(architecture) << " " << name_of(schedule);
    }
  }
}

}  // namespace
}  // namespace scalarjit
