#include "cli/npy.hpp"
#include "fuzzer.hpp"

/// The input is a whole file or, if it starts with a brace, a header and after a newline the data.
void scalarjit::test::fuzz(std::string_view input) {
  std::string bytes(input);
  if (input.starts_with('{')) {
    bytes.insert(0, std::string("\x93NUMPY\1") + '\0' + static_cast<char>(input.find('\n') + 1) + '\0');
  }
  const cli::NpyArray array = cli::parse_npy(bytes);
  require(array.layout.shape.is_dense());
  require(std::ssize(array.data) == array.layout.shape.count() * size_of(array.layout.dtype));
  require(cli::parse_npy(cli::npy_header(array.layout) + array.data).data == array.data);
}
