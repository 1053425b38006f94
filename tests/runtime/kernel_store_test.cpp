#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"
#include "support/expect_error.hpp"
#include "support/fake_driver.hpp"

namespace scalarjit {
namespace {

void prepare_on_fake(std::string_view text, const KernelOptions& options = {}, DType dtype = DType::f32,
                     int device = 0) {
  (void)ScalarKernel(text, options).prepare(Device::cuda(device), {{dtype, {8}}}, {.alignment = 256});
}

TEST(KernelStore, MissesWhenAnyPartOfACallChanges) {
  test::with_fake_driver([](test::FakeDriver& driver) {
    for (int pass = 0; pass < 2; ++pass) {
      prepare_on_fake("*x0 = 1");
      prepare_on_fake("*x0 = k", {.preamble = "const int k = 2;"});
      prepare_on_fake("*x0 = k", {.preamble = "const int k = 3;"});
      prepare_on_fake("*x0 = 1", {.fast_math = true});
      prepare_on_fake("*x0 = 1", {}, DType::i32);
      prepare_on_fake("*x0 = 1", {}, DType::f32, 1);
      EXPECT_EQ(counters().compiles, 6U);
      EXPECT_EQ(counters().memory_hits, 6U * pass);
      EXPECT_EQ(driver.libraries.size(), 6U);
    }
  });
}

TEST(KernelStore, DoesNotRememberAFailure) {
  test::with_fake_driver([](test::FakeDriver& driver) {
    Settings changed = settings();
    changed.no_compile = true;
    set_settings(changed);
    EXPECT_ERROR(cache_miss, "*x0 = 1", prepare_on_fake("*x0 = 1"));
    changed.no_compile = false;
    set_settings(changed);
    EXPECT_ERROR(compile, "  *x0 = *x0 ? 1 : missing\n                  ^",
                 prepare_on_fake("*x0 = *x0 ? 1 : missing", {}, DType::f16));
    prepare_on_fake("*x0 = 1");
    EXPECT_EQ(driver.libraries.size(), 1U);
  });
}

TEST(KernelStore, CompilesEveryKindOfTypeWithNoHeader) {
  // NVRTC is given no include path, so a header could not be found.
  test::with_fake_driver([](test::FakeDriver& driver) {
    for (const DType dtype : {DType::f16, DType::bf16, DType::f8e4m3, DType::f8e5m2, DType::c64}) {
      prepare_on_fake("*x0 = *x0 + *x0", {}, dtype);
    }
    EXPECT_EQ(driver.libraries, std::deque<std::string>(5, "\177ELF"));
  });
}

}  // namespace
}  // namespace scalarjit
