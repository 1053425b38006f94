#include "text/random_programs.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <deque>
#include <memory>

#include "compile/files.hpp"
#include "conformance/buffer.hpp"
#include "conformance/reference.hpp"
#include "conformance/seeds.hpp"
#include "conformance/trial.hpp"
#include "core/dtype.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"
#include "support/devices.hpp"
#include "support/parallel.hpp"

namespace scalarjit::test {
namespace {

using Bytes = std::vector<std::byte>;

constexpr std::int64_t array_length = 96;
constexpr float scalar_value = 2.5F;

// The text as plain C++, with none of the library's code.
constexpr std::string_view naive_program = R"(
#include <stdint.h>
extern "C" {{
void (*narrow)(uint8_t dtype, void* bits, long double value);
float (*widen)(uint8_t dtype, const void* bits);
}}
template <uint8_t DType, class Bits>
struct Narrow {{
  Bits bits;
  Narrow(long double value) {{ *this = value; }}
  Narrow& operator=(long double value) {{ return narrow(DType, &bits, value), *this; }}
  operator float() const {{ return widen(DType, &bits); }}
  template <class T> Narrow& operator+=(T other) {{ return *this = *this + other; }}
  template <class T> Narrow& operator-=(T other) {{ return *this = *this - other; }}
  void operator++() {{ *this += 1; }}
  void operator--(int) {{ *this -= 1; }}
}};
using half = Narrow<9, uint16_t>;
using bfloat16 = Narrow<10, uint16_t>;
using float8_e4m3 = Narrow<13, uint8_t>;
using float8_e5m2 = Narrow<14, uint8_t>;
{preamble}
void statement({parameters}, const float s0, const int64_t i) {{
{text}
}}
extern "C" void run(void* const* data, float s0, int64_t count) {{
  for (int64_t i = 0; i < count; ++i) statement({arguments}, s0, i);
}}
)";

std::string with_signs(std::string text) {
  constexpr std::string_view mark = "/*+*/";
  for (std::size_t at = 0; (at = text.find(mark, at)) != std::string::npos;)
    text.replace(at, mark.size(), "+");
  return text;
}

void run_naively(const RandomPrograms& programs, std::vector<Bytes>& arrays) {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  std::vector<void*> data;
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    parameters.push_back(fmt::format("{}* x{}", cpp_name_of(programs.dtypes[k]), k));
    arguments.push_back(fmt::format("({}*)data[{}] + i", cpp_name_of(programs.dtypes[k]), k));
    data.push_back(arrays[k].data());
  }
  const ScratchFolder folder;
  const std::string path = folder.path() + "/naive";
  replace_file(path + ".cpp",
               fmt::format(fmt::runtime(naive_program), fmt::arg("preamble", with_signs(programs.preamble)),
                           fmt::arg("parameters", fmt::format("{}", fmt::join(parameters, ", "))),
                           fmt::arg("arguments", fmt::format("{}", fmt::join(arguments, ", "))),
                           fmt::arg("text", with_signs(programs.text))));
  const std::string command =
      fmt::format("'{0}' -std=c++17 -w -ffp-contract=off -shared -fPIC -Wl,-Bsymbolic '{1}.cpp' -o '{1}'",
                  settings().host_compiler, path);
  ASSERT_EQ(std::system(command.c_str()), 0) << programs.text;
  const std::unique_ptr<void, int (*)(void*)> library(dlopen(path.c_str(), RTLD_NOW), dlclose);
  ASSERT_NE(library, nullptr);

  *static_cast<decltype(&round_once)*>(dlsym(library.get(), "narrow")) = round_once;
  *static_cast<float (**)(DType, const std::byte*)>(dlsym(library.get(), "widen")) =
      [](DType dtype, const std::byte* bits) { return static_cast<float>(read_element(dtype, bits).real); };
  reinterpret_cast<void (*)(void* const*, float, std::int64_t)>(dlsym(library.get(), "run"))(
      data.data(), scalar_value, array_length);
}

void check_programs(Device device, std::uint64_t seed) {
  const RandomPrograms programs(seed);
  SCOPED_TRACE(fmt::format("SCALARJIT_TEST_SEED={}\n{}", seed, programs.text));
  Dice dice(seed);
  std::vector<Bytes> arrays;
  std::deque<Buffer> buffers;
  std::vector<TensorView> views;
  for (const DType dtype : programs.dtypes) {
    Bytes& bytes = arrays.emplace_back(array_length * size_of(dtype));
    for (std::int64_t k = 0; k < array_length; ++k) {
      const long double value = dice.between(-40, 40) / 7.0L;
      write_element(dtype, &bytes[k * size_of(dtype)],
                    {dtype == DType::boolean ? dice.between(0, 1) : value});
    }
    views.push_back({buffers.emplace_back(device, bytes).data(), dtype, {array_length}, device});
  }
  const KernelOptions options{.scalars = {DType::f32},
                              .preamble = programs.preamble,
                              .kinds = std::vector(views.size(), OperandKind::automatic)};
  ASSERT_NO_THROW(ScalarKernel(programs.text, options)(views, {scalar_value}));
  ASSERT_NO_FATAL_FAILURE(run_naively(programs, arrays));

  for (std::size_t operand = 0; operand < arrays.size(); ++operand) {
    const DType dtype = programs.dtypes[operand];
    const Bytes found = buffers[operand].bytes();
    for (std::size_t at = 0; at < found.size(); at += size_of(dtype)) {
      ASSERT_TRUE(same_value(dtype, &found[at], &arrays[operand][at])) << fmt::format(
          "element {} of x{} ({}) is {}, not {}", at / size_of(dtype), operand, name_of(dtype),
          read_element(dtype, &found[at]).real, read_element(dtype, &arrays[operand][at]).real);
    }
  }
}

using Programs = OnEachDevice;

TEST_P(Programs, GiveWhatPlainCppGivesInANaiveLoop) {
  const std::uint64_t first = number_from_environment("SCALARJIT_TEST_SEED", 1);
  const std::uint64_t count = number_from_environment("SCALARJIT_TEST_PROGRAMS", 48);
  run_in_parallel("Checking programs", (count + RandomPrograms::count - 1) / RandomPrograms::count,
                  [&](std::size_t k) { check_programs(device(), first + k); });
}

INSTANTIATE_ON_EACH_DEVICE(Programs);

}  // namespace
}  // namespace scalarjit::test
