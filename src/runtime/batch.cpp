#include "runtime/batch.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/slice.hpp"
#include "plan/batch.hpp"
#include "plan/groups.hpp"
#include "runtime/arguments.hpp"
#include "runtime/prepared_op.hpp"

namespace scalarjit {
namespace {

/// An item that takes a chain shares no launch, and has 0.
std::uintptr_t kernel_of(const BatchEntry& entry) {
  return entry.loaded->chain.empty() ? reinterpret_cast<std::uintptr_t>(entry.loaded->kernel.handle) : 0;
}

/// The launches of one step, for entries that share a kernel.
void list_step(std::span<const BatchEntry> entries, const BatchRun& run, int step,
               const std::function<void(const Launch&)>& sink) {
  ParameterBuffer parameters;
  const LoadedPlan& first = *entries.front().loaded;
  BatchWriter writer(first.plan, parameters.bytes.data());
  const auto flush = [&] {
    const Geometry geometry = writer.finish();
    if (geometry.blocks > 0) sink({first.kernel, geometry, parameters.bytes.data()});
  };
  for (const BatchEntry& entry : entries) {
    const BoundPlan& plan = entry.loaded->plan;
    if (step >= plan.steps) continue;
    if (!writer.has_room_for(plan)) flush();
    const Step own{step, static_cast<const std::byte*>(run.scratch) + entry.scratch_offset};
    writer.add(plan, bind_kernel(plan, entry.pointers, run.scalars_of(entry.number), run.dynamic_extents,
                                 writer.next_item(), own));
  }
  flush();
}

void list_chain(const BatchEntry& entry, const BatchRun& run,
                const std::function<void(const Launch&)>& sink) {
  ParameterBuffer parameters;
  for (int step = 0; step < entry.loaded->plan.steps; ++step) {
    const Step own{step, static_cast<const std::byte*>(run.scratch) + entry.scratch_offset};
    sink(std::get<Launch>(bind_command(*entry.loaded, entry.pointers, run.scalars_of(entry.number),
                                       run.dynamic_extents, parameters, own)));
  }
}

/// Whether the text reaches the operand by atomics alone, which any number of items may apply in any order.
bool is_only_updated(const ir::Program& program, int operand) {
  if (program.opaque_text || program.operands[operand].kind != OperandKind::indexed_out) return false;
  const ir::Slice live = live_code(program);
  for (ir::Id id = 0; id < program.size(); ++id) {
    const ir::Op op = program[id].op;
    if (live[id] && op >= ir::Op::load && op <= ir::Op::store && program.table_of(id) == operand)
      return false;
  }
  return true;
}

/// Leaves one claim for each view that items only update. It is numbered past the items, so that it is
/// judged against them all.
void merge_totals(Span<BatchEntry> entries, std::vector<Claim>& claims, const FootprintOf& footprint) {
  std::map<std::pair<int, std::uint64_t>, Claim> totals;
  std::vector<Claim> merged;
  for (Claim claim : claims) {
    if (claim.is_written && is_only_updated(entries[claim.item].call->expression->program, claim.operand)) {
      const Footprint own = footprint(claim);
      const auto [first, is_new] = totals.try_emplace({claim.operand, own.origin}, claim);
      const Footprint known = footprint(first->second);
      if (!is_new && std::ranges::equal(own.extents, known.extents) &&
          std::ranges::equal(own.strides, known.strides))
        continue;
      claim.item += static_cast<std::uint32_t>(entries.size());
    }
    merged.push_back(claim);
  }
  claims = std::move(merged);
}

}  // namespace

void check_same_count(std::size_t operands, std::size_t in_first_item) {
  if (operands == in_first_item) return;
  fail(ErrorCode::invalid_argument, "it has {} operand(s), but item 0 has {}", operands, in_first_item);
}

void check_same_type(const Expression& expression, std::size_t operand, DType dtype, DType in_first_item) {
  if (dtype == in_first_item) return;
  fail_for(operand, ErrorCode::type, "{} is {}, but {} in item 0; make a batch for each set of types",
           expression.name_of(operand), name_of(dtype), name_of(in_first_item));
}

std::size_t scratch_share(const BoundPlan& plan) {
  return (plan.scratch_bytes + workspace_alignment - 1) / workspace_alignment * workspace_alignment;
}

void check_independence(Span<BatchEntry> entries, std::vector<Claim>& claims) {
  const auto entry_of = [&](const Claim& claim) -> const BatchEntry& {
    return entries[claim.item % entries.size()];
  };
  const auto footprint = [&](const Claim& claim) {
    const BatchEntry& entry = entry_of(claim);
    return footprint_of(*entry.call, claim.operand, entry.pointers[claim.operand], entry.extents);
  };
  claims.clear();
  for (std::uint32_t item = 0; item < entries.size(); ++item) {
    const Call& call = *entries[item].call;
    for (std::size_t operand = 0; operand < call.operands.size(); ++operand) {
      if (!is_touched(call, operand, entries[item].extents)) continue;
      claims.push_back(
          {item, static_cast<std::uint16_t>(operand), is_written(call.expression->kinds[operand])});
    }
  }
  if (!find_conflict(claims, footprint)) return;
  merge_totals(entries, claims, footprint);
  const std::optional<Conflict> conflict = find_conflict(claims, footprint);
  if (!conflict) return;
  const auto& [output, other, answer] = *conflict;
  const bool is_sure = answer == Overlaps::yes;
  const Expression& expression = *entry_of(output).call->expression;
  fail_for(output.operand, is_sure ? ErrorCode::overlap : ErrorCode::overlap_undecided,
           "item {}: output {} {} {} {} of item {}; items run in no order, so put these in separate calls",
           entry_of(output).number, expression.name_of(output.operand),
           is_sure ? "overlaps" : "is too hard to tell apart from", other.is_written ? "output" : "input",
           expression.name_of(other.operand), entry_of(other).number);
}

void check_item_scalars(const Expression& expression, std::size_t count, const BatchRun& run) {
  Span<Scalar> checked;
  for (std::size_t number = 0; number < count; ++number) {
    const Span<Scalar> scalars = run.scalars_of(number);
    if (number > 0 && scalars.data() == checked.data() && scalars.size() == checked.size()) continue;
    for_item(number, [&] {
      check_scalar_count(expression, scalars);
      check_scalar_values(expression, scalars);
    });
    checked = scalars;
  }
}

void sort_by_kernel(std::span<BatchEntry> entries) {
  const auto rank_of = [](const BatchEntry& entry) { return std::pair(kernel_of(entry), entry.number); };
  if (!std::ranges::is_sorted(entries, {}, rank_of)) std::ranges::sort(entries, {}, rank_of);
}

void list_launches(Span<BatchEntry> entries, const BatchRun& run,
                   const std::function<void(const Launch&)>& sink) {
  for (const BatchEntry *first = entries.begin(), *last = first; first != entries.end(); first = last) {
    if (!first->loaded->chain.empty()) {
      list_chain(*last++, run, sink);
      continue;
    }
    int steps = 1;
    for (; last != entries.end() && kernel_of(*last) == kernel_of(*first); ++last) {
      steps = std::max(steps, last->loaded->plan.steps);
    }
    for (int step = 0; step < steps; ++step) list_step({first, last}, run, step, sink);
  }
}

}  // namespace scalarjit
