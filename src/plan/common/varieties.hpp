#pragma once

#include "plan/common/kernel_config.hpp"
#include "plan/common/workload.hpp"

// What each variety of Problem::Operand does for itself. Shared code visits the variant and calls these, so a
// new variety adds an overload of each. Those of lookups are in plan/lookups.

namespace scalarjit {

/// The cheapest way to reach the operand's cells. Only an ordinary one is given `rows` to be staged in.
AccessPattern pattern_for(const OrdinaryOperand& own, const Problem& problem, const Problem::Operand& operand,
                          const Cells& cells, std::optional<StagedRows> rows);
AccessPattern pattern_for(const InterleavedOperand& own, const Problem& problem,
                          const Problem::Operand& operand, const Cells& cells,
                          std::optional<StagedRows> rows);
AccessPattern pattern_for(const IndexedOperand& own, const Problem& problem, const Problem::Operand& operand,
                          const Cells& cells, const std::optional<StagedRows>& rows);

/// Adds the work of moving operand number `k`.
void add_operand_demand(const OrdinaryOperand& own, const Workload& workload, std::size_t k, Demand& demand,
                        CellNeeds& needs);
void add_operand_demand(const InterleavedOperand& own, const Workload& workload, std::size_t k,
                        Demand& demand, CellNeeds& needs);
void add_operand_demand(const IndexedOperand& own, const Workload& workload, std::size_t k, Demand& demand,
                        CellNeeds& needs);

/// Adds the operand's type, the templates that define it, and its access pattern in words.
void render_operand(const OrdinaryOperand& own, const Problem& problem, std::size_t k, const Cells& cells,
                    KernelConfig& config);
void render_operand(const InterleavedOperand& own, const Problem& problem, std::size_t k, const Cells& cells,
                    KernelConfig& config);
void render_operand(const IndexedOperand& own, const Problem& problem, std::size_t k, const Cells& cells,
                    KernelConfig& config);

/// The instance of templates/pace.cuh's `Pace` that tells whether a ramp is steady.
std::string pace_type(const TableRamp& ramp);

/// Adds the type of each table that lookups reach, and the templates for coordinates.
void render_tables(const Problem& problem, KernelConfig& config);

}  // namespace scalarjit
