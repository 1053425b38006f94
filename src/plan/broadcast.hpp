#pragma once

#include <memory>

#include "plan/call.hpp"
#include "scalarjit/options.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit {

/// Whether the text uses an index or an indexed operand, although no operand has the call's shape.
bool needs_stated_shape(const Expression& expression);

/// Checks the operands' count and shapes and the options, stretches the inputs to the call's shape, and
/// takes each dynamic axis to its largest extent. With no promised alignment it assumes useful_alignment.
/// An output that overlaps itself is an error.
Call make_call(std::shared_ptr<const Expression> expression, Span<Layout> layouts,
               const PrepareOptions& options = {}, const Domain& domain = {});

/// The call's expression, but with a softmax's passes left apart where its group stays in the cache. The CPU
/// can then save each exponential for the last pass.
std::shared_ptr<const Expression> expression_for_cpu(const Call& call);

}  // namespace scalarjit
