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
  int rank = 0;                   ///< The call's.
  std::uint32_t stated_axes = 0;  ///< The kernel's reduce_axes in it.

  bool operator==(const Specialization&) const = default;
};

/// Fills in the types of the outputs that have none. A floating result keeps the type of the first floating
/// input, and any other has its own. One that only opaque text gives counts as floating, or else has the
/// first input's type.
std::vector<std::optional<DType>> default_types(const Expression& untyped,
                                                std::vector<std::optional<DType>> types);

/// The program for these types and this rank, before any rewrite.
ir::Program typed_program(const Expression& untyped, std::span<const DType> dtypes, int rank);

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
