#include <gmock/gmock.h>

#include <filesystem>
#include <map>

#include "cases/input_file.hpp"
#include "support/scoped_settings.hpp"
#include "tune/fit.hpp"

namespace scalarjit {
namespace {

TEST(BuiltInWeights, AreAFileThatTuneCouldHaveWritten) {
  EXPECT_EQ(to_string(Weights()), read_text_file(SCALARJIT_SOURCE_DIR "/src/plan/weights.json"));
}

TEST(BuiltInWeights, ChooseWellAmongTheShippedTimings) {
  struct Bounds {
    double mean_regret;
    double error;
  };
  // Just above what the weights reach. A change to the counts that passes them needs a refit.
  const std::map<std::string, Bounds> bounds = {{"elementwise-h200.txt", {0.019, 0.08}},
                                                {"reductions-h200.txt", {0.051, 0.142}},
                                                {"scans-h200.txt", {0.071, 0.158}}};
  const test::ScopedSettings scope;
  std::size_t files = 0;
  for (const auto& file : std::filesystem::directory_iterator(SCALARJIT_SOURCE_DIR "/tools/tune/timings")) {
    const std::string name = file.path().filename();
    ASSERT_TRUE(bounds.contains(name)) << name << " has no bounds";
    Timings timings;
    read_timings(file.path(), timings);
    const Verdict verdict = judge_weights(evidence_from(timings), {});
    EXPECT_LT(verdict.mean_regret, bounds.at(name).mean_regret) << name;
    EXPECT_LT(verdict.error, bounds.at(name).error) << name;
    ++files;
  }
  EXPECT_EQ(files, bounds.size());
  EXPECT_THAT(scope.messages(), testing::IsEmpty()) << "a timing of a plan that no longer exists is left out";
}

}  // namespace
}  // namespace scalarjit
