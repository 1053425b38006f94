#include "runtime/backend.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/plain_kernel.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

using Backends = test::OnEachDevice;
using test::BackendArray;
using test::launch_plain;
using test::plain_kernel;

TEST_P(Backends, RunEveryThreadOfEveryBlockOnce) {
  Backend& backend = backend_for(device());
  const LoadedKernel kernel = backend.load(plain_kernel("data[index] += value * gridDim.x + index;"));
  const BackendArray<int> array(device(), std::vector<int>(3 * 64 + 1, 0));
  const Counters before = counters();
  launch_plain(backend, kernel, {.blocks = 3, .threads = 64}, {array.data(), 100});
  launch_plain(backend, kernel, {.blocks = 0, .threads = 64}, {nullptr, 100});
  EXPECT_EQ(counters().launches, before.launches + 1);

  std::vector<int> expected(3 * 64 + 1, 0);
  std::iota(expected.begin(), expected.end() - 1, 300);
  EXPECT_EQ(array.read(), expected);
}

TEST_P(Backends, KeepBarriersWhenManyThreadsLaunchAtOnce) {
  Backend& backend = backend_for(device());
  const LoadedKernel rotate = backend.load(plain_kernel(R"(
    for (int step = 0; step < value; ++step) {
      shared[threadIdx.x] = data[index];
      __syncthreads();
      data[index] = shared[(threadIdx.x + 1) % blockDim.x];
      __syncthreads();
    })"));
  std::vector<std::jthread> callers;
  for (const unsigned threads : {32U, 96U, 256U, 1024U}) {
    callers.emplace_back([&, threads] {
      std::vector<int> values(std::size_t{2} * threads);
      std::iota(values.begin(), values.end(), 0);
      const BackendArray<int> array(device(), values);
      launch_plain(backend, rotate, {.blocks = 2, .threads = threads, .shared_bytes = 4 * threads},
                   {array.data(), 3});
      const auto middle = values.begin() + threads;
      std::rotate(values.begin(), values.begin() + 3, middle);
      std::rotate(middle, middle + 3, values.end());
      EXPECT_EQ(array.read(), values);
    });
  }
}

TEST_P(Backends, AllocateAlignedMemoryAndCountCopies) {
  Backend& backend = backend_for(device());
  const BackendArray<int> source(device(), {1, 2, 3});
  const BackendArray<int> destination(device(), {0, 0, 0});
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(source.data()) % 256, 0U);
  const Counters before = counters();
  backend.copy({destination.data(), source.data() + 1, 8}, {});
  backend.copy({}, {});
  EXPECT_EQ(counters().memcpys, before.memcpys + 1);
  EXPECT_EQ(destination.read(), (std::vector{2, 3, 0}));
  EXPECT_EQ(backend.allocate(0, {}), nullptr);
  backend.deallocate(nullptr, {});
}

struct KnownValue {
  std::string_view call;
  double value;
};

// Each call may use `one`, which the compiler cannot see through.
constexpr auto known_values = std::to_array<KnownValue>({
    {"rsqrt(4.0 * one)", 0.5},
    {"rcbrt(8.0 * one)", 0.5},
    {"exp10(2.0 * one)", 100},
    {"pow(2.0f, 3 * one)", 8},
    {"sizeof(sqrt(1.0f)) + sizeof(pow(2.0f, one))", 8},
    {"sinpi(7.0 * one)", 0},
    {"sinpi(-0.75 * one)", -0.70710678118654752},
    {"cospi(2.5 * one)", 0},
    {"cospi(3.0 * one)", -1},
    {"erfinv(0.25 * one)", 0.22531205501217811},
    {"erfinv(-0.9 * one)", -1.1630871536766741},
    {"erfc(erfcinv(1e-30 * one))", 1e-30},
    {"isinf(erfinv(1.0 * one)) + isnan(erfinv(2.0 * one))", 2},
    {"erfcx(30.0 * one)", 0.018795888861416751},
    {"normcdf(1.0 * one)", 0.84134474606854293},
    {"normcdfinv(0.975 * one)", 1.959963984540054},
    {"cyl_bessel_i0(2.0 * one)", 2.2795853023360673},
    {"cyl_bessel_i1(-2.0 * one)", -1.5906368546373291},
    {"norm3d(2.0 * one, 3.0, 6.0)", 7},
    {"fma(one + 0x1p-30, one - 0x1p-30, -1.0)", -0x1p-60},
    {"(one + 0x1p-30) * (one - 0x1p-30) - 1.0", 0},
    {"__saturatef(1.5f * one) + abs(-one)", 2},
    {"__float2int_rn(2.5f * one)", 2},
    {"__float2int_rz(3e9f * one)", 2147483647},
    {"__float_as_uint(1.0f * one)", 0x3F800000},
    {"__byte_perm(0x33221100 * one, 0x77665544, 0x4703)", 0x44770033},
    {"__funnelshift_r(0x33221100, 0x77665544, 40 * one)", 0x44332211},
    {"__funnelshift_l(0x33221100, 0x77665544, 8 * one)", 0x66554433},
    {"__umulhi(0x80000000U, 6 * one)", 3},
    {"__umul64hi(1ULL << 63, 6 * one)", 3},
    {"__brev(6 * one)", 0x60000000},
    {"__clz(one - 1) + __ffs(8 * one) + __popc(7 * one)", 39},
    {"(data[index + 99] = 2, atomicAdd(data + 99, 0.5) + 10 * atomicAdd(data + 99, 0.0))", 27},
});

TEST_P(Backends, AgreeOnMathAndIntrinsics) {
  std::string body = "const int one = value;\n";
  for (std::size_t k = 0; k < known_values.size(); ++k)
    body += fmt::format("data[{}] = {};\n", k, known_values[k].call);
  Backend& backend = backend_for(device());
  const BackendArray<double> array(device(), std::vector<double>(100, -1));
  launch_plain(backend, backend.load(plain_kernel(body, "double")), {.blocks = 1, .threads = 1},
               {array.data(), 1});

  const std::vector<double> results = array.read();
  for (std::size_t k = 0; k < known_values.size(); ++k) {
    const auto [call, value] = known_values[k];
    EXPECT_NEAR(results[k], value, 1e-12 * std::abs(value)) << call;
  }
}

INSTANTIATE_ON_EACH_GPU(Backends);

TEST(Simulator, PoisonsSharedMemoryForEachBlock) {
  Backend& backend = backend_for(Device::simulator());
  const LoadedKernel kernel =
      backend.load(plain_kernel("data[index] = shared[0]; shared[0] = 0;", "unsigned"));
  std::vector<unsigned> seen(2);
  launch_plain(backend, kernel, {.blocks = 2, .threads = 1, .shared_bytes = 4}, {seen.data()});
  EXPECT_EQ(seen, (std::vector{0xA5A5A5A5U, 0xA5A5A5A5U}));
}

TEST(Simulator, WorksWithAnyCachePathAndWithNone) {
  const test::ScopedSettings scope;
  Backend& backend = backend_for(Device::simulator());
  const std::string odd = scope.scratch() + "/a \"b\" 'c' $(d) {é}";
  scope.set(&Settings::dump_dir, odd);
  const Counters before = counters();
  for (const std::string& folder : {odd, odd, std::string()}) {
    scope.set(&Settings::cache_dir, folder);
    int result = 0;
    launch_plain(backend, backend.load(plain_kernel("*data = value;")), {.blocks = 1, .threads = 1},
                 {&result, 7});
    EXPECT_EQ(result, 7);
  }
  EXPECT_EQ(counters().compiles, before.compiles + 2);
  EXPECT_EQ(counters().disk_hits, before.disk_hits + 1);
  EXPECT_TRUE(scope.messages().empty());
}

TEST(Simulator, NamesACompilerThatItCannotRun) {
  const test::ScopedSettings scope;
  scope.set(&Settings::host_compiler, "no such compiler; true");
  EXPECT_ERROR(unavailable, "'no such compiler; true'",
               backend_for(Device::simulator()).load(plain_kernel("")));
}

TEST(BackendFor, RefusesAGpuThatIsNotThere) {
  EXPECT_ERROR(unavailable, "no GPU", backend_for(Device::cuda(cuda_device_count())));
  EXPECT_ERROR(unavailable, "no GPU", backend_for(Device::cuda(-1)));
}

}  // namespace
}  // namespace scalarjit
