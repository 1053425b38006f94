#include <cmath>

#include "core/dtype.hpp"
#include "text/values.hpp"

namespace scalarjit::test {
namespace {

using Prelude = WithValues;

TEST_P(Prelude, TheUsualFormsWorkForEveryRealTypeAndMix) {
  std::vector<Value> operands;
  std::vector<Check> checks;
  for (const DType dtype : number_dtypes) {
    if (is_complex(dtype)) continue;
    const double value = dtype == DType::boolean ? 1 : 3;
    operands.push_back({value, 0, dtype});
    const std::string own = "*x" + std::to_string(operands.size());
    checks.push_back({own + " > 0 ? " + own + " : 0", value});
    checks.push_back({"pow(" + own + ", 2.0) + floor(" + own + ") + abs(" + own + ") + isnan(" + own + ")",
                      value * (value + 2)});
    checks.push_back({own + " < 0 ? *x10 : " + own, value});
    checks.push_back({"max(" + own + ", 0) + min(" + own + ", 0.5) + fmax(*x11, " + own + ")", value + 3.5});
    checks.push_back(
        {"[&] { auto sum = " + own + "; sum += *x10; return sum; }()", dtype == DType::boolean ? 1.0 : 6.0});
  }
  expect_values(operands, checks);
}

TEST_P(Prelude, NarrowFloatsRoundAtEachAssignment) {
  expect_values({{2048, 0, DType::f16}, {256, 0, DType::bf16}},
                {{"*x1 + 1", 2049},
                 {"half(*x1 + 1)", 2048},
                 {"half(*x1 + 3)", 2052},
                 {"[&] { bfloat16 sum = *x2; sum += 1; ++sum; return sum; }()", 256},
                 {"bit_cast<uint16_t>(*x1)", 0x6800},
                 {"sqrt(*x2) + fabs(-*x2)", 272},
                 {"relu(*x2)", 256},
                 {"s0", 0.0999755859375}},
                {.scalars = {DType::f16}, .preamble = "float relu(bfloat16 v) { return v > 0 ? v : 0; }"},
                {0.1});
}

TEST_P(Prelude, MathIsNotFusedAndPrefersNumbersToNaN) {
  expect_values({{1 + 0x1p-12, 0, DType::f32}, {-1 - 0x1p-11, 0, DType::f32}},
                {{"*x1 * *x1 + *x2", 0},
                 {"fmaf(*x1, *x1, *x2)", 0x1p-24},
                 {"max(NAN, 2) + min(1, NAN)", 3},
                 {"-INFINITY < *x2", 1},
                 {"max(int64_t(1) << 40, 1)", 0x1p40}});
}

TEST_P(Prelude, ComplexArithmetic) {
  expect_values({{3, 4, DType::c64}, {0, 2, DType::c128}, {2, 0, DType::f16}},
                {{"abs(*x1)", 5},
                 {"(*x1 * *x2).real()", -8},
                 {"imag(*x1 / *x2)", -1.5},
                 {"real(*x1 / *x3 - 1)", 0.5},
                 {"(2.0 * conj(*x1) + *x2).imag()", -6},
                 {"x1->imag()", 4},
                 {"sqrt(*x1) == complex64(2, 1)", 1},
                 {"exp(log(complex128(1))) != 1", 0},
                 {"s0.imag()", -7}},
                {.scalars = {DType::c128}}, {std::complex<double>(1, -7)});
}

INSTANTIATE_ON_CPU_AND_GPU(Prelude);

}  // namespace
}  // namespace scalarjit::test
