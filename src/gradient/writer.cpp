#include "gradient/writer.hpp"

#include <fmt/format.h>

#include <set>

#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "expression/specialize.hpp"
#include "fusion/append.hpp"
#include "gradient/linearity.hpp"
#include "gradient/rules.hpp"
#include "ir/types.hpp"
#include "print/print_text.hpp"

namespace scalarjit::gradient {

using fusion::add_binary;
using ir::Id;
using ir::none;
using ir::Op;

Writer::Writer(const Request& request) : Builder(request.program), request_(request), axes_(request.axes) {
  axes_.of_one = 0;
  for (const auto& [name, kind, type] : request.program.operands)
    parameters_.push_back(
        {Role::value, static_cast<int>(parameters_.size()), name, type.value_or(DType::f32), kind});
}

Id Writer::zero(DType type) { return cast(integer(0, DType::i32), type); }

Id Writer::converted(Id value, DType type) {
  const ir::Instruction own = program()[value];
  if (is_complex(own.type.value_or(type)) && !is_complex(type))
    return cast(add({.op = Op::member, .inputs = {value}, .name = "real"}), type);
  const bool was_widened = own.op == Op::cast && program()[own.inputs[0]].type == type;
  return was_widened ? own.inputs[0] : cast(value, type);
}

Id Writer::plus(Id a, Id b) {
  if (a == none || b == none) return a == none ? b : a;
  const std::optional<DType> type = program()[a].type;
  const bool is_real = type == program()[b].type && (type == DType::f32 || type == DType::f64);
  const auto has_that_type = [&](Id id) { return program()[id].type == type; };
  for (const auto& [product, rest] : {std::pair(b, a), std::pair(a, b)}) {
    const std::vector<Id> factors = program()[product].inputs;
    if (is_real && program()[product].is(Op::binary, "*") && std::ranges::all_of(factors, has_that_type))
      return add({.op = Op::call, .inputs = {factors[0], factors[1], rest}, .name = "fma"});
  }
  return add_binary(*this, a, "+", b);
}

Id Writer::formula(std::string_view text, DType type, const Letters& letters) {
  const auto [found, is_new] = formulas_.try_emplace({std::string(text), type});
  ir::Program& code = found->second;
  if (is_new) {
    const auto untyped =
        read_expression(fmt::format("result = {}", text),
                        {.preamble = fmt::format("using T = {};{}", cpp_name_of(type), helpers_of_rules()),
                         .operand_names = {"g", "y", "a", "b", "c", "result"}});
    code = typed_program(*untyped, std::vector(untyped->kinds.size(), type), 0);
  }
  const std::array values = {letters.g, letters.y, letters.a, letters.b, letters.c};
  const Id result = std::ranges::find(code.code, Op::output, &ir::Instruction::op)->inputs[0];
  return fusion::append(*this, code, slice_of(code, {&result, 1}), [&](Id, ir::Instruction& own) {
    if (own.op == Op::element) return cast(values[own.number], type);
    if (is_collective(own.op)) own.along = {letters.axes};
    return add(std::move(own));
  })[result];
}

Id Writer::collective(Op op, std::string_view name, Id term, std::uint32_t axes, bool is_exclusive) {
  return add({.op = op, .inputs = {term}, .name = name, .number = is_exclusive ? 1 : 0, .along = {axes}});
}

Id Writer::extent(int axis) {
  return add({.op = Op::extent, .inputs = {integer(axis, DType::i32)}, .number = ir::whole_call});
}

Id Writer::count(std::uint32_t axes) {
  Id product = none;
  for (int axis = 0; axis < axes_.rank; ++axis) {
    if (has_bit(axes, axis))
      product = product == none ? extent(axis) : add_binary(*this, product, "*", extent(axis));
  }
  return product == none ? integer(1, DType::i64) : product;
}

Id Writer::sum(Id term, std::uint32_t axes) {
  if (axes == 0) return term;
  const std::vector<std::uint32_t> varying = varying_axes(program(), axes_);
  const auto varies = [&](Id id) { return (varying[id] & axes) != 0; };
  const auto plain_sum = [&](Id id) {
    return varies(id)
               ? collective(Op::reduce, "reduce_sum", id, axes)
               : add_binary(*this, id, "*", cast(count(axes), program()[id].type.value_or(DType::f32)));
  };
  // A sum across groups is finished by a later kernel, which has none of the groups' results.
  const Id early = axes == (request_.axes.stated & long_axes_of(request_))
                       ? sum_by_linearity(*this, term, varies, plain_sum)
                       : none;
  return early == none ? plain_sum(term) : early;
}

Id Writer::is_first(std::uint32_t axes) {
  Id total = none;
  for (int axis = 0; axis < axes_.rank; ++axis) {
    if (has_bit(axes, axis)) total = plus(total, add({.op = Op::index, .number = axis}));
  }
  return add_binary(*this, total, "==", integer(0, DType::i32));
}

int Writer::declare(Parameter parameter, std::uint32_t axes) {
  const auto found = std::ranges::find_if(parameters_, [&](const Parameter& known) {
    return known.role == parameter.role && known.number == parameter.number && known.kind == parameter.kind;
  });
  if (found != parameters_.end()) return static_cast<int>(found - parameters_.begin());
  axes_.of_operands.push_back(axes);
  parameters_.push_back(parameter);
  return add_operand({std::move(parameter.name), parameter.kind, parameter.type});
}

int Writer::gradient_of(int operand, OperandKind kind) {
  const Parameter own = parameters_[operand];
  // Atomics round after each addition, so they need the room.
  const DType type = kind == OperandKind::indexed_out ? ir::promoted(own.type) : own.type;
  return declare({Role::gradient, operand, "grad_" + own.name, type, kind}, axes_.of_operands[operand]);
}

int Writer::temporary(int number, DType type, OperandKind kind) {
  return declare({Role::temporary, number, fmt::format("stage{}", number), type, kind}, axes_.all());
}

Id Writer::saved(Id reduction, std::uint32_t axes) {
  const DType type = request_.program[reduction].type.value_or(DType::f32);
  const int operand = declare({Role::saved, reduction, fmt::format("saved{}", reduction), type}, axes);
  return add({.op = Op::element, .number = operand});
}

Id Writer::place_in_gradient(Id place, OperandKind kind) {
  ir::Instruction own = program()[place];
  own.number = gradient_of(static_cast<int>(own.number), kind);
  own.type = {};
  return add(std::move(own));
}

Id Writer::read(int operand, std::uint32_t mirrored_axes, std::uint32_t domain) {
  ir::Instruction place{.op = Op::place, .name = "(", .number = operand};
  for (int axis = 0; axis < axes_.rank; ++axis) {
    Id coordinate = add({.op = Op::index, .number = axis});
    if (has_bit(mirrored_axes, axis))
      coordinate =
          add_binary(*this, add_binary(*this, extent(axis), "-", integer(1, DType::i32)), "-", coordinate);
    place.inputs.push_back(has_bit(domain, axis) ? coordinate : integer(0, DType::i32));
  }
  return add({.op = Op::load, .inputs = {add(std::move(place))}});
}

Id Writer::mirrored(Id value, std::uint32_t axes, std::uint32_t domain) {
  const DType type = program()[value].type.value_or(DType::f32);
  const ir::Instruction source =
      program()[program()[value].op == Op::cast ? program()[value].inputs[0] : value];
  if (source.op == Op::element && parameters_[source.number].role == Role::gradient) {
    const int table = gradient_of(parameters_[source.number].number, OperandKind::indexed);
    return cast(read(table, axes, axes_.of_operands[table]), type);
  }
  const auto number = static_cast<int>(earlier_roots_.size());
  earlier_roots_.push_back(
      add({.op = Op::output, .inputs = {value}, .number = temporary(number, type, OperandKind::out)}));
  return read(temporary(number, type, OperandKind::indexed), axes, domain);
}

Id Writer::collected(Id value, Id position, std::uint32_t domain) {
  const DType type = program()[value].type.value_or(DType::f32);
  const auto number = static_cast<int>(earlier_roots_.size());
  const int table = temporary(number, type, OperandKind::indexed_out);
  const Id place = add({.op = Op::place, .inputs = {position}, .name = "[", .number = table});
  earlier_roots_.push_back(add({.op = Op::atomic, .inputs = {place, value}, .name = "atomic_add"}));
  return read(temporary(number, type, OperandKind::indexed), 0, domain);
}

std::vector<Stage> Writer::stages() {
  std::vector<Stage> all;
  for (const Id root : earlier_roots_) all.push_back(print_stage({root}));
  if (!roots.empty()) all.push_back(print_stage(roots));
  if (!request_.saves || all.empty()) return all;
  Stage forward = print_forward(all.back());
  return forward.parameters.empty() ? std::vector<Stage>() : std::vector{std::move(forward), all.back()};
}

Stage Writer::print_forward(const Stage& backward) const {
  Stage stage;
  ir::Program forward = request_.program;
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::count(forward.operands, name, &ir::Operand::name) +
               std::ranges::count(forward.scalars, name, &ir::Scalar::name) >
           0;
  };
  for (Parameter parameter : backward.parameters) {
    if (parameter.role != Role::saved) continue;
    while (is_taken(parameter.name)) parameter.name += '_';
    parameter.kind = OperandKind::out;
    forward.code.push_back(
        {.op = Op::output, .inputs = {parameter.number}, .number = std::ssize(forward.operands)});
    forward.operands.push_back({parameter.name, parameter.kind, parameter.type});
    stage.parameters.push_back(std::move(parameter));
  }
  stage.text = print_text(forward);
  return stage;
}

Stage Writer::print_stage(const std::vector<Id>& own_roots) const {
  Stage stage;
  ir::Builder own({.source = program().source, .is_named = true});
  std::set<std::string> names;
  const auto listed = [&](Parameter parameter) -> const Parameter& {
    while (is_reserved(parameter.name) || !names.insert(parameter.name).second) parameter.name += '_';
    return stage.parameters.emplace_back(std::move(parameter));
  };
  std::map<std::int64_t, int> operands;
  const ir::Slice slice = slice_of(program(), own_roots);
  bool has_collective = false;
  for (Id id = 0; id < program().size(); ++id) has_collective |= slice[id] && is_collective(program()[id].op);

  fusion::append(own, program(), slice, [&](Id, ir::Instruction& instruction) {
    const auto number = static_cast<int>(instruction.number);
    if (instruction.op == Op::scalar) {
      const auto& [name, type] = program().scalars[number];
      instruction.number = own.add_scalar({listed({Role::scalar, number, name, type}).name, type});
    } else if (instruction.op == Op::element || instruction.op == Op::output ||
               fusion::names_table(instruction)) {
      if (!operands.contains(number)) {
        const Parameter& parameter = listed(parameters_[number]);
        operands[number] = own.add_operand({parameter.name, parameter.kind, parameter.type});
      }
      instruction.number = operands[number];
    }
    // Only a text that reduces may have an output that lacks axes.
    const std::uint32_t lacked =
        instruction.op == Op::output ? long_axes_of(request_) & ~axes_.of_operands[number] : 0;
    if (lacked != 0 && !has_collective) {
      const Id nothing = own.add({.op = Op::reduce,
                                  .inputs = {own.cast(own.integer(0, DType::i32), DType::f32)},
                                  .name = "reduce_sum",
                                  .along = {lacked}});
      instruction.inputs[0] =
          own.cast(add_binary(own, instruction.inputs[0], "+", nothing), parameters_[number].type);
    }
    return own.add(std::move(instruction));
  });
  stage.text = print_text(own.program());
  return stage;
}

}  // namespace scalarjit::gradient
