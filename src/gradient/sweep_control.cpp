#include <utility>

#include "fusion/append.hpp"
#include "gradient/sweep.hpp"

// Branches and loops. What the forward worked out within one is gone, so the backward's works it out again.

namespace scalarjit::gradient {

using fusion::add_binary;
using ir::Id;
using ir::none;
using ir::Op;

/// Only the side that was taken runs, so a NaN on the other cannot reach a gradient.
void Sweep::reverse_branch(Id branch, Terms& terms) {
  const Id outer = writer_.scope;
  const Id fork = writer_.add({.op = Op::branch, .inputs = {values_[forward_[branch].inputs[0]]}});
  std::array<Terms, 2> sides;
  for (const int side : {0, 1}) {
    writer_.scope = side == 0 ? fork : writer_.add({.op = Op::otherwise, .inputs = {fork}});
    for (const Id join : results_[branch]) {
      if (terms.contains(join)) give(sides[side], forward_[join].inputs[1 + side], terms[join]);
    }
    const std::vector<Id>& members = members_[side == 0 ? branch : otherwise_.at(branch)];
    copy(members);
    reverse(members, sides[side]);
    writer_.scope = outer;
  }
  for (const Id join : results_[branch]) terms.erase(join);

  while (!sides[0].empty() || !sides[1].empty()) {
    const Id value = sides[sides[0].empty() ? 1 : 0].begin()->first;
    ir::Instruction join{.op = Op::join, .inputs = {fork}};
    for (Terms& side : sides)
      join.inputs.push_back(side.contains(value) ? take(side, value) : writer_.integer(0, DType::i32));
    give(terms, value, writer_.add(std::move(join)));
  }
}

std::vector<Id> Sweep::carries_of(Id loop) {
  std::vector<Id> carries = members_[loop];
  std::erase_if(carries, [&](Id id) { return forward_[id].op != Op::carry; });
  return carries;
}

std::vector<Id> Sweep::steps_of(Id loop, bool only_before_test) {
  std::vector<Id> steps = members_[loop];
  const Id test = forward_[loop].inputs[0];
  std::erase_if(steps, [&](Id id) {
    return forward_[id].op == Op::carry || id == test || (only_before_test && id > test);
  });
  return steps;
}

/// Enters a new loop with the same carries.
Id Sweep::open_loop(Id loop) {
  const Id own = writer_.scope = copy_of(loop);
  copy(carries_of(loop));
  return own;
}

void Sweep::close_carries(Id loop) {
  for (const Id carry : carries_of(loop)) writer_.close(values_[carry], values_[forward_[carry].inputs[1]]);
}

/// Runs that many rounds, or with `none` all, and leaves the carries as they are then. It gives the count.
Id Sweep::replay(Id loop, Id rounds) {
  const Id outer = writer_.scope;
  const Id own = open_loop(loop);
  const Id round =
      writer_.add({.op = Op::carry, .inputs = {writer_.integer(0, DType::i32)}, .label = "round"});
  const Id test = forward_[loop].inputs[0];
  if (rounds != none) {
    writer_.close(own, writer_.add({.op = Op::test, .inputs = {add_binary(writer_, round, "<", rounds)}}));
    copy(steps_of(loop, false));
  } else {
    copy(Ids(members_[loop]).subspan(carries_of(loop).size()));
    writer_.close(own, values_[test]);
  }
  close_carries(loop);
  writer_.close(round, writer_.plus(round, writer_.integer(1, DType::i32)));
  writer_.scope = outer;
  for (const Id carry : carries_of(loop))
    values_[carry] = writer_.add({.op = Op::after, .inputs = {own, values_[carry]}});
  return writer_.add({.op = Op::after, .inputs = {own, round}});
}

void Sweep::reverse_loop(Id loop, Terms& terms) {
  // The last round ends at the test.
  const Id rounds = replay(loop, none);
  const std::vector<Id> last_steps = steps_of(loop, true);
  copy(last_steps);
  for (const Id after : results_[loop]) give(terms, forward_[after].inputs[1], take(terms, after));
  reverse(last_steps, terms);

  Terms carried;
  for (const Id carry : carries_of(loop)) give(carried, carry, take(terms, carry));
  if (!reverse_rounds_in_order(loop, carried, terms)) reverse_rounds_from_last(loop, rounds, carried, terms);
}

/// From the gradients of the carries after a round, those before it and those of what is outside the loop.
Sweep::Terms Sweep::reverse_round(Id loop, const Terms& carried) {
  Terms of_round;
  for (const auto& [carry, gradient] : carried) give(of_round, forward_[carry].inputs[1], gradient);
  reverse(steps_of(loop, false), of_round);
  return of_round;
}

/// Leaves the loop, having added up what its rounds give to values outside it.
void Sweep::close_rounds(Id own_loop, const Terms& of_round, Terms& terms) {
  Terms totals;
  for (const auto& [value, gradient] : of_round) {
    writer_.scope = writer_[own_loop].scope;
    const Id first = writer_.zero(gradient_type(value));
    writer_.scope = own_loop;
    const Id total = totals[value] = writer_.add({.op = Op::carry, .inputs = {first}, .label = "total"});
    writer_.close(total, writer_.plus(total, gradient));
  }
  writer_.scope = writer_[own_loop].scope;
  for (const auto& [value, total] : totals)
    give(terms, value, writer_.add({.op = Op::after, .inputs = {own_loop, total}}));
}

/// A sum has the same gradient in every round, so those of a loop that only adds can run in their own order.
/// False, with only dead code written, for any other.
bool Sweep::reverse_rounds_in_order(Id loop, const Terms& carried, Terms& terms) {
  const std::size_t roots = writer_.roots.size();
  const Id own = open_loop(loop);
  copy(Ids(members_[loop]).subspan(carries_of(loop).size()));
  writer_.close(own, values_[forward_[loop].inputs[0]]);
  close_carries(loop);

  Terms of_round = reverse_round(loop, carried);
  Terms before;
  for (const Id carry : carries_of(loop)) give(before, carry, take(of_round, carry));
  if (before != carried) {
    writer_.roots.resize(roots);
    writer_.scope = writer_[own].scope;
    return false;
  }
  close_rounds(own, of_round, terms);
  for (const auto& [carry, gradient] : carried) give(terms, forward_[carry].inputs[0], gradient);
  return true;
}

/// An element has no memory to keep each round's carries in, so each round replays those before it.
void Sweep::reverse_rounds_from_last(Id loop, Id rounds, const Terms& carried, Terms& terms) {
  Terms running;
  for (const Id carry : carries_of(loop)) {
    if (is_active_[carry])
      running[carry] = carried.contains(carry) ? carried.at(carry) : writer_.zero(gradient_type(carry));
  }
  const Id own = writer_.scope = writer_.add({.op = Op::loop});
  for (auto& [carry, gradient] : running)
    gradient = writer_.add({.op = Op::carry, .inputs = {gradient}, .label = "gradient"});
  const Id left = writer_.add({.op = Op::carry, .inputs = {rounds}, .label = "left"});
  writer_.close(
      own, writer_.add(
               {.op = Op::test, .inputs = {add_binary(writer_, left, ">", writer_.integer(0, DType::i32))}}));
  const Id earlier = add_binary(writer_, left, "-", writer_.integer(1, DType::i32));
  writer_.close(left, earlier);
  replay(loop, earlier);
  copy(steps_of(loop, false));

  Terms of_round = reverse_round(loop, running);
  for (const auto& [carry, gradient] : running)
    writer_.close(gradient,
                  of_round.contains(carry) ? take(of_round, carry) : writer_.zero(gradient_type(carry)));
  close_rounds(own, of_round, terms);
  for (const auto& [carry, gradient] : running)
    give(terms, forward_[carry].inputs[0], writer_.add({.op = Op::after, .inputs = {own, gradient}}));
}

}  // namespace scalarjit::gradient
