#pragma once

#include <cstddef>
#include <cstdint>

#include "plan/call.hpp"

// A plan is made without pointers, so it allows for any input that could be the same view as an output.

namespace scalarjit {

/// Whether a run may give an input the same view as an output.
bool may_be_overwritten(const Call& call, std::size_t input, std::size_t output);

/// Whether the text may read the old values of any output.
bool may_run_in_place(const Call& call);

/// Whether an input has one value a group in every run. Only such a one is loaded before any output is
/// stored.
bool is_read_once_a_group(const Call& call, std::size_t input);

/// Whether the text may read the old values of an output with one value a group: through itself, or through
/// an input that may be the same view.
enum class InPlaceUpdate : std::uint8_t {
  never,
  of_single_members,  ///< Only in a run whose groups have one member each.
  possible,
};
InPlaceUpdate update_of(const Call& call, std::size_t operand);

}  // namespace scalarjit
