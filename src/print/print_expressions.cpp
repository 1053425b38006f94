#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "ir/builtins.hpp"
#include "print/marks.hpp"
#include "print/print_code.hpp"

namespace scalarjit {
namespace {

using ir::Id;
using ir::Op;

bool is_number(DType type) { return !is_complex(type) && !is_pair(type); }

bool is_parameter(const ir::Program& program, std::string_view name) {
  return std::ranges::count(program.operands, name, &ir::Operand::name) > 0 ||
         std::ranges::count(program.scalars, name, &ir::Scalar::name) > 0;
}

/// Whether the value is the flat index, or that plus something.
bool has_flat_index_term(const ir::Program& program, Id id) {
  const auto is_flat_index = [&](Id each) {
    return program[each].op == Op::index && program[each].number == ir::flat_index;
  };
  while (program[id].is(Op::binary, "+") && !is_flat_index(program[id].inputs[1])) id = program[id].inputs[0];
  return is_flat_index(id) || program[id].is(Op::binary, "+");
}

}  // namespace

std::string qualified_name_of(DType dtype) {
  const bool is_built_in = dtype == DType::boolean || dtype == DType::f32 || dtype == DType::f64;
  return fmt::format("{}{}", is_built_in ? "" : "sj::", cpp_name_of(dtype));
}

std::string extents_name(const ir::Program& program) {
  return is_parameter(program, "extent") ? "sj_extent" : "extent";
}

std::string index_name(const ir::Program& program, int index) {
  const std::string name = index == ir::flat_index ? "i" : fmt::format("i{}", index);
  const bool is_global = program.opaque_text && program.opaque_text->globals.contains(name);
  return is_parameter(program, name) || is_global ? "sj_" + name : name;
}

bool CodePrinter::is_hidden(std::string_view name) const {
  return (program_.opaque_text && program_.opaque_text->names.contains(name)) || is_parameter(program_, name);
}

std::string CodePrinter::type_name(DType type) const {
  if (type == DType::i32) return "int";
  return is_hidden(cpp_name_of(type)) ? qualified_name_of(type) : std::string(cpp_name_of(type));
}

std::string CodePrinter::type_of(Id id) const {
  const std::optional<DType> type = program_[id].type;
  return type ? type_name(*type) : "auto";
}

std::string CodePrinter::operand(Id id, int least_precedence) const {
  return code_[id].precedence < least_precedence ? fmt::format("({})", code_[id].text) : code_[id].text;
}

std::string CodePrinter::assigned(Id id) const {
  return code_[id].bare.empty() ? code_[id].text : code_[id].bare;
}

std::string CodePrinter::condition(Id id, int least_precedence) const {
  const bool is_needless_cast =
      program_[id].op == Op::cast && program_[id].type == DType::boolean && !code_[id].bare.empty();
  return operand(is_needless_cast ? program_[id].inputs[0] : id, least_precedence);
}

std::string CodePrinter::listed(std::span<const Id> ids) const {
  std::string list;
  for (const Id id : ids) list.append(list.empty() ? "" : ", ").append(code_[id].text);
  return list;
}

CodePrinter::Code CodePrinter::expression(Id id) const {
  const ir::Instruction& own = program_[id];
  const std::string mark = mark_for(own.where);
  if (own.is_leaf()) return leaf(own);
  if (is_access(own.op)) return access(id);
  switch (own.op) {
    case Op::extent:
      return {fmt::format("{}{}({})", mark,
                          own.number == ir::whole_call ? extents_name(program_)
                                                       : program_.operands[own.number].name + ".extent",
                          listed(own.inputs)),
              primary_level};
    case Op::unary: {
      const bool is_element = program_[own.inputs[0]].op == Op::element;
      return {fmt::format("{}{}{}", mark, own.name,
                          operand(own.inputs[0], is_element ? prefix_level : primary_level)),
              prefix_level};
    }
    case Op::binary: {
      const int level = lex::precedence_of({.kind = lex::Token::Kind::symbol, .text = own.name});
      return {fmt::format("{} {}{} {}", operand(own.inputs[0], level), mark, own.name,
                          operand(own.inputs[1], level + 1)),
              level};
    }
    case Op::cast: {
      Code code = converted(own.inputs[0], own.type.value_or(DType::i32));
      code.text.insert(0, mark);
      return code;
    }
    case Op::construct:
      return {fmt::format("{}{}({})", mark, type_of(id), listed(own.inputs)), primary_level,
              own.inputs.empty() ? "{}" : ""};
    case Op::member:
      return {fmt::format("{}.{}{}()", operand(own.inputs[0], primary_level), mark, own.name), primary_level};
    case Op::select: return choice(id, own.inputs[0]);
    case Op::join: return choice(id, program_[own.inputs[0]].inputs[0]);
    default: return call(id);
  }
}

CodePrinter::Code CodePrinter::leaf(const ir::Instruction& own) const {
  switch (own.op) {
    case Op::element:
      return {(program_.is_named ? "" : "*") + program_.operands[own.number].name,
              program_.is_named ? primary_level : prefix_level};
    case Op::scalar: return {program_.scalars[own.number].name, primary_level};
    case Op::index: return {index_name(program_, static_cast<int>(own.number)), primary_level};
    case Op::size:
      return {(own.number == ir::whole_call ? extents_name(program_) : program_.operands[own.number].name) +
                  ".size()",
              primary_level};
    default: break;
  }
  if (!own.name.empty()) {
    const ir::Builtin* constant = ir::find_builtin(own.name);
    const bool needs_scope =
        constant != nullptr && constant->header != ir::Header::cuda && is_hidden(own.name);
    return {fmt::format("{}{}", needs_scope ? "sj::" : "", own.name), primary_level};
  }
  const DType type = own.type.value_or(DType::i32);
  const std::int64_t value = own.number;
  const std::string digits = type == DType::u64 ? fmt::format("{}ULL", static_cast<std::uint64_t>(value))
                             : type == DType::boolean ? fmt::format("{}", value != 0)
                                                      : fmt::format("{}{}", value,
                                                                    type == DType::u32   ? "u"
                                                                    : type == DType::i64 ? "LL"
                                                                                         : "");
  // A lowest value has no literal of its type.
  const bool has_literal = (size_of(type) >= 4 || type == DType::boolean) &&
                           value != std::numeric_limits<std::int64_t>::min() &&
                           (type != DType::i32 || value != std::numeric_limits<std::int32_t>::min());
  if (has_literal) return {digits, value < 0 ? prefix_level : primary_level};
  return {fmt::format("{}({})", type_name(type), size_of(type) == 8 ? "1ULL << 63" : digits), primary_level};
}

/// A float that an integer cannot hold gives what a copy gives, where C++ would leave it undefined.
CodePrinter::Code CodePrinter::converted(Id id, DType type) const {
  const DType from = program_[id].type.value_or(type);
  const std::string& text = code_[id].text;
  if (from == type) return code_[id];
  if (is_integer(type) && type != DType::boolean && !is_integer(from) && is_number(from))
    return {fmt::format("{}convert<{}>({})", is_hidden("convert") ? "sj::" : "", type_name(type), text),
            primary_level};
  return {fmt::format("{}({})", type_name(type), text), primary_level,
          is_number(from) && is_number(type) ? text : ""};
}

CodePrinter::Code CodePrinter::choice(Id id, Id test) const {
  const ir::Instruction& own = program_[id];
  const Id first = own.inputs[1];
  const Id second = own.inputs[2];
  const DType type = own.type.value_or(DType::i32);
  if (type == DType::boolean && program_.integer(second) == 0)
    return {fmt::format("{} && {}", condition(test, and_level), condition(first, and_level)), and_level};
  if (type == DType::boolean && program_.integer(first) == 1)
    return {fmt::format("{} || {}", condition(test, or_level), condition(second, or_level)), or_level};
  // C++ finds the common type itself, unless a branch is of a class.
  const auto side = [&](Id value) {
    const bool is_class = is_narrow_float(program_[value].type.value_or(type)) || is_complex(type);
    return is_class ? converted(value, type).text : code_[value].text;
  };
  return {fmt::format("{} {}? {} : {}", condition(test, or_level), mark_for(own.where), side(first),
                      side(second)),
          conditional_level};
}

CodePrinter::Code CodePrinter::call(Id id) const {
  const ir::Instruction& own = program_[id];
  const ir::Builtin& function = ir::builtin(own.name);
  const auto is_complex_value = [&](Id input) {
    return is_complex(program_[input].type.value_or(DType::f32));
  };
  std::string scope;
  if (const auto draw = given_.draws.find(id); draw != given_.draws.end()) {
    scope = fmt::format("sj_draws[{}]{}.", draw->second,
                        !own.inputs.empty() && has_flat_index_term(program_, own.inputs.back()) ? "(i)" : "");
  } else if (is_hidden(own.name) && own.name != "assert" &&
             std::ranges::none_of(own.inputs, is_complex_value)) {
    scope = function.header == ir::Header::cuda ? "::" : "sj::";
  }
  const std::string type = function.result == ir::Result::given    ? fmt::format("<{}>", type_of(id))
                           : own.op == Op::call && own.number != 0 ? fmt::format("<{}>", own.number)
                                                                   : "";
  const std::string_view option =
      own.op == Op::scan && own.number == 1 ? given_.is_for_parser ? ", exclusive" : ", sj::exclusive" : "";
  const std::string along = given_.is_for_parser && !own.along.empty()
                                ? fmt::format(", along({})", fmt::join(own.along.axes(), ", "))
                                : "";
  return {fmt::format("{}{}{}{}({}{}{})", mark_for(own.where), scope, own.name, type, listed(own.inputs),
                      along, option),
          primary_level};
}

/// An operand that is written gives a stand-in for its element, unless it is told that a value will do.
std::string CodePrinter::element(Id place, bool is_value) const {
  const ir::Instruction& own = program_[place];
  const ir::Operand& table = program_.operands[own.number];
  const bool is_position = own.name == "[";
  return fmt::format(
      "{}{}{}{}{}{}", mark_for(own.where), table.name,
      is_value && table.kind == OperandKind::indexed_out && !given_.is_for_parser ? ".values()" : "",
      own.name, listed(own.inputs), is_position ? "]" : ")");
}

CodePrinter::Code CodePrinter::access(Id id) const {
  const ir::Instruction& own = program_[id];
  const Id place = own.inputs[0];
  const ir::Operand& table = program_.operands[program_[place].number];
  const std::string mark = mark_for(own.where);
  const std::string values = listed(std::span(own.inputs).subspan(1));
  const std::string_view member = own.op == Op::contains       ? "contains"
                                  : own.op == Op::load         ? "read"
                                  : own.op == Op::load_or_zero ? "read_or_zero"
                                  : own.op == Op::store        ? "write"
                                                               : "add";
  if (const auto row = given_.rows.find(place); row != given_.rows.end())
    return {fmt::format("{}{}.{}({})", mark, row->second, member, values), primary_level};
  switch (own.op) {
    case Op::load:
      if (own.number == ir::sure_load) {
        return {
            fmt::format("{}{}.{}({})", mark, table.name, program_[place].name == "[" ? "at_position" : "at",
                        listed(program_[place].inputs)),
            primary_level};
      }
      return {is_raw(table.kind) && own.type == DType::boolean ? fmt::format("bool({})", element(place, true))
                                                               : element(place, true),
              primary_level};
    case Op::store: return {fmt::format("{} {}= {}", element(place, false), mark, values), conditional_level};
    case Op::atomic: {
      const ir::Builtin& function = ir::builtin(own.name);
      const std::string_view scope = function.header != ir::Header::cuda && is_hidden(own.name) ? "sj::" : "";
      return {fmt::format("{}{}{}({}{}, {})", mark, scope, own.name, function.is_cudas ? "&" : "",
                          element(place, false), values),
              primary_level};
    }
    default:
      return {fmt::format("{}{}.{}({})", mark, table.name, member, listed(program_[place].inputs)),
              primary_level};
  }
}

}  // namespace scalarjit
