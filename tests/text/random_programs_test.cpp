#include "text/random_programs.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <atomic>
#include <cstdlib>
#include <deque>
#include <memory>

#include "compile/files.hpp"
#include "compile/nvrtc.hpp"
#include "conformance/buffer.hpp"
#include "conformance/reference.hpp"
#include "conformance/run_plan.hpp"
#include "conformance/seeds.hpp"
#include "conformance/trial.hpp"
#include "core/dtype.hpp"
#include "expression/expression.hpp"
#include "ir/dump.hpp"
#include "plan/broadcast.hpp"
#include "plan/chain.hpp"
#include "scalarjit/error.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"
#include "support/devices.hpp"
#include "support/parallel.hpp"
#include "support/typed.hpp"
#include "text/random_subset.hpp"

namespace scalarjit::test {
namespace {

using Bytes = std::vector<std::byte>;
using Style = RandomPrograms::Style;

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
// Each run takes the reductions' results from the run before, so it gets one more of them right.
long long results[8], terms[8];
int reached;
long long reduce_sum(long long v) {{ return terms[reached] += v, results[reached++]; }}
long long reduce_max(long long v) {{ return v > terms[reached] ? terms[reached] = v : 0, results[reached++]; }}
void atomic_add(int32_t& to, int v) {{ to += v; }}
template <class T>
struct Table {{
  T* data;
  T& operator()(int64_t row, int64_t column) const {{ return contains(row, column) ? data[16 * row + column] : *(T*)0; }}
  T& operator[](int64_t n) const {{ return (*this)(n / 16, n % 16); }}
  bool contains(int64_t row, int64_t column) const {{ return row >= 0 && row < 6 && column >= 0 && column < 16; }}
  int64_t extent(int axis) const {{ return axis == 0 ? 6 : 16; }}
}};
int64_t wrap(int64_t v, int64_t n) {{ return (v % n + n) % n; }}
int64_t clamp(int64_t v, int64_t low, int64_t high) {{ return v < low ? low : v > high ? high : v; }}
{preamble}
void statement({parameters}, const float s0, const int64_t i, const int64_t i0, const int64_t i1) {{{{
{text}
}}}}
extern "C" void run(void* const* data, float s0, int64_t count) {{
  for (int64_t i = 0; i < count; ++i, reached = 0) statement({arguments}, s0, i, i / 16, i % 16);
  for (int k = 0; k < 8; ++k) results[k] = terms[k], terms[k] = 0;
}}
)";

std::string with_signs(std::string text) {
  constexpr std::string_view mark = "/*+*/";
  for (std::size_t at = 0; (at = text.find(mark, at)) != std::string::npos;)
    text.replace(at, mark.size(), 1, '+');
  return text;
}

void run_naively(const RandomPrograms& programs, std::vector<Bytes>& arrays) {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  std::vector<void*> data;
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    data.push_back(arrays[k].data());
    if (programs.style == Style::looks_up && is_indexed(subset_kinds.at(k % subset_kinds.size()))) {
      parameters.push_back(fmt::format("Table<{}> x{}", cpp_name_of(programs.dtypes[k]), k));
      arguments.push_back(fmt::format("{{({}*)data[{}]}}", cpp_name_of(programs.dtypes[k]), k));
      continue;
    }
    parameters.push_back(fmt::format("{}* x{}", cpp_name_of(programs.dtypes[k]), k));
    const bool is_table = programs.style == Style::scatters && k + 1 == arrays.size();
    arguments.push_back(
        fmt::format("({}*)data[{}]{}", cpp_name_of(programs.dtypes[k]), k, is_table ? "" : " + i"));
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
  const auto run = reinterpret_cast<void (*)(void* const*, float, std::int64_t)>(dlsym(library.get(), "run"));
  const std::vector<Bytes> start = arrays;
  for (int round = 0; round <= (programs.reduces() ? RandomPrograms::most_reductions : 0); ++round) {
    for (std::size_t k = 0; k < arrays.size(); ++k) std::ranges::copy(start[k], arrays[k].begin());
    run(data.data(), scalar_value, array_length);
  }
}

KernelOptions options_for(const RandomPrograms& programs) {
  KernelOptions options{.scalars = {DType::f32},
                        .preamble = programs.preamble,
                        .kinds = std::vector(programs.dtypes.size(), OperandKind::automatic)};
  if (programs.reduces()) options.reduce_axes = {0};
  if (programs.style == Style::looks_up) {
    for (std::size_t k = 0; k < options.kinds.size(); ++k)
      options.kinds[k] = subset_kinds.at(k % subset_kinds.size());
    // So small a call would otherwise go one element at a time, and take no rows.
    options.tuning = {.schedule = Schedule::direct, .tile = {1, 4}};
  }
  if (programs.style == Style::scatters) options.kinds.back() = OperandKind::indexed_out;
  return options;
}

/// With no effect, a text can run as a kernel for each pass.
void run_in_library(Device device, const RandomPrograms& programs, const std::vector<TensorView>& views) {
  const KernelOptions options = options_for(programs);
  if (programs.style == Style::reduces) {
    std::vector<Layout> layouts;
    std::vector<void*> pointers;
    for (const TensorView& view : views) {
      layouts.push_back({view.dtype, view.shape});
      pointers.push_back(view.data);
    }
    const Call call =
        make_call(read_expression(programs.text, options), layouts, {}, {{}, options.reduce_axes});
    if (const auto chain = plan_chain(call, {backend_for(device).architecture()}, {.separates_passes = true}))
      return run_plan(device, *chain, pointers, {scalar_value});
  }
  ScalarKernel(programs.text, options)(views, {scalar_value});
}

void check_programs(Device device, const RandomPrograms& programs, std::uint64_t seed) {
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
    const StridedShape shape =
        programs.style == Style::looks_up ? StridedShape{6, 16} : StridedShape{array_length};
    views.push_back({buffers.emplace_back(device, bytes).data(), dtype, shape, device});
  }
  ASSERT_NO_THROW(run_in_library(device, programs, views));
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
                  [&](std::size_t k) {
                    check_programs(device(), RandomPrograms(first + k, Style::elementwise), first + k);
                  });
}

TEST_P(Programs, ThatReduceGiveItTooUnlessAnArgumentMayFollowFromAnAtomic) {
  const std::uint64_t first = number_from_environment("SCALARJIT_TEST_SEED", 1);
  const std::uint64_t count = number_from_environment("SCALARJIT_TEST_PROGRAMS", 12);
  std::atomic<std::uint64_t> refused = 0;
  run_in_parallel("Checking programs", count, [&](std::size_t k) {
    const RandomPrograms programs(first + k, (first + k) % 3 == 0 ? Style::reduces : Style::scatters);
    try {
      const ScalarKernel kernel(programs.text, options_for(programs));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("cannot depend on an atomic")) << programs.text;
      ++refused;
      return;
    }
    check_programs(device(), programs, first + k);
  });
  EXPECT_LE(refused, count / 2);
}

TEST_P(Programs, WithLookupsLoopsAndShadowingGiveItToo) {
  const std::uint64_t first = number_from_environment("SCALARJIT_TEST_SEED", 1);
  const std::uint64_t count = number_from_environment("SCALARJIT_TEST_PROGRAMS", 48);
  run_in_parallel("Checking programs", (count + RandomPrograms::count - 1) / RandomPrograms::count,
                  [&](std::size_t k) {
                    check_programs(device(), RandomPrograms(first + k, Style::looks_up), first + k);
                  });
}

INSTANTIATE_ON_EACH_DEVICE(Programs);

TEST(RandomPrograms, LeaveNoFlawInTheIr) {
  const int count = number_from_environment("SCALARJIT_TEST_PROGRAMS", 400);
  for (int seed = 1; seed <= count / RandomPrograms::count; ++seed) {
    const RandomPrograms programs(seed, Style::looks_up);
    const auto plain = read_expression(programs.text, options_for(programs));
    for (const auto& each : {plain, specialize(plain, {programs.dtypes, 3})})
      ASSERT_EQ(ir::find_flaw(each->program), "") << programs.text << ir::dump(each->program);
  }
}

TEST(RandomPrograms, TakeRowsAndHaveTheTypesThatTheIrBelieves) {
  int with_rows = 0;
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const RandomPrograms programs(seed, Style::looks_up);
    const KernelSource source =
        source_asserting_types(programs.text, options_for(programs), programs.dtypes, {6, 16});
    with_rows += source.text.find("sj_row") != std::string::npos ? 1 : 0;
    EXPECT_NO_THROW(compile(nvrtc_recipe(source, {90}))) << programs.text;
  }
  EXPECT_EQ(with_rows, 3);
}

}  // namespace
}  // namespace scalarjit::test
