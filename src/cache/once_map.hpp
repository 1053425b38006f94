#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

namespace scalarjit {

/// Makes each key's value once. Threads that want the same key wait for it, and no others do.
template <class Value>
class OnceMap {
 public:
  /// If `make` throws, nothing is kept and the next caller tries again.
  template <class Make>
  Value find_or_make(const std::string& key, const Make& make) {
    const std::shared_ptr<Slot> slot = slot_for(key);
    const std::lock_guard lock(slot->mutex);
    try {
      if (!slot->value) slot->value = make();
    } catch (...) {
      const std::lock_guard map_lock(mutex_);
      if (slot.use_count() == 2) slots_.erase(key);  // The map's and this one: nobody is waiting.
      throw;
    }
    return *slot->value;
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::optional<Value> value;
  };

  std::shared_ptr<Slot> slot_for(const std::string& key) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Slot>& slot = slots_[key];
    if (!slot) slot = std::make_shared<Slot>();
    return slot;
  }

  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Slot>> slots_;
};

}  // namespace scalarjit
