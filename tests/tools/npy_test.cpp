#include "cli/npy.hpp"

#include "support/expect_error.hpp"

namespace scalarjit::cli {
namespace {

std::string npy_file(char version, std::string_view header, std::string_view data) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return std::string("\x93NUMPY") + version + '\0' + length + std::string(header) + std::string(data);
}

constexpr std::string_view two_shorts = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }\n";

TEST(Npy, ReadsEachVersion) {
  for (const char version : {1, 2, 3}) {
    const NpyArray array = parse_npy(npy_file(version, two_shorts, "abcd"));
    EXPECT_EQ(array.layout, (Layout{DType::i16, {2}}));
    EXPECT_EQ(array.data, "abcd");
  }
}

TEST(Npy, ReadsFortranOrderAndOtherWritersHeaders) {
  const auto array =
      parse_npy(npy_file(1, R"({"shape":(2L,3L),"fortran_order":True,"descr":"u1"})", "abcdef"));
  EXPECT_EQ(array.layout, (Layout{DType::u8, StridedShape({2, 3}, {1, 2})}));
}

TEST(Npy, SwapsEachPartOfABigEndianElement) {
  const auto swapped = [](const std::string& code) {
    return parse_npy(
               npy_file(1, "{'descr': '>" + code + "', 'fortran_order': False, 'shape': ()}", "abcdefgh"))
        .data;
  };
  EXPECT_EQ(swapped("f8"), "hgfedcba");
  EXPECT_EQ(swapped("c8"), "dcbahgfe");
}

TEST(Npy, WritesWhatNumPyWrites) {
  const std::string header = npy_header({DType::i16, {2}});
  EXPECT_EQ(header, npy_file(1, std::string(two_shorts.substr(0, 57)) + std::string(60, ' ') + "\n", ""));
  const Layout fortran{DType::boolean, StridedShape({2, 3}, {1, 2})};
  EXPECT_EQ(parse_npy(npy_header(fortran) + "abcdef").layout, fortran);
  EXPECT_ERROR(type, ".npy has no bf16", npy_header({DType::bf16, {2}}));
}

TEST(Npy, EveryTruncationIsAnError) {
  const std::string whole = npy_file(2, two_shorts, "abcd");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_ERROR(io, size < 6 ? "not a .npy file" : "truncated", parse_npy(whole.substr(0, size))) << size;
  }
}

TEST(Npy, RefusesWhatIsNotOneArrayOfNumbers) {
  const auto parse = [](const std::string& description, const std::string& shape) {
    return parse_npy(
        npy_file(1, "{'descr': " + description + ", 'fortran_order': False, 'shape': " + shape + "}", "ab"));
  };
  EXPECT_ERROR(type, "'|O'", parse("'|O'", "(1,)"));
  EXPECT_ERROR(type, "records", parse("[('a', '<i2')]", "(1,)"));
  EXPECT_ERROR(shape, "negative", parse("'<i2'", "(-1,)"));
  EXPECT_ERROR(limit, "overflows", parse("'<i2'", "(4294967296, 4294967296)"));
  EXPECT_ERROR(io, "more than one array", parse("'|u1'", "(1,)"));
  EXPECT_ERROR(io, "version is 4", parse_npy(npy_file(4, two_shorts, "abcd")));
  EXPECT_ERROR(io, ".npz", parse_npy("PK\3\4"));
}

}  // namespace
}  // namespace scalarjit::cli
