// Tiles that the conformance suite's small problems seldom come to.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/architecture.hpp"
#include "plan/broadcast.hpp"
#include "plan/normalize.hpp"
#include "plan/search.hpp"
#include "runtime/backend.hpp"
#include "scalarjit/scalarjit.hpp"
#include "support/devices.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

class Tiles : public test::OnEachDevice {};
INSTANTIATE_ON_EACH_GPU(Tiles);

TEST_P(Tiles, MayTakeAllOfTheSharedMemory) {
  const int most = most_shared_bytes(backend_for(device()).architecture());
  if (most == usual_shared_bytes) GTEST_SKIP() << "this GPU is given no large tiles";
  const StridedShape to({301, 283}, {285, 1}, 3);
  const StridedShape from({301, 283}, {1, 301});
  const test::Ints values = test::counting(from.count());
  const test::Ints guards(to.highest() + 9, -1);
  const test::Flat source(device(), values);
  for (const std::int64_t rows : {96, 256}) {
    const ScalarKernel kernel("*x0 = *x1", {.tuning = {.tile = {rows, 160}}});
    const std::vector<Layout> layouts = {{DType::i32, to}, {DType::i32, from}};
    EXPECT_GT(kernel.inspect(layouts, "sm_90").shared_bytes, rows == 96 ? usual_shared_bytes : most / 2);

    const test::Flat called(device(), guards);
    kernel({called.as(to), source.as(from)});
    EXPECT_TRUE(called.read() == test::after_copy(guards, to, values, from)) << rows;
    const test::Flat prepared(device(), guards);
    kernel.prepare(device(), layouts).run({{prepared.data(), source.data()}});
    EXPECT_TRUE(prepared.read() == called.read()) << rows;
  }
}

TEST_P(Tiles, GiveATextNoValueThatAnotherBlockHasStored) {
  const StridedShape rows{1001, 1003};
  const StridedShape columns({1001, 1003}, {1, 1001});
  const auto weighs_halo = [&](const char* text, DType second) {
    const Call call =
        make_call(read_expression(text), {{DType::i32, rows}, {second, rows}, {DType::i32, columns}}, {});
    const Problem problem = normalize(call, machine_for({90}));
    return std::ranges::any_of(search_plans(problem, {}, SearchEffort::wide), [&](const Weighed<Plan>& each) {
      return to_string(problem, each.plan).find("halo") != std::string::npos;
    });
  };
  EXPECT_TRUE(weighs_halo("*x0 = *x2 / *x1", DType::i16));
  EXPECT_TRUE(weighs_halo("*x0 = max(*x1, *x2) / 2", DType::i32));
  for (const char* text : {"*x0 = *x2 / *x1", "int t[] = {7, 8}; *x0 = t[*x1] + *x2",
                           "*x0 = *x2; for (int k = *x1; k != 0; --k) ++*x0"}) {
    EXPECT_FALSE(weighs_halo(text, DType::i32)) << text;
  }

  const test::Flat ones(device(), test::Ints(rows.count(), 1));
  const test::Flat both(device(), test::Ints(rows.count(), 2));
  ScalarKernel("*x0 = *x2 / *x1")({both.as(rows), both.as(rows), ones.as(columns)});
  EXPECT_TRUE(both.read() == test::Ints(rows.count(), 0));
}

TEST_P(Tiles, RunNoSideEffectForAnElementPastTheEdge) {
  const StridedShape to{211, 191};  // Primes, so that any cell but a single element hangs over an edge.
  const StridedShape from({211, 191}, {1, 211});
  const StridedShape all{2 * to.count()};
  const ScalarKernel mark(
      "*x0 = *x1; x2[i] = 1",
      {.kinds = {OperandKind::out, OperandKind::in, OperandKind::raw_out}, .tuning = {.tile = {64, 64}}});
  const Inspection plan = mark.inspect_call({{DType::u8, to}, {DType::u8, from}, {DType::u8, all}}, "sm_90");
  ASSERT_GT(plan.cell[0] * plan.cell[1], 1) << "no cell hangs over the edge";

  std::vector<std::uint8_t> values(all.count(), 0);
  const test::Flat source(device(), values, DType::u8);
  const test::Flat target(device(), values, DType::u8);
  const test::Flat marks(device(), values, DType::u8);
  mark({target.as(to), source.as(from), marks});
  std::fill_n(values.begin(), to.count(), 1);
  EXPECT_TRUE(marks.read() == values);
}

}  // namespace
}  // namespace scalarjit
