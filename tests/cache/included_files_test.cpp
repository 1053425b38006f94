#include <fmt/format.h>

#include <filesystem>

#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"
#include "support/scoped_settings.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

/// outer.h includes inner/value.h, which includes it back.
struct NestedHeaders {
  NestedHeaders() {
    std::filesystem::create_directory(scope.scratch() + "/inner");
    replace_file(outer, "#ifndef OUTER\n#define OUTER\n#include \"inner/value.h\"\n#endif\n");
    set_value(1);
  }

  void set_value(int value) const {
    replace_file(scope.scratch() + "/inner/value.h",
                 fmt::format("#include \"../outer.h\"\nconstexpr int kept = {};\n", value));
  }

  test::ScopedSettings scope;
  std::string outer = scope.scratch() + "/outer.h";
  std::string include = fmt::format("#include {:?}\n", outer);
};

using IncludedFile = test::OnEachDevice;
INSTANTIATE_ON_CPU_AND_GPU(IncludedFile);

TEST_P(IncludedFile, IsInTheKeyInMemoryAndOnDisk) {
  const NestedHeaders headers;
  const test::Flat out(device(), test::Ints{0});
  const Counters before = counters();
  for (const int value : {1, 2, 1}) {
    headers.set_value(value);
    ScalarKernel("*x0 = kept", {.preamble = headers.include})({out});
    EXPECT_EQ(out.read(), test::Ints{value});
  }
  EXPECT_EQ(counters().compiles, before.compiles + 2);
}

}  // namespace
}  // namespace scalarjit
