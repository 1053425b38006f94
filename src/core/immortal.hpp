#pragma once

namespace scalarjit {

/// The process's one T. It is never destroyed, because static destructors and other threads may still call
/// the library during exit. If T's constructor throws, the next call tries again.
template <class T>
T& immortal() {
  static T* const object = new T();
  return *object;
}

}  // namespace scalarjit
