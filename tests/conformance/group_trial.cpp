#include "conformance/group_trial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "conformance/reference.hpp"
#include "core/dtype.hpp"

namespace scalarjit::test {
namespace {

using Numbers = std::vector<std::int64_t>;
using Member = GroupTrial::Member;

constexpr std::array real_types = {DType::u8,  DType::i8,  DType::f16, DType::f16, DType::bf16,  DType::f32,
                                   DType::f32, DType::i32, DType::i64, DType::f64, DType::f8e4m3};

struct Fold {
  std::string_view call;  ///< With {} for the argument, which is an int.
  std::int64_t (*apply)(const Numbers&);
};

std::int64_t total(const Numbers& v) { return std::accumulate(v.begin(), v.end(), std::int64_t{0}); }

const std::array<Fold, 12> folds = {{
    {"reduce_sum({})", total},
    {"reduce_sum(float({}))", total},
    {"reduce_mean({}) * 64",
     [](const Numbers& v) {
       return static_cast<std::int64_t>(static_cast<double>(total(v)) / static_cast<double>(v.size()) * 64);
     }},
    {"reduce_prod(2 * ({}) + 1) & 0xffffff",
     [](const Numbers& v) {
       std::uint64_t product = 1;
       for (const std::int64_t value : v) product *= 2 * value + 1;
       return static_cast<std::int64_t>(product & 0xffffffU);
     }},
    {"reduce_max(float({}) - 40)", [](const Numbers& v) { return std::ranges::max(v) - 40; }},
    {"reduce_min({} + 40)", [](const Numbers& v) { return std::ranges::min(v) + 40; }},
    {"reduce_argmax(float({}))", [](const Numbers& v) { return std::ranges::max_element(v) - v.begin(); }},
    {"reduce_argmin({})", [](const Numbers& v) { return std::ranges::min_element(v) - v.begin(); }},
    {"reduce_any({} == 7)", [](const Numbers& v) { return std::int64_t{std::ranges::count(v, 7) > 0}; }},
    {"reduce_all({} != 6)", [](const Numbers& v) { return std::int64_t{std::ranges::count(v, 6) == 0}; }},
    {"reduce(5 * ({}) + 1, 0, [](int a, int b) {{ return a ^ b; }})",
     [](const Numbers& v) {
       std::int64_t bits = 0;
       for (const std::int64_t value : v) bits ^= 5 * value + 1;
       return bits;
     }},
    {"reduce_sum(1 + 0 * ({}))", [](const Numbers& v) { return std::ssize(v); }},
}};

struct Scan {
  std::string_view call;  ///< With {} for the argument, and then for any option.
  std::int64_t identity;
  std::int64_t (*step)(std::int64_t earlier, std::int64_t term);
};

constexpr std::string_view affine_text = R"(
struct Affine { unsigned scale, shift; };
__device__ Affine then(Affine f, Affine g) { return {f.scale * g.scale, f.shift * g.scale + g.shift}; }
)";

constexpr std::array<Scan, 7> scan_kinds = {{
    {"scan_sum({}{})", 0, [](std::int64_t a, std::int64_t v) { return a + v; }},
    {"scan_sum(float({}){})", 0, [](std::int64_t a, std::int64_t v) { return a + v; }},
    {"scan_prod(2 * ({}) + 1{}) & 0xffffff", 1,
     [](std::int64_t a, std::int64_t v) { return a * (2 * v + 1) & 0xffffff; }},
    {"max(scan_max(float({}){}), -1)", -1, [](std::int64_t a, std::int64_t v) { return std::max(a, v); }},
    {"min(scan_min({}{}), 99)", 99, [](std::int64_t a, std::int64_t v) { return std::min(a, v); }},
    // These two do not commute.
    {"scan(Affine{{3, unsigned({})}}, Affine{{1, 0}}, then{}).shift & 0xffffff", 0,
     [](std::int64_t a, std::int64_t v) { return (3 * a + v) & 0xffffff; }},
    {"scan({}, 1, [](int a, int b) {{ return b == 1 ? a : b; }}{})", 1,
     [](std::int64_t a, std::int64_t v) { return v == 1 ? a : v; }},
}};

void draw_shape(Dice& dice, GroupTrial& trial, bool tidy, int room) {
  const int rank = dice.between(1, dice.one_in(3) ? 5 : 2);
  room = dice.pick(std::array{room / 100, room / 8, room, room});
  for (int left = rank; left > 0; --left) {
    const int fair = std::max(2, static_cast<int>(std::pow(room, 1.0 / left)));
    int extent = dice.one_in(4) ? dice.between(1, 9)
                                : dice.between(fair / 2, std::max(fair, std::min(3 * fair, room)));
    if (tidy && extent > 4) extent = extent < 16 ? extent / 4 * 4 : extent / 16 * 16;
    trial.extents.insert(trial.extents.begin() + dice.between(0, rank - left), extent);
    room = std::max(1, room / extent);
  }
  trial.is_reduced.resize(rank);
  trial.is_reduced[dice.one_in(2) ? rank - 1 : dice.between(0, rank - 1)] = true;
  for (int axis = 0; axis < rank; ++axis) {
    if (dice.one_in(5)) trial.is_reduced[axis] = true;
    if (trial.is_reduced[axis]) trial.options.reduce_axes.push_back(dice.one_in(2) ? axis : axis - rank);
  }
}

class GroupTrialWriter {
 public:
  GroupTrialWriter(Dice& dice, Dice& program, int room, GroupWork work)
      : dice_(dice), program_(program), tidy_(dice.one_in(3)), same_order_(dice.one_in(2)) {
    draw_shape(dice, trial, tidy_, room);
    const bool scans = work == GroupWork::scans;
    const bool is_in_place = program.one_in(8);
    trial.inputs = program.between(1, 2);
    for (std::size_t k = 0; k < trial.inputs; ++k) {
      const bool is_plain = dice.one_in(2);  // An output's view is more often dense, and never broadcast.
      add_operand(random_view(dice, trial.extents, tidy_, same_order_, is_plain || (k == 0 && is_in_place)));
    }
    for (int count = program.between(1, 3); count > 0; --count) scans ? add_scan() : add_reduction();
    for (int count = work == GroupWork::crosses ? program.between(1, 2) : 0; count > 0; --count)
      add_sum_across();
    const bool has_full = scans || program.one_in(2);
    if (has_full && !is_in_place)
      add_output(false, add_operand(random_view(dice, trial.extents, tidy_, same_order_, true)));
    if (!scans && (!has_full || program.one_in(3))) add_output(true, add_group_operand());
    if (has_full && is_in_place) add_output(false, 0);
    trial.options.kinds.resize(trial.layouts.size());
  }

  GroupTrial trial;

 private:
  /// Large values are rare, so that positions and searches depend on all of a group.
  std::size_t add_operand(const StridedShape& view) {
    const DType dtype = program_.pick(real_types);
    const int size = size_of(dtype);
    trial.layouts.push_back({dtype, view});
    trial.views.push_back(view);
    std::array<std::array<std::byte, 8>, 8> codes{};
    for (int value = 0; value < 8; ++value)
      write_element(dtype, codes.at(value).data(), {static_cast<long double>(value)});
    auto& bytes = trial.buffers.emplace_back((view.highest() + 1 + (dice_.one_in(2) ? 0 : 40)) * size);
    const int rarity = dice_.pick(std::array{1, 30, 3000});
    std::minstd_rand quick(dice_.between(1, 1 << 30));
    for (std::size_t byte = 0; byte < bytes.size(); byte += size)
      std::copy_n(codes.at(quick() % rarity == 0 ? quick() % 8 : 1 + quick() % 5).begin(), size,
                  &bytes[byte]);
    return trial.layouts.size() - 1;
  }

  std::size_t add_group_operand() {
    Numbers with_ones = trial.extents;
    for (std::size_t axis = 0; axis < with_ones.size(); ++axis)
      with_ones[axis] = trial.is_reduced[axis] ? 1 : with_ones[axis];
    const StridedShape view = random_view(dice_, with_ones, tidy_, same_order_, true);
    const std::size_t k = add_operand(view);
    Numbers extents;
    Numbers strides;
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (trial.is_reduced[axis]) continue;
      extents.push_back(view.extent(axis));
      strides.push_back(view.stride(axis));
    }
    // Beside sums across groups, a shape that lacks axes does not always tell which.
    if (dice_.one_in(2) && trial.sums_across.empty())
      trial.layouts[k].shape = StridedShape(extents, strides, view.offset());
    return k;
  }

  /// An int that is made of an input, and perhaps of a coordinate and an earlier result.
  std::pair<std::string, GroupTrial::Term> draw_term() {
    const std::size_t input = (terms_++ + trial.inputs - 1) % trial.inputs;
    const bool has_coordinate = program_.one_in(4);
    const int result =
        trial.reductions.empty() || program_.one_in(3) ? -1 : static_cast<int>(trial.reductions.size()) - 1;
    std::string text = fmt::format("int(*x{})", input);
    if (has_coordinate) text += " + int(i0 % 3)";
    if (result >= 0) text = fmt::format("int(({} + r{}) & 7)", text, result);
    return {text, [=](const Member& member) {
              const std::int64_t value =
                  member.inputs[input] + (has_coordinate ? member.coordinates[0] % 3 : 0);
              return result < 0 ? value : (value + member.results[result]) & 7;
            }};
  }

  void add_reduction() {
    const Fold fold = program_.pick(folds);
    const auto [text, term] = draw_term();
    trial.text += fmt::format("const int64_t r{} = {};\n", trial.reductions.size(),
                              fmt::format(fmt::runtime(fold.call), text));
    trial.reductions.push_back(
        {term, [fold](const Numbers& terms) { return Numbers(terms.size(), fold.apply(terms)); }});
  }

  void add_scan() {
    const Scan scan = program_.pick(scan_kinds);
    const bool is_exclusive = program_.one_in(3);
    const auto [text, term] = draw_term();
    if (scan.call.find("Affine") != std::string_view::npos) trial.options.preamble = affine_text;
    trial.text += fmt::format("const int64_t r{} = {};\n", trial.reductions.size(),
                              fmt::format(fmt::runtime(scan.call), text, is_exclusive ? ", exclusive" : ""));
    trial.reductions.push_back({term, [=](const Numbers& terms) {
                                  Numbers results = {scan.identity};
                                  for (const std::int64_t each : terms)
                                    results.push_back(scan.step(results.back(), each));
                                  results.erase(is_exclusive ? results.end() - 1 : results.begin());
                                  return results;
                                }});
  }

  void add_sum_across() {
    Numbers extents = trial.extents;
    std::vector<std::size_t> kept;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      if (trial.is_reduced[axis]) continue;
      kept.push_back(axis);
      extents[axis] = 1;
    }
    if (kept.empty()) return;
    const std::size_t k = add_operand(random_view(dice_, extents, tidy_, same_order_, true));
    const bool accumulates = program_.one_in(3);
    const auto [text, term] = draw_term();
    trial.text += fmt::format("*x{0} = (int(reduce_sum({1}({2}), along({3}))) + {4}) % 13;\n", k,
                              program_.one_in(2) ? "float" : "", text, fmt::join(kept, ", "),
                              accumulates ? fmt::format("int(*x{})", k) : "0");
    trial.sums_across.push_back({k, false, accumulates, term});
  }

  void add_output(bool per_group, std::size_t k) {
    const bool accumulates = program_.one_in(5);
    // A group's value cannot come of one member's.
    auto [text, term] = per_group
                            ? std::pair<std::string, GroupTrial::Term>("0", [](const Member&) { return 0; })
                            : draw_term();
    for (std::size_t r = 0; r < trial.reductions.size(); ++r)
      text += fmt::format(" + {} * r{}", 2 * r + 1, r);
    if (accumulates) text += fmt::format(" + int(*x{})", k);
    trial.text += fmt::format("*x{} = int(({}) & 0xffffff) % 13;\n", k, text);
    trial.outputs.push_back({k, per_group, accumulates, [own = term](const Member& member) {
                               std::int64_t value = own(member);
                               for (std::int64_t r = 0; r < std::ssize(member.results); ++r)
                                 value += (2 * r + 1) * member.results[r];
                               return value;
                             }});
  }

  Dice& dice_;
  Dice& program_;
  bool tidy_;
  bool same_order_;
  std::size_t terms_ = 0;
};

/// Moves on to the next coordinates along the axes of one kind, and says if there are any.
bool advance(Numbers& coordinates, const Numbers& extents, const std::vector<bool>& is_reduced,
             bool reduced) {
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    if (is_reduced[axis] != reduced) continue;
    if (++coordinates[axis] < extents[axis]) return true;
    coordinates[axis] = 0;
  }
  return false;
}

}  // namespace

GroupTrial random_group_trial(Dice& dice, Dice& program, int most_elements, GroupWork work) {
  return GroupTrialWriter(dice, program, most_elements, work).trial;
}

std::vector<std::vector<std::byte>> expected_buffers(const GroupTrial& trial, const Numbers& extents) {
  std::vector<std::vector<std::byte>> buffers = trial.buffers;
  const auto element = [&](std::size_t k, const Numbers& at) {
    const StridedShape& view = trial.views[k];
    const std::int64_t position =
        std::inner_product(at.begin(), at.end(), view.strides().begin(), view.offset());
    return buffers[k].data() + position * size_of(trial.layouts[k].dtype);
  };
  const auto value = [&](std::size_t k, const Numbers& at) {
    return static_cast<std::int64_t>(read_element(trial.layouts[k].dtype, element(k, at)).real);
  };
  std::map<std::pair<std::size_t, Numbers>, std::int64_t> sums;
  Numbers at(extents.size());
  do {
    std::vector<Member> members;
    do {
      Member& member = members.emplace_back(Member{at, {}});
      for (std::size_t k = 0; k < trial.inputs; ++k) member.inputs.push_back(value(k, at));
    } while (advance(at, extents, trial.is_reduced, true));
    for (const auto& [term, fold] : trial.reductions) {
      Numbers terms(members.size());
      std::ranges::transform(members, terms.begin(), term);
      const Numbers results = fold(terms);
      for (std::size_t m = 0; m < members.size(); ++m) members[m].results.push_back(results[m]);
    }
    for (const auto& [k, per_group, accumulates, term] : trial.sums_across) {
      for (const Member& member : members) {
        Numbers place = member.coordinates;
        for (std::size_t axis = 0; axis < place.size(); ++axis) place[axis] *= trial.is_reduced[axis] ? 1 : 0;
        sums.try_emplace({k, place}, accumulates ? value(k, place) : 0).first->second += term(member);
      }
    }
    for (const auto& [k, per_group, accumulates, term] : trial.outputs) {
      for (std::size_t m = 0; m < (per_group ? 1 : members.size()); ++m) {
        const std::int64_t sum = term(members[m]) + (accumulates ? value(k, members[m].coordinates) : 0);
        write_element(trial.layouts[k].dtype, element(k, members[m].coordinates),
                      {static_cast<long double>((sum & 0xffffff) % 13)});
      }
    }
  } while (advance(at, extents, trial.is_reduced, false));
  for (const auto& [place, sum] : sums)
    write_element(trial.layouts[place.first].dtype, element(place.first, place.second),
                  {static_cast<long double>(sum % 13)});
  return buffers;
}

std::string describe(const GroupTrial& trial) {
  std::string text = fmt::format("{}  over {}", trial.text, fmt::join(trial.options.reduce_axes, ","));
  for (const auto& [dtype, shape] : trial.layouts)
    text += fmt::format("\n  {} {}", name_of(dtype), to_string(shape));
  return text;
}

}  // namespace scalarjit::test
