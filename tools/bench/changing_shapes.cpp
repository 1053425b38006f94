#include "bench/changing_shapes.hpp"

#include <random>
#include <set>

#include "bench/case_kernel.hpp"

namespace scalarjit {

Case ChangingCopy::at(std::int64_t rows, std::int64_t columns) const {
  Case item;
  item.expression = "*x0 = *x1";
  item.direct = true;
  item.shape = {rows, columns};
  item.operands = {{dtype, StridedShape::row_major(item.shape)}, {dtype, source(rows, columns)}};
  return item;
}

std::vector<ChangingCopy> changing_copies() {
  const auto transposed = [](std::int64_t rows, std::int64_t columns) {
    return StridedShape({rows, columns}, {1, rows});
  };
  return {{"f16 transpose", DType::f16, transposed},
          {"f32 transpose", DType::f32, transposed},
          {"u8 transpose", DType::u8, transposed},
          {"u8 crop of one image", DType::u8,
           [](std::int64_t rows, std::int64_t columns) {
             return StridedShape({rows, columns}, {16384, 1}, rows % 64);
           }},
          {"u8 crop of a border", DType::u8, [](std::int64_t rows, std::int64_t columns) {
             return StridedShape({rows, columns}, {columns + 10, 1}, 5 * columns + 55);
           }}};
}

std::size_t count_kernels(const ChangingCopy& copy, ExtentRange range, int calls) {
  std::mt19937_64 engine;  // NOLINT(*-msc32-c, *-msc51-cpp): every run has the same shapes.
  const auto draw = [&] {
    return range.least + static_cast<std::int64_t>(engine() % (range.most - range.least + 1));
  };
  std::set<std::string> kernels;
  for (int call = 0; call < calls; ++call) {
    const std::int64_t rows = draw();
    const BoundPlan plan = plan_of(copy.at(rows, draw()), {});
    if (launches_kernel(plan.schedule)) kernels.insert(signature_of(*plan.spec));
  }
  return kernels.size();
}

}  // namespace scalarjit
