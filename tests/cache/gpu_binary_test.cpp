#include "cache/gpu_binary.hpp"

#include <fstream>
#include <sstream>

#include "cache/disk_cache.hpp"
#include "compile/nvrtc.hpp"
#include "support/expect_error.hpp"
#include "support/plain_kernel.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

/// Stores an entry as that version would, with a binary that says where it came from.
void warm_as(int major, int minor, const std::string& target, const KernelSource& source) {
  Recipe recipe = nvrtc_recipe_of(major, minor, target, source);
  recipe.build = [](const Recipe& own) { return own.compiler + " " + own.target; };
  warm_cache(recipe);
}

TEST(GpuBinary, WithoutNvrtcIsTheBestCachedOneThatTheDriverCanLoad) {
  test::in_fresh_process([] {
    const test::ScopedSettings scope;
    scope.set(&Settings::nvrtc, "none");
    const KernelSource source = test::plain_kernel("");
    warm_as(12, 0, "sm_80", source);
    EXPECT_EQ(find_gpu_binary(source, {86}), "NVRTC 12.0 sm_80");
    EXPECT_ERROR(cache_miss, "kernel plain of '' on int for sm_90", find_gpu_binary(source, {90}));
    EXPECT_ERROR(cache_miss, "scalarjit cache warm --cases calls.json --arch sm_90",
                 find_gpu_binary(source, {90}));

    warm_as(12, 8, "compute_80", source);
    warm_as(13, 0, "sm_90", source);
    warm_as(13, 1, "sm_90", test::plain_kernel("*data = 1;"));
    EXPECT_EQ(find_gpu_binary(source, {90}), "NVRTC 13.0 sm_90");
    EXPECT_EQ(find_gpu_binary(source, {90}, 12), "NVRTC 12.8 compute_80");
    EXPECT_ERROR(cache_miss, "no NVRTC", find_gpu_binary(source, {75}));

    std::stringstream mapped;
    mapped << std::ifstream("/proc/self/maps").rdbuf();
    EXPECT_EQ(mapped.str().find("libnvrtc"), std::string::npos);
  });
}

TEST(GpuBinary, WithNvrtcIsNeverAnotherVersions) {
  const test::ScopedSettings scope;
  const KernelSource source = test::plain_kernel("");
  warm_as(nvrtc_info().major, nvrtc_info().minor + 1, "sm_90", source);
  EXPECT_ERROR(cache_miss, "the compiler is NVRTC", find_cached_gpu_binary(source, {90}));
  EXPECT_TRUE(find_gpu_binary(source, {90}).starts_with("\177ELF"));
  EXPECT_TRUE(find_cached_gpu_binary(source, {90}).starts_with("\177ELF"));
}

TEST(GpuBinary, DoesNotPassOverANamedLibraryThatIsMissing) {
  test::in_fresh_process([] {
    const test::ScopedSettings scope;
    scope.set(&Settings::nvrtc, "/missing/libnvrtc.so");
    warm_as(13, 0, "sm_90", test::plain_kernel(""));
    EXPECT_ERROR(unavailable, "/missing/libnvrtc.so", find_gpu_binary(test::plain_kernel(""), {90}));
  });
}

}  // namespace
}  // namespace scalarjit
