// What keeps a caller's waiting short: few kernels for many shapes, and few copies of a long text.

#include <gtest/gtest.h>

#include "bench/case_kernel.hpp"
#include "bench/changing_shapes.hpp"
#include "bench/reference.hpp"
#include "bench/workbench.hpp"
#include "cases/case_file.hpp"
#include "plan/spec.hpp"
#include "support/devices.hpp"

namespace scalarjit {
namespace {

TEST(ChangingShapes, TakeFewKernels) {
  for (const ChangingCopy& copy : changing_copies()) {
    if (copy.dtype == DType::f16 || copy.name.ends_with("image")) {
      EXPECT_LE(count_kernels(copy, {1, 4096}, 2000), 24) << copy.name;
    }
  }
}

class SharedKernels : public test::OnEachDevice {
 protected:
  void expect_right(const Case& item) {
    Workbench bench(device());
    bench.set_up(item, CaseKernel(device(), reference_case(item)));
    EXPECT_EQ(bench.check(bench.bind(CaseKernel(device(), item))), std::nullopt) << case_text(item);
  }
};
INSTANTIATE_ON_EACH_GPU(SharedKernels);

TEST_P(SharedKernels, AreRightForExtentsShorterThanTheirTiles) {
  const std::vector<ChangingCopy> copies = changing_copies();
  for (const ChangingCopy& copy : {copies.front(), copies.back()}) {
    expect_right(copy.at(19, 1801));
    expect_right(copy.at(1801, 19));
  }
}

TEST_P(SharedKernels, RunALongTextInALoop) {
  Case item = changing_copies().front().at(67, 45);
  item.expression = "float t = *x1; for (int k = 0; k < 10; ++k) t = sinf(t) + k; *x0 = t + i0;";
  item.options.tuning = {Schedule::direct, {2, 8}};
  EXPECT_NE(plan_of(item, {}).spec->config.members.find("inlined = 2;"), std::string::npos);
  expect_right(item);
}

}  // namespace
}  // namespace scalarjit
