#include "ir/types.hpp"

#include <numeric>
#include <span>

#include "core/dtype.hpp"
#include "ir/builtins.hpp"

namespace scalarjit::ir {
namespace {

DType real_part_of(DType type) {
  return type == DType::c64 ? DType::f32 : type == DType::c128 ? DType::f64 : type;
}

DType complex_of(DType type) { return real_part_of(type) == DType::f32 ? DType::c64 : DType::c128; }

DType signed_sum_of(DType a, DType b) {
  const DType sum = common_type(a, b);
  return is_unsigned_integer(sum) && (is_signed_integer(a) || is_signed_integer(b)) ? DType::i64 : sum;
}

std::optional<DType> result_of(const Builtin& function, std::span<const DType> arguments) {
  const DType sum = std::accumulate(arguments.begin(), arguments.end(), DType::i32, common_type);
  const DType real = is_integer(sum) ? DType::f64 : sum;
  // A call with too few arguments is for the compiler to refuse.
  const auto argument = [&](std::size_t k) { return k < arguments.size() ? arguments[k] : DType::i32; };
  switch (function.result) {
    case Result::sum: return sum;
    case Result::signed_sum: return signed_sum_of(argument(0), argument(1));
    case Result::clamped:
      return is_integer(sum) ? signed_sum_of(common_type(argument(0), argument(1)), argument(2)) : sum;
    case Result::remainder:
      return is_signed_integer(argument(1)) ? signed_sum_of(argument(0), argument(1)) : sum;
    case Result::real: return real;
    case Result::part: return real_part_of(sum);
    case Result::complex: return complex_of(real);
    case Result::wide: return common_type(argument(0), DType::i64);
    case Result::total:
      return is_unsigned_integer(argument(0)) ? DType::u64 : is_integer(sum) ? DType::i64 : sum;
    default: return function.type;
  }
}

std::optional<DType> type_from_inputs(const Instruction& instruction, std::span<const DType> types) {
  const lex::Token sign{.text = instruction.name};
  switch (instruction.op) {
    case Op::unary: return sign.is("!") ? DType::boolean : promoted(types[0]);
    case Op::binary:
      if (sign.is_any({"<", ">", "<=", ">=", "==", "!="})) return DType::boolean;
      return sign.is_any({"<<", ">>"}) ? promoted(types[0]) : common_type(types[0], types[1]);
    case Op::member:
      return types[0] == DType::i4x2 ? DType::i32
             : is_complex(types[0])  ? real_part_of(types[0])
                                     : DType::f32;
    case Op::select:
    case Op::join: return types[0] == types[1] ? types[0] : common_type(types[0], types[1]);
    case Op::call:
    case Op::scan:
    case Op::reduce: return result_of(builtin(instruction.name), types);
    default: return types[0];
  }
}

}  // namespace

DType promoted(DType type) {
  if (is_narrow_float(type)) return DType::f32;
  return is_integer(type) && size_of(type) < 4 ? DType::i32 : type;
}

DType common_type(DType a, DType b) {
  if (is_complex(a) || is_complex(b)) return complex_of(common_type(real_part_of(a), real_part_of(b)));
  for (const DType type : {DType::f64, DType::f32, DType::u64, DType::i64, DType::u32}) {
    if (promoted(a) == type || promoted(b) == type) return type;
  }
  return DType::i32;
}

std::optional<DType> type_of(const Program& program, const Instruction& instruction) {
  if (instruction.like != none) return program[instruction.like].type;
  if (instruction.type || instruction.opaque != none) return instruction.type;
  std::span<const Id> sources = instruction.inputs;
  switch (instruction.op) {
    case Op::element:
    case Op::place: return program.operands[instruction.number].type;
    case Op::scalar: return program.scalars[instruction.number].type;
    case Op::index:
    case Op::size:
    case Op::coordinate:
    case Op::extent: return DType::i64;
    case Op::contains: return DType::boolean;
    case Op::store:
    case Op::branch:
    case Op::otherwise:
    case Op::loop:
    case Op::test:
    case Op::output: return {};
    case Op::select:
    case Op::join:
    case Op::after: sources = sources.subspan(1); break;
    case Op::atomic:
    case Op::update:
    case Op::carry: sources = sources.first(1); break;
    default: break;
  }
  std::vector<DType> types;
  for (const Id source : sources) {
    const std::optional<DType> type = program[source].type;
    if (!type) return {};
    types.push_back(*type);
  }
  return type_from_inputs(instruction, types);
}

}  // namespace scalarjit::ir
