#include "analysis/ramps.hpp"

#include <cstdlib>
#include <optional>

#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit::analysis {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

/// Each stage is one more test for every cell.
constexpr std::size_t most_stages = 10;
/// At a faster pace a cell's elements lie far apart, and at a slower one they take many tests to sort out.
constexpr std::int64_t fastest_pace = 8;
constexpr std::int64_t largest_divisor = 8;

bool has_index(const ir::Inputs& inputs, int index) {
  return index == ir::flat_index ? inputs.uses_flat_index : has_bit(inputs.coordinates, index);
}

/// Takes a coordinate apart from the outside in. It knows only operations whose result grows by at most a
/// known multiple of what their argument does, whatever the other arguments are. Each step gives the next
/// stage, or `none`.
class RampReader {
 public:
  RampReader(const ir::Program& program, std::span<const ir::Inputs> inputs, int index)
      : program_(program), inputs_(inputs), index_(index) {}

  std::optional<Ramp> read(Id stage) {
    for (; stage != none && ramp_.stages.size() < most_stages; stage = inner_of(program_[stage])) {
      while (program_[stage].op == Op::cast && program_[stage].type == DType::i64 &&
             program_[program_[stage].inputs[0]].type == DType::i32)
        stage = program_[stage].inputs[0];
      if (!is_integer(program_[stage].type.value_or(DType::f32)) || program_[stage].type == DType::boolean)
        break;
      ramp_.stages.push_back(stage);
      ramp_.steps.push_back(1);
      if (program_[stage].op == Op::index) return ramp_;
    }
    return {};
  }

 private:
  Id inner_of(const ir::Instruction& own) {
    const auto moves = [&](Id input) { return has_index(inputs_[input], index_); };
    if (std::ranges::count_if(own.inputs, moves) != 1) return none;
    const Id inner = *std::ranges::find_if(own.inputs, moves);
    for (const Id input : own.inputs) ramp_.others |= input == inner ? ir::Inputs{} : inputs_[input];
    const bool is_first = inner == own.inputs[0];
    const Id other = own.inputs[is_first ? own.inputs.size() - 1 : 0];
    const lex::Token name{.text = own.name};

    if (own.op == Op::cast || name.is("+")) return inner;
    if (name.is("-")) return own.op == Op::binary && is_first ? inner : scale(inner, -1);
    if (name.is("*")) return scale(inner, constant_of(other));
    if (name.is_any({"min", "max"})) return bend(inner);
    if (!is_first) return none;
    if (name.is_any({"%", "wrap", "floor_mod"})) return repeat(inner, other);
    if (name.is_any({"/", "floor_div"})) return divide(inner, constant_of(other));
    if (name.is_any({"reflect", "clamp", "abs"})) return bend(inner);
    const std::int64_t shift = constant_of(other);
    if (!name.is_any({"<<", ">>"}) || shift <= 0 || shift > 3) return none;
    return name.is("<<") ? scale(inner, 1 << shift) : divide(inner, 1 << shift);
  }

  /// Its value if it is a small constant, and otherwise 0.
  [[nodiscard]] std::int64_t constant_of(Id id) const {
    const std::int64_t value = program_.integer(id).value_or(0);
    return value > -(1 << 30) && value < 1 << 30 ? value : 0;
  }

  Id scale(Id inner, std::int64_t factor) {
    for (std::size_t k = ramp_.quotients; k < ramp_.steps.size(); ++k) {
      ramp_.steps[k] *= factor;
      if (factor == 0 || std::abs(ramp_.steps[k]) > fastest_pace) return none;
    }
    return inner;
  }

  Id divide(Id dividend, std::int64_t divisor) {
    if (divisor == 1) return dividend;
    if (divisor <= 0 || divisor > largest_divisor || ramp_.divisor > 1) return none;
    ramp_.divisor = static_cast<int>(divisor);
    ramp_.quotients = static_cast<int>(ramp_.stages.size());
    return dividend;
  }

  Id bend(Id inner) {
    ramp_.bending.push_back(static_cast<int>(ramp_.stages.size()) - 1);
    return inner;
  }

  Id repeat(Id inner, Id period) {
    ramp_.repeats = true;
    ramp_.period = std::max<std::int64_t>(constant_of(period), 0);
    return bend(inner);
  }

  const ir::Program& program_;
  std::span<const ir::Inputs> inputs_;
  int index_;
  Ramp ramp_;
};

}  // namespace

std::map<int, Ramp> ramps_of(const ir::Program& program, std::span<const ir::Inputs> inputs, Id coordinate) {
  std::map<int, Ramp> ramps;
  for (int index = ir::flat_index; index < max_rank; ++index) {
    if (!has_index(inputs[coordinate], index)) continue;
    if (std::optional<Ramp> ramp = RampReader(program, inputs, index).read(coordinate))
      ramps[index] = *std::move(ramp);
  }
  return ramps;
}

}  // namespace scalarjit::analysis
