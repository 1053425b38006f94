#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>

#include "conformance/indexed_trial.hpp"
#include "conformance/reference.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

using Extents = std::vector<std::int64_t>;

/// What one round of an element's loops knows.
struct Round {
  Extents indices;
  std::int64_t flat = 0;
  std::int64_t given = 0;  ///< The element's value of x2.
  std::int64_t scalar = 0;
  std::array<std::int64_t, 2> counters{};
};

struct Formula {
  std::string text;
  std::function<std::int64_t(const Round&)> value;
};

/// The text of a loop's head, and its counter's values for an element.
struct LoopHead {
  std::string text;
  std::function<Extents(const Round&)> values;
};

enum class Guard : std::uint8_t { none, contains, value_or, skip, by_hand };
enum class Sink : std::uint8_t { store, add_in_place, scatter, tally };

Extents counting_by(std::int64_t first, std::int64_t end, std::int64_t step) {
  Extents values;
  for (std::int64_t value = first; step > 0 ? value < end : value > end; value += step)
    values.push_back(value);
  return values;
}

class WindowTrialWriter {
 public:
  WindowTrialWriter(Dice& dice, Dice& program) : dice_(dice), program_(program) {
    choose_call();
    for (int loop = 0, loops = dice.between(1, 2); loop < loops; ++loop) loops_.push_back(loop_head(loop));
    choose_coordinates();
    choose_tables();
    choose_sink();
    write_text();
    run_naively();
  }

  IndexedTrial trial;

 private:
  void choose_call() {
    trial.extents.resize(program_.between(1, 3));
    for (std::int64_t& extent : trial.extents) extent = program_.between(2, 9);
    trial.extents.back() = is_tidy_ ? 16 * program_.between(1, 3) : program_.between(9, 50);
    trial.extents[0] *= trial.extents.size() == 1 ? 16 * dice_.between(1, 2) : 2 * dice_.between(1, 2);
    trial.scalar = dice_.between(1, 3);
    trial.options.scalars = {DType::i32};
    trial.layouts.resize(4);
    trial.buffers.resize(4);
    Extents own = trial.extents;
    if (program_.one_in(2)) own.back() = 1;
    fill(2, program_.one_in(2) ? DType::i32 : DType::i64, own, 3);
    const Extents positions = positions_in(trial.layouts[2].shape.broadcast(trial.extents));
    const StridedShape all = StridedShape::row_major(trial.extents);
    for (std::int64_t flat = 0; flat < all.count(); ++flat) {
      Round& element =
          elements_.emplace_back(Round{{}, flat, read(trial.buffers, 2, positions[flat]), trial.scalar});
      for (int axis = 0; axis < all.rank(); ++axis)
        element.indices.push_back(flat / all.stride(axis) % all.extent(axis));
    }
  }

  LoopHead loop_head(int loop) {
    const std::int64_t n =
        loop == 1 && program_.one_in(6) ? 8 * program_.between(1, 2) : program_.between(2, 4);
    weight_extents_.push_back(std::max<std::int64_t>(n, 4) + 1);
    const auto head = [&](std::string_view form, auto values) {
      return LoopHead{fmt::format(fmt::runtime(form), "ab"[loop], n, loop), values};
    };
    const std::int64_t extent = weight_extents_.back();
    switch (program_.between(0, 10)) {
      case 0:
        return head("for (int {0} = 0; {0} <= s0; ++{0})",
                    [](auto& at) { return counting_by(0, at.scalar + 1, 1); });
      case 1:
        return head("for (int {0} = 0; {0} < *x2; ++{0})",
                    [](auto& at) { return counting_by(0, at.given, 1); });
      case 2:
        return head("for (int {0} = {1}; {0} >= 0; {0} -= 2)", [=](auto&) { return counting_by(n, -1, -2); });
      case 3:
        return head("for (int {0} = 0; {0} < x3.extent({2}); {0}++)",
                    [=](auto&) { return counting_by(0, extent, 1); });
      case 4:
        return head("for (auto {0} = i0 % 2; {0} < {1}; ++{0})",
                    [=](auto& at) { return counting_by(at.indices[0] % 2, n, 1); });
      case 5:
        return head("\n#pragma unroll 1\nfor (unsigned {0} = 0; {0} < {1}; ++{0})",
                    [=](auto&) { return counting_by(0, n, 1); });
      case 6:
        return head("for (int {0} = s0 - 1; {0} < s0 + 1; ++{0})",
                    [](auto& at) { return counting_by(at.scalar - 1, at.scalar + 1, 1); });
      default:
        return head("for (int {0} = 0; {0} < {1}; ++{0})", [=](auto&) { return counting_by(0, n, 1); });
    }
  }

  /// Mostly a multiple of the axis's index, a multiple of a counter and a pad.
  Formula coordinate(int axis, std::optional<int> loop) {
    const std::int64_t pace = loop && program_.one_in(3) ? 2 : 1;
    const std::int64_t gap = !loop ? 0 : program_.one_in(5) ? 3 : 1;
    const std::int64_t pad = loop && guard_ != Guard::none ? program_.between(0, 2) : 0;
    const std::string sum = fmt::format("{} * i{}{} - {}", pace, axis,
                                        loop ? fmt::format(" + {} * {}", gap, "ab"[*loop]) : "", pad);
    const std::int64_t n = trial.extents[axis];
    const auto around = [&](std::string_view form, auto function) -> Formula {
      return {fmt::format(fmt::runtime(form), sum, n), [=](const Round& at) -> std::int64_t {
                return function(pace * at.indices[axis] + gap * at.counters.at(loop.value_or(0)) - pad, at);
              }};
    };
    switch (program_.between(0, loop ? 13 : 40)) {
      case 0: return around("{0} + s0", [](auto v, auto& at) { return v + at.scalar; });
      case 1: return around("int({0} + s0)", [](auto v, auto& at) { return v + at.scalar; });
      case 2: return around("{0} + *x2", [](auto v, auto& at) { return v + at.given; });
      case 3:
        return around("clamp({0} - 1, 0, {1})",
                      [=](auto v, auto&) { return std::clamp<std::int64_t>(v - 1, 0, n); });
      case 4: return around("wrap({0} - 2, {1})", [=](auto v, auto&) { return ((v - 2) % n + n) % n; });
      case 5: return around("int(({0}) * 0.5f)", [](auto v, auto&) { return v / 2; });
      case 6: return around("int({0} + (int64_t(s0) << 32))", [](auto v, auto&) { return v; });
      case 7: return around("uint8_t({0} + 250) / 2", [](auto v, auto&) { return (v + 250) % 256 / 2; });
      case 8: return around("2 * {1} + 50 - ({0})", [=](auto v, auto&) { return 2 * n + 50 - v; });
      default: return around("{0}", [](auto v, auto&) { return v; });
    }
  }

  void choose_coordinates() {
    const int rank = static_cast<int>(trial.extents.size());
    is_position_ = guard_ == Guard::none && program_.one_in(3);
    if (is_position_) {
      const std::int64_t pitch = program_.pick(std::array{1, 3, 4, 8});
      const bool has_two = loops_.size() == 2;
      coordinates_ = {{fmt::format("i * {} + a{}", pitch, has_two ? " * 4 + b" : ""), [=](const Round& at) {
                         return at.flat * pitch +
                                (has_two ? 4 * at.counters[0] + at.counters[1] : at.counters[0]);
                       }}};
      return;
    }
    const int first = program_.between(0, std::max(rank - static_cast<int>(loops_.size()), 0));
    for (int axis = 0; axis < rank; ++axis) {
      const bool moves = axis >= first && axis - first < std::ssize(loops_);
      coordinates_.push_back(coordinate(axis, moves ? std::optional(axis - first) : std::nullopt));
    }
  }

  /// Until `visit` gives false, which ends the innermost loop.
  void for_each_round(Round round, const std::function<bool(const Round&)>& visit,
                      std::size_t loop = 0) const {
    for (const std::int64_t value : loops_[loop].values(round)) {
      round.counters.at(loop) = value;
      if (loop + 1 < loops_.size()) {
        for_each_round(round, visit, loop + 1);
      } else if (!visit(round)) {
        return;
      }
    }
  }

  void choose_tables() {
    Extents extents(coordinates_.size(), 1);
    for (const Round& element : elements_) {
      for_each_round(element, [&](const Round& round) {
        for (std::size_t k = 0; k < extents.size(); ++k)
          extents[k] = std::max(extents[k], coordinates_[k].value(round) + 1);
        return true;
      });
    }
    if (is_tidy_) extents.back() = (extents.back() + 15) / 16 * 16;
    const bool has_bad_weights = (guard_ != Guard::none || program_.one_in(3)) && is_bad_;
    weight_extents_.push_back(trial.extents.back() - (has_bad_weights ? 1 : 0));
    const int axis = program_.between(0, static_cast<int>(extents.size()) - 1);
    if (guard_ != Guard::none || (is_bad_ && !has_bad_weights)) {
      extents[axis] =
          std::max<std::int64_t>(1, extents[axis] - (is_tidy_ && axis + 1 == std::ssize(extents) ? 16 : 2));
    }
    if (is_position_ && program_.one_in(2)) extents = {(extents[0] + 3) / 4, 4};
    const DType dtype = program_.pick(std::array{DType::u8, DType::i16, DType::f16, DType::f16, DType::bf16,
                                                 DType::f32, DType::i32, DType::i64, DType::f64});
    fill(0, dtype, extents, 7);
    fill(3, program_.one_in(2) ? dtype : DType::f32, weight_extents_, 3);
    flat_positions_ = positions_in(trial.layouts[0].shape);
  }

  void choose_sink() {
    if (sink_ != Sink::tally) return fill(1, program_.one_in(2) ? DType::f32 : DType::i32, trial.extents, 9);
    const DType dtype =
        program_.pick(std::array{DType::i32, DType::i32, DType::u32, DType::i64, DType::f32, DType::f64});
    fill(1, dtype, {program_.between(1, 2), program_.between(2, 3)}, 900);
    tally_ = program_.pick(std::array{"atomic_add", "atomic_add", "atomic_min", "atomic_max"});
    bins_ = trial.layouts[1].shape.count() + (is_bad_ ? 1 : 0);
  }

  void write_text() {
    std::vector<std::string> texts;
    std::vector<std::string> bounds;
    for (const Formula& own : coordinates_) {
      bounds.push_back(fmt::format("{0} >= 0 && {0} < x0.extent({1})", own.text, texts.size()));
      texts.push_back(own.text);
    }
    const std::string place = fmt::to_string(fmt::join(texts, ", "));
    const std::string tap = guard_ == Guard::value_or ? fmt::format("x0.value_or({}, {})", fallback_, place)
                            : is_position_            ? "x0[" + place + "]"
                                                      : "x0(" + place + ")";
    const std::array<std::string, 5> guards = {"", "if (x0.contains(" + place + ")) ", "",
                                               "if (!x0.contains(" + place + ")) continue; ",
                                               fmt::format("if ({}) ", fmt::join(bounds, " && "))};
    std::string text = "float s = 0; ";
    for (const LoopHead& loop : loops_) text += loop.text + " ";
    text += fmt::format("{{ {}{}s = fma(float({}), x3({}, index(-1)), s); }} ",
                        breaks_ ? "if (s > 20) break; " : "", guards.at(static_cast<int>(guard_)), tap,
                        loops_.size() == 2 ? "a, b" : "a");
    std::vector<std::string> indices;
    for (std::size_t axis = 0; axis < trial.extents.size(); ++axis)
      indices.push_back(fmt::format("i{}", axis));
    const std::string bin = fmt::format("(i + int(s)) % {}", bins_);
    const std::int64_t width = trial.layouts[1].shape.extent(-1);
    const std::array<std::string, 4> sinks = {
        "*x1 = s + *x2", "*x1 += s + *x2", fmt::format("x1({}) = s + *x2", fmt::join(indices, ", ")),
        fmt::format(
            "{}({}, s + *x2)", tally_,
            tallies_by_position_ ? "x1[" + bin + "]" : fmt::format("x1({0} / {1}, {0} % {1})", bin, width))};
    trial.text = text + sinks.at(static_cast<int>(sink_));
    trial.options.kinds = {OperandKind::indexed,
                           sink_ >= Sink::scatter ? OperandKind::indexed_out : OperandKind::automatic};
  }

  void run_naively() {
    trial.expected = trial.buffers;
    const Extents outputs = positions_in(trial.layouts[1].shape);
    for (const Round& element : elements_) {
      std::int64_t sum = 0;
      for_each_round(element, [&](const Round& round) {
        if (breaks_ && sum > 20) return false;
        sum += term_of(round);
        return true;
      });
      const std::int64_t value = sum + element.given;
      const std::int64_t bin = (element.flat + sum) % bins_;
      const std::int64_t width = trial.layouts[1].shape.extent(-1);
      const std::optional<std::int64_t> position = sink_ != Sink::tally ? outputs[element.flat]
                                                   : tallies_by_position_
                                                       ? locate(1, outputs, bin)
                                                       : locate(1, {bin / width, bin % width}, true);
      if (!position) continue;
      const std::int64_t old =
          sink_ == Sink::store || sink_ == Sink::scatter ? 0 : read(trial.expected, 1, *position);
      const std::int64_t result = tally_ == "atomic_min"   ? std::min(old, value)
                                  : tally_ == "atomic_max" ? std::max(old, value)
                                                           : old + value;
      const DType dtype = trial.layouts[1].dtype;
      write_element(dtype, &trial.expected[1][*position * size_of(dtype)],
                    {static_cast<long double>(result)});
    }
  }

  std::int64_t term_of(const Round& round) {
    Extents place;
    for (const Formula& own : coordinates_) place.push_back(own.value(round));
    const std::optional<std::int64_t> tap =
        is_position_ ? locate(0, flat_positions_, place[0]) : locate(0, place, guard_ == Guard::none);
    if (!tap && guard_ != Guard::none && guard_ != Guard::value_or) return 0;
    place.assign(round.counters.begin(), round.counters.begin() + std::ssize(loops_));
    place.push_back(round.indices.back());
    const std::optional<std::int64_t> weight = locate(3, place, true);
    const std::int64_t missing = guard_ == Guard::value_or ? fallback_ : 0;
    return (tap ? read(trial.buffers, 0, *tap) : missing) * (weight ? read(trial.buffers, 3, *weight) : 0);
  }

  std::optional<std::int64_t> locate(int operand, const Extents& place, bool notes_fault) {
    const StridedShape& table = trial.layouts[operand].shape;
    std::int64_t position = table.offset();
    for (int axis = 0; axis < table.rank(); ++axis) {
      position += place[axis] * table.stride(axis);
      if (place[axis] >= 0 && place[axis] < table.extent(axis)) continue;
      if (notes_fault) {
        trial.faults.insert(
            fmt::format("coordinate {} is out of range for axis {} of x{}, whose extent is {}", place[axis],
                        axis, operand, table.extent(axis)));
      }
      return {};
    }
    return position;
  }

  std::optional<std::int64_t> locate(int operand, const Extents& positions, std::int64_t n) {
    if (n < std::ssize(positions)) return positions[n];
    trial.faults.insert(
        fmt::format("position {} is out of range for x{}, whose size is {}", n, operand, positions.size()));
    return {};
  }

  void fill(int operand, DType dtype, const Extents& extents, int highest) {
    trial.layouts[operand] = {dtype, random_layout(program_, extents, is_tidy_)};
    trial.buffers[operand] = random_values(dice_, trial.layouts[operand], highest);
  }

  std::int64_t read(const std::vector<std::vector<std::byte>>& buffers, int operand,
                    std::int64_t position) const {
    const DType dtype = trial.layouts[operand].dtype;
    return static_cast<std::int64_t>(read_element(dtype, &buffers[operand][position * size_of(dtype)]).real);
  }

  Dice& dice_;
  Dice& program_;
  bool is_bad_ = dice_.one_in(3);
  bool is_tidy_ = program_.one_in(2);
  bool breaks_ = program_.one_in(8);
  bool tallies_by_position_ = program_.one_in(2);
  std::int64_t fallback_ = program_.one_in(2) ? 0 : 5;
  Guard guard_ = program_.one_in(3) ? Guard::none : static_cast<Guard>(program_.between(1, 4));
  Sink sink_ = program_.one_in(2)   ? Sink::store
               : program_.one_in(2) ? Sink::tally
                                    : static_cast<Sink>(program_.between(1, 2));
  bool is_position_ = false;
  std::string_view tally_ = "atomic_add";
  std::int64_t bins_ = 1;
  std::vector<Round> elements_;
  std::vector<LoopHead> loops_;
  std::vector<Formula> coordinates_;
  Extents weight_extents_;
  Extents flat_positions_;
};

}  // namespace

IndexedTrial random_window_trial(Dice& dice, Dice& program) { return WindowTrialWriter(dice, program).trial; }

}  // namespace scalarjit::test
