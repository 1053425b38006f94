#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "expression/expression.hpp"
#include "rewrite/rewrites.hpp"

namespace scalarjit {

/// All that a call's IR depends on, besides the text.
struct Specialization {
  std::vector<DType> dtypes;
  /// Bit k is set if axis k of the call may have more than one element.
  std::uint32_t long_axes = ~0U;
  rewrite::Merges merges{};
  int rank = 0;  ///< The call's.

  bool operator==(const Specialization&) const = default;
};

/// The expression typed, rewritten and analysed. Equal arguments give the same object.
std::shared_ptr<const Expression> specialize(const std::shared_ptr<const Expression>& expression,
                                             Specialization wanted);

/// A list that only grows. It takes no lock, which a fork could leave held.
class Specializations {
 public:
  Specializations() = default;
  Specializations(const Specializations&) = delete;
  Specializations& operator=(const Specializations&) = delete;
  ~Specializations();

  const Expression& find_or_make(const Expression& untyped, const Specialization& wanted);

 private:
  struct Entry {
    Specialization key;
    Expression expression;
    Entry* next = nullptr;
  };

  std::atomic<Entry*> first_ = nullptr;
};

}  // namespace scalarjit
