#include "bench/workbench.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "bench/reference.hpp"
#include "cases/case_file.hpp"
#include "support/devices.hpp"

namespace scalarjit {
namespace {

class WorkbenchCheck : public test::OnEachDevice {
 protected:
  /// Sets the case up, and gives the work of its real kernel.
  Work set_up(std::string_view keys) {
    const Case item =
        parse_cases(R"({"name": "c", "shape": [6, 5], )" + std::string(keys) + "}", "test").at(0);
    bench_.emplace(device()).set_up(item, CaseKernel(device(), reference_case(item)));
    return bench_->bind(CaseKernel(device(), item));
  }

  /// The work, followed by one word's worth of damage to x0's buffer.
  Work with_word(const Work& work, int position, std::uint32_t word) {
    return [=, this](Stream stream) {
      work(stream);
      void* target = static_cast<std::uint32_t*>(bench_->buffers()[0]) + position;
      backend_for(device()).transfer({target, &word, sizeof word}, device(), Device::host(), stream);
      synchronize(device(), stream);
    };
  }

  std::optional<std::string> check(const Work& work) { return bench_->check(work); }
  Workbench& bench() { return *bench_; }

 private:
  std::optional<Workbench> bench_;
};

TEST_P(WorkbenchCheck, ChecksANamedCase) {
  const Work work =
      set_up(R"json("expr": "y = max(i, max) + x0(i1) + _ind.size(); if (i < 0) continue; y += 1",
      "operand_names": ["y", "i", "x0"], "scalar_names": ["max"], "scalars": [{"dtype": "f32"}],
      "operands": [{"dtype": "f32"}, {"dtype": "f16"}, {"dtype": "f32", "shape": [5]}])json");
  EXPECT_EQ(check(work), std::nullopt);
  EXPECT_NE(check(with_word(work, 3, 12345)).value_or("").find("of y's buffer"), std::string::npos);
  EXPECT_EQ(
      check(set_up(
          R"("expr": "to = from", "operand_names": ["to", "from"], "operands": [{"dtype": "f16"}, {"dtype": "f32"}])")),
      std::nullopt);
  EXPECT_EQ(check(set_up(R"json("expr": "y = reduce_sum(x)", "operand_names": ["y", "x"], "reduce_axes": 1,
      "operands": [{"dtype": "f32", "shape": [6]}, {"dtype": "f32"}])json")),
            std::nullopt);
}

TEST_P(WorkbenchCheck, FillsAnInputWithItsStatedValues) {
  set_up(R"("expr": "*x0 = *x1", "operands": [{"dtype": "i32"},
      {"dtype": "i32", "values": {"below": 33, "distinct": true}}])");
  synchronize(device());
  std::vector<std::int32_t> values(30);
  backend_for(device()).transfer({values.data(), bench().buffers()[1], 30 * sizeof(std::int32_t)},
                                 Device::host(), device(), {});
  synchronize(device());
  const std::set<std::int32_t> distinct(values.begin(), values.end());
  EXPECT_EQ(distinct.size(), values.size());
  EXPECT_GE(*distinct.begin(), 0);
  EXPECT_LT(*distinct.rbegin(), 33);
  EXPECT_FALSE(std::ranges::is_sorted(values));
}

TEST_P(WorkbenchCheck, FindsEveryKindOfDamage) {
  // Row 0 is NaN by arithmetic, and each row has a gap after it.
  const Work work = set_up(R"("expr": "*x0 = i0 == 0 ? sqrtf(-fabsf(*x1)) : *x1 * s0 + i1", "alignment": 32,
      "operands": [{"dtype": "f32", "strides": [6, 1]}, {"dtype": "f32", "strides": [-1, 6]}],
      "scalars": [{"dtype": "f32", "value": 3}])");
  constexpr std::uint32_t odd_nan = 0x7FC01234;
  EXPECT_EQ(check(work), std::nullopt);
  EXPECT_EQ(check(with_word(work, 1, odd_nan)), std::nullopt);
  EXPECT_NE(check([](Stream) {}), std::nullopt) << "no writes, after a right result";
  EXPECT_NE(check(with_word(work, 1, 0x7F800000)), std::nullopt) << "infinity for NaN";
  EXPECT_NE(check(with_word(work, 7, odd_nan)), std::nullopt) << "NaN for a number";
  for (const int outside : {-1, 5, 35})
    EXPECT_NE(check(with_word(work, outside, 0)), std::nullopt) << outside;
  EXPECT_NE(check(with_word(work, 8, 0)).value_or("").find("at byte 32 of x0"), std::string::npos);

  EXPECT_GT(bench().timer().seconds(work), 0);
  if (device().is_gpu()) {
    EXPECT_GT(bench().timer().graph_seconds(work), 0);
    EXPECT_GT(bench().timer().graph_seconds(bench().memcpy_work()), 0);
  }
  EXPECT_EQ(check(work), std::nullopt) << "after timing";
}

TEST_P(WorkbenchCheck, AllowsAReductionItsRoundingAndNoMore) {
  const Work work = set_up(R"("expr": "*x0 = reduce_sum(fabs(*x1));", "reduce_axes": [1], "alignment": 32,
      "operands": [{"dtype": "f32", "shape": [6]}, {"dtype": "f16"}])");
  EXPECT_EQ(check(work), std::nullopt);
  std::uint32_t sum = 0;
  backend_for(device()).transfer({&sum, bench().buffers()[0], sizeof sum}, Device::host(), device(),
                                 bench().timer().stream());
  synchronize(device(), bench().timer().stream());
  EXPECT_EQ(check(with_word(work, 0, sum + 1)), std::nullopt);
  EXPECT_NE(check(with_word(work, 0, sum + 16)), std::nullopt);
  EXPECT_NE(check(with_word(work, 0, sum - 16)), std::nullopt);
  EXPECT_NE(check(with_word(work, 6, 0)), std::nullopt) << "past the end";
  EXPECT_NE(check([](Stream) {}), std::nullopt) << "no writes";
}

TEST_P(WorkbenchCheck, FollowsGathersAndOldValues) {
  const Work work =
      set_up(R"("expr": "int i = *x2; if (i == 3) return; *x0 += x1[i] // last", "launch": "direct",
      "operands": [{"dtype": "f16"}, {"dtype": "f16", "kind": "raw", "shape": [9]}, {"dtype": "i64", "shape": [5]}])");
  EXPECT_EQ(check(work), std::nullopt);
  EXPECT_NE(check([&](Stream stream) { work(stream), work(stream); }), std::nullopt);

  std::array<std::int64_t, 5> indices{};
  const DenseCopy copy{indices.data(), bench().buffers()[2], sizeof indices};
  backend_for(device()).transfer(copy, Device::host(), device(), bench().timer().stream());
  synchronize(device(), bench().timer().stream());
  const std::set<std::int64_t> distinct(indices.begin(), indices.end());
  EXPECT_GT(distinct.size(), 1U);
  EXPECT_TRUE(*distinct.begin() >= 0 && *distinct.rbegin() < 9);
}

INSTANTIATE_ON_CPU_AND_GPU(WorkbenchCheck);

}  // namespace
}  // namespace scalarjit
