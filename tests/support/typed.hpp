#pragma once

#include <gtest/gtest.h>

#include <string_view>
#include <vector>

#include "codegen/render.hpp"
#include "expression/specialize.hpp"
#include "ir/check.hpp"
#include "plan/broadcast.hpp"
#include "plan/plan.hpp"

namespace scalarjit::test {

/// The text for a call whose operands all have one type.
inline std::shared_ptr<const Expression> typed(std::string_view text, const KernelOptions& options = {},
                                               DType dtype = DType::i32) {
  const auto expression = read_expression(text, options);
  auto own = specialize(expression, {std::vector(expression->kinds.size(), dtype)});
  EXPECT_EQ(ir::find_flaw(expression->program) + ir::find_flaw(own->program), "") << text;
  return own;
}

/// A source that compiles only if each value has the type that the IR gives it.
inline KernelSource source_asserting_types(std::string_view text, const KernelOptions& options,
                                           Span<DType> dtypes, const StridedShape& shape) {
  std::vector<Layout> layouts;
  for (const DType dtype : dtypes) layouts.push_back({dtype, shape});
  const Call call = make_call(read_expression(text, options), layouts, {}, {{}, options.reduce_axes});
  EXPECT_EQ(ir::find_flaw(call.expression->program), "") << text;
  return render(*make_plan(call, {{}, Form::run_time, options.tuning}).spec, nullptr,
                {.asserts_types = true});
}

}  // namespace scalarjit::test
