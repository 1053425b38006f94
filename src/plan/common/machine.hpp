#pragma once

#include "core/architecture.hpp"
#include "plan/common/weights.hpp"

namespace scalarjit {

/// What the planner knows of a GPU. It follows from an Architecture and not from the card at hand, so that a
/// cache can be warmed without one.
struct Machine {
  bool is_cpu = false;  ///< If so, the rest means nothing.
  double multiprocessors = 132;
  /// What a multiprocessor has of each, for all of its blocks.
  double threads = 2048;
  double blocks = 32;
  double registers = 65536;
  double shared_bytes = 228 * 1024;
  double l1_bytes = 256 * 1024;  ///< Shared memory is taken out of this.
  /// The most shared memory that one block is given.
  int block_shared_bytes = usual_shared_bytes;
  /// The blocks that may run as a cluster and see each other's shared memory.
  int cluster_blocks = 1;
  /// After how much other traffic L2 still has a byte, and has surely lost it.
  double l2_keeps_bytes = 5e6;
  double l2_loses_bytes = 20e6;
  /// A problem with less traffic is often in L2 already.
  double cached_traffic = 16e6;
  /// The instructions that its threads can issue while DRAM moves a byte.
  double instructions_per_byte = 8;

  Weights weights{};

  bool operator==(const Machine&) const = default;
};

/// The architecture's best-known card, with the weights in use. One that is unknown counts as the latest
/// before it.
Machine machine_for(Architecture architecture);

/// How many blocks fit on one multiprocessor. `registers` are one thread's.
double resident_blocks(const Machine& machine, int threads, double registers, double shared_bytes);

}  // namespace scalarjit
