#include <gtest/gtest.h>

#include <array>

#include "scalarjit/scalarjit.h"

namespace scalarjit {
namespace {

TEST(CStrides, AreDeclaredAndGivenAsOptions) {
  sj_kernel* kernel = nullptr;
  ASSERT_EQ(sj_kernel_create("*x0 = *x1", nullptr, &kernel), SJ_OK);
  const std::array<std::int64_t, 2> extents = {2, 3};
  const sj_layout matrix{SJ_I32, 2, extents.data(), nullptr, 0};
  const std::array layouts = {matrix, matrix};
  const sj_dynamic_axis columns{1, 9};
  const sj_prepare_options options{&columns, 1, nullptr, 0, 0};
  const std::array<std::int64_t, 4> pairs = {0, 0, 1, 8};
  std::array more = {sj_option{SJ_OPTION_DENSE_STRIDES, 0, pairs.data(), 1, nullptr},
                     sj_option{SJ_OPTION_GIVEN_STRIDES, 0, &pairs[2], 2, nullptr}};
  const sj_preparation preparation{kernel, layouts.data(), 2, &options, more.data(), 2};
  sj_op* op = nullptr;
  EXPECT_EQ(sj_op_create_all(SJ_HOST, &preparation, 1, &op), SJ_ERROR_INVALID_ARGUMENT);
  more[0].integer_count = 2;
  ASSERT_EQ(sj_op_create_all(SJ_HOST, &preparation, 1, &op), SJ_OK) << sj_last_error();

  std::array<std::int32_t, 8> in = {0, 1, 2, 3, 4, 5, 6, 7};
  std::array<std::int32_t, 4> out{};
  const std::array<void*, 2> pointers = {out.data(), in.data()};
  const sj_run_arguments arguments{pointers.data(), 2, nullptr, 0, extents.data(), 1, nullptr};
  std::array<std::int64_t, 2> strides = {6, 2};
  const sj_option given{SJ_OPTION_STRIDES, 0, strides.data(), 2, nullptr};
  EXPECT_EQ(sj_op_run(op, &arguments, nullptr), SJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(sj_op_run_ex(op, &arguments, &given, 1, nullptr), SJ_ERROR_SHAPE);
  strides[0] = 5;
  EXPECT_EQ(sj_op_run_ex(op, &arguments, &given, 1, nullptr), SJ_OK);
  EXPECT_EQ(out, (std::array{0, 2, 5, 7}));
  sj_op_destroy(op);
  sj_kernel_destroy(kernel);
}

}  // namespace
}  // namespace scalarjit
