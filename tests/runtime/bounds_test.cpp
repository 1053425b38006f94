// What stays bounded however a program calls: compiles, memory and the stack.

#include <pthread.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "runtime/call_cache.hpp"
#include "scalarjit/scalarjit.hpp"
#include "support/devices.hpp"
#include "support/heap.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::Flat;
using test::Ints;

using Sweep = std::vector<Layout> (*)(std::int64_t n);

std::vector<Layout> transposed_sweep(std::int64_t n) {
  return {{DType::f32, {n, 4}}, {DType::f32, StridedShape{4, n}.permute({1, 0})}, {DType::f32, {}}};
}

std::vector<Layout> transposed_back_sweep(std::int64_t n) {
  return {{DType::f32, {4, n}}, {DType::f32, StridedShape{n, 4}.permute({1, 0})}, {DType::f32, {}}};
}

std::vector<Layout> broadcast_row_sweep(std::int64_t n) {
  return {{DType::f32, {n, 4096}}, {DType::f32, {n, 4096}}, {DType::f32, {4096}}};
}

ScalarKernel swept_kernel() { return ScalarKernel("*x0 = *x1 * s0 + *x2", {.scalars = {DType::f32}}); }

TEST(ChangingShapes, ShareAFewSignatures) {
  const ScalarKernel kernel = swept_kernel();
  for (const Sweep sweep : {transposed_sweep, transposed_back_sweep, broadcast_row_sweep}) {
    std::set<std::string> signatures;
    // Past 64, a prime step still visits every remainder by a vector's length.
    for (std::int64_t n = 1; n <= 2000; n += n < 64 ? 1 : 13) {
      signatures.insert(kernel.inspect_call(sweep(n), "sm_90").signature);
    }
    EXPECT_LE(signatures.size(), 16U) << to_string(sweep(2000)[0].shape);
  }
}

TEST(ChangingShapes, CompileAFewKernelsOnTheGpu) {
  SKIP_WITHOUT_GPU();
  constexpr std::int64_t most = 2000 * 4096;
  const DeviceTensor memory = DeviceTensor::empty(Device::cuda(), {3, most}, DType::f32);
  const ScalarKernel kernel = swept_kernel();
  for (const Sweep sweep : {transposed_sweep, transposed_back_sweep, broadcast_row_sweep}) {
    for (const std::uint64_t allowed : {16, 0}) {
      const Counters before = counters();
      for (std::int64_t n = 1; n <= 2000; ++n) {
        std::vector<TensorView> views;
        for (const Layout& layout : sweep(n)) {
          views.push_back(
              {static_cast<float*>(memory.data()) + views.size() * most, layout.dtype, layout.shape});
        }
        kernel(views, {n});
      }
      EXPECT_LE(counters().compiles + counters().disk_hits - before.compiles - before.disk_hits, allowed);
    }
  }
  synchronize(Device::cuda());
}

using Bounded = test::OnEachDevice;
INSTANTIATE_ON_EACH_DEVICE(Bounded);

TEST_P(Bounded, MemoryStaysFlatOverChangingShapesAndScalars) {
  const ScalarKernel add("*x0 += s0", {.scalars = {DType::i32}});
  const std::int64_t warm_up = CallCache::capacity + 100;
  const std::int64_t calls = device().is_gpu() ? 1'000'000 : 3 * warm_up;
  const Flat memory(device(), Ints(calls + 64, 0));
  std::int64_t settled = 0;
  for (std::int64_t call = 0; call < calls; ++call) {
    if (call == warm_up) settled = test::live_heap_bytes();
    add({memory.as({{2, 2 + call % 7}, {call + 20, 1}})}, {call % 3});
  }
  // Keeping every call would take more than a kilobyte for each.
  EXPECT_LT(test::live_heap_bytes() - settled, 200'000);
  EXPECT_EQ(memory.read()[0], calls - calls % 3);
}

void run_on_a_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 * 1024);
  const auto start = [](void* argument) -> void* {
    EXPECT_NO_THROW((*static_cast<std::function<void()>*>(argument))());
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST_P(Bounded, EveryLimitAtOnceFitsASmallStack) {
  std::string sum = "i31";
  for (int k = 1; k < 32; ++k) sum += " + *x" + std::to_string(k) + " + s" + std::to_string(k);
  std::string text = "*x0 = " + std::string(128, '(') + sum + std::string(128, ')') + "; //";
  text.resize(64 * 1024, '.');

  std::vector<std::int64_t> extents(32, 1);
  extents.front() = extents.back() = 2;
  const StridedShape shape = StridedShape::row_major(extents);
  const Flat out(device(), Ints(4, 0));
  const Flat in(device(), Ints{1, 2, 3, 4});
  std::vector<TensorView> views(32, in.as(shape));
  views[0] = out.as(shape);
  run_on_a_small_stack([&] {
    ScalarKernel(text, {.scalars = std::vector(32, DType::i32)})(views, std::vector<Scalar>(32, 10));
  });
  EXPECT_EQ(out.read(), (Ints{341, 373, 403, 435}));
}

}  // namespace
}  // namespace scalarjit
