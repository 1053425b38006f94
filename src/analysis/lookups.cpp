#include "analysis/lookups.hpp"

#include "analysis/cost.hpp"
#include "analysis/variation.hpp"
#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "ir/builtins.hpp"
#include "ir/rewriter.hpp"
#include "ir/slice.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit::analysis {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

Coordinate erratic_coordinate() { return {{.rest = {.is_erratic = true}, .rest_multiple = 1}}; }

bool may_speculate(const ir::Program& program, Id id) {
  const ir::Instruction& own = program[id];
  switch (own.op) {
    case Op::element: return program.operands[own.number].kind == OperandKind::in;
    case Op::load:
    case Op::load_or_zero: return program.operands[program.table_of(id)].kind == OperandKind::indexed;
    case Op::call: return is_pure(program, own) && ir::builtin(own.name).header != ir::Header::random;
    default: return own.op <= Op::contains || own.op == Op::join;
  }
}

/// Copies an instruction out of its scope, so that it runs even where the text would not come to it.
Id speculate(const ir::Program& program, ir::Rewriter& rewriter, Id id) {
  if (!may_speculate(program, id)) return none;
  rewriter.scope = none;
  ir::Instruction own = rewriter.translated(id);
  if (own.op == Op::load) own.number = 0;
  if (own.op == Op::join) {
    own.op = Op::select;
    own.inputs[0] = rewriter(program[program[id].inputs[0]].inputs[0]);
  }
  if (std::ranges::count(own.inputs, none) > 0) return none;
  if (may_trap(program, program[id])) {
    // A remainder's divisor does not take in its dividend, which would make it no ramp.
    std::vector<Id> guarded = {own.inputs[1], own.inputs[0]};
    guarded.resize(own.name == "%" ? 1 : 2);
    own.inputs[1] = rewriter.add({.op = Op::call, .inputs = guarded, .name = "sj_divisor"});
  }
  return rewriter.add(std::move(own));
}

class LookupFinder {
 public:
  LookupFinder(const ir::Program& program, std::size_t most)
      : program_(program), most_(most), live_(live_code(program)), ahead_(program), is_used_(program.size()) {
    std::vector<Id> places;
    for (Id id = 0; id < program.size(); ++id) {
      if (!live_[id]) continue;
      if (program[id].op == Op::place) places.push_back(id);
      if (program[id].opaque != none) hidden_ |= program.opaque_of(id).reach.operands;
      for (const Id input : program[id].inputs) is_used_[input] = true;
    }
    const ir::Slice needed = slice_of(program, places);
    found_.places = ahead_.apply([&](Id id) { return needed[id] ? speculate(program, ahead_, id) : none; });
    inputs_ = inputs_of(found_.places);
    forms_ = affine_forms(found_.places, inputs_);
  }

  Lookups run() {
    for (int operand = 0; operand < std::ssize(program_.operands); ++operand) {
      if (!is_ordinary(program_.operands[operand].kind)) add_operand(operand);
    }
    for (Id id = 0; id < program_.size(); ++id) {
      if (!live_[id] || program_[id].op != Op::place) continue;
      if (program_[id].name == "[") found_.positioned |= bit(program_[id].number);
      const auto own = std::ranges::find(found_.all, ahead_(id), &Lookup::place);
      if (ahead_(id) != none && own != found_.all.end())
        found_.numbers[id] = static_cast<int>(own - found_.all.begin());
    }
    found_.positioned |= hidden_;
    // Private tables are merged by position.
    for (const auto& [operand, tally] : found_.tallies) found_.positioned |= bit(operand);
    return std::move(found_);
  }

 private:
  void add_operand(int operand) {
    const OperandKind kind = program_.operands[operand].kind;
    const std::size_t first = found_.all.size();
    std::vector<Id> accesses;
    bool is_fully_seen = !has_bit(hidden_, operand);
    for (Id id = 0; id < program_.size(); ++id) {
      const Op op = program_[id].op;
      if (!live_[id] || !is_access(op) || op == Op::contains || program_.table_of(id) != operand) continue;
      accesses.push_back(id);
      // A load with no check needs no row, but the planner should know of its table.
      const bool is_sure = op == Op::load && program_[id].number == ir::sure_load;
      if (is_sure && found_.all.size() > first) continue;
      Lookup* lookup = lookup_at(program_[id].inputs[0]);
      if (is_sure && lookup != nullptr) lookup->may_hold = false;
      is_fully_seen &= lookup != nullptr && lookup->may_hold;
      if (lookup == nullptr) continue;
      lookup->reads |= op == Op::load || op == Op::load_or_zero;
      lookup->writes |= op >= Op::store;
      lookup->is_atomic |= op > Op::store;
      lookup->adds |= is_plain_add(id);
    }
    const bool may_hold =
        kind == OperandKind::indexed || (kind == OperandKind::indexed_out && is_fully_seen &&
                                         may_hold_writes(accesses, found_.all.size() - first));
    for (Lookup& lookup : std::span(found_.all).subspan(first)) lookup.may_hold &= may_hold;
    const auto is_like_first = [&](Id id) { return tally_of(id) && tally_of(id) == tally_of(accesses[0]); };
    if (kind == OperandKind::indexed_out && !has_bit(hidden_, operand) && !accesses.empty() &&
        std::ranges::all_of(accesses, is_like_first))
      found_.tallies[operand] = tally_of(accesses[0]).value_or(Tally::sum);
    // The planner should count what opaque text does with the operand too.
    if (has_bit(hidden_, operand) && found_.all.size() < most_) {
      found_.all.push_back({.operand = operand,
                            .is_position = is_raw(kind),
                            .coordinates = std::vector(max_rank, erratic_coordinate()),
                            .reads = !is_written(kind),
                            .writes = is_written(kind),
                            .inputs = {.is_erratic = true}});
    }
  }

  /// Null if there are too many. Each operand has room for one.
  Lookup* lookup_at(Id place) {
    const Id ahead = ahead_(place);
    const auto known = std::ranges::find(found_.all, ahead, &Lookup::place);
    if (ahead != none && known != found_.all.end()) return &*known;
    const ir::Instruction& own = program_[place];
    if (found_.all.size() >= most_ && found_.all.back().operand == own.number) return nullptr;

    Lookup lookup{.operand = static_cast<int>(own.number),
                  .is_position = own.name == "[",
                  .may_hold = ahead != none,
                  .place = ahead,
                  .inputs = {.is_erratic = ahead == none}};
    for (const Id input : own.inputs) {
      const Id coordinate = ahead_(input);
      lookup.may_hold &= is_integer(program_[input].type.value_or(DType::f32));
      lookup.coordinates.push_back(
          coordinate == none ? erratic_coordinate()
                             : Coordinate{forms_[coordinate], work_of_coordinate(found_.places, coordinate)});
      if (coordinate == none) continue;
      lookup.inputs |= inputs_[coordinate];
      if (program_.operands[own.number].kind == OperandKind::indexed)
        lookup.coordinates.back().ramps = ramps_of(found_.places, inputs_, coordinate);
    }
    return &found_.all.emplace_back(std::move(lookup));
  }

  [[nodiscard]] std::optional<Tally> tally_of(Id id) const {
    if (program_[id].op != Op::atomic || is_used_[id]) return {};
    const lex::Token name{.text = program_[id].name};
    if (name.is_any({"atomic_add", "atomicAdd", "atomicSub"})) return Tally::sum;
    if (name.is_any({"atomic_min", "atomicMin"})) return Tally::minimum;
    return name.is_any({"atomic_max", "atomicMax"}) ? std::optional(Tally::maximum) : std::nullopt;
  }

  [[nodiscard]] bool is_plain_add(Id id) const {
    return (program_[id].is(Op::atomic, "atomic_add") || program_[id].is(Op::atomic, "atomicAdd")) &&
           program_[id].inputs.size() == 2 && !is_used_[id];
  }

  /// Held elements reach memory after the statement, one lookup after another. The text must be unable to
  /// tell.
  [[nodiscard]] bool may_hold_writes(std::span<const Id> accesses, std::size_t lookups) const {
    const auto is_plain = [&](Id id) { return program_[id].op <= Op::store; };
    if (lookups == 1 && std::ranges::all_of(accesses, is_plain)) return true;
    const auto may_repeat = [&](Id id) {
      while (id != none && program_[id].op != Op::loop) id = program_[id].scope;
      return id != none;
    };
    return lookups == accesses.size() && std::ranges::none_of(accesses, may_repeat) &&
           (std::ranges::all_of(accesses, [&](Id id) { return program_[id].op == Op::store; }) ||
            std::ranges::all_of(accesses, [&](Id id) { return is_plain_add(id); }));
  }

  const ir::Program& program_;
  std::size_t most_;
  ir::Slice live_;
  ir::Rewriter ahead_;
  std::vector<bool> is_used_;
  std::uint32_t hidden_ = 0;  ///< The operands that opaque text names.
  Lookups found_;
  std::vector<ir::Inputs> inputs_;
  std::vector<Affine> forms_;
};

}  // namespace

Lookups find_lookups(const ir::Program& program, std::size_t most) {
  return LookupFinder(program, most).run();
}

}  // namespace scalarjit::analysis
