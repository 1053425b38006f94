#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "conformance/buffer.hpp"
#include "conformance/group_trial.hpp"
#include "conformance/run_plan.hpp"
#include "plan/broadcast.hpp"

namespace scalarjit::test {

/// A trial's buffers on a device, perhaps with one axis dynamic and run short.
struct GroupRun {
  GroupRun(const GroupTrial& source, Device device, Dice& dice, bool may_be_dynamic)
      : trial(source), extents(source.extents) {
    for (const std::vector<std::byte>& bytes : trial.buffers)
      pointers.push_back(buffers.emplace_back(device, bytes).data());
    const int axis = dice.between(0, static_cast<int>(extents.size()) - 1);
    if (!may_be_dynamic || !dice.one_in(4) || extents[axis] == 1) return;
    options.dynamic = {{axis, extents[axis]}};
    extents[axis] =
        dice.between(1, static_cast<int>(dice.one_in(2) ? extents[axis] : (extents[axis] + 9) / 10));
    dynamic_extents = {extents[axis]};
  }

  [[nodiscard]] Call call() const {
    return make_call(read_expression(trial.text, trial.options), trial.layouts, options,
                     {{}, trial.options.reduce_axes});
  }

  void launch(Device device, BoundPlan plan) const {
    run_plan(device, std::move(plan), pointers, {}, dynamic_extents);
  }

  [[nodiscard]] testing::AssertionResult matches() const {
    const auto expected = expected_buffers(trial, extents);
    for (std::size_t k = 0; k < buffers.size(); ++k) {
      const std::vector<std::byte> actual = buffers[k].bytes();
      if (actual == expected[k]) continue;
      const auto byte = std::ranges::mismatch(actual, expected[k]).in1 - actual.begin();
      return testing::AssertionFailure()
             << "x" << k << " differs at element " << byte / size_of(trial.layouts[k].dtype)
             << " with extents " << testing::PrintToString(extents);
    }
    return testing::AssertionSuccess();
  }

  const GroupTrial& trial;
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> dynamic_extents;
  PrepareOptions options;
  std::deque<Buffer> buffers;
  std::vector<void*> pointers;
};

}  // namespace scalarjit::test
