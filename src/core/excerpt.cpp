#include "core/excerpt.hpp"

#include <algorithm>

#include "core/dtype.hpp"

namespace scalarjit {

bool has_excerpts(const Expression& whole) {
  return !whole.has_effects && !whole.has_own_reductions && std::ranges::all_of(whole.kinds, is_ordinary) &&
         !whole.vocabulary.contains(Vocabulary::complex) && std::ranges::none_of(whole.scalars, is_complex);
}

std::shared_ptr<const Expression> excerpt_of(const Expression& whole, std::size_t pass,
                                             std::uint32_t stored) {
  auto part = std::make_shared<Expression>(whole);
  Excerpt& excerpt = part->excerpt.emplace();
  excerpt.earlier.assign(whole.passes.begin(), whole.passes.begin() + static_cast<std::ptrdiff_t>(pass));
  excerpt.first_result = whole.kinds.size();
  for (std::size_t k = 0; k < whole.kinds.size(); ++k) {
    if (!is_written(whole.kinds[k]) || (stored >> k & 1U) != 0) continue;
    part->kinds[k] = OperandKind::in;
    excerpt.discarded |= 1U << k;
  }

  std::uint32_t recalled = 0;
  for (const Pass& earlier : excerpt.earlier) {
    for (int k = 0; k < earlier.reductions; ++k) {
      recalled |= 1U << part->kinds.size();
      part->kinds.push_back(OperandKind::in);
    }
  }
  const Pass& own = whole.passes[pass];
  part->kinds.insert(part->kinds.end(), own.reductions, OperandKind::out);
  part->passes = {own};
  if (own.reductions > 0)
    part->passes.push_back(stored != 0 ? whole.passes.back() : Pass{std::string(whole.text.size(), ' ')});
  for (Pass& each : part->passes) each.operands |= recalled;

  // A pass's estimate takes some of its work to be shared within a group.
  part->work = std::min(whole.work, 2 * own.work);
  part->finds_positions &= own.reductions > 0;
  return part;
}

}  // namespace scalarjit
