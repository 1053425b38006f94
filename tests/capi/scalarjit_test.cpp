#include "scalarjit/scalarjit.h"

#include <array>
#include <memory>
#include <string>
#include <thread>

#include "capi/structs.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"
#include "support/devices.hpp"
#include "support/heap.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::Flat;
using test::Ints;
using KernelHandle = std::unique_ptr<sj_kernel, void (*)(sj_kernel*)>;

KernelHandle c_axpy() {
  const sj_kernel_options options = test::with_integer_scalar();
  sj_kernel* kernel = nullptr;
  EXPECT_EQ(sj_kernel_create("*x0 = s0 * *x1 + *x2", &options, &kernel), SJ_OK);
  return {kernel, sj_kernel_destroy};
}

testing::AssertionResult failed_with(sj_status expected, std::string_view cause, sj_status status) {
  if (status == expected && std::string(sj_last_error()).find(cause) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << ": " << sj_last_error();
}

constexpr std::array<std::int64_t, 2> two_by_three = {2, 3};
constexpr std::array<std::int64_t, 2> column_major = {1, 2};
constexpr sj_layout c_matrix{SJ_I32, 2, two_by_three.data(), nullptr, 0};
constexpr sj_layout c_transposed{SJ_I32, 2, two_by_three.data(), column_major.data(), 0};
constexpr sj_layout c_last_element{SJ_I32, 0, nullptr, nullptr, 5};
constexpr std::array c_layouts = {c_matrix, c_transposed, c_last_element};

class CInterface : public test::OnEachDevice {
 protected:
  static sj_device c_device() { return device().number(); }
};
INSTANTIATE_ON_CPU_AND_GPU(CInterface);

TEST_P(CInterface, ACoordinateOutOfRangeIsReportedOnce) {
  sj_kernel* created = nullptr;
  sj_kernel_options options{};
  options.out_of_range = SJ_OUT_OF_RANGE_REPORT;
  ASSERT_EQ(sj_kernel_create("*x0 = x1(i0, i1 + 1)", &options, &created), SJ_OK);
  const KernelHandle kernel(created, sj_kernel_destroy);
  const Flat out(device(), Ints(6, -1));
  const Flat in(device(), test::counting(6));
  const std::array<sj_tensor, 2> tensors = {
      {{out.data(), c_device(), c_matrix}, {in.data(), c_device(), c_matrix}}};
  sj_status status = sj_kernel_call(kernel.get(), tensors.data(), 2, nullptr, 0, nullptr);
  if (device().is_gpu()) {
    ASSERT_EQ(status, SJ_OK);
    status = sj_check_indices(c_device(), nullptr);
  }
  EXPECT_TRUE(failed_with(SJ_ERROR_INDEX, "coordinate 3 is out of range for axis 1 of x1", status));
  EXPECT_EQ(sj_check_indices(c_device(), nullptr), SJ_OK);
  EXPECT_EQ(out.read(), (Ints{1, 2, 0, 4, 5, 0}));
}

TEST(CNames, ReachErrorsAndTheIr) {
  std::array<const char*, 2> names = {"y", "x"};
  const char* const factor = "a";
  sj_kernel_options options = test::with_integer_scalar();
  options.operand_names = names.data();
  options.operand_name_count = names.size();
  options.scalar_names = &factor;
  options.scalar_name_count = 1;
  sj_kernel* created = nullptr;
  EXPECT_TRUE(failed_with(SJ_ERROR_COMPILE, "x gives only",
                          sj_kernel_create("y = a;\ny += x[1] + x", &options, &created)));
  EXPECT_EQ(sj_last_error_operand(), 1);
  const sj_text_place* place = sj_last_error_place();
  ASSERT_NE(place, nullptr);
  EXPECT_EQ(std::tuple(std::string(place->file), place->line, place->column), std::tuple("expression", 2, 6));

  ASSERT_EQ(sj_kernel_create("y = a * abs(x)", &options, &created), SJ_OK);
  const KernelHandle kernel(created, sj_kernel_destroy);
  sj_inspection* seen = nullptr;
  ASSERT_EQ(sj_inspect_call(kernel.get(), c_layouts.data(), 2, "sm_90", &seen), SJ_OK);
  EXPECT_NE(std::string(sj_inspection_ir(seen)).find("call abs"), std::string::npos);
  sj_inspection_destroy(seen);

  names[1] = nullptr;
  EXPECT_TRUE(failed_with(SJ_ERROR_INVALID_ARGUMENT, "operand_names[1]",
                          sj_kernel_create("y = 1", &options, &created)));
  EXPECT_EQ(sj_last_error_operand(), -1);
  EXPECT_EQ(sj_last_error_place(), nullptr);
}

TEST_P(CInterface, CallsAndRunsWithoutAllocating) {
  KernelHandle kernel = c_axpy();
  EXPECT_EQ(sj_kernel_operand_count(kernel.get()), 3U);
  EXPECT_EQ(sj_kernel_operand_kind(kernel.get(), 0), SJ_KIND_OUT);
  EXPECT_EQ(sj_kernel_operand_kind(kernel.get(), 3), SJ_KIND_AUTOMATIC);
  const Flat out(device(), Ints(6, 0));
  const Flat in(device(), test::counting(6));
  const std::array<sj_tensor, 3> tensors = {{{out.data(), c_device(), c_matrix},
                                             {in.data(), c_device(), c_transposed},
                                             {in.data(), c_device(), c_last_element}}};
  sj_scalar scalar{SJ_I64, {10}};
  ASSERT_EQ(sj_kernel_call(kernel.get(), tensors.data(), 3, &scalar, 1, nullptr), SJ_OK);

  const sj_dynamic_axis rows{0, 2};
  const sj_prepare_options options{&rows, 1, nullptr, 0, 0, nullptr, 0};
  sj_op* op = nullptr;
  ASSERT_EQ(sj_op_create(kernel.get(), c_device(), c_layouts.data(), 3, &options, &op), SJ_OK);
  const std::array<void*, 3> pointers = {out.data(), in.data(), in.data()};
  const std::int64_t extent = 1;
  const sj_run_arguments arguments = test::run_arguments(pointers, {&scalar, 1}, {&extent, 1});

  const std::int64_t allocations = test::allocations_by_this_thread();
  EXPECT_EQ(sj_kernel_call(kernel.get(), tensors.data(), 3, &scalar, 1, nullptr), SJ_OK);
  kernel.reset();
  scalar = {SJ_F64, {.f64 = -1}};
  EXPECT_EQ(sj_op_run(op, &arguments, nullptr), SJ_OK);
  EXPECT_EQ(test::allocations_by_this_thread(), allocations);
  EXPECT_EQ(out.read(), (Ints{5, 3, 1, 15, 35, 55}));
  sj_op_destroy(op);
}

TEST_P(CInterface, FillsAndCopiesOverlappingViews) {
  const sj_overlap overlap{0, 1};
  const sj_prepare_options options{nullptr, 0, &overlap, 1, 0, nullptr, 0};
  sj_op* op = nullptr;
  ASSERT_EQ(sj_op_create_copy(c_device(), &c_matrix, &c_transposed, &options, &op), SJ_OK);
  sj_buffer* workspace = nullptr;
  ASSERT_EQ(sj_buffer_create(c_device(), sj_op_workspace_size(op), nullptr, &workspace), SJ_OK);

  const Flat memory(device(), test::counting(6));
  const std::array<void*, 2> pointers = {memory.data(), memory.data()};
  sj_run_arguments arguments = test::run_arguments(pointers);
  arguments.workspace = sj_buffer_data(workspace);
  EXPECT_EQ(sj_op_run(op, &arguments, nullptr), SJ_OK);
  const sj_tensor last{memory.data(), c_device(), c_last_element};
  const sj_scalar nine{SJ_U64, {.u64 = 9}};
  EXPECT_EQ(sj_fill(&last, &nine, nullptr), SJ_OK);

  Ints result(6);
  const sj_tensor on_host{result.data(), SJ_HOST, c_matrix};
  const sj_tensor on_device{memory.data(), c_device(), c_matrix};
  EXPECT_EQ(sj_copy(&on_host, &on_device, nullptr, 1), SJ_OK);
  EXPECT_EQ(sj_synchronize(c_device(), nullptr), SJ_OK);
  EXPECT_EQ(result, (Ints{0, 2, 4, 1, 3, 9}));
  sj_buffer_destroy(workspace);
  sj_op_destroy(op);
}

TEST(CInspection, ShowsThePlanAndTheSource) {
  EXPECT_STREQ(sj_version(), version());
  const KernelHandle kernel = c_axpy();
  std::array<sj_inspection*, 2> both{};
  ASSERT_EQ(sj_inspect(kernel.get(), c_layouts.data(), 3, "sm_90", nullptr, &both[0]), SJ_OK);
  ASSERT_EQ(sj_inspect_call(kernel.get(), c_layouts.data(), 3, "sm_90", &both[1]), SJ_OK);
  for (sj_inspection* seen : both) {
    EXPECT_EQ(sj_inspection_schedule(seen), SJ_SCHEDULE_DIRECT);
    EXPECT_NE(std::string(sj_inspection_source(seen)).find("*x0 = s0 * *x1 + *x2"), std::string::npos);
    EXPECT_STRNE(sj_inspection_reason(seen), "");
    EXPECT_STRNE(sj_inspection_signature(seen), "");
    sj_inspection_destroy(seen);
  }
}

TEST_P(CInterface, Reduces) {
  const std::int64_t axis = SJ_ALL_AXES;
  sj_kernel_options options{};
  options.reduce_axes = &axis;
  options.reduce_axis_count = 1;
  options.batch_invariant = 1;
  sj_kernel* created = nullptr;
  ASSERT_EQ(sj_kernel_create("*x0 = reduce_sum(*x1)", &options, &created), SJ_OK);
  const KernelHandle kernel(created, sj_kernel_destroy);
  const Flat out(device(), Ints(6));
  const Flat in(device(), test::counting(6));
  const std::array<sj_tensor, 2> tensors = {
      {{out.data(), c_device(), c_last_element}, {in.data(), c_device(), c_matrix}}};
  EXPECT_EQ(sj_kernel_call(kernel.get(), tensors.data(), 2, nullptr, 0, nullptr), SJ_OK);
  EXPECT_EQ(out.read()[5], 15);
}

TEST(CInspection, FollowsATuningAndAStatedShape) {
  const sj_kind raw_out = SJ_KIND_RAW_OUT;
  sj_kernel_options options{};
  options.kinds = &raw_out;
  options.kind_count = 1;
  options.schedule = SJ_SCHEDULE_TILED;
  options.threads = 64;
  sj_kernel* kernel = nullptr;
  ASSERT_EQ(sj_kernel_create("x0[i] = *x1", &options, &kernel), SJ_OK);
  const std::array<std::int64_t, 3> extents = {100, 2, 3};
  sj_kernel* shaped = nullptr;
  ASSERT_EQ(sj_kernel_with_shape(kernel, extents.data(), 3, &shaped), SJ_OK);
  sj_kernel_destroy(kernel);

  sj_inspection* seen = nullptr;
  ASSERT_EQ(sj_inspect(shaped, c_layouts.data(), 2, "sm_90", nullptr, &seen), SJ_OK) << sj_last_error();
  const ScalarKernel same("x0[i] = *x1",
                          {.kinds = {OperandKind::raw_out}, .tuning = {Schedule::tiled, {}, 64}});
  const Layout transposed{DType::i32, {two_by_three, column_major}};
  EXPECT_EQ(sj_inspection_source(seen),
            same.with_shape(extents).inspect({transposed, transposed}, "sm_90").source);
  sj_inspection_destroy(seen);
  sj_kernel_destroy(shaped);

  const auto refuses = [&](std::string_view cause, auto member, int value) {
    sj_kernel_options wrong{};
    wrong.*member = value;
    return failed_with(SJ_ERROR_INVALID_ARGUMENT, cause, sj_kernel_create("*x0 = 1", &wrong, &kernel));
  };
  EXPECT_TRUE(refuses("259 is not one of the SJ_SCHEDULE", &sj_kernel_options::schedule, 259));
  EXPECT_TRUE(refuses("2 is not one of the SJ_OUT_OF_RANGE", &sj_kernel_options::out_of_range, 2));
  EXPECT_TRUE(refuses("'tile'", &sj_kernel_options::tile_rank, 1));
}

TEST(CErrors, ComeAsAStatusAndAMessageOfTheirOwnThread) {
  const KernelHandle kernel = c_axpy();
  sj_kernel* refused = kernel.get();
  EXPECT_TRUE(failed_with(SJ_ERROR_COMPILE, "never closed", sj_kernel_create("*x0 = (", nullptr, &refused)));
  EXPECT_EQ(refused, nullptr);
  std::thread([] { EXPECT_STREQ(sj_last_error(), ""); }).join();

  constexpr sj_status invalid = SJ_ERROR_INVALID_ARGUMENT;
  EXPECT_TRUE(failed_with(invalid, "'expression'", sj_kernel_create(nullptr, nullptr, &refused)));
  EXPECT_TRUE(failed_with(invalid, "handle", sj_kernel_create("*x0 = 1", nullptr, nullptr)));
  EXPECT_TRUE(failed_with(invalid, "'kernel'", sj_kernel_call(nullptr, nullptr, 0, nullptr, 0, nullptr)));
  EXPECT_TRUE(
      failed_with(invalid, "'operands'", sj_kernel_call(kernel.get(), nullptr, 3, nullptr, 0, nullptr)));
  EXPECT_TRUE(
      failed_with(SJ_ERROR_LIMIT, "33", sj_kernel_call(kernel.get(), nullptr, 33, nullptr, 0, nullptr)));
  EXPECT_TRUE(failed_with(invalid, "device -3", sj_synchronize(-3, nullptr)));

  const auto fill_with = [](sj_layout layout, sj_dtype scalar_type = SJ_I64) {
    const sj_tensor tensor{nullptr, SJ_HOST, layout};
    const sj_scalar scalar{scalar_type, {0}};
    return sj_fill(&tensor, &scalar, nullptr);
  };
  EXPECT_TRUE(failed_with(SJ_ERROR_TYPE, "259", fill_with({256 + SJ_I32, 0, nullptr, nullptr, 0})));
  EXPECT_TRUE(failed_with(SJ_ERROR_SHAPE, "rank -1", fill_with({SJ_I32, -1, nullptr, nullptr, 0})));
  EXPECT_TRUE(failed_with(invalid, "'extents'", fill_with({SJ_I32, 1, nullptr, nullptr, 0})));
  EXPECT_TRUE(failed_with(SJ_ERROR_TYPE, "sj_scalar", fill_with(c_matrix, SJ_F32)));
  EXPECT_TRUE(failed_with(invalid, "null pointer", fill_with(c_matrix)));
}

}  // namespace
}  // namespace scalarjit
