#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "plan/common/cells.hpp"

namespace scalarjit {

/// The decisions that a plan follows from, as words such as "cell=4x8 lanes=1,0 threads=256". As in a shape,
/// boxes list the slowest axis first, and it is axis 0.
class Choices {
 public:
  /// `rank` is the problem's.
  explicit Choices(int rank, std::string_view text = "") : rank_(rank), text_(text) {}

  [[nodiscard]] const std::string& text() const { return text_; }

  /// A number that is 0 and a list that is empty are left out.
  Choices& add(std::string_view key, std::int64_t number);
  Choices& add_box(std::string_view key, const Sizes& box);
  Choices& add_axes(std::string_view key, const Axes& axes);
  /// The operands that pass through shared memory.
  Choices& add_staged(const Problem& problem, const Cells& cells);

  /// These throw if the text does not hold such a value. A box's sizes are positive, or it is missing and
  /// empty.
  [[nodiscard]] std::int64_t number(std::string_view key) const;
  [[nodiscard]] Sizes box(std::string_view key) const;
  [[nodiscard]] Axes axes(std::string_view key) const;
  [[nodiscard]] std::vector<bool> staged(const Problem& problem) const;

  /// Throws that the text is no plan for the problem, unless `holds`.
  void require(bool holds, std::string_view what) const;

 private:
  Choices& add_list(std::string_view key, const Sizes& values, std::string_view separator);
  [[nodiscard]] Sizes list(std::string_view key) const;

  int rank_;
  std::string text_;
};

}  // namespace scalarjit
