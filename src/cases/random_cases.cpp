#include "cases/random_cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <random>
#include <span>

#include "core/dtype.hpp"

namespace scalarjit {
namespace {

/// The standard fixes this engine's output, but not that of its distributions or of std::shuffle.
class CaseDice {
 public:
  explicit CaseDice(std::uint64_t seed) : engine_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool percent(int chance) { return between(0, 99) < chance; }
  CaseDice fork() { return CaseDice(engine_()); }

 private:
  std::mt19937_64 engine_;
};

/// Each size is equally likely.
constexpr std::array random_dtypes = {DType::u8,  DType::u8,  DType::i8,  DType::i16, DType::f16, DType::bf16,
                                      DType::i32, DType::f32, DType::f32, DType::i64, DType::f64, DType::f64};

bool is_whole_number(DType dtype) { return is_signed_integer(dtype) || is_unsigned_integer(dtype); }

DType draw_dtype(CaseDice& dice) { return random_dtypes[dice.between(0, random_dtypes.size() - 1)]; }

/// The output's type and then the inputs'. Arithmetic never narrows a float to an integer, which C++ leaves
/// undefined out of range.
std::vector<DType> draw_dtypes(CaseDice& dice, int inputs) {
  std::vector<DType> dtypes(inputs + 1, draw_dtype(dice));
  for (int k = 1; k <= inputs; ++k) {
    const DType other = draw_dtype(dice);
    const bool is_defined = inputs == 1 || !is_whole_number(dtypes[0]) || is_whole_number(other);
    if (dice.percent(25) && is_defined) dtypes[k] = other;
  }
  return dtypes;
}

/// Deals out the bits of about 2^22 elements unevenly, so that short and long axes both occur.
std::vector<std::int64_t> draw_extents(CaseDice& dice, int rank) {
  std::vector<int> weights(rank);
  for (int& weight : weights) weight = dice.percent(25) ? 1 : dice.between(3, 10);
  const int total = std::accumulate(weights.begin(), weights.end(), 0);
  const int round_percent = dice.percent(30) ? 100 : 25;

  std::vector<std::int64_t> extents;
  for (const int weight : weights) {
    const int low = 1 << std::max(1, (24 - rank / 2) * weight / total);
    const int extent = dice.between(low, 2 * low - 1);
    const int unit = dice.percent(round_percent) ? std::min(low, 8 << dice.between(0, 3)) : 1;
    extents.push_back(extent / unit * unit);
  }
  return extents;
}

/// How often, in percent, an operand has each trait.
struct LayoutOdds {
  int permuted, sliced, stepped, flipped, broadcast;
};

constexpr LayoutOdds output_odds = {15, 15, 4, 3, 0};
constexpr LayoutOdds first_input_odds = {75, 30, 12, 20, 8};
constexpr LayoutOdds other_input_odds = {40, 25, 8, 15, 45};

/// A view of a dense buffer, made as a program would make it. It takes the dice by value and its draws do not
/// depend on the extents, so it gives the same kind of view for any of them.
StridedShape draw_view(CaseDice dice, const std::vector<std::int64_t>& extents, const LayoutOdds& odds) {
  const int rank = static_cast<int>(extents.size());
  std::vector<int> place(rank);  // Where each axis stands in the buffer.
  std::iota(place.begin(), place.end(), 0);
  if (dice.percent(odds.permuted)) {
    while (std::ranges::is_sorted(place)) {
      for (int axis = rank - 1; axis > 0; --axis) std::swap(place[axis], place[dice.between(0, axis)]);
    }
  }
  // A trait holds on one axis for sure, and on each other with the given chance.
  const auto draw_axes = [&](int chance, int spread) {
    std::vector<bool> chosen(rank);
    if (!dice.percent(chance)) return chosen;
    for (int axis = 0; axis < rank; ++axis) chosen[axis] = dice.percent(spread);
    chosen[dice.between(0, rank - 1)] = true;
    return chosen;
  };
  const std::vector<bool> sliced = draw_axes(odds.sliced, 25);
  const std::vector<bool> stepped = draw_axes(odds.stepped, 0);
  const std::vector<bool> flipped = draw_axes(odds.flipped, 20);
  const std::vector<bool> broadcast = draw_axes(odds.broadcast, 40);

  std::vector<std::int64_t> starts(rank), stops(rank), steps(rank), buffer(rank);
  for (int axis = 0; axis < rank; ++axis) {
    steps[axis] = stepped[axis] ? dice.between(2, 3) : 1;
    const bool has_margins = sliced[axis] && !broadcast[axis];
    starts[axis] = has_margins ? dice.between(0, 5) : 0;
    stops[axis] = starts[axis] + (broadcast[axis] ? 1 : extents[axis] * steps[axis]);
    buffer[place[axis]] = stops[axis] + (has_margins ? dice.between(1, 7) : 0);
  }
  StridedShape view = StridedShape::row_major(buffer).permute(place);
  for (int axis = 0; axis < rank; ++axis) {
    view = view.slice(axis, starts[axis], stops[axis], steps[axis]);
    if (flipped[axis]) view = view.flip(axis);
  }
  return view.broadcast(extents);
}

void draw_operation(CaseDice& dice, int inputs, Case& item) {
  const auto choose = [&](const char* op, const char* expression) {
    item.op = op;
    item.expression = expression;
  };
  if (inputs == 1) return choose("copy", "*x0 = *x1;");
  if (inputs == 3) return choose("multiply_add", "*x0 = *x1 * *x2 + *x3;");
  return dice.percent(50) ? choose("add", "*x0 = *x1 + *x2;") : choose("mul", "*x0 = *x1 * *x2;");
}

/// A text that reduces or scans, as its operands' kinds with a letter each: f for an output of the full
/// shape, g for one with a value a group, p for one with a position a group, and i for an input.
struct RandomReduction {
  std::string_view op;
  std::string_view operands;
  bool needs_floats;
  std::string_view expression;
};

constexpr auto random_reductions = std::to_array<RandomReduction>({
    {"sum", "gi", false, "*x0 = reduce_sum(*x1);"},
    {"sum", "gi", false, "*x0 = reduce_sum(*x1);"},
    {"max", "gi", false, "*x0 = reduce_max(*x1);"},
    {"argmax", "pi", false, "*x0 = reduce_argmax(*x1);"},
    {"dot", "gii", true, "*x0 = reduce_sum(*x1 * *x2);"},
    {"mean_var", "ggi", true, "*x0 = reduce_mean(*x2); *x1 = reduce_var(*x2);"},
    {"logsumexp", "gi", true, "*x0 = reduce_logsumexp(*x1);"},
    {"softmax", "fi", true, "float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e);"},
    {"rms_norm", "fii", true, "*x0 = *x1 * rsqrt(reduce_mean(*x1 * *x1) + 1e-6f) * *x2;"},
    {"standardize", "fi", true,
     "float d = *x1 - reduce_mean(*x1); *x0 = d * rsqrt(reduce_mean(d * d) + 1e-5f);"},
});

constexpr auto random_scans = std::to_array<RandomReduction>({
    {"cumsum", "fi", false, "*x0 = scan_sum(*x1);"},
    {"cumsum", "fi", true, "*x0 = scan_sum(*x1);"},
    {"exclusive_cumsum", "fi", false, "*x0 = scan_sum(*x1, exclusive);"},
    {"cummax", "fi", false, "*x0 = scan_max(*x1);"},
    {"logcumsumexp", "fi", true, "*x0 = scan_logsumexp(*x1);"},
    {"running_dot", "fii", true, "*x0 = scan_sum(*x1 * *x2);"},
});

/// These also reduce along another axis, for which {} stands. o is an output with one value along that, and b
/// one with a value for both.
constexpr auto random_mixed_axes = std::to_array<RandomReduction>({
    {"nested", "bi", true, "*x0 = reduce_max(reduce_sum(*x1 * *x1), along({}));"},
    {"margins", "goi", true, "*x0 = reduce_sum(*x2); *x1 = reduce_sum(*x2, along({}));"},
    {"centre_twice", "fi", true, "*x0 = *x1 - reduce_mean(*x1) - reduce_mean(*x1, along({}));"},
    {"norm_backward", "foii", true,
     "float h = *x2 * rsqrt(reduce_mean(*x2 * *x2) + 1e-6f); *x0 = h * *x3; *x1 = reduce_sum(h * *x3, "
     "along({}));"},
});

constexpr LayoutOdds reduced_input_odds = {40, 20, 5, 10, 0};
constexpr LayoutOdds group_output_odds = {0, 0, 0, 0, 0};

/// How to lay out an operand for any shape of the case.
struct RandomOperand {
  DType dtype;
  CaseDice view;
  const LayoutOdds* odds;
  std::vector<int> unit_axes{};
};

std::vector<RandomOperand> draw_elementwise(CaseDice& dice, Case& item) {
  const int inputs = dice.percent(50) ? 1 : dice.percent(60) ? 2 : 3;
  draw_operation(dice, inputs, item);
  item.options.kinds.assign(inputs + 1, OperandKind::in);
  item.options.kinds[0] = OperandKind::out;
  item.shape = draw_extents(dice, dice.between(2, 8));
  std::vector<RandomOperand> operands;
  for (const DType dtype : draw_dtypes(dice, inputs)) {
    const std::size_t k = operands.size();
    operands.push_back({dtype, dice.fork(),
                        k == 0   ? &output_odds
                        : k == 1 ? &first_input_odds
                                 : &other_input_odds});
  }
  return operands;
}

std::vector<RandomOperand> draw_reduction(CaseDice& dice, std::span<const RandomReduction> texts,
                                          Case& item) {
  constexpr std::array floats = {DType::f16, DType::bf16, DType::f32};
  const RandomReduction& reduction = texts[dice.between(0, static_cast<int>(texts.size()) - 1)];
  item.op = reduction.op;
  item.expression = reduction.expression;
  item.options.fast_math = item.op == "softmax" || item.op == "logsumexp";
  const int rank = dice.between(2, 5);
  item.shape = draw_extents(dice, rank);
  const int sure = dice.percent(40) ? rank - 1 : dice.between(0, rank - 1);
  const std::size_t gap = item.expression.find("{}");
  const int other = gap == std::string::npos ? -1 : (sure + dice.between(1, rank - 1)) % rank;
  if (other >= 0) item.expression.replace(gap, 2, std::to_string(other));
  for (int axis = 0; axis < rank; ++axis) {
    if (axis == sure || (axis != other && dice.percent(20))) item.options.reduce_axes.push_back(axis);
  }
  const DType dtype = reduction.needs_floats ? floats[dice.between(0, floats.size() - 1)] : draw_dtype(dice);
  // The output of a long sum needs the range.
  const DType total = item.op == "max" || dtype == DType::f64 ? dtype
                      : is_whole_number(dtype)                ? DType::i64
                                                              : DType::f32;
  std::vector<RandomOperand> operands;
  for (const char letter : reduction.operands) {
    const bool is_first = item.options.kinds.empty() || item.options.kinds.back() == OperandKind::out;
    item.options.kinds.push_back(letter == 'i' ? OperandKind::in : OperandKind::out);
    const bool is_full = letter == 'f' || letter == 'i';
    std::vector<int> unit_axes = is_full || letter == 'o' ? std::vector<int>() : item.options.reduce_axes;
    if (letter == 'o' || letter == 'b') unit_axes.push_back(other);
    operands.push_back({letter == 'p' ? DType::i64
                        : is_full     ? dtype
                                      : total,
                        dice.fork(),
                        letter == 'f'   ? &output_odds
                        : letter != 'i' ? &group_output_odds
                        : is_first      ? &reduced_input_odds
                                        : &other_input_odds,
                        unit_axes});
  }
  return operands;
}

/// Gives nothing if a buffer turns out too large.
std::optional<Case> draw_case(CaseDice& dice, RandomWork work) {
  Case item;
  const std::vector<RandomOperand> operands =
      work == RandomWork::mixed_axes   ? draw_reduction(dice, random_mixed_axes, item)
      : work == RandomWork::scans      ? draw_reduction(dice, random_scans, item)
      : work == RandomWork::reductions ? draw_reduction(dice, random_reductions, item)
                                       : draw_elementwise(dice, item);

  // Grow the axes, the long ones mostly, until there is enough traffic. An even extent keeps its low zeros.
  while (true) {
    item.operands.clear();
    for (const auto& [dtype, view, odds, unit_axes] : operands) {
      std::vector<std::int64_t> extents = item.shape;
      for (const int axis : unit_axes) extents[axis] = 1;
      item.operands.push_back({dtype, draw_view(view, extents, *odds)});
    }
    item.bytes = least_traffic(item);
    if (item.bytes >= least_random_traffic) break;
    const int first = dice.between(0, static_cast<int>(item.shape.size()) - 1);
    const int second = dice.between(0, static_cast<int>(item.shape.size()) - 1);
    std::int64_t& extent = item.shape[item.shape[first] > item.shape[second] ? first : second];
    const std::int64_t unit = std::min<std::int64_t>(2 * (extent & -extent), 64);
    extent += std::clamp(extent / 3 / unit * unit, std::min(unit, extent), extent);
  }
  const auto fits = [](const Layout& layout) {
    return (layout.shape.highest() + 1) * size_of(layout.dtype) <= largest_random_buffer;
  };
  return std::ranges::all_of(item.operands, fits) ? std::optional(item) : std::nullopt;
}

/// Pooling or a depthwise filter, as loops over one or two neighbouring axes of x1.
Case draw_window(CaseDice& dice) {
  constexpr std::array dtypes = {DType::u8, DType::f16, DType::f16, DType::bf16, DType::f32, DType::f32};
  constexpr LayoutOdds image_odds = {10, 15, 0, 0, 0};
  const DType dtype = dtypes[dice.between(0, dtypes.size() - 1)];
  const int rank = dice.between(3, 4);
  const int axes = dice.percent(75) ? 2 : 1;
  const int first = dice.between(1, rank - axes);
  const int side = dice.between(2, 5);
  const int pace = dice.percent(30) ? 2 : 1;
  const int pad = dice.percent(30) ? 0 : side / 2;
  const bool filters = dtype != DType::u8 && dice.percent(50);

  std::vector<std::int64_t> image = draw_extents(dice, rank);
  std::string loops;
  std::string place = "i0";
  for (int axis = 1; axis < rank; ++axis) {
    place += fmt::format(", i{}", axis);
    if (axis < first || axis >= first + axes) continue;
    image[axis] = std::max<std::int64_t>(image[axis], 8);
    loops += fmt::format("for (int {0} = 0; {0} < {1}; ++{0}) ", "ab"[axis - first], side);
    place += fmt::format(" * {} + {} - {}", pace, "ab"[axis - first], pad);
  }
  image[0] = 1;
  image[0] = least_random_traffic / (StridedShape::row_major(image).count() * size_of(dtype)) + 1;
  const int channels = first + axes == rank ? first - 1 : rank - 1;

  Case item;
  item.op = filters ? "depthwise" : "max_pool";
  item.expression =
      filters ? fmt::format("float s = 0; {}s = fma(x1.value_or(0, {}), x2({}, i{}), s); *x0 = s;", loops,
                            place, axes == 2 ? "a, b" : "a", channels)
              : fmt::format("float s = 0; {}s = max(s, x1.value_or(0, {})); *x0 = s;", loops, place);
  item.shape = image;
  for (int axis = first; axis < first + axes; ++axis)
    item.shape[axis] = (image[axis] + 2 * pad - side) / pace + 1;
  item.options.kinds = {OperandKind::out, OperandKind::indexed};
  item.operands = {{dtype, StridedShape::row_major(item.shape)},
                   {dtype, draw_view(dice.fork(), image, image_odds)}};
  if (filters) {
    std::vector<std::int64_t> weights(axes, side);
    weights.push_back(image[channels]);
    item.options.kinds.push_back(OperandKind::indexed);
    item.operands.push_back({dtype, StridedShape::row_major(weights)});
  }
  item.bytes = (StridedShape::row_major(image).count() + item.operands[0].shape.count()) * size_of(dtype);
  return item;
}

}  // namespace

std::vector<Case> random_cases(int count, std::uint32_t seed, RandomWork work) {
  constexpr std::array prefixes = {"", "reduction_", "scan_", "window_", "mixed_"};
  std::vector<Case> cases;
  for (int index = 0; index < count; ++index) {
    CaseDice dice(std::uint64_t{seed} << 32U | static_cast<std::uint32_t>(index));
    std::optional<Case> item;
    while (!item) item = work == RandomWork::windows ? draw_window(dice) : draw_case(dice, work);
    item->name = fmt::format("random_{}{}_{:03}", prefixes.at(static_cast<std::size_t>(work)), seed, index);
    item->family = "random";
    cases.push_back(*item);
  }
  return cases;
}

}  // namespace scalarjit
