// The CPU against the simulator, bit for bit, on texts whose results no device may change. The problems of a
// family differ only in their extents and values, so SCALARJIT_TEST_PROBLEMS=5000 compiles few kernels.

#include <array>
#include <deque>

#include "conformance/reference.hpp"
#include "conformance/run_plan.hpp"
#include "conformance/seeds.hpp"
#include "conformance/trial.hpp"
#include "core/dtype.hpp"
#include "plan/broadcast.hpp"
#include "plan/plan.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit::test {
namespace {

/// A letter for each operand: o is an output and g one with a value a group, i is an input and t a table.
struct AgreedText {
  std::string_view operands;
  std::string_view text;
};

constexpr auto agreed_texts = std::to_array<AgreedText>({
    {"oii", "*x0 = sqrtf(fabsf(*x1 * 0.37f + *x2)) / (1.5f + i1)"},
    {"ooi", "*x1 = fabsf(*x2 - 0.25f); *x0 = uniform(7, i) < 0.5f ? fmaf(*x2, *x2, 3) / 16 : 0"},
    {"ggi", "*x0 = reduce_argmax(*x2) % 100; *x1 = reduce_sum(int(*x2 * 4)) & 63"},
    {"oii", "float d = reduce_max(*x1) - *x1; *x0 = sqrtf(d) + reduce_max(sqrtf(d) * *x2 + 99) / 8"},
    {"ot", "*x0 = x1(i0, wrap(i1 + 3, extent(1)), reflect(i2 - 5, extent(2))) + x1(i0, i1 / 2, i2 / 3) + 30"},
    {"ot", "*x0 = x1.value_or(1, i0, i1 - 1, i2 - 2) + x1(i0, i1, clamp(2 * i2 - 9, 0, extent(2) - 1)) + 30"},
});

StridedShape family_view(Dice& family, const std::vector<std::int64_t>& extents) {
  std::vector<int> place = {0, 1, 2};
  if (family.one_in(2)) std::swap(place[2], place[family.between(0, 1)]);
  std::vector<std::int64_t> buffer(3);
  for (int axis = 0; axis < 3; ++axis) buffer[place[axis]] = extents[axis] + (family.one_in(3) ? 3 : 0);
  StridedShape view = StridedShape::row_major(buffer).permute(place);
  for (int axis = 0; axis < 3; ++axis) view = view.slice(axis, 0, extents[axis]);
  return family.one_in(4) ? view.flip(family.between(0, 2)) : view;
}

void check_agreement(const AgreedText& agreed, Dice& family, Dice& dice) {
  constexpr std::array dtypes = {DType::u8,  DType::i16, DType::f16, DType::bf16,
                                 DType::f32, DType::i64, DType::f64};
  // A few are large enough for several threads.
  const int longest = dice.one_in(20) ? 300 : 40;
  const std::vector<std::int64_t> extents = {dice.between(2, 6), dice.between(longest / 2, longest),
                                             dice.between(longest / 2, longest)};
  KernelOptions options;
  if (agreed.text.find("reduce") != std::string_view::npos) options.reduce_axes = {family.between(1, 2)};

  std::vector<Layout> layouts;
  std::deque<Buffer> buffers;
  std::vector<TensorView> views;
  std::vector<void*> simulated;
  for (const char letter : agreed.operands) {
    std::vector<std::int64_t> own = extents;
    if (letter == 'g') own[options.reduce_axes[0]] = 1;
    const auto [dtype, shape] = layouts.emplace_back(Layout{family.pick(dtypes), family_view(family, own)});
    std::vector<std::byte> bytes((shape.highest() + 1) * size_of(dtype));
    for (std::size_t at = 0; at < bytes.size(); at += size_of(dtype))
      write_element(dtype, &bytes[at], {dice.between(dtype == DType::u8 ? 0 : -70, 70) / 7.0L});
    views.push_back({buffers.emplace_back(Device::host(), bytes).data(), dtype, shape, Device::host()});
    simulated.push_back(buffers.emplace_back(Device::simulator(), bytes).data());
  }

  ScalarKernel(agreed.text, options)(views);
  const Call call = make_call(read_expression(agreed.text, options), layouts, {}, {{}, options.reduce_axes});
  const PlanOptions plain{
      backend_for(Device::simulator()).architecture(), Form::plain, {.schedule = Schedule::direct}};
  run_plan(Device::simulator(), make_plan(call, plain), simulated, {});
  for (std::size_t k = 0; k < layouts.size(); ++k) {
    EXPECT_TRUE(buffers[2 * k].bytes() == buffers[2 * k + 1].bytes())
        << "x" << k << " of " << agreed.text << ", as " << name_of(layouts[k].dtype) << " "
        << to_string(layouts[k].shape);
  }
}

TEST(CpuAgreement, WithTheSimulatorIsBitForBit) {
  constexpr int texts = agreed_texts.size();
  const int families = std::max(texts, number_from_environment("SCALARJIT_TEST_PROBLEMS", 0) / 200);
  for_each_seed(15'000'000, 2 * texts, [&](int k, int seed) {
    Dice family(seed - k + k % families);
    Dice dice(seed);
    check_agreement(agreed_texts[k % families % texts], family, dice);
  });
}

}  // namespace
}  // namespace scalarjit::test
