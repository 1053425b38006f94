#include "conformance/indexed_trial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "conformance/reference.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

using Numbers = std::vector<std::int64_t>;

/// What an element knows.
struct Point {
  Numbers indices;
  std::int64_t flat = 0;
  std::int64_t given = 0;  ///< Its value of x2.
  std::int64_t scalar = 0;
};

struct Argument {
  std::string text;
  std::function<std::int64_t(const Point&)> value;
};

enum class Operation : std::uint8_t { gather, store, store_some, add, max, update };

Argument index_argument(Dice& program, int axis, const Numbers& extents, bool may_stray) {
  const std::string index = fmt::format("i{}", axis);
  const std::int64_t shift = program.between(1, 5) * (program.one_in(4) ? 8 : 1);
  const std::int64_t extent = extents[axis];
  const auto of = [axis](auto function) {
    return [=](const Point& point) { return function(point.indices[axis], point); };
  };
  const bool is_row = axis + 1 == std::ssize(extents) && program.one_in(3);
  switch (is_row ? 8 : program.between(0, may_stray ? 17 : 13)) {
    case 0: return {fmt::format("{} + {}", index, shift), of([=](auto k, auto&) { return k + shift; })};
    case 1: return {"s0 + " + index, of([](auto k, auto& point) { return k + point.scalar; })};
    case 2: return {index + " / 2", of([](auto k, auto&) { return k / 2; })};
    case 3: return {fmt::format("2 * {} + 1", index), of([](auto k, auto&) { return 2 * k + 1; })};
    case 4:
      return {fmt::format("extent({}) - 1 - {}", axis, index),
              of([=](auto k, auto&) { return extent - 1 - k; })};
    case 5:
      return {fmt::format("({} + {}) % extent({})", index, shift, axis),
              of([=](auto k, auto&) { return (k + shift) % extent; })};
    case 6:
      return {fmt::format("*x2 * 8 + {}", index),
              of([](auto k, auto& point) { return point.given * 8 + k; })};
    case 7: return {fmt::format("int({})", index), of([](auto k, auto&) { return k; })};
    case 14:
    case 15: return {fmt::format("{} - {}", index, shift), of([=](auto k, auto&) { return k - shift; })};
    case 16: return {fmt::format("{} - s0", index), of([](auto k, auto& point) { return k - point.scalar; })};
    case 17: return {fmt::format("{} - *x2", index), of([](auto k, auto& point) { return k - point.given; })};
    default: return {index, of([](auto k, auto&) { return k; })};
  }
}

/// One more operation around a coordinate, with a bend or a period of about `length`.
Argument next_stage(Dice& program, const Argument& inner, std::int64_t length) {
  const std::int64_t n = program.between(static_cast<int>(length) / 3 + 2, static_cast<int>(length) + 2);
  const std::int64_t few = program.between(2, 4);
  const auto stage = [&](std::string_view form, auto function) -> Argument {
    return {fmt::format(fmt::runtime(form), inner.text, n, few),
            [=](const Point& point) -> std::int64_t { return function(inner.value(point), point); }};
  };
  const auto mirrored = [=](std::int64_t v) { return n - 1 - std::abs(std::abs(v) % (2 * n - 2) - (n - 1)); };
  switch (program.between(0, 13)) {
    case 0:
      return stage("wrap({0} - s0, {1})", [=](auto v, auto& at) { return ((v - at.scalar) % n + n) % n; });
    case 1: return stage("reflect({0} - {2}, {1})", [=](auto v, auto&) { return mirrored(v - few); });
    case 2:
      return stage("clamp({0} - {2}, 0, {1})",
                   [=](auto v, auto&) { return std::clamp<std::int64_t>(v - few, 0, n); });
    case 3: return stage("min({1}, {0})", [=](auto v, auto&) { return std::min(v, n); });
    case 4: return stage("abs({0} - {1})", [=](auto v, auto&) { return std::abs(v - n); });
    case 5: return stage("({0} + *x2) % {1}", [=](auto v, auto& at) { return (v + at.given) % n; });
    case 6: return stage("uint8_t({0} - {2})", [=](auto v, auto&) { return (v - few) & 255; });
    case 7: return stage("(int)({0})", [](auto v, auto&) { return v; });
    case 8: return stage("{2} * ({0})", [=](auto v, auto&) { return few * v; });
    case 9:
      return stage("max({1} - ({0}), 0)", [=](auto v, auto&) { return std::max<std::int64_t>(n - v, 0); });
    case 10: return stage("({0} - 3) / {2} + 1", [=](auto v, auto&) { return (v - 3) / few + 1; });
    case 11: return stage("({0} + s0 >> 1)", [](auto v, auto& at) { return (v + at.scalar) >> 1; });
    default: return stage("({0}) / {2}", [=](auto v, auto&) { return v / few; });
  }
}

/// A few stages around an index, whose result is mostly a ramp.
Argument ramp_argument(Dice& program, int axis, const Numbers& extents) {
  Argument argument{fmt::format("i{}", axis), [axis](const Point& point) { return point.indices[axis]; }};
  for (int stages = program.between(1, 3); stages > 0; --stages)
    argument = next_stage(program, argument, axis == 0 ? 700 : extents[axis]);
  return argument;
}

Argument data_argument(Dice& program) {
  switch (program.between(0, 5)) {
    case 0: return {"*x2 / 3", [](const Point& point) { return point.given / 3; }};
    case 1: return {"slot", [](const Point& point) { return point.given; }};
    case 2: return {"*x2 / s0", [](const Point& point) { return point.given / point.scalar; }};
    default: return {"*x2", [](const Point& point) { return point.given; }};
  }
}

/// A coordinate that is not made of its own axis's index alone.
Argument mixed_argument(Dice& program, int axis, const Numbers& extents) {
  const int other = program.between(0, static_cast<int>(extents.size()) - 1);
  const std::int64_t n = program.between(1, 5) * (program.one_in(3) ? 4 : 1);
  const bool is_last = axis + 1 == std::ssize(extents);
  const auto with = [&](std::string_view form, auto function) -> Argument {
    return {fmt::format(fmt::runtime(form), n, axis, other), function};
  };
  switch (program.between(0, 4) + (is_last ? 3 : 0)) {
    case 0: return with("{0}", [=](auto&) { return n; });
    case 1: return with("s0", [](auto& at) { return at.scalar; });
    case 2: return with("i % {0}", [=](auto& at) { return at.flat % n; });
    case 3: return with("i{2}", [=](auto& at) { return at.indices[other]; });
    case 4:
      return with("i{1} + {0} * i{2}", [=](auto& at) { return at.indices[axis] + n * at.indices[other]; });
    case 5: return with("i + {0}", [=](auto& at) { return at.flat + n; });
    default: return with("i", [](auto& at) { return at.flat; });
  }
}

class TrialWriter {
 public:
  TrialWriter(Dice& dice, Dice& program) : dice_(dice), program_(program), is_bad_(dice.one_in(10)) {
    operation_ = program.one_in(2) ? Operation::gather : static_cast<Operation>(program.between(1, 5));
    is_guarded_ = program.one_in(3) && !is_bad_;
    dtype_ = program.pick(std::array{DType::u8, DType::u8, DType::i16, DType::f16, DType::f16, DType::bf16,
                                     DType::f32, DType::i32, DType::i64, DType::f64});
    choose_extents();
    choose_points();
    choose_arguments();
    choose_table();
    write_text();
    run_naively();
  }

  IndexedTrial trial;

 private:
  void choose_extents() {
    trial.extents.resize(program_.between(1, 3));
    for (std::int64_t& extent : trial.extents) extent = program_.between(2, 9);
    const int row = program_.pick(std::array{7, 40, 150, 700});
    trial.extents.back() = is_tidy_ ? 16 * program_.between(1, row / 16 + 1) : program_.between(row / 2, row);
    trial.extents[0] += std::int64_t{4} * dice_.between(0, trial.extents.size() == 1 ? 200 : 3) *
                        (trial.extents.size() == 1 ? 4 : 1);
    trial.scalar = dice_.between(1, 9);
    trial.options.scalars = {DType::i32};
  }

  /// x2 mostly has one value a row.
  void choose_points() {
    Numbers own = trial.extents;
    if (!program_.one_in(5)) own.back() = 1;
    const DType dtype = program_.pick(std::array{DType::i64, DType::i32, DType::i16});
    trial.layouts = {{},
                     {dtype_, random_layout(program_, trial.extents, is_tidy_)},
                     {dtype, random_layout(program_, own, is_tidy_)}};
    trial.buffers = {{},
                     random_values(dice_, trial.layouts[1], 3),
                     random_values(dice_, trial.layouts[2], dice_.between(3, 40))};
    const Numbers positions = positions_in(trial.layouts[2].shape.broadcast(trial.extents));
    if (is_bad_) {
      const long double wild = dice_.one_in(2)       ? -dice_.between(1, 50)
                               : dtype == DType::i64 ? 0x1p32L + 1
                                                     : 30000;
      write_element(dtype, element(trial.buffers, 2, dice_.pick(positions)), {wild});
    }
    const StridedShape all = StridedShape::row_major(trial.extents);
    for (std::int64_t flat = 0; flat < all.count(); ++flat) {
      Point& point =
          points_.emplace_back(Point{{}, flat, value_at(trial.buffers, 2, positions[flat]), trial.scalar});
      for (int axis = 0; axis < all.rank(); ++axis)
        point.indices.push_back(flat / all.stride(axis) % all.extent(axis));
    }
  }

  void choose_arguments() {
    const int last = static_cast<int>(trial.extents.size()) - 1;
    const std::int64_t row = trial.extents[last];
    is_position_ = program_.one_in(6);
    if (is_position_ && program_.one_in(2)) {
      arguments_ = {{"i + s0", [](const Point& point) { return point.flat + point.scalar; }}};
    } else if (is_position_) {
      arguments_ = {{fmt::format("*x2 * {} + i{}", row, last),
                     [=](const Point& point) { return point.given * row + point.indices[last]; }}};
    }
    for (int axis = 0; axis <= last && !is_position_; ++axis) {
      const bool is_data = program_.one_in(axis == last ? 8 : 3);
      const bool is_ramp = axis == last && operation_ == Operation::gather && program_.one_in(2);
      const bool is_mixed = program_.one_in(axis == last && last == 0 ? 2 : 5);
      arguments_.push_back(is_mixed  ? mixed_argument(program_, axis, trial.extents)
                           : is_ramp ? ramp_argument(program_, axis, trial.extents)
                           : is_data ? data_argument(program_)
                                     : index_argument(program_, axis, trial.extents, is_guarded_));
    }
    if (!is_position_ && last < 2 && program_.one_in(last == 0 ? 2 : 5)) {
      const Argument fixed{"s0", [](const Point& point) { return point.scalar; }};
      arguments_.insert(arguments_.begin(), program_.one_in(2) ? fixed : data_argument(program_));
    }
  }

  /// It holds every tame coordinate, unless some are to be out of range.
  void choose_table() {
    Numbers extents;
    for (const Argument& argument : arguments_) {
      std::int64_t highest = 0;
      for (const Point& point : points_)
        highest = std::max(highest, point.given < 100 ? argument.value(point) : 0);
      const bool is_round = is_tidy_ && &argument == &arguments_.back();
      extents.push_back(is_round ? (highest + 16) / 16 * 16 : highest + 1 + program_.between(0, 2));
    }
    // Several coordinates that follow `i` would take gigabytes. Some of them are then out of range.
    while (StridedShape::row_major(extents).count() > 1 << 20) *std::ranges::max_element(extents) /= 2;
    if (is_bad_ || is_guarded_) {
      std::int64_t& cut =
          extents[(is_bad_ ? dice_ : program_).between(0, static_cast<int>(extents.size()) - 1)];
      cut = std::max<std::int64_t>(1, cut - (is_tidy_ ? 16 : 4));
    }
    if (is_position_ && !is_guarded_ && program_.one_in(2)) extents = {(extents[0] + 5) / 6, 2, 3};
    trial.layouts[0] = {dtype_, random_layout(program_, extents, is_tidy_)};
    trial.buffers[0] = random_values(dice_, trial.layouts[0], 50);
    trial.options.kinds = {operation_ == Operation::gather ? OperandKind::indexed : OperandKind::indexed_out,
                           OperandKind::automatic, OperandKind::in};
    if (is_position_) flat_positions_ = positions_in(trial.layouts[0].shape);

    // A plain update must have its place to itself, and a sum must stay exact in bf16.
    std::map<std::int64_t, int> visits;
    int most = 0;
    for (const Point& point : points_) {
      if (const std::optional<std::int64_t> position = locate(point, false))
        most = std::max(most, ++visits[*position]);
    }
    if (operation_ == Operation::update && most > 1) operation_ = Operation::add;
    if (operation_ == Operation::add && most > 60) operation_ = Operation::max;
  }

  void write_text() {
    std::vector<std::string> texts;
    for (const Argument& argument : arguments_) texts.push_back(argument.text);
    const std::string list = fmt::to_string(fmt::join(texts, ", "));
    const std::string place = is_position_ ? "x0[" + list + "]" : "x0(" + list + ")";
    const std::string guard = "x0.contains(" + list + ")";
    const std::array<std::string, 6> statements = {
        "*x1 = " + (is_guarded_ ? guard + " ? " + place + " : 77" : place),
        place + " = *x1",
        "if (*x1 > 0) " + place + " = *x1",
        program_.one_in(2) ? "atomic_add(" + place + ", *x1)" : "atomicAdd(&" + place + ", *x1)",
        "atomic_max(" + place + ", *x1 * 20)",
        place + " += *x1"};
    trial.text = (list.find("slot") == std::string::npos ? "" : "auto slot = *x2; ") +
                 (is_guarded_ && operation_ != Operation::gather ? "if (" + guard + ") " : "") +
                 statements.at(static_cast<int>(operation_));
  }

  void run_naively() {
    trial.expected = trial.buffers;
    const Numbers own = positions_in(trial.layouts[1].shape);
    for (const Point& point : points_) {
      const std::int64_t value = value_at(trial.buffers, 1, own[point.flat]);
      if (operation_ == Operation::store_some && value == 0) continue;
      const std::optional<std::int64_t> position = locate(point, !is_guarded_);
      const std::int64_t old = position ? value_at(trial.expected, 0, *position) : is_guarded_ ? 77 : 0;
      if (operation_ == Operation::gather)
        write_element(dtype_, element(trial.expected, 1, own[point.flat]), {static_cast<long double>(old)});
      if (operation_ == Operation::gather || !position) continue;
      const bool stores = operation_ <= Operation::store_some;
      const std::int64_t result = stores                         ? value
                                  : operation_ == Operation::max ? std::max(old, 20 * value)
                                                                 : old + value;
      write_element(dtype_, element(trial.expected, 0, *position), {static_cast<long double>(result)});
      if (stores) trial.rivals.insert({*position, value});
    }
  }

  std::optional<std::int64_t> locate(const Point& point, bool notes_fault) {
    const StridedShape& table = trial.layouts[0].shape;
    std::int64_t position = table.offset();
    for (int axis = 0; axis < std::ssize(arguments_); ++axis) {
      const std::int64_t value = arguments_[axis].value(point);
      const std::int64_t limit = is_position_ ? table.count() : table.extent(axis);
      if (value >= 0 && value < limit) {
        position = is_position_ ? flat_positions_[value] : position + value * table.stride(axis);
        continue;
      }
      if (notes_fault) {
        trial.faults.insert(
            is_position_ ? fmt::format("position {} is out of range for x0, whose size is {}", value, limit)
                         : fmt::format("coordinate {} is out of range for axis {} of x0, whose extent is {}",
                                       value, axis, limit));
      }
      return {};
    }
    return position;
  }

  std::byte* element(std::vector<std::vector<std::byte>>& buffers, int operand, std::int64_t position) const {
    return &buffers[operand][position * size_of(trial.layouts[operand].dtype)];
  }
  std::int64_t value_at(std::vector<std::vector<std::byte>>& buffers, int operand,
                        std::int64_t position) const {
    return static_cast<std::int64_t>(
        read_element(trial.layouts[operand].dtype, element(buffers, operand, position)).real);
  }

  Dice& dice_;
  Dice& program_;
  bool is_bad_;
  bool is_tidy_ = program_.one_in(3);
  bool is_guarded_ = false;
  bool is_position_ = false;
  Operation operation_ = Operation::gather;
  DType dtype_ = DType::u8;
  std::vector<Point> points_;
  std::vector<Argument> arguments_;
  Numbers flat_positions_;
};

}  // namespace

StridedShape random_layout(Dice& program, const Numbers& extents, bool is_tidy) {
  std::vector<int> order(extents.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (program.one_in(8)) std::ranges::reverse(order);
  const bool is_dense = !program.one_in(3);
  Numbers strides(extents.size());
  std::int64_t stride = 1;
  std::int64_t offset = is_tidy || program.one_in(2) ? 0 : program.between(1, 17);
  for (const int axis : order) {
    if (!is_dense && program.one_in(10)) stride *= 2;
    strides[axis] = program.one_in(12) ? -stride : stride;
    if (strides[axis] < 0) offset += (extents[axis] - 1) * stride;
    stride *= extents[axis];
    if (!is_dense && program.one_in(2)) stride += is_tidy ? 16 : program.between(1, 5);
  }
  return {extents, strides, offset};
}

std::vector<std::byte> random_values(Dice& dice, const Layout& layout, int highest) {
  const std::size_t size = size_of(layout.dtype);
  std::vector<std::byte> values((highest + 1) * size);
  for (int value = 0; value <= highest; ++value)
    write_element(layout.dtype, &values[value * size], {static_cast<long double>(value)});
  std::vector<std::byte> bytes((layout.shape.highest() + 1 + (dice.one_in(2) ? 0 : 40)) * size);
  for (std::size_t at = 0; at < bytes.size(); at += size)
    std::copy_n(&values[dice.between(0, highest) * size], size, &bytes[at]);
  return bytes;
}

IndexedTrial random_indexed_trial(Dice& dice, Dice& program) { return TrialWriter(dice, program).trial; }

}  // namespace scalarjit::test
