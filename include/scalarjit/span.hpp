#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <type_traits>
#include <utility>

namespace scalarjit {

/// A read-only list argument: a braced list, a contiguous container or, for numbers, one value.
/// It borrows, so make it in the call that takes it.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(const T* data, std::size_t size) : data_(data), size_(size) {}
  constexpr Span(std::initializer_list<T> list) : Span(list.begin(), list.size()) {}
  constexpr Span(const T& value) requires std::is_arithmetic_v<T> : Span(&value, 1) {}

  template <class Range>
  requires std::is_convertible_v<decltype(std::data(std::declval<const Range&>())), const T*>
  constexpr Span(const Range& range) : Span(std::data(range), std::size(range)) {}

  [[nodiscard]] constexpr const T* data() const { return data_; }
  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] constexpr const T* begin() const { return data_; }
  [[nodiscard]] constexpr const T* end() const { return data_ + size_; }
  constexpr const T& operator[](std::size_t index) const { return data_[index]; }

 private:
  const T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace scalarjit
