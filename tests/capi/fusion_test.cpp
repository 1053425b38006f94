#include <gmock/gmock.h>

#include <array>

#include "capi/structs.hpp"
#include "scalarjit/scalarjit_fusion.h"

namespace scalarjit::test {
namespace {

int double_each(void* calls, const sj_tensor* inputs, size_t /*input_count*/, const sj_tensor* results,
                size_t /*result_count*/, void* /*stream*/) {
  const sj_layout& from = inputs[0].layout;
  for (std::int64_t k = 0; k < from.extents[0]; ++k)
    static_cast<int*>(results[0].data)[k] =
        2 * static_cast<int*>(inputs[0].data)[from.offset + k * from.strides[0]];
  return (*static_cast<int*>(calls))++;
}

TEST(CFusion, RunsAKernelAndAnExternalStep) {
  sj_fusion* fusion = nullptr;
  ASSERT_EQ(sj_fusion_create(&fusion), SJ_OK);
  sj_extent count{};
  sj_node_scalar amount{};
  ASSERT_EQ(sj_fusion_extent(fusion, 8, &count), SJ_OK);
  ASSERT_EQ(sj_fusion_scalar(fusion, &amount), SJ_OK);
  const sj_dynamic_layout line = {SJ_I32, 1, &count, nullptr, {}};
  const sj_kernel_options options = with_integer_scalar();
  sj_kernel* add = nullptr;
  ASSERT_EQ(sj_kernel_create("*x0 = *x1 + s0", &options, &add), SJ_OK);

  int calls = 0;
  sj_value value{};
  const sj_extent axis{};
  for (const sj_node_op op : {SJ_NODE_INPUT, SJ_NODE_CALL, SJ_NODE_FLIP, SJ_NODE_EXTERNAL, SJ_NODE_OUTPUT}) {
    const sj_value input = value;
    sj_node node{};
    node.op = op;
    node.inputs = &input;
    node.input_count = op == SJ_NODE_INPUT ? 0 : 1;
    node.numbers = &axis;
    node.layouts = &line;
    node.scalars = &amount;
    node.number_count = node.layout_count = node.scalar_count = 1;
    node.kernel = add;
    node.external = double_each;
    node.context = &calls;
    ASSERT_EQ(sj_fusion_add(fusion, &node, &value), SJ_OK) << sj_last_error();
  }
  sj_node wrong{};
  wrong.op = SJ_NODE_SLICE;
  EXPECT_EQ(sj_fusion_add(fusion, &wrong, nullptr), SJ_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(sj_last_error(), testing::HasSubstr("node 5 (slice)"));

  sj_program* program = nullptr;
  ASSERT_EQ(sj_program_create(fusion, SJ_HOST, nullptr, &program), SJ_OK) << sj_last_error();
  const char* text = nullptr;
  ASSERT_EQ(sj_fusion_save(fusion, &text), SJ_OK);
  EXPECT_THAT(text, testing::HasSubstr(R"("op":"external")"));
  sj_kernel_destroy(add);
  sj_fusion_destroy(fusion);
  ASSERT_EQ(sj_program_explain(program, &text), SJ_OK);
  EXPECT_THAT(text, testing::HasSubstr("1 kernel(s) and 1 external"));

  std::array in = {1, 2, 3};
  std::array<int, 3> out{};
  const std::int64_t extent = 3;
  std::size_t bytes = 0;
  EXPECT_EQ(sj_program_workspace_size(program, &extent, 1, &bytes), SJ_OK);
  EXPECT_EQ(bytes, 256);
  const std::array<void*, 2> pointers = {in.data(), out.data()};
  const std::array scalars = {sj_scalar{SJ_I64, {10}}};
  const sj_run_arguments arguments = run_arguments(pointers, scalars, extent);
  EXPECT_EQ(sj_program_run(program, &arguments, nullptr), SJ_OK) << sj_last_error();
  EXPECT_THAT(out, testing::ElementsAre(26, 24, 22));
  EXPECT_EQ(sj_program_run(program, &arguments, nullptr), SJ_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(sj_last_error(), testing::HasSubstr("status 1"));
  sj_program_destroy(program);
}

}  // namespace
}  // namespace scalarjit::test
