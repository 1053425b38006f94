#include "runtime/index_faults.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "runtime/backend.hpp"
#include "runtime/quoted_text.hpp"

namespace scalarjit {
namespace {

/// An expression's quoted text, and its operands' names.
using FaultWords = std::pair<std::string, std::vector<std::string>>;

/// A graph may run a kernel long after its ScalarKernel is gone, so the texts are kept here.
struct NumberedTexts {
  std::mutex mutex;
  std::map<FaultWords, std::uint32_t> numbers;
  std::vector<const FaultWords*> texts;
};

std::string in_words(const IndexFault& fault) {
  auto& known = immortal<NumberedTexts>();
  const std::lock_guard lock(known.mutex);
  const auto& [text, names] = *known.texts.at(fault.expression);
  const std::string& name = names.at(fault.operand);
  const std::string what =
      fault.axis < 0 ? fmt::format("position {} is out of range for {}, whose size is {}", fault.coordinate,
                                   name, fault.extent)
                     : fmt::format("coordinate {} is out of range for axis {} of {}, whose extent is {}",
                                   fault.coordinate, fault.axis, name, fault.extent);
  return fmt::format("{}, in {}; {}, so guard it with {}.contains(...) if it is meant", what, text,
                     fault.stops ? "unless out_of_range is report, that stops all work on the GPU"
                                 : "such a read gives 0 and such a write is dropped",
                     name);
}

bool is_complete(IndexFault& record) {
  return std::atomic_ref(record.state).load(std::memory_order_acquire) == IndexFault::complete;
}

}  // namespace

std::uint32_t number_for_faults(const Expression& expression) {
  FaultWords words{quoted_text(expression.text), {}};
  for (const ir::Operand& operand : expression.program.operands) words.second.push_back(operand.name);
  auto& known = immortal<NumberedTexts>();
  const std::lock_guard lock(known.mutex);
  const auto [entry, is_new] = known.numbers.try_emplace(std::move(words), known.texts.size());
  if (is_new) known.texts.push_back(&entry->first);
  return entry->second;
}

std::optional<Error> describe_fault(IndexFault& record) {
  if (!is_complete(record)) return {};
  return Error(ErrorCode::index, in_words(record), {record.operand});
}

void throw_fault(IndexFault& record) {
  const std::optional<Error> fault = describe_fault(record);
  if (!fault) return;
  std::atomic_ref(record.state).store(IndexFault::none, std::memory_order_release);
  throw Error(*fault);
}

void check_indices(Device device, Stream stream) {
  Backend& backend = backend_for(device);
  backend.synchronize(stream);
  backend.throw_index_fault();
}

}  // namespace scalarjit
