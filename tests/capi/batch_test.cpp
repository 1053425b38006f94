#include <gmock/gmock.h>

#include <vector>

#include "capi/structs.hpp"
#include "scalarjit/scalarjit.h"

namespace scalarjit {
namespace {

TEST(CBatch, RunsDirectlyAndPreparedWithAScalarForEachItem) {
  constexpr int count = 40;
  const sj_kernel_options options = test::with_integer_scalar();
  sj_kernel* kernel = nullptr;
  ASSERT_EQ(sj_kernel_create("*x0 += *x1 * s0", &options, &kernel), SJ_OK);

  std::vector<std::int32_t> out(count);
  std::int32_t one = 1;
  const sj_layout element{SJ_I32, 0, nullptr, nullptr, 0};
  std::vector<sj_tensor> tensors;
  std::vector<sj_scalar> scalars;
  std::vector<void*> pointers;
  for (int k = 0; k < count; ++k) {
    tensors.insert(tensors.end(), {{&out[k], SJ_HOST, element}, {&one, SJ_HOST, element}});
    pointers.insert(pointers.end(), {&out[k], &one});
    scalars.push_back({SJ_I64, {k}});
  }
  std::vector<sj_batch_item> items(count);
  for (std::size_t k = 0; k < items.size(); ++k) items[k] = {&tensors[2 * k], 2, &scalars[k], 1};
  items[0].scalar_count = 0;
  EXPECT_EQ(sj_kernel_call_batch(kernel, items.data(), count, &scalars[7], 1, nullptr), SJ_OK);
  items[5].operands = nullptr;
  EXPECT_EQ(sj_kernel_call_batch(kernel, items.data(), count, &scalars[7], 1, nullptr),
            SJ_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(sj_last_error(), testing::StartsWith("item 5: "));

  const std::vector<sj_layout> layouts(pointers.size(), element);
  sj_preparation preparation{kernel, layouts.data(), layouts.size() - 1, nullptr};
  sj_op* op = nullptr;
  EXPECT_EQ(sj_op_create_batch(SJ_HOST, &preparation, &op), SJ_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(sj_last_error(), testing::StartsWith("item 39: "));
  ++preparation.layout_count;
  ASSERT_EQ(sj_op_create_batch(SJ_HOST, &preparation, &op), SJ_OK);
  const sj_run_arguments arguments = test::run_arguments(pointers, scalars);
  EXPECT_EQ(sj_op_run(op, &arguments, nullptr), SJ_OK);
  for (int k = 0; k < count; ++k) EXPECT_EQ(out[k], k == 0 ? 7 : 2 * k);
  sj_op_destroy(op);
  sj_kernel_destroy(kernel);
}

}  // namespace
}  // namespace scalarjit
