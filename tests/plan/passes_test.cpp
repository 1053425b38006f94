// Plans that only large problems come to, made to run on small ones.

#include "support/command_line.hpp"
#include "support/devices.hpp"

namespace scalarjit {
namespace {

class LargePlans : public test::OnEachDevice {
 protected:
  [[nodiscard]] std::string backend() const { return device().is_gpu() ? " " : " --backend simulator "; }

  test::CommandLine run_;
};
INSTANTIATE_ON_EACH_GPU(LargePlans);

TEST_P(LargePlans, TakeTilesInPatchesOrOneAfterAnother) {
  run_.write("plans", R"(sm_90 {"name": "a", "expr": "*x0 = *x1", "shape": [205, 301], )"
                      R"("operands": [{"dtype": "f64"}, {"dtype": "f64", "strides": [1, 205]}]}
1 tiled tile=32x64 cell=2x1 staged=1 lanes=1,0 blocks=1,0 patch=3x2 threads=32
1 tiled tile=96x96 cell=2x1 staged=0,1 halo=1 lanes=1,0 blocks=1,0 threads=64 persists=1
)");
  EXPECT_TRUE(run_("tune --retime plans --save-timings timings" + backend()).is(0, "timings of 1"));
  EXPECT_NE(run_.read("timings").find("patch=3x2"), std::string::npos);
  if (!device().is_gpu()) {
    EXPECT_NE(run_.read("timings").find("persists=1"), std::string::npos);
  }
}

TEST_P(LargePlans, CopyAnInputFirstOnlyIfAllowed) {
  // On a card whose every access is dear, even a small problem gains.
  run_.write("weights", R"({"global_wavefronts": 1e6, "shared_wavefronts": 1e9, "launches": 1})");
  const std::string weights = "SCALARJIT_WEIGHTS=weights";
  const std::string call = " '*x0 = *x1 + *x2' --shape 1024,16,16 f32 f32 f32:0,1,16@3";
  EXPECT_EQ(run_("explain" + call, weights).out.find("kernel 1 of"), std::string::npos);
  EXPECT_TRUE(run_("explain --two-passes" + call, weights).is(0, "kernel 1 of 2 runs 't1 = x2;'"));
  EXPECT_TRUE(run_("cases --two-passes" + call).is(0, R"("two_passes":true)"));
  EXPECT_TRUE(run_("bench --two-passes" + backend() + call, weights).is(0, "1 of 1 correct"));
  EXPECT_TRUE(run_("bench --two-passes --direct" + backend() + call, weights).is(0, "1 of 1 correct"));
}

}  // namespace
}  // namespace scalarjit
