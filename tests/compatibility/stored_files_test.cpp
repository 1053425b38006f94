// Each folder here has files from that release. They are never changed, only added to.

#include <gmock/gmock.h>

#include <filesystem>
#include <sstream>

#include "cache/folder.hpp"
#include "cases/case_file.hpp"
#include "cases/input_file.hpp"
#include "scalarjit/fusion.hpp"
#include "support/command_line.hpp"
#include "support/scoped_settings.hpp"
#include "tune/fit.hpp"

namespace scalarjit::test {
namespace {

std::string stored(const std::string& name) { return SCALARJIT_SOURCE_DIR "/tests/compatibility/" + name; }

TEST(StoredFiles, CasesAreWrittenBackAsTheyWere) {
  for (const char* name : {"0.2/cases.json", "0.2/recorded.json"}) {
    EXPECT_EQ(case_file_text(read_cases(stored(name))), read_text_file(stored(name)));
    EXPECT_TRUE(CommandLine()("explain --cases '" + stored(name) + "'").is(0, "schedule"));
  }
}

TEST(StoredFiles, FusionsAreWrittenBackAsTheyWere) {
  const std::string text = read_text_file(stored("0.3/fusion.json"));
  EXPECT_EQ(Fusion::load(text).save(), text);
}

TEST(StoredFiles, CasesOfTheFirstReleaseKeepEveryKey) {
  const ScopedSettings scope;
  const std::vector<Case> cases = read_cases(stored("0.1/cases.json"));
  ASSERT_EQ(cases.size(), 2U);
  EXPECT_EQ(
      case_text(cases[0]),
      R"({"version":1,"name":"transpose","family":"layout","op":"copy","expr":"*x0 = *x1","shape":[64,48],)"
      R"("operands":[{"dtype":"f16","strides":[48,1],"offset":0},{"dtype":"f32","strides":[1,64],"offset":3}],)"
      R"("tuning":{"schedule":"tiled","tile":[32,16],"threads":64},"launch":"direct","bytes":18432})");
  EXPECT_THAT(
      case_text(cases[1]),
      testing::StartsWith(
          R"({"version":1,"name":"lookup","expr":"*x0 = half_of(x1[*x2]) * s0",)"
          R"("preamble":"float half_of(float v) { return v / 2; }","shape":[8,32],)"
          R"("operands":[{"kind":"out","dtype":"f16","strides":[32,1],"offset":0},)"
          R"({"kind":"raw","dtype":"f16","shape":[256],"strides":[1],"offset":0},)"
          R"({"dtype":"u8","strides":[32,1],"offset":0}],"scalars":[{"dtype":"f32","value":"0.5"}],)"
          R"("dynamic":[{"axis":0,"max_extent":64}],"overlap":[{"output":0,"input":2}],"alignment":16,)"));
}

TEST(StoredFiles, CacheEntriesAreListedCompiledAgainAndCleared) {
  for (const auto& [release, expression, operands] :
       {std::array<std::string, 3>{"0.1", "*x0 = 0", "u8"}, {"0.2", "*x0 = *x1 + 1", "f32 f32"}}) {
    const ScopedSettings scope;
    const std::string folder = settings().cache_dir;
    open_cache_folder(folder);
    std::filesystem::copy(stored(release + "/cache"), folder);
    const std::vector<CacheListing> entries = list_cache(folder);
    ASSERT_EQ(entries.size(), 1U);
    EXPECT_TRUE(entries[0].readable);
    EXPECT_EQ((std::vector{entries[0].expression, entries[0].types, entries[0].compiler, entries[0].target}),
              (std::vector<std::string>{expression, operands, "NVRTC 13.0", "sm_90"}));

    const CommandLine run;
    EXPECT_TRUE(run(fmt::format("cache warm '{}' --shape 100 {} --arch sm_90", expression, operands))
                    .is(0, "1 compiled"));
    EXPECT_TRUE(run("cache clear").is(0, "removed 2 entries"));
  }
}

TEST(StoredFiles, WeightsKeepEveryValue) {
  const ScopedSettings scope;
  const std::string path = stored("0.2/weights.json");
  const std::string loaded = to_string(read_weights(path));
  std::istringstream lines(read_text_file(path));
  for (std::string line; std::getline(lines, line);) EXPECT_THAT(loaded, testing::HasSubstr(line));
  EXPECT_THAT(scope.messages(), testing::IsEmpty());
}

TEST(StoredFiles, TimingsKeepEveryPlan) {
  Timings timings;
  read_timings(stored("0.2/timings.txt"), timings);
  EXPECT_EQ(timings_text(timings), read_text_file(stored("0.2/timings.txt")));
  EXPECT_THAT(evidence_from(timings).at(0).plans, testing::SizeIs(3));
}

TEST(StoredFiles, TimingsOfReductionsKeepEveryPlanInPresentWords) {
  Timings timings;
  read_timings(stored("0.2/reduction-timings.txt"), timings);
  EXPECT_THAT(timings_text(timings),
              testing::HasSubstr("\n0.957 reduction cell=16 order=0 width=1 threads_per_group=512 split=264 "
                                 "stream=4 threads=512\n"));
  EXPECT_THAT(evidence_from(timings).at(0).plans, testing::SizeIs(3));
}

}  // namespace
}  // namespace scalarjit::test
