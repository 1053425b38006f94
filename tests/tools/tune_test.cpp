#include <cmath>
#include <numeric>

#include "bench/case_kernel.hpp"
#include "bench/floor.hpp"
#include "cases/case_file.hpp"
#include "cases/random_cases.hpp"
#include "support/command_line.hpp"
#include "tune/fit.hpp"
#include "tune/sample.hpp"

namespace scalarjit {
namespace {

TEST(Tune, FindsTheWeightsOfAnImaginedCard) {
  Machine card = machine_for({90});
  card.weights.values.at(find_weight("shared_wavefronts").value()) *= 6;
  card.weights.values.at(find_weight("write_stretches").value()) /= 5;
  Timings all;
  for (const Case& item : random_cases(6, 3)) {
    CaseTimings& known = timings_of(all, {90}, item);
    const Problem problem = problem_of(known);
    for (const Plan& plan : sample_plans(problem, {}, known, 8)) {
      const double cost = cost_model_of(problem, plan)(card);
      known.timings.push_back(
          {to_string(problem, plan), static_cast<double>(item.bytes) / problem.traffic / cost});
    }
  }
  const std::vector<Evidence> evidence = evidence_from(all);
  std::vector<std::size_t> every_weight(weight_names().size());
  std::iota(every_weight.begin(), every_weight.end(), 0);
  const Weights fitted = fit_weights(evidence, {}, every_weight);
  EXPECT_GT(judge_weights(evidence, {}).error, 0.05);
  EXPECT_LT(judge_weights(evidence, fitted).error, 0.015);
  EXPECT_LT(judge_weights(evidence, fitted).mean_regret, 0.005);
}

TEST(Tune, WritesWeightsThatTheLibraryLoads) {
  const test::CommandLine run;
  const std::string call = "'*x0 = *x1' --shape 256,256 f32 f32:1,256";
  EXPECT_TRUE(run("tune --backend simulator --plans 2 --save-timings timings -o fitted " + call)
                  .is(0, "2 timings of 1"));
  EXPECT_TRUE(run("tune --backend simulator --retime timings -o again").is(0, "2 timings of 1"));
  EXPECT_TRUE(run("tune --timings timings --fit base -o again").is(0, "fitted:"));
  EXPECT_TRUE(run("explain " + call, "SCALARJIT_WEIGHTS=fitted").is(0, "weighed"));
  EXPECT_TRUE(run("tune --timings timings --fit bass -o again").is(2, "nearest is 'base'"));
  EXPECT_TRUE(run("tune --timings fitted -o again").is(1, "line 1 is no timing"));
}

TEST(Tune, WeightsChooseThePlanAndBadOnesAreRefused) {
  const test::CommandLine run;
  const auto with = [&](std::string_view weights) {
    run.write("weights", weights);
    return run("explain '*x0 = *x1' --shape 4096,4096 f32 f32:1,4096", "SCALARJIT_WEIGHTS=weights");
  };
  EXPECT_TRUE(with("{}").is(0, "staged, "));
  EXPECT_EQ(with(R"({"shared_wavefronts": 1e9})").out.find("staged, "), std::string::npos);
  EXPECT_TRUE(with(R"({"base": -1})").is(1, "must be a positive number"));
  EXPECT_TRUE(with(R"({"shared_wavefront": 1})").is(1, "write 'shared_wavefronts'"));
  EXPECT_TRUE(with(R"({"remarks": 1})").is(0, "staged, "));
  EXPECT_TRUE(with("[1]").is(1, "is no file from `scalarjit tune`"));
  EXPECT_TRUE(
      run("explain --only transpose_u8", "SCALARJIT_WEIGHTS=missing").is(1, "cannot read the weights"));
}

TEST(Floor, CountsWholeBurstsAndReadsThoseWrittenInPart) {
  const auto floor_over_bytes = [](std::string_view output, std::string_view input) {
    const Case item =
        parse_cases(fmt::format(R"({{"name": "a", "expr": "*x0 = *x1", "shape": [4096, 8], "operands":
        [{{"dtype": "f32", "strides": [{}]}}, {{"dtype": "f32", "strides": [{}]}}]}})",
                                output, input),
                    "test")[0];
    return static_cast<double>(floor_bytes(item)) / static_cast<double>(item.bytes);
  };
  EXPECT_NEAR(floor_over_bytes("8, 1", "1, 4096"), 1, 1e-3);
  EXPECT_NEAR(floor_over_bytes("8, 1", "64, 1"), 1.5, 1e-3);
  EXPECT_NEAR(floor_over_bytes("64, 1", "8, 1"), 2.5, 1e-3);
}

}  // namespace
}  // namespace scalarjit
