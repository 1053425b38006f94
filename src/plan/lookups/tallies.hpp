#pragma once

#include "plan/common/kernel_config.hpp"
#include "plan/common/numbers.hpp"

// Where atomics only gather in a small table, each block can gather in a private one. A schedule that lets it
// has its blocks run by templates/private_tables.cuh.

namespace scalarjit {

/// The tables that gain from it, for Cells::private_tables.
std::uint32_t tables_to_keep_private(const Problem& problem);

/// The elements of those tables.
std::int64_t private_elements(const Problem& problem, const Cells& cells);

/// Lists the numbers by which each of `blocks` does the work of several of `inner_blocks`. Gives the bytes of
/// shared memory.
std::int64_t put_private_blocks(NumberLister& lister, const Cells& cells, std::int64_t inner_blocks,
                                std::int64_t blocks);

/// The blocks that keep a GPU busy, each with enough elements to repay its tables.
std::int64_t private_blocks(const Problem& problem, const Cells& cells, std::int64_t inner_blocks);

/// Puts the config's runner inside the one that keeps the tables.
void render_private_tables(const Problem& problem, const Cells& cells, KernelConfig& config);

}  // namespace scalarjit
