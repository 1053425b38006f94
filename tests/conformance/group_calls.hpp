#pragma once

#include <gtest/gtest.h>

#include "conformance/batching.hpp"
#include "conformance/group_run.hpp"
#include "scalarjit/scalar_kernel.hpp"

// Runs a trial of reductions or scans through each sort of call.

namespace scalarjit::test {

inline void check_prepared_op(Device device, const GroupTrial& trial, Dice& dice) {
  const GroupRun run(trial, device, dice, true);
  KernelOptions options = trial.options;
  options.batch_invariant = dice.one_in(3);
  const PreparedOp op = ScalarKernel(trial.text, options).prepare(device, trial.layouts, run.options);
  const Buffer workspace(device, std::vector<std::byte>(op.workspace_size() + 1, std::byte{0xA5}));
  op.run({run.pointers, {}, run.dynamic_extents, workspace.data()});
  EXPECT_TRUE(run.matches());
}

inline void check_direct_call(Device device, const GroupTrial& trial, Dice& dice) {
  const GroupRun run(trial, device, dice, false);
  ScalarKernel(trial.text, trial.options)(views_of(trial.layouts, run.pointers, device));
  EXPECT_TRUE(run.matches());
}

inline void check_batch(Device device, const GroupTrial& trial, Dice& dice) {
  const GroupRun first(trial, device, dice, false);
  const GroupRun second(trial, device, dice, false);
  run_batch(
      ScalarKernel(trial.text, trial.options),
      {{views_of(trial.layouts, first.pointers, device)}, {views_of(trial.layouts, second.pointers, device)}},
      dice.one_in(2));
  EXPECT_TRUE(first.matches());
  EXPECT_TRUE(second.matches());
}

}  // namespace scalarjit::test
