#include "gradient/sweep.hpp"

#include <fmt/format.h>

#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "gradient/activity.hpp"
#include "gradient/rules.hpp"
#include "ir/types.hpp"

namespace scalarjit::gradient {

using ir::Id;
using ir::none;
using ir::Op;

std::vector<Stage> derive(const Request& request) { return Sweep(request).run(); }

Sweep::Sweep(const Request& request)
    : request_(request),
      forward_(request.program),
      is_active_(find_active(request)),
      reduced_(forward_.size()),
      writer_(request),
      values_(forward_.size(), none) {
  analysis::CallAxes axes = request.axes;
  axes.of_one = 0;
  for (std::size_t k = 0; k < forward_.operands.size(); ++k) {
    if (is_written(forward_.operands[k].kind)) axes.of_operands[k] = 0;
  }
  varying_ = varying_axes(forward_, axes);
  for (Id id = 0; id < forward_.size(); ++id) {
    const ir::Instruction& own = forward_[id];
    varying_[id] &= long_axes_of(request);
    if (own.op == Op::reduce) reduced_[id] = axes_along(id);
    for (const Id input : own.inputs) reduced_[id] |= reduced_[input];
    if (own.is_leaf()) values_[id] = copy_of(id);
    if (!own.is_leaf()) members_[own.scope].push_back(id);
    if (own.op == Op::otherwise) otherwise_[own.inputs[0]] = id;
    if (own.op == Op::join || own.op == Op::after) results_[own.inputs[0]].push_back(id);
  }
}

std::vector<Stage> Sweep::run() {
  const auto scans = [](const ir::Instruction& own) { return own.op == Op::scan; };
  if (request_.saves && (written_tables(forward_) != 0 || std::ranges::any_of(forward_.code, scans)))
    return {};
  const std::vector<Id> top = members_[none];
  copy(top);
  seed_outputs();
  for (auto id = top.rbegin(); id != top.rend(); ++id) {
    if (!is_active_[*id]) continue;
    gather(*id);
    for (auto& [domain, terms] : domains_) {
      domain_ = domain;
      reverse({&*id, 1}, terms);
    }
  }
  write_gradients();
  return writer_.stages();
}

/// Without those of extent 1, so that our own sums have the same axes and can share a kernel with it.
std::uint32_t Sweep::axes_along(Id collective) const {
  const std::uint32_t axes = axes_of(forward_[collective], request_.axes);
  return (axes & long_axes_of(request_)) != 0 ? axes & long_axes_of(request_) : axes;
}

DType Sweep::gradient_type(Id id) const { return ir::promoted(forward_[id].type.value_or(DType::f32)); }

/// An extreme's gradient goes to the members that equal it, which only the same kernel can be sure to find.
bool Sweep::may_save(Id id) const {
  const ir::Instruction& own = forward_[id];
  if (!request_.saves || own.op != Op::reduce || own.scope != none || !own.type) return false;
  const bool is_extreme = own.name == "reduce_max" || own.name == "reduce_min";
  const std::uint32_t groups = long_axes_of(request_) & ~request_.axes.stated;
  return axes_of(own, request_.axes) == request_.axes.stated && varying_[id] == groups &&
         !(is_extreme && is_active_[id]);
}

/// The copies of effects are no roots, so they are never printed.
Id Sweep::copy_of(Id id) {
  ir::Instruction own = forward_[id];
  if (own.op == Op::element && is_written(forward_.operands[own.number].kind))
    return writer_.zero(own.type.value_or(DType::f32));
  if (own.op == Op::size && own.number == ir::whole_call) return writer_.count(request_.axes.all());
  if (may_save(id)) return writer_.saved(id, varying_[id]);
  if (own.looks_ahead()) own.inputs.pop_back();
  for (Id& input : own.inputs) input = values_[input];
  if (is_collective(own.op)) {
    // A call of rank 0 has no axis to name, and groups of one member.
    if (request_.axes.rank == 0) refuse_gradient(own.where, "this runs along no axis");
    own.along = {axes_along(id)};
  }
  return writer_.add(std::move(own));
}

void Sweep::copy(Ids ids) {
  const Id outer = writer_.scope;
  for (const Id id : ids) {
    values_[id] = copy_of(id);
    if (!is_scope(forward_[id].op)) continue;
    writer_.scope = values_[id];
    copy(members_[id]);
    writer_.scope = outer;
    if (forward_[id].op != Op::loop) continue;
    writer_.close(values_[id], values_[forward_[id].inputs[0]]);
    close_carries(id);
  }
}

void Sweep::seed_outputs() {
  domains_[long_axes_of(request_)];  // The scatters' own.
  for (const ir::Instruction& own : forward_.code) {
    if (own.op != Op::output || !has_bit(request_.given, own.number) || !is_active_[own.inputs[0]]) continue;
    const int operand = writer_.gradient_of(static_cast<int>(own.number), OperandKind::in);
    const Id value = own.inputs[0];
    Id gradient = writer_.add({.op = Op::element, .number = operand});
    // An input that was expanded along a group passes for one value, which is its first.
    const std::uint32_t domain = request_.axes.of_operands[own.number];
    if (const std::uint32_t expanded = varying_[value] & ~domain; expanded != 0)
      gradient = writer_.formula("a != 0 ? g : T(0)", gradient_type(value),
                                 {.g = gradient, .a = writer_.is_first(expanded)});
    give(domains_[domain | varying_[value]], value, gradient);
  }
}

/// Summing as soon as a value is the same for a group lets the sum share a pass with the forward's.
void Sweep::gather(Id id) {
  const std::uint32_t axes = reduced_[id] & ~varying_[id];
  for (auto& [domain, terms] : domains_) {
    if ((domain & axes) != 0 && terms.contains(id))
      give(domains_[domain & ~axes], id, writer_.sum(take(terms, id), domain & axes));
  }
}

void Sweep::write_gradients() {
  for (Id id = 0; id < forward_.size(); ++id) {
    const ir::Instruction& own = forward_[id];
    if (own.op != Op::element) continue;
    Id total = none;
    for (auto& [domain, terms] : domains_) {
      if (terms.contains(id))
        total = writer_.plus(total, writer_.sum(take(terms, id), domain & ~varying_[id]));
    }
    if (total == none) continue;
    const int operand = writer_.gradient_of(static_cast<int>(own.number), OperandKind::out);
    const Id rounded = writer_.cast(total, own.type.value_or(DType::f32));
    writer_.roots.push_back(writer_.add({.op = Op::output, .inputs = {rounded}, .number = operand}));
  }
}

void Sweep::give(Terms& terms, Id value, Id gradient) {
  if (gradient == none || !is_active_[value]) return;
  const Id own = writer_.converted(gradient, gradient_type(value));
  terms[value] = writer_.plus(take(terms, value), own);
}

Id Sweep::take(Terms& terms, Id value) {
  const auto found = terms.extract(value);
  return found.empty() ? none : found.mapped();
}

/// Hands the gradients of these values on to their inputs. A branch or a loop takes those of its results.
void Sweep::reverse(Ids ids, Terms& terms) {
  for (auto next = ids.rbegin(); next != ids.rend(); ++next) {
    const Id id = *next;
    const ir::Instruction& own = forward_[id];
    if (!is_active_[id] || own.op == Op::join || own.op == Op::after) continue;
    if (own.op == Op::branch) reverse_branch(id, terms);
    if (own.op == Op::loop) reverse_loop(id, terms);
    if (own.op == Op::store || own.op == Op::atomic) reverse_scatter(id, terms);
    const Id gradient = take(terms, id);
    if (gradient == none) continue;
    if (own.op == Op::load) {
      reverse_load(id, gradient);
    } else if (own.op == Op::scan) {
      give(terms, own.inputs[0], gradient_of_scan(id, gradient));
    } else if (own.op == Op::reduce) {
      reverse_operation(id, gradient, domains_[domain_ | (axes_along(id) & long_axes_of(request_))]);
    } else {
      reverse_operation(id, gradient, terms);
    }
  }
}

void Sweep::reverse_operation(Id id, Id gradient, Terms& terms) {
  const ir::Instruction& own = forward_[id];
  DType type = gradient_type(id);
  std::array inputs = {none, none, none};
  const std::size_t count = std::min(own.inputs.size(), inputs.size());
  for (std::size_t k = 0; k < count; ++k) {
    inputs[k] = values_[own.inputs[k]];
    if (is_complex(gradient_type(own.inputs[k])) && !is_complex(type)) type = gradient_type(own.inputs[k]);
  }
  if (own.op == Op::reduce) inputs[1] = writer_.count(axes_along(id));
  if (lex::Token{.text = own.name}.is_any({"saturate", "round_up", "round_stochastic"}))
    inputs[1] = writer_.add({.op = Op::call, .name = "highest", .type = own.type});

  const Formulas* complex_rule = is_complex(type) ? find_complex_rule(own) : nullptr;
  const Formulas* rule = complex_rule != nullptr ? complex_rule : find_rule(own);
  if (rule == nullptr) refuse_gradient(own.where, fmt::format("{} has no derivative", own.name));
  for (std::size_t k = 0; k < count; ++k) {
    const std::string_view text = (*rule)[k];
    if (text.empty() || !is_active_[own.inputs[k]]) continue;
    const bool conjugates = is_complex(type) && complex_rule == nullptr && text != "g";
    const auto conjugate = [&](Id value) {
      return conjugates ? writer_.formula("conj(g)", type, {.g = value}) : value;
    };
    const Letters letters{conjugate(gradient), values_[id], inputs[0],
                          inputs[1],           inputs[2],   own.op == Op::reduce ? axes_along(id) : 0};
    give(terms, own.inputs[k], conjugate(writer_.formula(text, type, letters)));
  }
}

/// A gather's gradient is a scatter. That runs for every element, so those outside the domain stand by.
void Sweep::reverse_load(Id id, Id gradient) {
  const ir::Instruction& own = forward_[id];
  if (is_complex(gradient_type(id))) refuse_gradient(own.where, "no atomic adds complex numbers");
  const Id outer = writer_.scope;
  const std::uint32_t others = long_axes_of(request_) & ~domain_;
  if ((others & request_.empty_axes) != 0)
    refuse_gradient(own.where, "this is read for a group with no members");
  if (others != 0) writer_.scope = writer_.add({.op = Op::branch, .inputs = {writer_.is_first(others)}});
  const Id place = writer_.place_in_gradient(values_[own.inputs[0]], OperandKind::indexed_out);
  writer_.roots.push_back(writer_.add({.op = Op::atomic, .inputs = {place, gradient}, .name = "atomic_add"}));
  writer_.scope = outer;
}

void Sweep::reverse_scatter(Id id, Terms& terms) {
  if (domain_ != long_axes_of(request_)) return;
  const ir::Instruction& own = forward_[id];
  const Id place = writer_.place_in_gradient(values_[own.inputs[0]], OperandKind::indexed);
  const Id gradient = writer_.add({.op = Op::load, .inputs = {place}});
  give(
      terms, own.inputs[1],
      own.name == "atomicSub" ? writer_.add({.op = Op::unary, .inputs = {gradient}, .name = "-"}) : gradient);
}

}  // namespace scalarjit::gradient
