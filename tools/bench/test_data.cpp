#include "bench/test_data.hpp"

#include <algorithm>
#include <bit>

#include "bench/case_kernel.hpp"
#include "bench/reference.hpp"
#include "core/dtype.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit {
namespace {

// SplitMix64 of the position.
constexpr std::string_view fill_expression = R"(
uint64_t z = (uint64_t(i) + (s0 << 40)) * 0x9E3779B97F4A7C15ULL;
z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
*x0 = ((z ^ (z >> 31)) & s1) + s2;)";

// s0 is the bits of an element, and s1 the largest magnitude that is not a NaN.
constexpr std::string_view compare_expression = R"(
const uint64_t found = *x0, expected = *x1, element = ~0ULL >> (64 - s0), magnitude = element >> 1;
for (uint64_t shift = 0; found != expected && shift < 64; shift += s0) {
  const uint64_t a = (found >> shift) & element, b = (expected >> shift) & element;
  if (a != b && ((a & magnitude) <= s1 || (b & magnitude) <= s1)) x2[0] = i + 1;
})";

// The ranges hold keys, which are in the order of the values, with all NaNs last. s0 is the bits of an
// element, s1 its sign bit, and s2 a float's largest magnitude. s3 is -2 to set the ranges, -1 to widen them,
// or the slack.
constexpr std::string_view ranges_expression = R"(
const uint64_t element = ~0ULL >> (64 - s0);
const int task = int(s3);
uint64_t lows = 0, highs = 0;
for (uint64_t shift = 0; shift < 64; shift += s0) {
  const uint64_t bits = (*x2 >> shift) & element, magnitude = bits & ~s1;
  const uint64_t key = s2 == 0 ? bits ^ s1 : magnitude > s2 ? element : bits == magnitude ? s1 + magnitude : s1 - magnitude;
  const uint64_t low = task == -2 ? key : (*x0 >> shift) & element, high = task == -2 ? key : (*x1 >> shift) & element;
  if (task >= 0 && (key < low ? low - key : key > high ? key - high : 0) > uint64_t(task)) x3[0] = i + 1;
  lows |= (task < 0 ? min(low, key) : low) << shift;
  highs |= (task < 0 ? max(high, key) : high) << shift;
}
*x0 = lows;
*x1 = highs;)";

/// For buffers of any length up to 256 GiB. A raw operand is one word.
Case case_on_words(std::string_view name, std::string_view expression, int scalars,
                   const std::vector<OperandKind>& kinds) {
  constexpr std::int64_t most_words = std::int64_t{1} << 35;
  Case item;
  item.name = name;
  item.expression = expression;
  item.options = {.scalars = std::vector(scalars, DType::u64), .kinds = kinds, .tuning = naive_tuning()};
  item.shape = {most_words};
  for (const OperandKind kind : kinds) item.operands.push_back({DType::u64, {is_raw(kind) ? 1 : most_words}});
  item.prepare = {.dynamic = {{0, most_words}}, .alignment = useful_alignment};
  return item;
}

PreparedOp prepare_on_words(Device device, const Case& item) {
  return kernel_of(item).prepare(device, item.operands, item.prepare);
}

struct FloatFormat {
  int bits;
  int mantissa;
};

/// For a complex type, the format of each part.
std::optional<FloatFormat> float_format(DType dtype) {
  switch (dtype) {
    case DType::f8e4m3: return FloatFormat{8, 3};
    case DType::f8e5m2: return FloatFormat{8, 2};
    case DType::f16: return FloatFormat{16, 10};
    case DType::bf16: return FloatFormat{16, 7};
    case DType::f32:
    case DType::c64: return FloatFormat{32, 23};
    case DType::f64:
    case DType::c128: return FloatFormat{64, 52};
    default: return std::nullopt;
  }
}

constexpr std::uint64_t low_bits(int count) { return ~std::uint64_t{0} >> (64 - count); }

std::uint64_t in_each_element(std::uint64_t value, int bits) { return low_bits(64) / low_bits(bits) * value; }

DataPattern float_pattern(FloatFormat format) {
  const std::uint64_t sign = std::uint64_t{1} << (format.bits - 1);
  const std::uint64_t bias = low_bits(format.bits - format.mantissa - 2);
  return {in_each_element(sign | low_bits(format.mantissa + 3), format.bits),
          in_each_element((bias - 4) << format.mantissa, format.bits)};
}

std::optional<std::uint64_t> fewest_raw_rows(const Call& call) {
  std::optional<std::uint64_t> fewest;
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    if (!is_raw(call.expression->kinds[k])) continue;
    const StridedShape& table = call.operands[k].shape;
    const std::uint64_t rows = table.rank() == 0 ? 1 : std::max<std::int64_t>(table.extent(0), 1);
    fewest = std::min(fewest.value_or(rows), rows);
  }
  return fewest;
}

}  // namespace

DataPattern data_pattern(const Call& call, std::size_t operand) {
  const DType dtype = call.operands[operand].dtype;
  if (moves_bits(call)) return {};
  if (const auto format = float_format(dtype)) return float_pattern(*format);
  if (dtype == DType::f8e8m0) return {in_each_element(7, 8), in_each_element(123, 8)};  // 1/16 to 8.
  if (!is_read(call.expression->kinds[operand]) || is_pair(dtype)) return {};

  const int bits = 8 * size_of(dtype);
  std::uint64_t mask = low_bits(call.expression->is_copy ? bits : std::min(bits, 15));
  if (const auto rows = fewest_raw_rows(call)) mask = (std::bit_floor(*rows) - 1) & low_bits(bits - 1);
  if (dtype == DType::boolean) mask &= 1U;
  return {in_each_element(mask, bits), 0};
}

std::vector<Case> word_cases() {
  return {case_on_words("fill", fill_expression, 3, {OperandKind::out}),
          case_on_words("compare", compare_expression, 2,
                        {OperandKind::in, OperandKind::in, OperandKind::raw_out}),
          case_on_words("ranges", ranges_expression, 4,
                        {OperandKind::inout, OperandKind::inout, OperandKind::in, OperandKind::raw_out})};
}

WordKernels::WordKernels(Device device)
    : fill_(prepare_on_words(device, word_cases()[0])),
      compare_(prepare_on_words(device, word_cases()[1])),
      ranges_(prepare_on_words(device, word_cases()[2])) {}

void WordKernels::fill(void* words, std::size_t bytes, DataPattern pattern, std::uint64_t seed,
                       Stream stream) const {
  fill_.run({{words}, {seed, pattern.mask, pattern.base}, static_cast<std::int64_t>(bytes / 8)}, stream);
}

void WordKernels::compare(void* found, void* expected, std::size_t bytes, std::optional<DType> computed,
                          void* result, Stream stream) const {
  const std::optional<FloatFormat> format = computed ? float_format(*computed) : std::nullopt;
  const int bits = format ? format->bits : 64;
  // f8e4m3 has no infinity, and one NaN of each sign.
  const std::uint64_t nans = !format ? 0 : computed == DType::f8e4m3 ? 1 : low_bits(format->mantissa);
  compare_.run(
      {{found, expected, result}, {bits, low_bits(bits - 1) - nans}, static_cast<std::int64_t>(bytes / 8)},
      stream);
}

void WordKernels::widen(const Ranges& ranges, void* values, bool is_first, Stream stream) const {
  // The result goes unused, so any word that is no other operand's will do.
  run_on_ranges(ranges, values, is_first ? -2 : -1, static_cast<std::byte*>(values) - 32, stream);
}

void WordKernels::compare(void* found, const Ranges& ranges, int slack, void* result, Stream stream) const {
  run_on_ranges(ranges, found, float_format(ranges.dtype) ? slack : 0, result, stream);
}

void WordKernels::run_on_ranges(const Ranges& ranges, void* values, int task, void* result,
                                Stream stream) const {
  const std::optional<FloatFormat> format = float_format(ranges.dtype);
  const int bits = format ? format->bits : 8 * size_of(ranges.dtype);
  const std::uint64_t sign = format || is_signed_integer(ranges.dtype) ? std::uint64_t{1} << (bits - 1) : 0;
  const std::uint64_t largest =
      !format ? 0 : sign - 1 - (ranges.dtype == DType::f8e4m3 ? 1 : low_bits(format->mantissa));
  ranges_.run({{ranges.low, ranges.high, values, result},
               {bits, sign, largest, static_cast<std::uint32_t>(task)},
               static_cast<std::int64_t>(ranges.bytes / 8)},
              stream);
}

}  // namespace scalarjit
