#pragma once

#include "memory.cuh"
#include "passes.cuh"

// Where each pass is a kernel of its own, a group's results travel between them as operands of 8 bytes.

namespace sj::detail {

template <class... Earlier, class... Found, int... Key, class... Bits>
SJ_INLINE Known<Earlier..., Found...> recall_as(const Known<Earlier...>*, const Known<Found...>& found,
                                                List<Key...>, Bits... bits) {
  return {{{bit_cast<Word<8>>(bits).template get<Earlier>()}..., {get<Key>(found.results)}...}};
}

/// The results of the earlier kernels, which Before has the types of, and then those that this one has found.
template <class Before, class... Found, class... Bits>
SJ_INLINE auto recall(const Known<Found...>& found, Bits... bits) {
  return recall_as(static_cast<const Before*>(nullptr), found, Below<sizeof...(Found)>(), bits...);
}

template <class T>
SJ_INLINE uint64_t bits_of_result(T result) {
  static_assert(sizeof(T) <= 8);
  Word<8> word{};
  word.put(result);
  return bit_cast<uint64_t>(word);
}

template <class Found, int... Key, class... Bits>
SJ_INLINE void leave_each(const Found& found, List<Key...>, Bits&... bits) {
  ((bits = bits_of_result(get<Key>(found.results))), ...);
}

template <class Found, class... Bits>
SJ_INLINE void leave(const Found& found, Bits&... bits) {
  leave_each(found, Below<sizeof...(Bits)>(), bits...);
}

}  // namespace sj::detail
