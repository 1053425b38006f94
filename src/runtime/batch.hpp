#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/fail.hpp"
#include "plan/claims.hpp"
#include "runtime/command.hpp"

// What direct and prepared batches share: keeping items apart, and gathering them into launches.

namespace scalarjit {

/// What a batch takes from its kernel.
struct BatchKernel {
  std::shared_ptr<const Expression> expression;
  Tuning tuning{};
  Domain domain{};
};

/// An item that has work to do, with its operands checked.
struct BatchEntry {
  std::size_t number = 0;  ///< Its place in the caller's list.
  const Call* call = nullptr;
  Span<void*> pointers{};
  /// The call's whole shape in this run.
  Span<std::int64_t> extents{};
  const LoadedPlan* loaded = nullptr;
  std::size_t scratch_offset = 0;
};

/// What the launches of a batch take besides their entries.
struct BatchRun {
  /// An item's scalars, by its number.
  std::function<Span<Scalar>(std::size_t)> scalars_of;
  Span<std::int64_t> dynamic_extents{};
  const void* scratch = nullptr;
};

/// Calls `action`, and puts the item's number before the message of an error that is the item's own.
template <class Action>
void for_item(std::size_t number, const Action& action) {
  try {
    action();
  } catch (const CompileError&) {
    throw;
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("item {}: {}", number, error.what()), error.subject());
  }
}

/// Throws unless an item has as many operands as item 0. A text with an `#if` may allow several counts.
void check_same_count(std::size_t operands, std::size_t in_first_item);

/// Throws unless an operand has the type that it has in item 0.
void check_same_type(const Expression& expression, std::size_t operand, DType dtype, DType in_first_item);

/// The room that an item's partial results take among those of the others.
std::size_t scratch_share(const BoundPlan& plan);

/// Throws if an item writes what another reads or writes. `claims` is room to work in.
void check_independence(Span<BatchEntry> entries, std::vector<Claim>& claims);

/// Checks the scalars of items 0 to count - 1.
void check_item_scalars(const Expression& expression, std::size_t count, const BatchRun& run);

/// Brings together the entries that can share a launch.
void sort_by_kernel(std::span<BatchEntry> entries);

/// Gives `sink` the launches of sorted entries, in order. It allocates nothing.
void list_launches(Span<BatchEntry> entries, const BatchRun& run,
                   const std::function<void(const Launch&)>& sink);

}  // namespace scalarjit
