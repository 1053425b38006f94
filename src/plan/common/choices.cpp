#include "plan/common/choices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "core/fail.hpp"

namespace scalarjit {

Choices& Choices::add_list(std::string_view key, const Sizes& values, std::string_view separator) {
  if (!values.empty()) text_ += fmt::format(" {}={}", key, fmt::join(values, separator));
  return *this;
}

Choices& Choices::add(std::string_view key, std::int64_t number) {
  return number == 0 ? *this : add_list(key, {number}, "");
}

Choices& Choices::add_box(std::string_view key, const Sizes& box) {
  return add_list(key, {box.rbegin(), box.rend()}, "x");
}

Choices& Choices::add_axes(std::string_view key, const Axes& axes) {
  Sizes values;
  for (const int axis : axes) values.push_back(rank_ - 1 - axis);
  return add_list(key, values, ",");
}

Choices& Choices::add_staged(const Problem& problem, const Cells& cells) {
  Sizes slots;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (cells.patterns[k].rows) slots.push_back(problem.operands[k].slot);
  }
  return add_list("staged", slots, ",");
}

Sizes Choices::list(std::string_view key) const {
  const std::size_t start = text_.find(fmt::format(" {}=", key));
  if (start == std::string::npos) return {};
  Sizes values;
  const char* end = text_.data() + std::min(text_.find(' ', start + 1), text_.size());
  for (const char* separator = &text_[start + key.size() + 1]; separator != end;) {
    const auto [next, error] = std::from_chars(separator + 1, end, values.emplace_back());
    require(error == std::errc() && values.back() >= 0, key);
    separator = next;
  }
  return values;
}

std::int64_t Choices::number(std::string_view key) const {
  const Sizes values = list(key);
  require(values.size() <= 1, key);
  return values.empty() ? 0 : values[0];
}

Sizes Choices::box(std::string_view key) const {
  const Sizes values = list(key);
  require(values.empty() || (std::ssize(values) == rank_ && std::ranges::min(values) > 0), key);
  return {values.rbegin(), values.rend()};
}

Axes Choices::axes(std::string_view key) const {
  Axes axes;
  for (const std::int64_t value : list(key)) {
    const int axis = rank_ - 1 - static_cast<int>(value);
    require(value < rank_ && !has(axes, axis), key);
    axes.push_back(axis);
  }
  return axes;
}

std::vector<bool> Choices::staged(const Problem& problem) const {
  const Sizes slots = list("staged");
  std::vector<bool> staged;
  for (const Problem::Operand& operand : problem.operands)
    staged.push_back(std::ranges::count(slots, operand.slot) > 0);
  return staged;
}

void Choices::require(bool holds, std::string_view what) const {
  if (!holds) fail(ErrorCode::invalid_argument, "'{}' is no plan for this call: check its '{}'", text_, what);
}

}  // namespace scalarjit
