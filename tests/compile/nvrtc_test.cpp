#include "compile/nvrtc.hpp"

#include <csignal>
#include <filesystem>
#include <thread>

#include "core/stack.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/plain_kernel.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

std::string ptx_of_plain(const KernelSource& source) {
  return compile(nvrtc_recipe(source, {90}, NvrtcOutput::ptx));
}

TEST(Nvrtc, MakesACubinOrPtxForAGpuThatItDoesNotKnow) {
  const KernelSource source = test::plain_kernel("*data = 1;");
  EXPECT_TRUE(compile(nvrtc_recipe(source, {75})).starts_with("\177ELF"));
  EXPECT_EQ(nvrtc_recipe(source, {95}).target, "sm_90");

  const Recipe future = nvrtc_recipe(source, {990});
  EXPECT_EQ(future.target, fmt::format("compute_{}", nvrtc_info().architectures.back().capability));
  EXPECT_NE(compile(future).find(".entry plain"), std::string::npos);
  EXPECT_ERROR(unavailable, "sm_990; it knows sm_75", nvrtc_recipe(source, {990}, NvrtcOutput::cubin));
  EXPECT_ERROR(unavailable, "sm_70", nvrtc_recipe(source, {70}));
}

TEST(Nvrtc, MakesNoCubinForABoardThatOnlyHasANearbyNumber) {
  NvrtcInfo version_12_8;
  version_12_8.architectures = {{75}, {80}, {86}, {87}, {89}, {90}, {100}, {101}, {120}};
  const auto target_for = [&](int capability) {
    return nvrtc_target(version_12_8, {capability}, NvrtcOutput::loadable);
  };
  EXPECT_EQ(target_for(103), "sm_100");
  EXPECT_EQ(target_for(101), "sm_101");
  EXPECT_EQ(target_for(110), "compute_100");
  EXPECT_EQ(target_for(88), "compute_86");
  EXPECT_EQ(target_for(121), "sm_120");
}

TEST(Nvrtc, FusesMultiplyAndAddOnlyUnderFastMath) {
  KernelSource source = test::plain_kernel("data[0] = data[1] * data[2] + data[3];", "float");
  EXPECT_EQ(ptx_of_plain(source).find("fma."), std::string::npos);
  source.fast_math = true;
  EXPECT_NE(ptx_of_plain(source).find("fma."), std::string::npos);
}

TEST(Nvrtc, DumpsTheSourceThatLineInformationPointsTo) {
  const test::ScopedSettings scope;
  const KernelSource source = test::plain_kernel("*data = 1;");
  EXPECT_EQ(ptx_of_plain(source).find(".loc"), std::string::npos);

  scope.set(&Settings::dump_dir, scope.scratch() + "/dump");
  EXPECT_NE(ptx_of_plain(source).find(".loc"), std::string::npos);
  const std::string dumped = std::filesystem::directory_iterator(settings().dump_dir)->path();
  EXPECT_EQ(read_regular_file(dumped), source.text);
  EXPECT_EQ(nvrtc_recipe(source, {90}).file_name, dumped);

  scope.set(&Settings::dump_dir, dumped);
  for (int k = 0; k < 2; ++k) EXPECT_EQ(nvrtc_recipe(source, {90}).file_name, "plain.cu");
  EXPECT_EQ(scope.messages().size(), 1U);
}

TEST(Nvrtc, CompilesDeepNestingForACallerWithASmallStack) {
  const std::string body = fmt::format("*data = {}{}value{};", std::string(127, '('), std::string(4000, '~'),
                                       std::string(127, ')'));
  std::string ptx;
  ASSERT_TRUE(run_with_stack(std::size_t{256} << 10U, [&] { ptx = ptx_of_plain(test::plain_kernel(body)); }));
  EXPECT_NE(ptx.find("st.global"), std::string::npos);
}

TEST(Nvrtc, LeavesSignalHandlersAsTheyWereWhenItRunsInThisProcess) {
  const test::ScopedSettings scope;
  scope.set(&Settings::compile_processes, 0);
  struct sigaction ours {};
  ours.sa_sigaction = [](int, siginfo_t*, void*) {};
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  struct sigaction interrupt {};
  struct sigaction terminate {};
  sigaction(SIGINT, &ours, &interrupt);
  sigaction(SIGTERM, &ours, &terminate);
  {
    std::vector<std::jthread> compilers(3);
    for (auto& each : compilers)
      each = std::jthread([] { compile(nvrtc_recipe(test::plain_kernel(""), {90})); });
  }
  for (const auto& [number, original] : {std::pair(SIGINT, interrupt), std::pair(SIGTERM, terminate)}) {
    struct sigaction found {};
    sigaction(number, &original, &found);
    EXPECT_EQ(found.sa_sigaction, ours.sa_sigaction);
    EXPECT_EQ(found.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART), ours.sa_flags);
  }
}

TEST(Nvrtc, NamesALibraryThatIsNotNvrtcAndTriesAgain) {
  test::in_fresh_process([] {
    const Settings original = settings();
    const test::ScopedSettings scope;
    scope.set(&Settings::nvrtc, scope.scratch() + "/missing.so");
    EXPECT_ERROR(unavailable, "missing.so", nvrtc_info());
    scope.set(&Settings::nvrtc, "libm.so.6");
    EXPECT_ERROR(unavailable, "not an NVRTC library", nvrtc_info());
    scope.set(&Settings::nvrtc, original.nvrtc);
    EXPECT_GE(nvrtc_info().major, 12);
  });
}

TEST(Nvrtc, LeavesAForkedChildAbleToUseTheGpu) {
  if (!test::is_fresh_process()) {
    SKIP_WITHOUT_GPU();
  }
  test::in_fresh_process([] {
    const KernelSource source = test::plain_kernel("*data = value;");
    compile(nvrtc_recipe(source, {90}));
    const pid_t child = test::start_child([&] {
      Backend& backend = backend_for(Device::cuda());
      const test::BackendArray<int> array(Device::cuda(), {0});
      test::launch_plain(backend, backend.load(source), {.blocks = 1, .threads = 1}, {array.data(), 7});
      return array.read()[0];
    });
    EXPECT_EQ(test::finish_child(child), 7);
  });
}

}  // namespace
}  // namespace scalarjit
