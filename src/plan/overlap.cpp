#include "plan/overlap.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <utility>

// Both questions come down to one: is a target the sum of steps, each taken a bounded number of times?

namespace scalarjit {
namespace {

// The reaches of two views together can pass 63 bits, but not 64.
using Distance = std::uint64_t;

struct StrideTerm {
  Distance step;
  Distance most;
};

/// The x in [0, modulus) with value * x = 1 (mod modulus), for coprime arguments.
Distance modular_inverse(Distance value, Distance modulus) {
  std::array<std::int64_t, 2> rest = {static_cast<std::int64_t>(modulus),
                                      static_cast<std::int64_t>(value % modulus)};
  std::array<std::int64_t, 2> factor = {0, 1};
  while (rest[1] != 0) {
    const std::int64_t quotient = rest[0] / rest[1];
    rest = {rest[1], rest[0] - quotient * rest[1]};
    factor = {factor[1], factor[0] - quotient * factor[1]};
  }
  return factor[0] < 0 ? factor[0] + modulus : factor[0];
}

/// Terms in the order of their steps.
class Terms {
 public:
  void add(StrideTerm term) {
    if (term.step == 0 || term.most == 0) return;
    int at = count_++;
    for (; at > 0 && terms_[at - 1].step > term.step; --at) terms_[at] = terms_[at - 1];
    terms_[at] = term;
  }

  void add_axes(const Footprint& view) {
    for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
      if (view.extents[axis] == 1) continue;
      add({static_cast<Distance>(std::abs(view.strides[axis]) * view.element_size),
           static_cast<Distance>(view.extents[axis] - 1)});
    }
  }

  [[nodiscard]] const StrideTerm* begin() const { return terms_.data(); }
  [[nodiscard]] const StrideTerm* end() const { return terms_.data() + count_; }

 private:
  std::array<StrideTerm, std::size_t{2} * max_rank> terms_;
  int count_ = 0;
};

/// A depth-first search from the largest step down, which tries only the counts that leave a remainder within
/// reach of the smaller steps and divisible by their greatest common divisor.
class SumSearch {
 public:
  SumSearch(const Terms& terms, int& budget) : budget_(budget) {
    for (const StrideTerm& term : terms) absorb(term);
    for (int at = 0; at < count_; ++at) {
      SearchLevel& level = levels_[at];
      level.span_below = span_;
      span_ += level.step * level.most;
      level.divisor = std::gcd(divisor_, level.step);
      level.period = std::max<Distance>(divisor_ / level.divisor, 1);
      level.inverse = modular_inverse(level.step / level.divisor, level.period);
      divisor_ = level.divisor;
    }
  }

  /// Whether any target in [least, greatest] is such a sum.
  Overlaps reaches(Distance least, Distance greatest) {
    if (count_ == 0) return least == 0 ? Overlaps::yes : Overlaps::no;
    const Distance first = (least + divisor_ - 1) / divisor_ * divisor_;
    for (Distance target = first; target <= std::min(greatest, span_); target += divisor_) {
      if (search(count_ - 1, target)) return budget_ < 0 ? Overlaps::undecided : Overlaps::yes;
    }
    return Overlaps::no;
  }

 private:
  struct SearchLevel : StrideTerm {
    Distance span_below;
    Distance divisor;  ///< Of this step and all smaller ones.
    Distance period;  ///< Between the counts that leave a remainder which the smaller steps' divisor divides.
    Distance inverse;  ///< Of step / divisor, modulo the period.
  };

  /// A step that a smaller one can fill without gaps only lengthens that one.
  void absorb(StrideTerm term) {
    for (int at = 0; at < count_; ++at) {
      SearchLevel& level = levels_[at];
      if (term.step % level.step == 0 && term.step / level.step <= level.most + 1) {
        level.most += term.step / level.step * term.most;
        return;
      }
    }
    static_cast<StrideTerm&>(levels_[count_++]) = term;
  }

  /// The target is within reach and a multiple of the level's divisor. Also true once the budget is spent.
  bool search(int at, Distance target) {
    if (at == 0 || --budget_ < 0) return true;
    const SearchLevel& level = levels_[at];
    const Distance fewest = (target - std::min(target, level.span_below) + level.step - 1) / level.step;
    const Distance most = std::min(level.most, target / level.step);
    const auto residue =
        static_cast<Distance>(__uint128_t{target / level.divisor} * level.inverse % level.period);
    const Distance first = fewest + (residue + level.period - fewest % level.period) % level.period;
    for (Distance count = first; count <= most; count += level.period) {
      if (search(at - 1, target - count * level.step)) return true;
    }
    return false;
  }

  std::array<SearchLevel, std::size_t{2} * max_rank> levels_;
  int count_ = 0;
  Distance span_ = 0;
  Distance divisor_ = 0;
  int& budget_;
};

/// The addresses of a view's lowest and highest byte.
std::pair<__int128_t, __int128_t> byte_range(const Footprint& view) {
  __int128_t lowest = view.origin;
  __int128_t highest = lowest + view.element_size - 1;
  for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
    const std::int64_t span = (view.extents[axis] - 1) * view.strides[axis] * view.element_size;
    (span < 0 ? lowest : highest) += span;
  }
  return {lowest, highest};
}

}  // namespace

Overlaps overlaps_itself(const StridedShape& shape, int budget) {
  if (shape.count() == 0) return Overlaps::no;
  if (shape.count() > shape.highest() - shape.lowest() + 1) return Overlaps::yes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape.extent(axis) > 1 && shape.stride(axis) == 0) return Overlaps::yes;
  }
  Terms axes;
  axes.add_axes({0, 1, shape.extents(), shape.strides()});

  // Two coordinates collide if going forward along some axis can be undone along those with smaller steps,
  // each of which may move either way.
  Terms smaller;
  Distance span = 0;
  for (const StrideTerm& axis : axes) {
    if (axis.step <= span) {
      Terms terms = smaller;
      terms.add({axis.step, axis.most - 1});
      const Overlaps answer = SumSearch(terms, budget).reaches(span - axis.step, span - axis.step);
      if (answer != Overlaps::no) return answer;
    }
    smaller.add({axis.step, 2 * axis.most});
    span += axis.step * axis.most;
  }
  return Overlaps::no;
}

Overlaps overlaps(const Footprint& first, const Footprint& second, int budget) {
  if (has_no_elements(first.extents) || has_no_elements(second.extents)) return Overlaps::no;
  const auto [first_lowest, first_highest] = byte_range(first);
  const auto [second_lowest, second_highest] = byte_range(second);
  if (first_highest < second_lowest || second_highest < first_lowest) return Overlaps::no;

  // Walk up from the first view's lowest byte and down from the second's highest, and see if they can meet.
  Terms terms;
  terms.add_axes(first);
  terms.add_axes(second);
  const auto gap = static_cast<Distance>(second_highest - first_lowest);
  const Distance within_elements = first.element_size + second.element_size - 2;
  return SumSearch(terms, budget).reaches(gap - std::min(gap, within_elements), gap);
}

bool is_same_view(const Footprint& first, const Footprint& second) {
  if (first.origin != second.origin || first.element_size != second.element_size ||
      !std::ranges::equal(first.extents, second.extents)) {
    return false;
  }
  for (std::size_t axis = 0; axis < first.extents.size(); ++axis) {
    if (first.extents[axis] > 1 && first.strides[axis] != second.strides[axis]) return false;
  }
  return true;
}

}  // namespace scalarjit
