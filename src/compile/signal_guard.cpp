#include "compile/signal_guard.hpp"

#include <dlfcn.h>

#include <array>
#include <csignal>
#include <mutex>

#include "core/immortal.hpp"

namespace scalarjit {
namespace {

constexpr std::array guarded_signals = {SIGINT, SIGTERM};

struct SavedSignals {
  std::mutex mutex;
  int guards = 0;
  std::array<struct sigaction, guarded_signals.size()> actions{};
};

const void* library_holding(const void* address) {
  Dl_info found{};
  return dladdr(address, &found) != 0 ? found.dli_fbase : nullptr;
}

}  // namespace

SignalGuard::SignalGuard(const void* intruder) : intruder_(intruder) {
  auto& saved = immortal<SavedSignals>();
  const std::lock_guard lock(saved.mutex);
  if (saved.guards++ > 0) return;
  for (std::size_t k = 0; k < guarded_signals.size(); ++k)
    sigaction(guarded_signals[k], nullptr, &saved.actions[k]);
}

SignalGuard::~SignalGuard() {
  auto& saved = immortal<SavedSignals>();
  const std::lock_guard lock(saved.mutex);
  if (--saved.guards > 0) return;
  for (std::size_t k = 0; k < guarded_signals.size(); ++k) {
    struct sigaction now {};
    sigaction(guarded_signals[k], nullptr, &now);
    // Any other handler is one that the program has installed meanwhile.
    if (now.sa_handler == saved.actions[k].sa_handler ||
        library_holding(reinterpret_cast<const void*>(now.sa_handler)) == library_holding(intruder_)) {
      sigaction(guarded_signals[k], &saved.actions[k], nullptr);
    }
  }
}

}  // namespace scalarjit
