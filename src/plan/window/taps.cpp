#include "plan/window/taps.hpp"

#include <algorithm>
#include <bit>

#include "core/dtype.hpp"
#include "plan/common/access.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

using analysis::Interval;
using analysis::Linear;
using ir::Id;
using ir::Op;

bool is_scattered(const Problem::TableLayout& table, bool is_position) {
  return is_position && table.merged && table.merged->rank() > 1;
}

/// The most bytes that every word along a contiguous axis is aligned to.
int alignment_along(const Problem& problem, const Problem::TableLayout& table, const StridedShape& axes,
                    int contiguous) {
  const auto own = std::ranges::find(problem.operands, table.slot, &Problem::Operand::slot);
  if (own == problem.operands.end()) return size_of(table.dtype);
  Alignment alignment;
  alignment &= own->alignment;
  alignment &= own->origin;
  for (int axis = 0; axis < axes.rank(); ++axis) {
    if (axes.extent(axis) > 1 || axis == contiguous)
      alignment &= (axis == contiguous ? axes.extent(axis) : axes.stride(axis)) * own->size;
  }
  return std::max(alignment.bytes(), own->size);
}

}  // namespace

TapReader::TapReader(const Problem& problem, CellBuilder& builder) : problem_(problem), builder_(builder) {
  for (int byte = 0; byte < chunk_bytes; ++byte) bytes_.at(byte) = builder.integer(byte, DType::i32);
}

TapReader::Word TapReader::word_of(const Tap& tap) {
  const Problem::TableLayout& table = table_in(problem_, tap.slot);
  const int size = size_of(table.dtype);
  Word word{&table, table.shape, tap.is_position};
  if (tap.is_position)
    word.axes = StridedShape({table.shape.count()}, {table.merged.value_or(table.shape).stride(-1)});
  word.bytes = size;
  for (const Id coordinate : tap.coordinates)
    word.coordinates.push_back(builder_.integers().form(coordinate));

  for (int axis = word.axes.rank() - 1; axis >= 0 && !is_scattered(table, tap.is_position); --axis) {
    if (word.axes.stride(axis) != 1 || word.axes.extent(axis) <= 1) continue;
    Linear& coordinate = word.coordinates[axis];
    const std::int64_t length =
        std::min<std::int64_t>(alignment_along(problem_, table, word.axes, axis) / size,
                               builder_.integers().multiple({coordinate.terms}));
    word.bytes = static_cast<int>(length * size);
    word.tap_byte = static_cast<int>((coordinate.constant & (length - 1)) * size);
    coordinate.constant &= -length;
    break;
  }
  return word;
}

Id TapReader::is_inside(const Word& word) {
  Id inside = builder_.truth(true);
  for (int axis = 0; axis < word.axes.rank(); ++axis) {
    const Linear& coordinate = word.coordinates[axis];
    const Interval range = builder_.integers().range(coordinate);
    if (range.is_within({0, real(word.axes.extent(axis) - 1)})) continue;
    const bool is_short = range.is_within(Interval::of(DType::i32)) && !word.table->is_wide;
    const auto as_unsigned = [&](Id value) {
      return builder_.add_early(
          {.op = Op::cast, .inputs = {value}, .type = is_short ? DType::u32 : DType::u64});
    };
    ir::Instruction limit{.op = word.is_position ? Op::size : Op::extent, .number = word.table->slot};
    if (!word.is_position) limit.inputs = {builder_.integer(axis, DType::i32)};
    const Id value = as_unsigned(builder_.sum(coordinate, is_short ? DType::i32 : DType::u64));
    inside = builder_.both(
        inside,
        builder_.add_early(
            {.op = Op::binary, .inputs = {value, as_unsigned(builder_.add_early(limit))}, .name = "<"}));
  }
  return inside;
}

/// The constants come last, so that all of a window's words share the rest.
Id TapReader::address_of(const Word& word) {
  const auto call = [&](std::string_view name, std::vector<Id> arguments) {
    arguments.insert(arguments.begin(), builder_.add_early({.op = Op::element, .number = word.table->slot}));
    return builder_.add_early({.op = Op::call, .inputs = std::move(arguments), .name = name});
  };
  const auto operation = [&](std::string_view sign, Id a, Id b) {
    return builder_.add_early({.op = Op::binary, .inputs = {a, b}, .name = sign});
  };
  Id address = call("sj_origin", {});
  if (is_scattered(*word.table, word.is_position))
    return operation("+", address, call("sj_offset", {builder_.sum(word.coordinates[0], DType::u64)}));

  const auto stride = [&](int axis) {
    return word.axes.stride(axis) == 1
               ? builder_.integer(size_of(word.table->dtype), DType::u64)
               : call("sj_stride", {builder_.integer(word.is_position ? -1 : axis, DType::i32)});
  };
  for (int axis = 0; axis < word.axes.rank(); ++axis) {
    const Linear::Terms& terms = word.coordinates[axis].terms;
    if (!terms.empty())
      address = operation("+", address, operation("*", builder_.sum({terms}, DType::u64), stride(axis)));
  }
  for (int axis = 0; axis < word.axes.rank(); ++axis) {
    const std::int64_t steps = word.coordinates[axis].constant;
    if (steps == 0) continue;
    const Id distance = std::abs(steps) == 1
                            ? stride(axis)
                            : operation("*", builder_.integer(std::abs(steps), DType::u64), stride(axis));
    address = operation(steps < 0 ? "-" : "+", address, distance);
  }
  return address;
}

TapReader::Reading TapReader::read(const Tap& tap) {
  Reading& reading = readings_[{tap.slot, tap.is_position, tap.coordinates}];
  if (reading.value != ir::none) return reading;
  const Word word = word_of(tap);
  std::vector<std::pair<Linear::Terms, std::int64_t>> start;
  for (const Linear& coordinate : word.coordinates) start.emplace_back(coordinate.terms, coordinate.constant);
  const auto [known, is_new] = loads_.try_emplace({tap.slot, tap.is_position, std::move(start)});
  Id& load = known->second;
  if (is_new) {
    load = builder_.add_early({.op = Op::call,
                               .inputs = {address_of(word), bytes_[0], is_inside(word)},
                               .name = "sj_load",
                               .number = word.bytes});
    note_reach(tap, word, load);
  }
  reading.is_inside = builder_[load].inputs[2];
  reading.value = builder_.add_early({.op = Op::call,
                                      .inputs = {load, bytes_.at(word.tap_byte)},
                                      .name = "sj_part",
                                      .type = word.table->dtype});
  return reading;
}

/// A coordinate that follows an axis in some other way than as a sum is taken to keep pace with it.
void TapReader::note_reach(const Tap& tap, const Word& word, Id load) {
  constexpr double farthest = 1 << 30;
  Sizes& pitches = pitches_[load] = Sizes(problem_.rank());
  for (int own = 0; own < word.axes.rank(); ++own) {
    const double stride =
        word.axes.extent(own) > 1 ? real(word.axes.stride(own)) * size_of(word.table->dtype) : 0;
    for (int axis = 0; axis < problem_.rank(); ++axis) {
      if (!has_bit(tap.varies[own], axis)) continue;
      Linear rest = builder_.integers().form(tap.coordinates[own]);
      double pace = 0;
      std::erase_if(rest.terms, [&](const auto& term) {
        const ir::Instruction& value = builder_[term.first];
        if (value.op != Op::index) return false;
        pace += real(term.second) *
                step_of_index(problem_, static_cast<int>(value.number), axis).value_or(line_bytes);
        return true;
      });
      pitches[axis] +=
          static_cast<std::int64_t>(std::clamp((pace == 0 ? 1 : pace) * stride, -farthest, farthest));
      const Interval range = builder_.integers().range(rest);
      if (pace == 0 || !range.is_within({})) continue;
      const Interval steps = {range.low / std::abs(pace), (range.high + 1) / std::abs(pace)};
      Interval& reach = reaches_.try_emplace({tap.slot, axis}, steps).first->second;
      reach = {std::min(reach.low, steps.low), std::max(reach.high, steps.high)};
    }
  }
}

void TapReader::complete(CellCode& code, const std::vector<Id>& positions) const {
  std::vector<ir::Instruction>& all = code.program.code;
  std::map<Id, std::pair<std::int64_t, std::int64_t>> used;  // The first and the last byte of each load.
  for (const ir::Instruction& own : all) {
    if (!own.is(Op::call, "sj_part")) continue;
    const std::int64_t first = all[own.inputs[1]].number;
    auto& [low, high] = used.try_emplace(own.inputs[0], first, first).first->second;
    low = std::min(low, first);
    high = std::max(high, first + size_of(own.type.value_or(DType::u8)) - 1);
  }
  for (const auto& [id, pitches] : pitches_) {
    if (positions[id] == ir::none) continue;
    const auto [low, high] = used[positions[id]];
    const int bytes = 1 << std::bit_width(static_cast<std::uint64_t>(low ^ high));
    all[positions[id]].number = bytes;
    all[positions[id]].inputs[1] = positions[bytes_.at(low & -bytes)];
    code.pitches[positions[id]] = pitches;
  }
  for (ir::Instruction& own : all) {
    if (own.is(Op::call, "sj_part"))
      own.inputs[1] = positions[bytes_.at(all[own.inputs[1]].number % all[own.inputs[0]].number)];
  }
  for (const auto& [where, reach] : reaches_) code.reaches[where] = reach.high - reach.low;
}

}  // namespace scalarjit
