#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/dtype.hpp"
#include "ir/builtins.hpp"
#include "plan/common/traffic.hpp"
#include "plan/common/warp.hpp"
#include "plan/common/workload.hpp"
#include "plan/window/cell_code.hpp"
#include "plan/window/plan.hpp"

namespace scalarjit {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

/// A rough reading of the machine code. Arithmetic on 64 bits takes two instructions, or two turns.
double instructions_for(const ir::Program& program, const ir::Instruction& own) {
  const DType type = own.type.value_or(DType::i32);
  const double width = std::max(1, size_of(type) / 4);
  switch (own.op) {
    case Op::cast: {
      const bool was_integer = is_integer(program[own.inputs[0]].type.value_or(DType::i32));
      return was_integer && is_integer(type) ? 0 : was_integer || is_integer(type) ? 4 : 1;
    }
    case Op::binary: return width * (own.name == "/" || own.name == "%" ? ir::work_of_division : 1);
    case Op::unary:
    case Op::select:
    case Op::branch:
    case Op::test: return width;
    case Op::call:
      // A load that may be switched off clears its registers first, and a byte must be taken out of its word.
      if (own.name == "sj_load")
        return 1 + (program.integer(own.inputs[2]) ? 0 : std::ceil(real(own.number) / 8));
      if (own.name == "sj_part") return size_of(type) < 4 && !is_narrow_float(type) ? 2 : 0;
      return width * (own.name == "maximum" || own.name == "minimum" ? 1 : ir::builtin(own.name).work);
    default: return 0;
  }
}

/// Where each value is last needed. One that a loop reads from outside is needed until that ends.
std::vector<Id> last_uses(const ir::Program& program) {
  std::vector<Id> ends(program.size());  // Of each scope.
  for (Id id = 0; id < program.size(); ++id) {
    for (Id scope = program[id].scope; scope != none; scope = program[scope].scope) ends[scope] = id;
  }
  std::vector<Id> last(program.size(), none);
  for (Id id = program.size(); id-- > 0;) {
    const ir::Instruction& own = program[id];
    for (const Id input : own.inputs) {
      // A part stays in its word, and what a branch gives is worked out in its join's register.
      if (own.op == Op::join && program[input].scope == own.inputs[0]) continue;
      Id until = own.is(Op::call, "sj_part")         ? last[id]
                 : own.op == Op::carry && input > id ? ends[own.scope]
                                                     : id;
      for (Id scope = own.scope; scope > input && own.op != Op::carry; scope = program[scope].scope)
        until = program[scope].op == Op::loop ? std::max(until, ends[scope]) : until;
      last[input] = std::max(last[input], until);
    }
  }
  return last;
}

/// The most registers that the program's values take at once, if it runs in its own order.
double registers_for(const ir::Program& program) {
  const std::vector<Id> last = last_uses(program);
  std::vector<double> changes(program.size());
  std::vector<bool> is_uniform(program.size());  // What all threads agree on has registers of its own.
  for (Id id = 0; id < program.size(); ++id) {
    const ir::Instruction& own = program[id];
    const bool differs = own.op == Op::index || own.op >= Op::branch || own.is(Op::call, "sj_load") ||
                         (own.op == Op::element && is_ordinary(program.operands[own.number].kind));
    is_uniform[id] = !differs && std::ranges::all_of(own.inputs, [&](Id input) { return is_uniform[input]; });
    const bool is_free = is_uniform[id] || own.type == DType::boolean || own.is(Op::call, "sj_part");
    const double bytes = own.is(Op::call, "sj_load") ? real(own.number) : own.type ? size_of(*own.type) : 0;
    if (is_free || bytes == 0 || last[id] <= id) continue;
    const double registers = own.op == Op::element ? bytes / 4 : std::max(bytes / 4, 1.0);
    changes[id] += registers;
    changes[last[id]] -= registers;
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes);
}

/// How often blocks ask L2 for each byte of a table, if L1 serves whatever one block reads twice.
double fetches_of(const CellCode& code, const Cells& cells, const Sizes& box, int slot) {
  double fetches = 1;
  for (int axis = 0; axis < std::ssize(box); ++axis) {
    const auto reach = code.reaches.find({slot, axis});
    if (reach != code.reaches.end())
      fetches *= 1 + std::max(reach->second - real(cells.cell[axis]), 0.0) / real(box[axis]);
  }
  return fetches;
}

}  // namespace

WindowDemand WindowPlan::demand(const Problem& problem) const {
  Problem ordinary = problem;
  std::erase_if(ordinary.operands, [](const Problem::Operand& each) { return each.is<IndexedOperand>(); });
  ordinary.work = 0;
  ordinary.most_inlined = max_cell_elements;
  const Sizes box = covered_box(problem, cells);
  WindowDemand demand{memory_demand(ordinary, box, cells.lane_order)};
  const double count = box_count(problem, cells.cell);
  demand.blocks = count / cells.threads;
  demand.rounds = 1;
  const auto workload = Workload::untiled(ordinary, cells, box, demand.blocks, count);
  CellNeeds needs = add_cell_demand(workload, demand);

  const ir::Program& program = code->program;
  std::vector<double> runs(program.size());  // How often the inside of each scope runs.
  double loads = 0;
  double loaded = 0;
  for (Id id = 0; id < program.size(); ++id) {
    const double times = program[id].scope == none ? 1 : runs[program[id].scope];
    runs[id] = program[id].op == Op::loop ? times * code->rounds.at(id) : times;
    demand.index_instructions += workload.cell_count * times * instructions_for(program, program[id]);
    const auto pitches = code->pitches.find(id);
    if (pitches == code->pitches.end()) continue;
    const int lines = distinct_blocks(cell_addresses(problem.extents, cells, pitches->second), line_bytes);
    demand.global_wavefronts += workload.cell_count / warp_lanes * times *
                                std::max({2.0, 1.25 * lines, real(program[id].number) / 4});
    loads += times;
    loaded += times * real(program[id].number);
  }
  for (const Problem::TableLayout& table : problem.tables) {
    // The problem's traffic has only a guess at what loops read.
    const double own =
        std::min(real(table.shape.count() * size_of(table.dtype)), count * loaded) / problem.traffic;
    demand.repeated += own;
    for (const Problem::Operand& operand : problem.operands)
      demand.repeated -= operand.slot == table.slot ? operand.bytes / problem.traffic : 0;
    const double bytes = own * fetches_of(*code, cells, box, table.slot);
    demand.sectors += bytes / sector_bytes;
    demand.requests += bytes / line_bytes;
  }
  // The compiler asks for several words ahead of their use.
  constexpr double words_ahead = 16;
  demand.registers = needs.registers = registers_for(program) + std::min(4 * loads, words_ahead);
  // It waits for DRAM once, and for a cache after each so many loads.
  constexpr double loads_a_wait = 64;
  needs.load_wait = 1 + loads / loads_a_wait;
  add_parallelism(workload, needs, 0, demand);
  return demand;
}

double cost_of(const WindowDemand& demand, const Machine& machine) {
  // A cell's elements are independent, so each instruction keeps its thread waiting little.
  constexpr double instruction_latency = 35;
  // The compiler takes more registers than the program needs, and the more so the more that is. Then it
  // spills.
  const double crowding =
      std::max(demand.registers - 64, 0.0) / 700 + std::max(demand.registers - 200, 0.0) / 50;
  return cost_of(demand, machine, {.instruction_latency = instruction_latency, .slowdown = crowding});
}

}  // namespace scalarjit
