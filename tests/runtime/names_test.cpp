#include <functional>

#include "scalarjit/scalarjit.hpp"
#include "support/devices.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::Flat;
using test::Ints;

/// Whether `action` throws an error that has this text and is about this operand.
testing::AssertionResult blames(std::optional<int> operand, std::string_view text,
                                const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.subject().operand == operand &&
        std::string_view(error.what()).find(text) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "operand " << error.subject().operand.value_or(-1) << ": " << error.what();
  }
  return testing::AssertionFailure() << "threw nothing";
}

class NamedOperands : public test::OnEachDevice {
 protected:
  const ScalarKernel scale{"y = a * x",
                           {.scalars = {DType::i32}, .operand_names = {"y", "x"}, .scalar_names = {"a"}}};
  const Layout row{DType::i32, {4}};
};
INSTANTIATE_ON_EACH_DEVICE(NamedOperands);

TEST_P(NamedOperands, ADirectCallsErrorsUseThem) {
  const Flat y(device(), Ints(4));
  const Flat x(device(), Ints(4));
  EXPECT_TRUE(blames(1, "x has shape (3)", [&] { scale({y, x.as({3})}, {1}); }));
  EXPECT_TRUE(blames(0, "output y, (4) with strides (0), overlaps", [&] {
    scale({y.as(StridedShape({4}, {0})), x}, {1});
  }));
  EXPECT_TRUE(blames(0, "but y has shape (4)", [&] { scale.with_shape({2, 4})({y, x}, {1}); }));
  EXPECT_TRUE(blames(1, "x is a null pointer", [&] {
    scale({y, {nullptr, DType::i32, {4}, device()}}, {1});
  }));
  EXPECT_TRUE(blames({}, "scalar a is 0.5", [&] { scale({y, x}, {0.5}); }));
  EXPECT_TRUE(blames({}, "2 operand(s), y to x", [&] { scale({y}, {1}); }));
}

TEST_P(NamedOperands, APreparedOpsErrorsUseThem) {
  const auto prepare = [&](const PrepareOptions& options) {
    return scale.prepare(device(), {row, row}, options);
  };
  EXPECT_TRUE(blames(1, "between x and y", [&] { prepare({.overlap = {{1, 0}}}); }));
  EXPECT_TRUE(blames(1, "the bound of x", [&] { prepare({.strides = {{1, StrideRule::given, -1}}}); }));
  const Flat data(device(), Ints(5));
  const PreparedOp op = prepare({});
  EXPECT_TRUE(blames(0, "output y overlaps input x", [&] {
    op.run({.pointers = {data.data(), data.data() + 1}, .scalars = {1}});
  }));
}

TEST_P(NamedOperands, AListsErrorsKeepTheirOperand) {
  const Flat y(device(), Ints(4));
  const Flat x(device(), Ints(4));
  EXPECT_TRUE(blames(1, "item 1: x has shape", [&] { scale.batch({{{y, x}}, {{y, x.as({3})}}}, {1}); }));
  EXPECT_TRUE(blames(0, "output y overlaps output y of item", [&] {
    scale.batch({{{y, x}}, {{y, x}}}, {1});
  }));
  EXPECT_TRUE(blames(1, "op 0: x has shape", [&] {
    (void)prepare_all(device(), {Preparation{scale, {row, {DType::i32, {3}}}}});
  }));
}

TEST_P(NamedOperands, OneTextUnderOtherNamesIsAnotherKernel) {
  const Flat out(device(), Ints(4));
  const Flat small(device(), Ints{1, 2, 3});
  const Flat large(device(), Ints{1, 2, 3, 4});
  const auto run = [&](const std::vector<std::string>& names, const std::vector<TensorView>& operands) {
    ScalarKernel("y = a(i) - b(i)", {.out_of_range = OutOfRange::report, .operand_names = names})(operands);
    check_indices(device());
  };
  EXPECT_TRUE(blames(1, "axis 0 of a,", [&] { run({"y", "a", "b"}, {out, small, large}); }));
  EXPECT_EQ(out.read()[3], -4);
  EXPECT_TRUE(blames(1, "axis 0 of b,", [&] { run({"y", "b", "a"}, {out, small, large}); }));
  EXPECT_EQ(out.read()[3], 4);
}

}  // namespace
}  // namespace scalarjit
