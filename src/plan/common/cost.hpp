#pragma once

#include <optional>

#include "plan/common/demand.hpp"

namespace scalarjit {

/// What a schedule with counts and weights of its own adds to each part of the cost.
struct ExtraCosts {
  // For each byte, the time of these units,
  double part_sectors = 0;
  double crossbar = 0;
  double l1 = 0;
  // and these counts.
  double wavefronts = 0;
  double data_instructions = 0;
  double index_instructions = 0;

  double life = 0;  ///< A block's, in the bytes that its multiprocessor should move.
  std::optional<double> instruction_latency;  ///< What each of a thread's adds to that, if not the usual.
  double slowdown = 0;                        ///< As a share of the whole.
  double tail = 0;                            ///< The lives that the last blocks run out alone.
  double once = 0;                            ///< In the bytes that the whole GPU should move meanwhile.
};

/// The estimated time, where memcpy is 1.
double cost_of(const Demand& demand, const Machine& machine, const ExtraCosts& extra = {});

/// What one more launch adds, as the bytes that a memcpy would move meanwhile.
double launch_time(const Machine& machine);

/// What the problem would cost if every operand were dense and aligned.
double streaming_cost(const Problem& problem);

}  // namespace scalarjit
