#include <gtest/gtest.h>

#include <array>

#include "capi/structs.hpp"
#include "scalarjit/scalarjit.h"

namespace scalarjit {
namespace {

TEST(CStrides, AreDeclaredInspectedAndGiven) {
  sj_kernel* kernel = nullptr;
  ASSERT_EQ(sj_kernel_create("*x0 = *x1", nullptr, &kernel), SJ_OK);
  const std::array<std::int64_t, 2> extents = {2, 3};
  const sj_layout matrix{SJ_I32, 2, extents.data(), nullptr, 0};
  const std::array layouts = {matrix, matrix};
  const sj_dynamic_axis columns{1, 9};
  std::array declared = {sj_dynamic_strides{0, SJ_STRIDES_DENSE, 0}, sj_dynamic_strides{1, 2, 8}};
  const sj_prepare_options options{&columns, 1, nullptr, 0, 0, declared.data(), 2};
  sj_op* op = nullptr;
  sj_inspection* seen = nullptr;
  EXPECT_EQ(sj_op_create(kernel, SJ_HOST, layouts.data(), 2, &options, &op), SJ_ERROR_INVALID_ARGUMENT);
  declared[1].rule = SJ_STRIDES_GIVEN;
  ASSERT_EQ(sj_op_create(kernel, SJ_HOST, layouts.data(), 2, &options, &op), SJ_OK) << sj_last_error();
  // Unless its strides vary, x0 overlaps itself at the largest extent.
  EXPECT_EQ(sj_inspect(kernel, layouts.data(), 2, "sm_90", &options, &seen), SJ_OK);
  sj_inspection_destroy(seen);

  std::array<std::int32_t, 8> in = {0, 1, 2, 3, 4, 5, 6, 7};
  std::array<std::int32_t, 4> out{};
  const std::array<void*, 2> pointers = {out.data(), in.data()};
  sj_run_arguments arguments = test::run_arguments(pointers, {}, {extents.data(), 1});
  EXPECT_EQ(sj_op_run(op, &arguments, nullptr), SJ_ERROR_INVALID_ARGUMENT);
  std::array<std::int64_t, 2> strides = {6, 2};
  arguments.strides = strides.data();
  arguments.stride_count = 2;
  EXPECT_EQ(sj_op_run(op, &arguments, nullptr), SJ_ERROR_SHAPE);
  strides[0] = 5;
  EXPECT_EQ(sj_op_run(op, &arguments, nullptr), SJ_OK);
  EXPECT_EQ(out, (std::array{0, 2, 5, 7}));
  sj_op_destroy(op);
  sj_kernel_destroy(kernel);
}

}  // namespace
}  // namespace scalarjit
