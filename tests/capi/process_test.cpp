// The parts of the C interface that reach beyond one kernel.

#include <gmock/gmock.h>

#include <array>
#include <string>

#include "capi/structs.hpp"
#include "scalarjit/scalarjit.h"
#include "support/cuda_graph.hpp"
#include "support/devices.hpp"
#include "support/fake_driver.hpp"
#include "support/scoped_settings.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using testing::HasSubstr;

constexpr std::int64_t four_elements = 4;
constexpr sj_layout c_vector{SJ_I32, 1, &four_elements, nullptr, 0};

sj_option integer_option(sj_option_name name, std::int64_t value) { return {name, value, nullptr}; }

/// Adds s0 to x0.
struct CAddition {
  CAddition() {
    const sj_kernel_options options = test::with_integer_scalar();
    EXPECT_EQ(sj_kernel_create("*x0 += s0", &options, &kernel), SJ_OK);
  }
  CAddition(const CAddition&) = delete;
  CAddition& operator=(const CAddition&) = delete;
  ~CAddition() { sj_kernel_destroy(kernel); }

  sj_kernel* kernel = nullptr;
};

TEST(CProcess, ChangesAllOfAListOfSettingsOrNone) {
  const test::ScopedSettings scope;
  std::array changes = {sj_option{SJ_SETTING_DUMP_DIR, 0, "dump"}, integer_option(SJ_SETTING_CACHE_MAX_MB, 7),
                        integer_option(SJ_SETTING_LOG_LEVEL, 9)};
  EXPECT_EQ(sj_set_settings(changes.data(), 3), SJ_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(sj_last_error(), HasSubstr("SJ_SETTING_LOG_LEVEL is 9"));
  EXPECT_EQ(settings().dump_dir, "");
  changes[2].integer = SJ_LOG_ERROR;
  ASSERT_EQ(sj_set_settings(changes.data(), 3), SJ_OK);
  EXPECT_EQ(settings().cache_max_mb, 7);
  EXPECT_EQ(settings().log_level, LogLevel::error);

  sj_option value{};
  for (sj_option_name name = SJ_SETTING_CACHE_DIR; name <= SJ_SETTING_BACKGROUND_COMPILE; ++name) {
    ASSERT_EQ(sj_get_setting(name, &value), SJ_OK);
    EXPECT_EQ(sj_set_settings(&value, 1), SJ_OK) << name;
  }
  ASSERT_EQ(sj_get_setting(SJ_SETTING_DUMP_DIR, &value), SJ_OK);
  EXPECT_STREQ(value.text, "dump");
  EXPECT_EQ(sj_get_setting(999, &value), SJ_ERROR_INVALID_ARGUMENT);
}

TEST(CProcess, CountsAndLogsACompileAhead) {
  test::with_fake_driver([](test::FakeDriver&) {
    std::string log;
    const sj_option level = integer_option(SJ_SETTING_LOG_LEVEL, SJ_LOG_INFO);
    sj_set_settings(&level, 1);
    sj_set_log_callback([](void* context, sj_log_level,
                           const char* message) { static_cast<std::string*>(context)->append(message); },
                        &log);
    const CAddition addition;
    const sj_tensor operand{nullptr, 0, c_vector};
    int is_ready = -1;
    ASSERT_EQ(sj_kernel_compile_ahead(addition.kernel, &operand, 1, &is_ready), SJ_OK);
    EXPECT_EQ(is_ready, 0);
    sj_wait_for_compiles();
    sj_kernel_compile_ahead(addition.kernel, &operand, 1, &is_ready);
    EXPECT_EQ(is_ready, 1);
    EXPECT_EQ(sj_set_log_callback(nullptr, nullptr), SJ_OK);
    EXPECT_THAT(log, HasSubstr("sj_direct_i32"));
    EXPECT_EQ(sj_counter(SJ_COUNTER_COMPILES), 1U);
    EXPECT_EQ(sj_counter(SJ_COUNTER_LAUNCHES), 0U);
    EXPECT_EQ(sj_counter(99), 0U);
  });
}

TEST(CProcess, TakesMemoryFromAnAllocator) {
  struct Arena {
    alignas(256) std::array<char, 64> bytes{};
    std::size_t returned = 0;
  } arena;
  const auto allocate = [](void* context, std::size_t bytes, void*) -> void* {
    return bytes <= 64 ? static_cast<Arena*>(context)->bytes.data() : nullptr;
  };
  const auto deallocate = [](void* context, void*, std::size_t bytes, void*) {
    static_cast<Arena*>(context)->returned += bytes;
  };
  EXPECT_EQ(sj_set_allocator(SJ_HOST, allocate, nullptr, &arena), SJ_ERROR_INVALID_ARGUMENT);
  ASSERT_EQ(sj_set_allocator(SJ_HOST, allocate, deallocate, &arena), SJ_OK);
  sj_buffer* buffer = nullptr;
  EXPECT_EQ(sj_buffer_create(SJ_HOST, 65, nullptr, &buffer), SJ_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(sj_buffer_create(SJ_HOST, 48, nullptr, &buffer), SJ_OK);
  EXPECT_EQ(sj_buffer_data(buffer), arena.bytes.data());
  sj_set_allocator(SJ_HOST, nullptr, nullptr, nullptr);
  sj_buffer_destroy(buffer);
  EXPECT_EQ(arena.returned, 48U);
}

TEST(CProcess, PreparesAllOrNoneAndAddsThemToAGraph) {
  test::with_fake_driver([](test::FakeDriver& driver) {
    const CAddition addition;
    const sj_preparation good{addition.kernel, &c_vector, 1, nullptr};
    std::array preparations = {good, sj_preparation{addition.kernel, &c_vector, 0, nullptr}};
    std::array<sj_op*, 2> ops{};
    EXPECT_NE(sj_op_create_all(0, preparations.data(), 2, ops.data()), SJ_OK);
    EXPECT_THAT(sj_last_error(), testing::StartsWith("op 1: "));
    EXPECT_THAT(ops, testing::Each(nullptr));
    preparations[1] = good;
    ASSERT_EQ(sj_op_create_all(0, preparations.data(), 2, ops.data()), SJ_OK);

    const test::Flat memory(Device::cuda(), test::counting(8));
    void* pointer = memory.data();
    const sj_scalar step{SJ_I64, {3}};
    const sj_run_arguments arguments = test::run_arguments({&pointer, 1}, {&step, 1});
    std::array<sj_graph_op*, 2> added{};
    void* const graph = &driver;
    ASSERT_EQ(sj_graph_op_create(ops[0], &arguments, graph, nullptr, 0, added.data()), SJ_OK);
    void* const first = sj_graph_op_node(added[0]);
    ASSERT_EQ(sj_graph_op_create(ops[1], &arguments, graph, &first, 1, &added[1]), SJ_OK);
    EXPECT_THAT(driver.nodes.back().after, testing::ElementsAre(first));
    pointer = memory.data() + 4;
    EXPECT_EQ(sj_graph_op_update(added[1], graph, &arguments), SJ_OK);
    EXPECT_EQ(driver.nodes.back().destination, pointer);
    EXPECT_EQ(sj_graph_op_update(added[1], graph, nullptr), SJ_ERROR_INVALID_ARGUMENT);
    std::ranges::for_each(added, sj_graph_op_destroy);
    std::ranges::for_each(ops, sj_op_destroy);
  });
}

using CGraph = test::OnGpu;

TEST_F(CGraph, ReplaysWithNewArguments) {
  const CAddition addition;
  sj_op* op = nullptr;
  ASSERT_EQ(sj_op_create(addition.kernel, 0, &c_vector, 1, nullptr, &op), SJ_OK);
  const test::Flat memory(Device::cuda(), test::counting(4));
  void* const pointer = memory.data();
  sj_scalar step{SJ_I64, {10}};
  const sj_run_arguments arguments = test::run_arguments({&pointer, 1}, {&step, 1});
  test::CudaGraph graph;
  sj_graph_op* added = nullptr;
  ASSERT_EQ(sj_graph_op_create(op, &arguments, graph.graph(), nullptr, 0, &added), SJ_OK);
  sj_op_destroy(op);
  graph.replay();
  step.value.i64 = 100;
  EXPECT_EQ(sj_graph_op_update(added, graph.executable(), &arguments), SJ_OK);
  sj_graph_op_destroy(added);
  graph.replay();
  EXPECT_EQ(memory.read(), test::counting(4, 110));
}

}  // namespace
}  // namespace scalarjit
