#include "plan/claims.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

// Sorting by address separates most claims. Those that are cut side by side from one array interleave, but
// come apart again when addresses are taken modulo its pitch.

namespace scalarjit {
namespace {

/// Up to here, comparing pairs is quicker than looking for a pitch.
constexpr std::size_t few_claims = 4;
constexpr std::uint64_t no_period = std::numeric_limits<std::uint64_t>::max();

std::uint64_t step_of(const Footprint& view, std::size_t axis) {
  return view.extents[axis] > 1 ? std::abs(view.strides[axis]) * view.element_size : 0;
}

class ConflictSearch {
 public:
  explicit ConflictSearch(const FootprintOf& footprint_of) : footprint_of_(footprint_of) {}

  /// Judges each chain of claims whose intervals meet, where addresses count from `base` modulo `period`.
  std::optional<Conflict> search(std::span<Claim> claims, std::uint64_t base, std::uint64_t period) const {
    for (Claim& claim : claims) measure(claim, base, period);
    std::ranges::sort(claims, {}, &Claim::begin);
    for (std::size_t first = 0, last = 0; first < claims.size(); first = last) {
      bool has_output = false;
      bool has_two_items = false;
      for (std::uint64_t end = claims[first].end; last < claims.size() && claims[last].begin < end; ++last) {
        end = std::max(end, claims[last].end);
        has_output |= claims[last].is_written;
        has_two_items |= claims[last].item != claims[first].item;
      }
      if (!has_output || !has_two_items) continue;
      const std::span<Claim> chain = claims.subspan(first, last - first);
      const std::uint64_t pitch = chain.size() <= few_claims ? 0 : pitch_of(chain, period);
      const std::optional<Conflict> conflict =
          pitch == 0 ? compare_pairs(chain) : search(chain, base + chain.front().begin, pitch);
      if (conflict) return conflict;
    }
    return std::nullopt;
  }

 private:
  void measure(Claim& claim, std::uint64_t base, std::uint64_t period) const {
    const Footprint view = footprint_of_(claim);
    std::uint64_t lowest = view.origin;
    std::uint64_t length = view.element_size;
    for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
      const std::uint64_t span = (view.extents[axis] - 1) * step_of(view, axis);
      if (view.strides[axis] < 0) lowest -= span;
      if (period == no_period || step_of(view, axis) % period != 0) length += span;
    }
    claim.begin = period == no_period ? lowest : (lowest % period + period - base % period) % period;
    claim.end = claim.begin + length;
    if (claim.end > period || claim.end < claim.begin) {
      claim.begin = 0;
      claim.end = period;
    }
  }

  /// What divides each claim's largest step below `period`, or 0 if there are none.
  [[nodiscard]] std::uint64_t pitch_of(std::span<const Claim> claims, std::uint64_t period) const {
    std::uint64_t pitch = 0;
    for (const Claim& claim : claims) {
      const Footprint view = footprint_of_(claim);
      std::uint64_t largest = 0;
      for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
        if (step_of(view, axis) < period) largest = std::max(largest, step_of(view, axis));
      }
      pitch = std::gcd(pitch, largest);
    }
    return pitch;
  }

  [[nodiscard]] std::optional<Conflict> compare_pairs(std::span<const Claim> claims) const {
    for (const Claim& output : claims) {
      if (!output.is_written) continue;
      const Footprint written = footprint_of_(output);
      for (const Claim& other : claims) {
        if (other.begin >= output.end) break;
        const bool is_judged_elsewhere =
            other.is_written ? other.item <= output.item : other.item == output.item;
        if (is_judged_elsewhere || other.end <= output.begin) continue;
        const Overlaps answer = overlaps(written, footprint_of_(other));
        if (answer != Overlaps::no) return Conflict{output, other, answer};
      }
    }
    return std::nullopt;
  }

  const FootprintOf& footprint_of_;
};

}  // namespace

std::optional<Conflict> find_conflict(std::span<Claim> claims, const FootprintOf& footprint_of) {
  return ConflictSearch(footprint_of).search(claims, 0, no_period);
}

}  // namespace scalarjit
