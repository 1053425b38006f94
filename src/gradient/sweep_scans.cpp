#include <fmt/format.h>

#include "core/dtype.hpp"
#include "gradient/activity.hpp"
#include "gradient/sweep.hpp"

// A member of a scan reaches all the results after it, so its gradient is a scan from the other end. That
// is one between two mirrors, each of which ends a stage.

namespace scalarjit::gradient {

using ir::Id;
using ir::Op;

Id Sweep::gradient_of_scan(Id id, Id gradient) {
  const ir::Instruction& own = forward_[id];
  const DType type = gradient_type(id);
  const std::uint32_t axes = axes_along(id);
  const bool is_exclusive = own.number == 1;
  const Id term = values_[own.inputs[0]];
  const auto formula = [&](std::string_view text, Id b = ir::none, Id c = ir::none) {
    return writer_.formula(text, type, {gradient, values_[id], term, b, c, axes});
  };
  const auto from_end = [&](std::string_view name, Id value) {
    const Id scanned =
        writer_.collective(Op::scan, name, writer_.mirrored(value, axes, domain_), axes, is_exclusive);
    return writer_.mirrored(scanned, axes, domain_);
  };

  if (own.name == "scan_sum") return from_end("scan_sum", gradient);
  if (is_complex(type))
    refuse_gradient(own.where, fmt::format("{} has no rule for complex numbers", own.name));
  if (own.name == "scan_logsumexp") {
    // The weights exp(a - y) overflow when taken apart, so each sign is summed as logarithms.
    const Id gains = from_end("scan_logsumexp", formula("g > 0 ? log(g) - y : -INFINITY"));
    const Id losses = from_end("scan_logsumexp", formula("g < 0 ? log(-g) - y : -INFINITY"));
    return formula("a == -INFINITY ? 0 : exp(a + b) - exp(a + c)", gains, losses);
  }
  if (own.name == "scan_prod") {
    // The first zero cannot be divided out, so it gets the products that have a one in its place.
    const Id is_first_zero = formula("(scan_sum(int(a == 0), exclusive) == 0) & (a == 0)");
    const Id without = writer_.collective(Op::scan, "scan_prod", formula("b != 0 ? 1 : a", is_first_zero),
                                          axes, is_exclusive);
    return formula("a == 0 ? b : c / a",
                   formula("b != 0 ? c : 0", is_first_zero, from_end("scan_sum", formula("g * b", without))),
                   from_end("scan_sum", formula("g * y")));
  }
  // An extreme's gradient goes to the last member that set or matched it, as in PyTorch.
  const Id position = writer_.add({.op = Op::index, .number = ir::flat_index});
  const Id extreme = writer_.collective(Op::scan, own.name, term, axes);
  const Id holds = writer_.cast(formula("a == b || isnan(a)", extreme), DType::boolean);
  const Id nowhere = writer_.integer(-1, DType::i64);
  const Id holder = writer_.collective(Op::scan, "scan_max",
                                       writer_.add({.op = Op::select, .inputs = {holds, position, nowhere}}),
                                       axes, is_exclusive);
  // The first result of an exclusive scan has no holder.
  const Id place =
      writer_.add({.op = Op::call, .inputs = {holder, writer_.integer(0, DType::i64)}, .name = "max"});
  return writer_.collected(formula("b < 0 ? 0 : g", holder), place, domain_);
}

}  // namespace scalarjit::gradient
