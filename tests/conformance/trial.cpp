#include "conformance/trial.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include <fmt/format.h>

#include "conformance/reference.hpp"
#include "core/dtype.hpp"

namespace scalarjit::test {
namespace {

using Extents = std::vector<std::int64_t>;

/// A tidy trial has round sizes and no offsets, so that it reaches the aligned accesses.
struct Style {
  bool tidy = false;
  bool same_order = false;
};

Extents random_extents(Dice& dice, Style style) {
  Extents extents(dice.one_in(30) ? 0 : dice.between(1, dice.one_in(4) ? 7 : 3));
  int room = dice.pick(std::array{300, 5000, 20000, 70000});
  for (std::size_t left = extents.size(); left > 0; --left) {
    const int fair = std::max(2, static_cast<int>(std::pow(room, 1.0 / static_cast<double>(left))));
    int extent = dice.one_in(4) ? dice.between(1, 4)
                                : dice.between(fair / 2, std::max(fair, std::min(2 * fair, room)));
    if (style.tidy && extent > 4) extent = extent < 16 ? extent / 4 * 4 : extent / 16 * 16;
    extents[left - 1] = extent;
    room = std::max(1, room / extent);
  }
  for (std::size_t k = 1; k < extents.size(); ++k)
    std::swap(extents[k], extents[dice.between(0, static_cast<int>(k))]);
  return extents;
}

/// A view made by permuting, padding, stepping, flipping and, for an input, broadcasting.
StridedShape random_view(Dice& dice, const Extents& extents, Style style, bool is_output) {
  std::vector<int> order(extents.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (!style.same_order && !dice.one_in(is_output ? 2 : 5)) {
    for (std::size_t k = 1; k < order.size(); ++k)
      std::swap(order[k], order[dice.between(0, static_cast<int>(k))]);
  }
  const bool is_dense = is_output && !dice.one_in(3);
  Extents strides(extents.size());
  std::int64_t stride = 1;
  std::int64_t offset = style.tidy || dice.one_in(2) ? 0 : dice.between(0, 33);
  for (const int axis : order) {
    if (!is_output && dice.one_in(7)) continue;
    if (!is_dense && stride < 1000 && dice.one_in(9)) stride *= dice.between(2, 3);
    strides[axis] = dice.one_in(7) ? -stride : stride;
    if (strides[axis] < 0) offset += (extents[axis] - 1) * stride;
    stride *= extents[axis];
    if (!is_dense && dice.one_in(3)) stride += std::int64_t{dice.between(1, 5)} * (style.tidy ? 16 : 1);
  }
  return {extents, strides, offset};
}

/// Random bytes, so an output starts poisoned. Half of the buffers end with their view, and half in a guard.
std::vector<std::byte> random_bytes(Dice& dice, const Layout& layout) {
  std::vector<std::byte> bytes((layout.shape.highest() + 1 + (dice.one_in(2) ? 0 : 40)) *
                               size_of(layout.dtype));
  std::minstd_rand quick(dice.between(1, 1 << 30));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(quick() >> 8);
  return bytes;
}

DType random_type(Dice& dice) {
  return dice.one_in(2) ? dice.pick(number_dtypes)
                        : dice.pick(std::array{DType::u8, DType::i8, DType::f16, DType::f32});
}

std::int64_t as_short(DType dtype, const std::byte* element) {
  std::int16_t value = 0;
  write_element(DType::i16, reinterpret_cast<std::byte*>(&value), read_element(dtype, element));
  return value;
}

/// Builds a weighted sum of inputs, indices, a scalar and a gather, and assigns it in several ways.
class SumWriter {
 public:
  SumWriter(Dice& dice, Dice& views, Trial& trial, Style style)
      : dice_(dice), views_(views), trial_(trial), style_(style) {
    const bool output_leads = !dice.one_in(4);
    if (output_leads) add_output();
    for (int inputs = dice.between(dice.one_in(10) ? 0 : 1, 3); inputs > 0; --inputs) add_input();
    if (dice.one_in(4)) add_term("i", [](const Place& place) { return place.flat; });
    if (!trial.extents.empty() && dice.one_in(4)) {
      const int axis = dice.between(0, static_cast<int>(trial.extents.size()) - 1);
      add_term(fmt::format("i{}", axis), [axis](const Place& place) { return place.coordinates[axis]; });
    }
    if (dice.one_in(4)) {
      trial.options.scalars = {DType::i8};
      trial.scalars = {dice.between(-100, 100)};
      add_term("s0", [value = trial.scalars[0]](const Place&) { return value; });
    }
    if (dice.one_in(6)) add_gather();
    if (!output_leads || dice.one_in(6)) add_output();

    trial.text = "int64_t sum = 0" + sum_ + ";" + assignments_;
    trial.apply = [terms = terms_, writers = writers_](const Place& place) {
      std::int64_t sum = 0;
      for (const Term& term : terms) sum += term(place);
      for (const Writer& writer : writers) writer(place, sum);
    };
  }

 private:
  using Term = std::function<std::int64_t(const Place&)>;
  using Writer = std::function<void(const Place&, std::int64_t)>;

  std::size_t add_operand(DType dtype, const StridedShape& shape, OperandKind kind = OperandKind::automatic) {
    trial_.layouts.push_back({dtype, shape});
    trial_.options.kinds.push_back(kind);
    return trial_.layouts.size() - 1;
  }

  void add_term(const std::string& text, const Term& term) {
    const auto weight = 2 * std::ssize(terms_) + 1;
    sum_ += " + " + std::to_string(weight) + " * " + text;
    terms_.emplace_back([=](const Place& place) { return weight * term(place); });
  }

  void add_input() {
    const DType dtype = random_type(dice_);
    const std::size_t k = add_operand(dtype, random_view(views_, trial_.extents, style_, false));
    add_term("convert<int16_t>(*x" + std::to_string(k) + ")",
             [=](const Place& place) { return as_short(dtype, place.elements[k]); });
  }

  /// The table is as long as the tensor, so evaluating an element that does not exist would overrun it.
  void add_gather() {
    const std::size_t k =
        add_operand(DType::i8, {StridedShape::row_major(trial_.extents).count()}, OperandKind::raw);
    add_term("x" + std::to_string(k) + "[i]",
             [=](const Place& place) { return as_short(DType::i8, place.elements[k] + place.flat); });
  }

  void add_output() {
    const DType dtype = random_type(dice_);
    const std::size_t k = add_operand(dtype, random_view(views_, trial_.extents, style_, true));
    const std::string element = "*x" + std::to_string(k);
    const bool accumulates = dice_.one_in(5);
    const bool is_conditional = dtype != DType::boolean && dice_.one_in(8);
    assignments_ += std::string(is_conditional ? " if (sum % 3) " : " ") + element + " = convert<" +
                    std::string(cpp_name_of(dtype)) + ">(sum % 251" +
                    (accumulates ? " + convert<int16_t>(" + element + "));" : ");");
    writers_.emplace_back([=](const Place& place, std::int64_t sum) {
      if (is_conditional && sum % 3 == 0) return;
      const std::int64_t result = sum % 251 + (accumulates ? as_short(dtype, place.elements[k]) : 0);
      write_element(dtype, place.elements[k], {static_cast<long double>(result)});
    });
  }

  Dice& dice_;
  Dice& views_;
  Trial& trial_;
  Style style_;
  std::string sum_;
  std::string assignments_;
  std::vector<Term> terms_;
  std::vector<Writer> writers_;
};

void write_copy(Dice& dice, Dice& views, Trial& trial, Style style) {
  const DType to = random_type(dice);
  const DType from = dice.one_in(3) ? random_type(dice) : to;
  trial.text = "*x0 = *x1";
  trial.moves_bits = to == from;
  trial.layouts.push_back({to, random_view(views, trial.extents, style, true)});
  trial.layouts.push_back({from, random_view(views, trial.extents, style, false)});
  trial.apply = [=](const Place& place) {
    if (to != from) return write_element(to, place.elements[0], read_element(from, place.elements[1]));
    std::memcpy(place.elements[0], place.elements[1], size_of(to));
  };
}

}  // namespace

StridedShape random_view(Dice& dice, const Extents& extents, bool tidy, bool same_order, bool is_output) {
  return random_view(dice, extents, Style{tidy, same_order}, is_output);
}

Trial random_trial(Dice& dice, Dice& program) {
  const Style style{dice.one_in(3), dice.one_in(3)};
  Trial trial;
  trial.extents = random_extents(dice, style);
  const bool is_copy = program.one_in(2);
  if (is_copy) {
    write_copy(program, dice, trial, style);
  } else {
    const SumWriter writer(program, dice, trial, style);
  }
  for (const Layout& layout : trial.layouts) trial.buffers.push_back(random_bytes(dice, layout));
  // A NaN that is converted may have any bits, so the reference's must not pass for bytes that were left
  // alone.
  if (is_copy) std::ranges::replace(trial.buffers[0], std::byte{0x7F}, std::byte{0x7E});
  return trial;
}

std::vector<std::vector<std::byte>> expected_buffers(const Trial& trial, const Extents& extents) {
  std::vector<std::vector<std::byte>> buffers = trial.buffers;
  Place place{0, Extents(extents.size()), std::vector<std::byte*>(buffers.size())};
  for (const std::int64_t count = StridedShape::row_major(extents).count(); place.flat < count;
       ++place.flat) {
    for (std::size_t k = 0; k < buffers.size(); ++k) {
      const auto& [dtype, shape] = trial.layouts[k];
      const bool is_table = k < trial.options.kinds.size() && trial.options.kinds[k] == OperandKind::raw;
      const std::int64_t position =
          is_table ? 0
                   : std::inner_product(place.coordinates.begin(), place.coordinates.end(),
                                        shape.strides().begin(), shape.offset());
      place.elements[k] = buffers[k].data() + position * size_of(dtype);
    }
    trial.apply(place);
    for (std::size_t axis = extents.size(); axis-- > 0 && ++place.coordinates[axis] == extents[axis];) {
      place.coordinates[axis] = 0;
    }
  }
  return buffers;
}

std::string describe(const Trial& trial) {
  std::string text = trial.text;
  for (const auto& [dtype, shape] : trial.layouts)
    text += "\n  " + std::string(name_of(dtype)) + " " + to_string(shape);
  return text;
}

}  // namespace scalarjit::test
