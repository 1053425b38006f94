#include <algorithm>
#include <cmath>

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

/// The most registers that the program's values take at once, if it runs in its own order.
double registers_for(const ir::Program& program) {
  std::vector<Id> ends(program.size());  // Of each scope.
  for (Id id = 0; id < program.size(); ++id) {
    for (Id scope = program[id].scope; scope != none; scope = program[scope].scope) ends[scope] = id;
  }
  std::vector<Id> last_use(program.size(), none);
  std::vector<double> changes(program.size() + 1);
  for (Id id = program.size(); id-- > 0;) {
    const ir::Instruction& own = program[id];
    // These stand for a register that is counted already.
    const bool is_alias = own.is(Op::call, "sj_part") || own.op == Op::join || own.op == Op::after;
    for (const Id input : own.inputs) {
      Id until = own.is(Op::call, "sj_part") || (is_alias && input == own.inputs[1]) ? last_use[id] : id;
      for (Id scope = own.scope; scope != none && scope > input; scope = program[scope].scope)
        until = program[scope].op == Op::loop ? std::max(until, ends[scope]) : until;
      if (input < id) last_use[input] = std::max(last_use[input], until);
    }
    if (own.op == Op::carry) last_use[id] = std::max(last_use[id], ends[own.scope]);
    const bool is_held =
        !is_alias && own.op != Op::constant && own.type != DType::boolean && last_use[id] > id;
    const double bytes = own.is(Op::call, "sj_load") ? real(own.number) : own.type ? size_of(*own.type) : 0;
    const double registers = !is_held || bytes == 0  ? 0
                             : own.op == Op::element ? bytes / 4
                                                     : std::max(bytes / 4, 1.0);
    changes[id] += registers;
    changes[std::max(last_use[id], id)] -= registers;
  }
  double live = 0;
  double most = 0;
  for (const double change : changes) most = std::max(most, live += change);
  return most;
}

/// The bytes that blocks ask of L2 for a table, if L1 serves whatever one block reads twice.
double fetched_bytes(const Problem& problem, const CellCode& code, const Cells& cells, const Sizes& box,
                     int slot) {
  double bytes = 0;
  for (const Problem::Operand& operand : problem.operands) bytes += operand.slot == slot ? operand.bytes : 0;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const auto reach = code.reaches.find({slot, axis});
    if (reach != code.reaches.end())
      bytes *= 1 + std::max(reach->second - real(cells.cell[axis]), 0.0) / real(box[axis]);
  }
  return bytes;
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
  for (Id id = 0; id < program.size(); ++id) {
    const double times = program[id].scope == none ? 1 : runs[program[id].scope];
    runs[id] = program[id].op == Op::loop ? times * code->rounds.at(id) : times;
    demand.index_instructions += workload.cell_count * times * instructions_for(program, program[id]);
    const auto pitches = code->pitches.find(id);
    if (pitches == code->pitches.end()) continue;
    const int lines = distinct_blocks(cell_addresses(problem.extents, cells, pitches->second), line_bytes);
    demand.global_wavefronts +=
        workload.cell_count / warp_lanes * times * std::max(1.25 * lines, real(program[id].number) / 4);
    loads += times;
  }
  for (const Problem::TableLayout& table : problem.tables) {
    const double bytes = fetched_bytes(problem, *code, cells, box, table.slot) / problem.traffic;
    demand.sectors += bytes / sector_bytes;
    demand.requests += bytes / line_bytes;
  }
  // The compiler asks for several words ahead of their use.
  constexpr double words_ahead = 16;
  demand.registers = needs.registers = registers_for(program) + std::min(4 * loads, words_ahead);
  needs.load_wait = 1;
  add_parallelism(workload, needs, 0, demand);
  return demand;
}

double cost_of(const WindowDemand& demand, const Machine& machine) {
  // A cell's elements are independent, so each instruction keeps its thread waiting little.
  constexpr double instruction_latency = 35;
  constexpr double most_registers = 200;
  return cost_of(demand, machine,
                 {.instruction_latency = instruction_latency,
                  .slowdown = std::max(demand.registers / most_registers - 1, 0.0) * 4});
}

}  // namespace scalarjit
