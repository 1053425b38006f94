#include "plan/window/cell_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "analysis/loops.hpp"
#include "core/dtype.hpp"
#include "core/limits.hpp"
#include "ir/builtins.hpp"
#include "plan/common/traffic.hpp"
#include "plan/window/taps.hpp"

namespace scalarjit {
namespace {

using analysis::Interval;
using ir::Id;
using ir::none;
using ir::Op;

/// Some of a cell's elements, by their numbers.
using Elements = std::vector<int>;

/// The text's operands, and after them each element of each.
ir::Program model_of_cell(const ir::Program& program, int count) {
  ir::Program model = ir::Builder(program).finish();
  model.is_named = true;
  for (const ir::Operand& operand : program.operands) {
    for (int element = 0; element < count; ++element)
      model.operands.push_back({fmt::format("{}[{}]", operand.name, element), operand.kind, operand.type});
  }
  return model;
}

class CellWriter {
 public:
  CellWriter(const Problem& problem, const Window& window, const Sizes& cell)
      : problem_(problem),
        window_(window),
        old_(window.program),
        cell_(cell),
        count_(static_cast<int>(product_of(cell))),
        builder_(problem, model_of_cell(old_, count_)),
        taps_(problem, builder_),
        values_(static_cast<std::size_t>(old_.size()) * count_, none) {}

  CellCode run() {
    Elements all(count_);
    std::iota(all.begin(), all.end(), 0);
    for (Id id = 0; id < old_.size(); ++id) {
      if (old_[id].is_leaf()) write(id, all);
    }
    write_scope(none, all);
    std::vector<Id> positions;
    CellCode code{builder_.finish(positions)};
    taps_.complete(code, positions);
    for (const auto& [loop, rounds] : rounds_) code.rounds[positions[loop]] = rounds;
    return code;
  }

 private:
  Id& value(Id old, int element) { return values_[static_cast<std::size_t>(old) * count_ + element]; }

  [[nodiscard]] int coordinate(int element, int axis) const {
    for (int earlier = 0; earlier < axis; ++earlier) element /= static_cast<int>(cell_[earlier]);
    return element % static_cast<int>(cell_[axis]);
  }

  /// Elements with the same key have the same value of the instruction.
  const std::vector<int>& keys_for(Id old) {
    const std::uint32_t axes = window_.varies[old];
    std::vector<int>& keys = keys_[axes];
    for (int element = static_cast<int>(keys.size()); element < count_; ++element) {
      int key = 0;
      for (int axis = 0; axis < problem_.rank(); ++axis)
        key = key * static_cast<int>(cell_[axis]) + (has_bit(axes, axis) ? coordinate(element, axis) : 0);
      keys.push_back(key);
    }
    return keys;
  }

  /// Sets an instruction's value for each element, with one call of `make` for those that agree on it.
  void define(Id old, const Elements& elements, const auto& make) {
    const std::vector<int>& keys = keys_for(old);
    std::array<std::optional<Id>, max_cell_elements> made{};
    for (const int element : elements) {
      std::optional<Id>& own = made.at(keys[element]);
      if (!own) own = make(element);
      value(old, element) = *own;
    }
  }

  static std::vector<Elements> grouped(const Elements& elements, const auto& key_of) {
    std::vector<Elements> groups;
    for (const int element : elements) {
      const auto group =
          std::ranges::find(groups, key_of(element), [&](const Elements& own) { return key_of(own[0]); });
      (group == groups.end() ? groups.emplace_back() : *group).push_back(element);
    }
    return groups;
  }

  [[nodiscard]] std::span<const Id> members_of(Id scope) const {
    const auto found = window_.members.find(scope);
    return found == window_.members.end() ? std::span<const Id>() : found->second;
  }

  void write_scope(Id scope, const Elements& elements) {
    for (const Id id : members_of(scope)) write(id, elements);
  }

  void write(Id id, const Elements& elements) {
    const ir::Instruction& own = old_[id];
    if (own.op == Op::branch) {
      for (const Elements& group :
           grouped(elements, [&](int element) { return value(own.inputs[0], element); }))
        write_branch(id, group);
    } else if (own.op == Op::loop) {
      for (const Elements& group : grouped(elements, [&](int element) { return keys_for(id)[element]; }))
        write_loop(id, group);
    } else if (own.op == Op::output) {
      for (const int element : elements) builder_.add(translated(id, element));
    } else if (own.op != Op::place && own.op != Op::otherwise) {
      define(id, elements, [&](int element) { return value_of(id, element); });
    }
  }

  /// A branch that the ranges settle has its condition for a value.
  void write_branch(Id branch, const Elements& elements) {
    const std::span<const Id> siblings = members_of(old_[branch].scope);
    const auto next = std::ranges::upper_bound(siblings, branch);
    const bool has_otherwise = next != siblings.end() && old_[*next].op == Op::otherwise;
    Id own = value(old_[branch].inputs[0], elements[0]);
    if (const std::optional<std::int64_t> outcome = builder_.program().integer(own)) {
      if (*outcome != 0 || has_otherwise) write_scope(*outcome != 0 ? branch : *next, elements);
    } else {
      own = builder_.enter({.op = Op::branch, .inputs = {own}});
      write_scope(branch, elements);
      builder_.leave();
      builder_.enter({.op = Op::otherwise, .inputs = {own}});
      if (has_otherwise) write_scope(*next, elements);
      builder_.leave();
    }
    for (const int element : elements) value(branch, element) = own;
  }

  Id write_join(Id id, int element) {
    ir::Instruction own = translated(id, element);
    if (const std::optional<std::int64_t> outcome = builder_.program().integer(own.inputs[0]))
      return builder_.add({.op = Op::cast, .inputs = {own.inputs[*outcome != 0 ? 1 : 2]}, .type = own.type});
    if (builder_.is_visible(own.inputs[1]) && builder_.is_visible(own.inputs[2])) {
      own.op = Op::select;
      own.inputs[0] = builder_[own.inputs[0]].inputs[0];
    }
    return builder_.add(std::move(own));
  }

  void write_loop(Id loop, const Elements& elements) {
    const Id own = builder_.enter({.op = Op::loop, .name = old_[loop].name});
    std::map<Id, std::pair<Id, int>> carries;  // For each new one, an element and the old one.
    for (const Id id : members_of(loop)) {
      if (old_[id].op == Op::test) {
        builder_.close(own, builder_.add(translated(id, elements[0])));
        rounds_[own] = bound_counter(loop, elements[0]);
        continue;
      }
      write(id, elements);
      if (old_[id].op != Op::carry) continue;
      for (const int element : elements) carries[value(id, element)] = {id, element};
    }
    for (const auto& [carry, old] : carries)
      builder_.close(carry, value(old_[old.first].inputs[1], old.second));
    builder_.leave();
    for (const int element : elements) value(loop, element) = own;
  }

  /// Notes what a loop's test says of its counter, and gives about how many rounds there are.
  double bound_counter(Id loop, int element) {
    constexpr double most_likely_rounds = 1 << 20;
    std::optional<analysis::CountedLoop> counted = analysis::counted_loop(old_, loop);
    // The bound of a loop that may leave early is worked out in a branch, which the ranges may have dropped.
    if (!counted || value(counted->bound, element) == none) return ir::rounds_of_unknown_loop;
    for (Id* part : {&counted->counter, &counted->first, &counted->bound}) *part = value(*part, element);
    const double rounds = builder_.integers().assume_test_passed(*counted);
    return rounds < most_likely_rounds ? std::max(rounds, 1.0) : ir::rounds_of_unknown_loop;
  }

  ir::Instruction translated(Id id, int element) {
    const ir::Instruction& old = old_[id];
    ir::Instruction own{
        .op = old.op, .inputs = old.inputs, .name = old.name, .number = old.number, .type = old.type};
    if (old.looks_ahead()) own.inputs.pop_back();
    for (Id& input : own.inputs) input = value(input, element);
    if (old.op == Op::element || old.op == Op::output)
      own.number = std::ssize(old_.operands) + old.number * count_ + element;
    if (old.op == Op::join || old.op == Op::carry || old.op == Op::after) own.label = old.label;
    return own;
  }

  Id value_of(Id id, int element) {
    const ir::Instruction& own = old_[id];
    switch (own.op) {
      case Op::index: return index_of(static_cast<int>(own.number), element);
      case Op::join: return write_join(id, element);
      case Op::contains:
      case Op::load:
      case Op::load_or_zero: {
        const TapReader::Reading reading = taps_.read(tap_of(own.inputs[0], element));
        if (own.op == Op::load) builder_.expect(reading.is_inside);
        return own.op == Op::contains ? reading.is_inside : reading.value;
      }
      default: return builder_.add(translated(id, element), window_.is_in_coordinate[id]);
    }
  }

  Tap tap_of(Id place, int element) {
    Tap tap{static_cast<int>(old_[place].number), old_[place].name == "["};
    for (const Id coordinate : old_[place].inputs) {
      tap.coordinates.push_back(value(coordinate, element));
      tap.varies.push_back(window_.varies[coordinate]);
    }
    return tap;
  }

  Id index_of(int index, int element) {
    Interval range = range_of_index(problem_, index);
    std::int64_t multiple = 1;
    std::int64_t offset = 0;
    for (int axis = 0; axis < problem_.rank(); ++axis) {
      const int step = step_of_index(problem_, index, axis).value_or(0);
      offset += std::int64_t{step} * coordinate(element, axis);
      (step > 0 ? range.high : range.low) -= real(step * (cell_[axis] - 1));
      if (step > 0) multiple = std::gcd(cell_[axis], problem_.axes[axis].divisor());
    }
    const Id first = builder_.add({.op = Op::index, .number = index});
    builder_.integers().assume(first, range, multiple);
    return builder_.sum({{{first, 1}}, offset}, DType::i64);
  }

  const Problem& problem_;
  const Window& window_;
  const ir::Program& old_;
  const Sizes& cell_;
  int count_;
  CellBuilder builder_;
  TapReader taps_;
  std::vector<Id> values_;
  std::map<std::uint32_t, std::vector<int>> keys_;
  std::map<Id, double> rounds_;
};

}  // namespace

TableLoads loads_from(const CellCode& code, int slot) {
  const ir::Program& program = code.program;
  TableLoads loads;
  for (const auto& [load, pitches] : code.pitches) {
    Id origin = program[load].inputs[0];
    while (program[origin].op != Op::element) origin = program[origin].inputs[0];
    if (program[origin].number != slot) continue;
    ++loads.count;
    loads.sure += program.integer(program[load].inputs[2]) ? 1 : 0;
    loads.widest = std::max(loads.widest, static_cast<int>(program[load].number));
  }
  return loads;
}

CellCode code_of_cell(const Problem& problem, const Window& window, const Sizes& cell) {
  return CellWriter(problem, window, cell).run();
}

}  // namespace scalarjit
