#include "cases/case_file.hpp"

#include <gmock/gmock.h>

#include "support/expect_error.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

constexpr std::string_view case_with_every_key =
    R"({"version":1,"name":"all","family":"f","op":"o","expr":"*x0 = x1[*x2] * s0 + s1","preamble":"// p",)"
    R"("fast_math":true,"out_of_range":"report","shape":[4,8],"operands":[{"kind":"out","dtype":"f16","strides":[1,4],"offset":2},)"
    R"({"kind":"raw","dtype":"f32","shape":[9],"strides":[1],"offset":0},)"
    R"({"dtype":"i32","strides":[0,-1],"offset":7,"values":{"below":9,"distinct":true}}],)"
    R"("scalars":[{"dtype":"f32","value":"-inf"},{"dtype":"i64","value":"9007199254740993"}],)"
    R"("tuning":{"schedule":"tiled","tile":[2,4],"threads":64},"launch":"direct",)"
    R"("dynamic":[{"axis":1,"max_extent":16}],"overlap":[{"output":0,"input":2}],"alignment":16,"bytes":77})";

/// A file of one small copy, in which `keys` override what comes before them.
std::string copy_case_with(std::string_view keys) {
  return R"([{"name": "c", "expr": "*x0 = *x1", "shape": [4, 8], "operands": [{"dtype": "f32"}, {"dtype": "u8"}])" +
         std::string(keys) + "}]";
}

TEST(CaseFile, EveryKeySurvivesReadingAndWriting) {
  const std::vector<Case> cases = parse_cases(case_with_every_key, "f");
  EXPECT_EQ(case_text(cases.at(0)), case_with_every_key);
  EXPECT_EQ(parse_cases(case_file_text({cases[0], cases[0]}), "f").size(), 2U);
  EXPECT_TRUE(parse_cases(case_file_text({}), "f").empty());
}

TEST(CaseFile, AbsentKeysHaveDefaults) {
  const Case item = parse_cases(copy_case_with(R"(, "unknown": [1], "family": null)"), "f").at(0);
  EXPECT_EQ(item.operands.at(1), (Layout{DType::u8, {4, 8}}));
  EXPECT_EQ(item.bytes, 160);
  EXPECT_FALSE(item.direct);
}

TEST(CaseFile, ReadsWhatEditorsAndOtherProgramsSave) {
  const std::string clean = case_text(parse_cases(copy_case_with(""), "f").at(0));
  for (const std::string& text :
       {"\xEF\xBB\xBF" + copy_case_with(""), "// note\r\n" + copy_case_with("\r\n/* more */") + "\r\n",
        copy_case_with(R"(, "shape": "4x8")"), copy_case_with(R"(, "shape": [4.0, 8e0])"),
        copy_case_with(R"(, "operands": [{"dtype": "Float32"}, {"dtype": "UINT8"}])")}) {
    EXPECT_EQ(case_text(parse_cases(text, "f").at(0)), clean) << text;
  }
}

TEST(CaseFile, ValuesMustSuitTheirOperand) {
  const auto parse = [](const std::string& x0, const std::string& x1) {
    return parse_cases(copy_case_with(R"(, "operands": [{)" + x0 + "}, {" + x1 + "}]"), "f");
  };
  const std::string plain = R"("dtype": "u8")";
  EXPECT_EQ(parse(plain, plain + R"(, "values": {"below": 256})").at(0).values.at(1),
            (IndexValues{256, false}));
  EXPECT_ERROR(invalid_argument, "at most 256 to fit u8",
               parse(plain, plain + R"(, "values": {"below": 257})"));
  EXPECT_ERROR(invalid_argument, "must be at least 32",
               parse(plain, plain + R"(, "values": {"below": 31, "distinct": true})"));
  EXPECT_ERROR(type, "for an integer operand", parse(plain, R"("dtype": "f32", "values": {"below": 4})"));
  EXPECT_ERROR(invalid_argument, "only read", parse(plain + R"(, "values": {"below": 4})", plain));
}

TEST(CaseFile, AnErrorNamesTheFileTheCaseAndTheCause) {
  const auto parse = [](std::string_view keys) { return parse_cases(copy_case_with(keys), "my.json"); };
  EXPECT_ERROR(type, "my.json: case 'c': x0: unknown type 'f33'",
               parse(R"(, "operands": [{"dtype": "f33"}])"));
  EXPECT_ERROR(invalid_argument, "case 'c': \"shape\": axis 1: expected a 64-bit integer, but found 2.5",
               parse(R"(, "shape": [4, 2.5])"));
  EXPECT_ERROR(invalid_argument, "case 1: the key \"name\" is missing", parse(R"(, "name": null)"));
  EXPECT_ERROR(invalid_argument, "but the call gives 1", parse(R"(, "operands": [{"dtype": "f32"}])"));
  EXPECT_ERROR(invalid_argument, "version is 2", parse(R"(, "version": 2)"));
  EXPECT_ERROR(type, "u8 cannot hold", parse(R"(, "scalars": [{"dtype": "u8", "value": 256}])"));
  EXPECT_ERROR(shape, "no axis 2", parse(R"(, "dynamic": [{"axis": 2}])"));
  EXPECT_ERROR(invalid_argument, "my.json is not valid JSON: parse error at line 2", parse(",\n"));
  EXPECT_ERROR(io, "cannot read '/missing/my.json': No such file", read_cases("/missing/my.json"));
}

TEST(CaseFile, AKeyThatIsNearlyOneOfOursIsAnError) {
  for (const auto& [keys, meant] : std::vector<std::pair<std::string, std::string>>{
           {R"("operands": [{"dtype": "f32", "stride": [1, 4]}, {"dtype": "u8"}])", "strides"},
           {R"("operands": [{"dtype": "f32", "offest": 1}, {"dtype": "u8"}])", "offset"},
           {R"("tuning": {"Thread": 64})", "threads"},
           {R"("dynamic": [{"axis": 0, "max": 9}])", "max_extent"},
           {R"("fast-math": true)", "fast_math"},
           {R"("reduce_axis": 0)", "reduce_axes"},
           {R"("outOfRange": "report")", "out_of_range"},
           {R"("align": 16)", "alignment"}}) {
    const std::string text = copy_case_with(", " + keys);
    EXPECT_ERROR(invalid_argument, "is unknown; write \"" + meant + "\"", parse_cases(text, "typed.json"));
  }
}

TEST(CaseFile, AnyOtherKeyCostsOneWarning) {
  const test::ScopedSettings scope;
  (void)parse_cases(case_with_every_key, "right.json");
  EXPECT_THAT(scope.messages(), testing::IsEmpty());

  const std::vector<std::string> own_keys = {"note", "id",   "comment", "source",
                                             "tags", "size", "date",    "model"};
  std::string keys = R"(, "operands": [{"dtype": "f32", "name": "y"}, {"dtype": "u8", "name": "x"}])";
  for (const std::string& key : own_keys) keys += ", \"" + key + "\": 1";
  EXPECT_EQ(parse_cases(copy_case_with(keys), "typed.json").size(), 1U);
  EXPECT_THAT(scope.messages(), testing::SizeIs(own_keys.size() + 1));
  EXPECT_THAT(scope.messages(),
              testing::Each(testing::MatchesRegex("typed.json: the key .* is ignored; .*")));
}

TEST(CaseFile, ItsShapeIsStated) {
  const Case item =
      parse_cases(copy_case_with(R"(, "expr": "x0[i] = x1[i]", "operands": )"
                                 R"([{"dtype": "u8", "kind": "raw_out"}, {"dtype": "u8", "kind": "raw"}])"),
                  "f")
          .at(0);
  EXPECT_EQ(call_of(item).extents, (std::vector<std::int64_t>{4, 8}));
}

}  // namespace
}  // namespace scalarjit
