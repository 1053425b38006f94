#include "cases/recorder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "cases/case_file.hpp"
#include "compile/files.hpp"
#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "core/log.hpp"
#include "plan/groups.hpp"

namespace scalarjit {
namespace {

/// What this process knows of the record file, which spares a repeated call from reading it.
struct RecordState {
  std::mutex mutex;
  std::string path;
  std::set<std::string> names;
  bool stopped = false;
};

std::string kernels_of(const BoundPlan& plan) {
  std::string signatures = signature_of(*plan.spec);
  for (const Link& link : plan.chain) signatures += kernels_of(link.plan);
  return signatures;
}

/// A shape from which make_call gives the same operand again.
StridedShape recorded_shape(const Call& call, int slot) {
  const Call::Operand& operand = call.operands[slot];
  const StridedShape& shape = operand.shape;
  const auto varying = std::ranges::find(call.varying, slot, &VaryingStrides::operand);
  const bool passes_for_whole = operand.per_group && std::ranges::equal(shape.extents(), call.extents);
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> strides;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (passes_for_whole && has_bit(operand.lacked_axes, axis)) continue;
    const bool stays_broadcast = varying != call.varying.end() && shape.extent(axis) > 1 &&
                                 std::ranges::count(varying->call_axes, axis) == 0;
    extents.push_back(stays_broadcast || has_bit(operand.lacked_axes, axis) ? 1 : shape.extent(axis));
    strides.push_back(shape.strides()[axis]);
  }
  // A case's operand lies within its buffer. Moving it by whole sectors keeps its alignment.
  return {extents, strides, shape.offset() - shape.lowest() + (shape.lowest() & (useful_alignment - 1))};
}

Case recorded_case(const Call& call, const Tuning& tuning) {
  const Expression& expression = *call.expression;
  Case item;
  item.expression = expression.text;
  item.options = options_of(expression, tuning, {.batch_invariant = call.batch_invariant});
  for (int axis = 0; axis < std::ssize(call.extents); ++axis) {
    if (has_bit(call.stated_axes, axis)) item.options.reduce_axes.push_back(axis);
  }
  if (call.reduces && call.extents.empty()) item.options.reduce_axes = {all_axes};
  item.scalars.assign(expression.scalars.size(), 1);
  item.shape = call.extents;
  for (int slot = 0; slot < std::ssize(call.operands); ++slot)
    item.operands.push_back({call.operands[slot].dtype, recorded_shape(call, slot)});
  return item;
}

/// Overwrites the closing bracket with the case and a new one, so the file is always a whole array.
void append_record(const std::string& path, const Case& item) {
  const FileDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (file.get() < 0 || TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX)) != 0) fail_on_file("record to", path);
  const std::optional<std::string> old = read_regular_file(path);
  constexpr std::string_view ending = "}\n]\n";
  if (!old || !(old->empty() || old->ends_with(ending))) {
    fail(ErrorCode::io, "'{}' is not a file that recording made; name a new one", path);
  }
  if (old->find(fmt::format("\"{}\"", item.name)) != std::string::npos) return;

  const std::size_t kept = old->empty() ? 0 : old->size() - ending.size();
  const std::string added = (old->empty() ? "[\n" : "},\n") + case_text(item) + "\n]\n";
  if (kept + added.size() > max_record_bytes)
    fail(ErrorCode::limit, "'{}' has reached the limit of 16 MiB", path);
  const auto write_end = [&](std::string_view text) {
    return pwrite(file.get(), text.data(), text.size(), static_cast<off_t>(kept)) == std::ssize(text);
  };
  if (write_end(added)) return;
  const bool is_restored = ftruncate(file.get(), std::ssize(*old)) == 0 && write_end(old->substr(kept));
  fail(ErrorCode::io, "'{}' cannot grow, so its disk may be full{}", path,
       is_restored ? "" : ", and its end is damaged");
}

void record_once(Case item, std::string_view identity) {
  const std::string path = settings().record_file;
  item.family = item.batch != 0 ? "batch" : item.direct ? "direct" : "prepared";
  item.name = item.family + "_" + hex_digest(identity);
  auto& state = immortal<RecordState>();
  try {
    const std::lock_guard lock(state.mutex);
    if (state.path != path) {
      state.path = path;
      state.names.clear();
      state.stopped = false;
    }
    if (path.empty() || state.stopped || !state.names.insert(item.name).second) return;
    state.stopped = true;  // Unless this goes well.
    item.bytes = least_traffic(item);
    append_record(path, item);
    state.stopped = false;
  } catch (const Error& error) {
    log_message(LogLevel::warning, "recording has stopped: {}", error.what());
  }
}

}  // namespace

void record_prepared(const Call& call, const Tuning& tuning, const PrepareOptions& options) {
  if (!has_work(call, call.extents)) return;
  Case item = recorded_case(call, tuning);
  item.prepare = {.overlap = options.overlap, .alignment = options.alignment, .strides = options.strides};
  for (const int axis : call.dynamic_axes) item.prepare.dynamic.push_back({axis, call.extents[axis]});
  record_once(item, case_text(item));
}

void record_direct(const Call& call, const Tuning& tuning, const BoundPlan& plan) {
  if (!launches_kernel(plan.schedule)) return;
  Case item = recorded_case(call, tuning);
  item.direct = true;
  record_once(item, kernels_of(plan));
}

void record_item(const Call& call, const Tuning& tuning, int alignment, std::size_t batch_size,
                 const BoundPlan& plan, const BoundPlan* fallback) {
  if (!launches_kernel(plan.schedule)) return;
  Case item = recorded_case(call, tuning);
  item.batch = batch_size;
  item.prepare.alignment = alignment;
  for (const int axis : call.dynamic_axes) item.prepare.dynamic.push_back({axis, call.extents[axis]});
  record_once(item, kernels_of(plan) + (fallback != nullptr ? kernels_of(*fallback) : "") +
                        std::to_string(alignment));
}

}  // namespace scalarjit
