#include "plan/lookups/tallies.hpp"

#include <algorithm>
#include <bit>
#include <embedded/templates.hpp>

#include "core/dtype.hpp"

namespace scalarjit {
namespace {

/// They lie on a thread's stack.
constexpr int cpu_private_bytes = 64 << 10;

std::int64_t bytes_of_copies(const Problem& problem, std::uint32_t tables, std::int64_t copies) {
  std::int64_t bytes = 0;
  for (const Problem::TableLayout& table : problem.tables) {
    if (has_bit(tables, table.slot))
      bytes += round_up(table.shape.count() * copies * size_of(table.dtype), 8);
  }
  return bytes;
}

/// Up to one for each lane of a warp, in as much memory as leaves room for a multiprocessor's other blocks.
std::int64_t copies_of(const Problem& problem, const Cells& cells) {
  constexpr std::int64_t roomy_bytes = 32 << 10;
  std::int64_t copies = problem.machine.is_cpu ? 1 : warp_lanes;
  while (copies > 1 && bytes_of_copies(problem, cells.private_tables, copies) > roomy_bytes) copies /= 2;
  return copies;
}

/// All blocks must run at once, or the last would have as long a way to go as the first.
int resident_with_tables(const Problem& problem, const Cells& cells) {
  const double registers = may_bound_registers(problem) ? 40 : 64;
  const std::int64_t bytes = bytes_of_copies(problem, cells.private_tables, copies_of(problem, cells));
  return static_cast<int>(
      resident_blocks(problem.machine, cells.threads, registers, static_cast<double>(bytes)));
}

}  // namespace

std::uint32_t tables_to_keep_private(const Problem& problem) {
  // With fewer, merging the tables would take longer than it saves.
  constexpr std::int64_t least_elements_a_bin = 32;
  const std::int64_t room = problem.machine.is_cpu ? cpu_private_bytes : problem.machine.block_shared_bytes;
  std::uint32_t tables = 0;
  for (const Problem::TableLayout& table : problem.tables) {
    const bool has_atomics = size_of(table.dtype) >= 4 && !is_complex(table.dtype);
    if (problem.expression->lookups.tallies.contains(table.slot) && has_atomics && !problem.reduces &&
        table.shape.count() <= std::min(room, problem.count() / least_elements_a_bin) &&
        bytes_of_copies(problem, tables | bit(table.slot), 1) <= room)
      tables |= bit(table.slot);
  }
  return tables;
}

std::int64_t private_elements(const Problem& problem, const Cells& cells) {
  std::int64_t elements = 0;
  for (const Problem::TableLayout& table : problem.tables)
    elements += has_bit(cells.private_tables, table.slot) ? table.shape.count() : 0;
  return elements;
}

std::int64_t private_blocks(const Problem& problem, const Cells& cells, std::int64_t inner_blocks) {
  const auto most =
      static_cast<std::int64_t>(problem.machine.multiprocessors) * resident_with_tables(problem, cells);
  const std::int64_t least_rounds =
      divide_up(private_elements(problem, cells) + 1, cells.threads * product_of(cells.cell));
  return std::min(most, divide_up(inner_blocks, least_rounds));
}

std::int64_t put_private_blocks(NumberLister& lister, const Cells& cells, std::int64_t inner_blocks,
                                std::int64_t blocks) {
  const std::int64_t copies = copies_of(lister.problem(), cells);
  lister.put({}, "inner_blocks", NumberType::u32, {inner_blocks, true});
  lister.put({}, "blocks", NumberType::u32, {blocks, true});
  lister.put({}, "copies", NumberType::u32, NumberLister::literal(copies));
  return lister.problem().machine.is_cpu ? 0
                                         : bytes_of_copies(lister.problem(), cells.private_tables, copies);
}

void render_private_tables(const Problem& problem, const Cells& cells, KernelConfig& config) {
  if (cells.private_tables == 0) return;
  std::vector<int> tallies(problem.expression->kinds.size());
  for (const auto& [slot, tally] : problem.expression->lookups.tallies)
    tallies[slot] = has_bit(cells.private_tables, slot) ? 1 + static_cast<int>(tally) : 0;
  config.add_type("Tallies", instance("List", tallies));
  config.add_type("Inner", config.runner + "<Plan>");
  config.runner = "Privately";
  config.include(embedded::private_tables);
  config.summary += " Each block gathers its atomics in private tables.";
  for (KernelConfig::Description& each : config.descriptions) {
    if (has_bit(cells.private_tables, each.slot)) each.words = "gathered in a private table for each block";
  }
  if (problem.machine.is_cpu) return config.add_constant("private_bytes", cpu_private_bytes);
  config.has_barriers = true;
  if (may_bound_registers(problem)) config.resident = resident_with_tables(problem, cells);
  if (bytes_of_copies(problem, cells.private_tables, 1) > usual_shared_bytes)
    config.shared_limit = problem.machine.block_shared_bytes;
}

}  // namespace scalarjit
