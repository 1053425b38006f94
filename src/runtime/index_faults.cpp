#include "runtime/index_faults.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "runtime/backend.hpp"

namespace scalarjit {
namespace {

/// A graph may run a kernel long after its ScalarKernel is gone, so the texts are kept here.
struct NumberedTexts {
  std::mutex mutex;
  std::map<std::string, std::uint32_t> numbers;
  std::vector<const std::string*> texts;
};

std::string shortened(std::string_view text) {
  constexpr std::size_t longest = 200;
  if (text.size() <= longest) return std::string(text);
  std::size_t end = longest;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
  return std::string(text.substr(0, end)) + "...";
}

std::string in_words(const IndexFault& fault) {
  auto& known = immortal<NumberedTexts>();
  const std::lock_guard lock(known.mutex);
  const std::string what =
      fault.axis < 0 ? fmt::format("position {} is out of range for x{}, whose size is {}", fault.coordinate,
                                   fault.operand, fault.extent)
                     : fmt::format("coordinate {} is out of range for axis {} of x{}, whose extent is {}",
                                   fault.coordinate, fault.axis, fault.operand, fault.extent);
  return fmt::format("{}, in '{}'; {}, so guard it with x{}.contains(...) if it is meant", what,
                     *known.texts.at(fault.expression),
                     fault.stops ? "unless out_of_range is report, that stops all work on the GPU"
                                 : "such a read gives 0 and such a write is dropped",
                     fault.operand);
}

bool is_complete(IndexFault& record) {
  return std::atomic_ref(record.state).load(std::memory_order_acquire) == IndexFault::complete;
}

}  // namespace

std::uint32_t number_for_faults(const Expression& expression) {
  auto& known = immortal<NumberedTexts>();
  const std::lock_guard lock(known.mutex);
  const auto [entry, is_new] = known.numbers.try_emplace(shortened(expression.text), known.texts.size());
  if (is_new) known.texts.push_back(&entry->first);
  return entry->second;
}

std::optional<std::string> describe_fault(IndexFault& record) {
  return is_complete(record) ? std::optional(in_words(record)) : std::nullopt;
}

void throw_fault(IndexFault& record) {
  const std::optional<std::string> message = describe_fault(record);
  if (!message) return;
  std::atomic_ref(record.state).store(IndexFault::none, std::memory_order_release);
  throw Error(ErrorCode::index, *message);
}

void check_indices(Device device, Stream stream) {
  Backend& backend = backend_for(device);
  backend.synchronize(stream);
  backend.throw_index_fault();
}

}  // namespace scalarjit
