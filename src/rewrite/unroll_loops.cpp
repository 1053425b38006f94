#include <functional>
#include <map>
#include <utility>

#include "analysis/loops.hpp"
#include "ir/builder.hpp"
#include "ir/slice.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit::rewrite {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

/// The size of a loop's body once the loops within it are unrolled.
struct BodySize {
  std::int64_t loads = 0;
  std::int64_t instructions = 0;
  bool has_loop = false;
  bool keeps_loop = false;

  /// An innermost loop may be longer, since its loads can then leave the loop around it.
  [[nodiscard]] bool may_repeat(std::int64_t copies) const {
    constexpr std::int64_t most_instructions = 4096;
    const std::int64_t most_loads = has_loop ? 64 : 256;
    return !keeps_loop && loads > 0 && copies * loads <= most_loads &&
           copies * instructions <= most_instructions;
  }
};

class Unroller {
 public:
  Unroller(const ir::Program& program, const std::map<Id, std::int64_t>& rounds)
      : old_(program), rounds_(rounds), builder_(program), mapped_(program.size(), none) {
    const ir::Slice live = live_code(program);
    for (Id id = 0; id < program.size(); ++id) {
      if (live[id] && program[id].is_leaf()) mapped_[id] = builder_.add(program[id]);
      if (live[id] && !program[id].is_leaf()) members_[program[id].scope].push_back(id);
    }
  }

  ir::Program run() {
    choose_copies(none);
    copy_members(none, [](Id) { return true; });
    return builder_.finish();
  }

 private:
  BodySize choose_copies(Id scope) {
    constexpr std::int64_t most_partial_copies = 8;
    BodySize size;
    for (const Id id : members_[scope]) {
      size.loads += old_[id].op == Op::load || old_[id].op == Op::load_or_zero ? 1 : 0;
      ++size.instructions;
      if (!is_scope(old_[id].op)) continue;
      const BodySize inner = choose_copies(id);
      std::int64_t copies = 1;
      if (const auto known = rounds_.find(id); known != rounds_.end()) {
        const std::int64_t rounds = known->second;
        while (copies < most_partial_copies && !inner.has_loop && rounds % (2 * copies) == 0 &&
               inner.may_repeat(2 * copies))
          copies *= 2;
        if (inner.may_repeat(rounds)) copies = rounds;
        if (inner.may_repeat(copies)) copies_[id] = copies;
      }
      size.loads += copies * inner.loads;
      size.instructions += copies * inner.instructions;
      size.has_loop |= inner.has_loop || old_[id].op == Op::loop;
      size.keeps_loop |= inner.keeps_loop || (old_[id].op == Op::loop && !vanishes(id));
    }
    return size;
  }

  [[nodiscard]] bool vanishes(Id loop) const {
    return copies_.contains(loop) && copies_.at(loop) == rounds_.at(loop);
  }

  void copy_members(Id scope, const std::function<bool(Id)>& is_wanted) {
    for (const Id id : members_[scope]) {
      if (is_wanted(id)) copy(id);
    }
  }

  void copy(Id id) {
    ir::Instruction own = old_[id];
    if (own.op == Op::loop) return copy_loop(id);
    if (own.op == Op::after && vanishes(own.inputs[0])) {
      mapped_[id] = mapped_[own.inputs[1]];
      return;
    }
    if (own.looks_ahead()) own.inputs.pop_back();
    for (Id& input : own.inputs) input = mapped_[input];
    mapped_[id] = builder_.add(std::move(own));
    if (!is_scope(old_[id].op)) return;
    const Id outer = std::exchange(builder_.scope, mapped_[id]);
    copy_members(id, [](Id) { return true; });
    if (old_[id].looks_ahead()) builder_.close(mapped_[id], mapped_[old_[id].inputs.back()]);
    builder_.scope = outer;
  }

  void copy_loop(Id loop) {
    const Id test = old_[loop].inputs[0];
    std::vector<Id> carries = members_[loop];
    std::erase_if(carries, [&](Id id) { return old_[id].op != Op::carry; });
    const auto is_before_test = [&](Id id) { return id < test && old_[id].op != Op::carry; };
    const auto is_after_test = [&](Id id) { return id > test; };
    const auto carry_on = [&](std::size_t input) {
      std::vector<Id> values;
      for (const Id carry : carries) values.push_back(mapped_[old_[carry].inputs[input]]);
      for (std::size_t k = 0; k < carries.size(); ++k) mapped_[carries[k]] = values[k];
    };

    if (vanishes(loop)) {
      carry_on(0);
      for (std::int64_t round = 0; round < rounds_.at(loop); ++round, carry_on(1))
        copy_members(loop, [&](Id id) { return is_before_test(id) || is_after_test(id); });
      return copy_members(loop, is_before_test);
    }

    const Id outer = builder_.scope;
    builder_.scope = mapped_[loop] = builder_.add({.op = Op::loop, .name = old_[loop].name});
    copy_members(loop, [&](Id id) { return id <= test; });
    builder_.close(mapped_[loop], mapped_[test]);
    const std::vector<Id> at_test = mapped_;
    const std::int64_t copies = copies_.contains(loop) ? copies_.at(loop) : 1;
    for (std::int64_t round = 0; round < copies; ++round, carry_on(1))
      copy_members(loop, [&](Id id) { return is_after_test(id) || (round > 0 && is_before_test(id)); });
    if (const auto counted = copies > 1 ? analysis::counted_loop(old_, loop) : std::nullopt) {
      // In one step, so that it is still a counted loop.
      mapped_[counted->counter] = builder_.add(
          {.op = Op::binary,
           .inputs = {at_test[counted->counter], builder_.integer(copies * counted->step, DType::i32)},
           .name = "+"});
    }
    for (const Id carry : carries) builder_.close(at_test[carry], mapped_[carry]);
    mapped_ = at_test;
    builder_.scope = outer;
  }

  const ir::Program& old_;
  const std::map<Id, std::int64_t>& rounds_;
  ir::Builder builder_;
  std::vector<Id> mapped_;
  std::map<Id, std::vector<Id>> members_;  ///< Of each scope.
  std::map<Id, std::int64_t> copies_;      ///< Of each loop's body.
};

}  // namespace

ir::Program unroll_loops(const ir::Program& program, const std::map<Id, std::int64_t>& rounds) {
  return Unroller(program, rounds).run();
}

}  // namespace scalarjit::rewrite
