#include "cases/case_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cases/syntax.hpp"
#include "cases/within.hpp"
#include "compile/files.hpp"
#include "core/fail.hpp"
#include "core/scalar.hpp"
#include "core/text.hpp"

namespace scalarjit {
namespace {

using CaseJson = nlohmann::ordered_json;

constexpr int case_format_version = 1;

[[noreturn]] void refuse_value(const CaseJson& value, std::string_view wanted) {
  const std::string found = value.is_structured() ? std::string("an ") + value.type_name() : value.dump();
  fail(ErrorCode::invalid_argument, "expected {}, but found {}", wanted, found);
}

std::string as_text(const CaseJson& value) {
  if (!value.is_string()) refuse_value(value, "a string");
  return value.get<std::string>();
}

bool as_flag(const CaseJson& value) {
  if (!value.is_boolean()) refuse_value(value, "true or false");
  return value.get<bool>();
}

/// Programs that know only one kind of number write 4096.0 or 1e6.
template <class Integer = std::int64_t>
Integer as_integer(const CaseJson& value) {
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (number != std::trunc(number) || std::abs(number) > std::ldexp(1.0, 8 * sizeof(Integer) - 2)) {
    refuse_value(value, fmt::format("a {}-bit integer", 8 * sizeof(Integer)));
  }
  return value.get<Integer>();
}

/// Calls `read` on each element. An error says which, by `label` and its position.
template <class Read>
void read_each(const CaseJson& list, std::string_view label, const Read& read) {
  if (!list.is_array()) refuse_value(list, "an array");
  for (std::size_t k = 0; k < list.size(); ++k) within(fmt::format("{}{}", label, k), [&] { read(list[k]); });
}

std::vector<std::int64_t> as_integers(const CaseJson& list) {
  if (list.is_string()) return parse_integers(as_text(list));
  std::vector<std::int64_t> values;
  read_each(list, "axis ", [&](const CaseJson& value) { values.push_back(as_integer(value)); });
  return values;
}

/// What `read` makes of a key's value. A null counts as absent, and an error names the key.
template <class Read>
auto optional_key(const CaseJson& object, const char* key, const Read& read) {
  if (!object.is_object()) refuse_value(object, "an object");
  std::optional<decltype(read(object))> result;
  if (const auto found = object.find(key); found != object.end() && !found->is_null()) {
    within(fmt::format("\"{}\"", key), [&] { result = read(*found); });
  }
  return result;
}

template <class Read>
auto required_key(const CaseJson& object, const char* key, const Read& read) {
  auto result = optional_key(object, key, read);
  if (!result) fail(ErrorCode::invalid_argument, "the key \"{}\" is missing", key);
  return *std::move(result);
}

/// A key's value, or `absent` if it has none.
const CaseJson& member(const CaseJson& object, const char* key, const CaseJson& absent) {
  return object.contains(key) && !object[key].is_null() ? object[key] : absent;
}

void read_operand(const CaseJson& operand, Case& item) {
  const DType dtype = parse_dtype(required_key(operand, "dtype", as_text));
  const auto extents = optional_key(operand, "shape", as_integers).value_or(item.shape);
  const auto strides = optional_key(operand, "strides", as_integers);
  item.operands.push_back(
      {dtype, placed_shape(extents, strides, optional_key(operand, "offset", as_integer<>))});
  item.options.kinds.push_back(parse_kind(optional_key(operand, "kind", as_text).value_or("automatic")));
}

void read_scalar(const CaseJson& scalar, Case& item) {
  const auto as_scalar = [](const CaseJson& value) {
    if (value.is_structured()) refuse_value(value, "a number");
    return parse_scalar(value.is_string() ? as_text(value) : value.dump());
  };
  const DType dtype = parse_dtype(required_key(scalar, "dtype", as_text));
  const Scalar value = optional_key(scalar, "value", as_scalar).value_or(1);
  std::array<std::byte, sizeof(std::complex<double>)> trial{};
  store_scalar(value, static_cast<int>(item.scalars.size()), dtype, trial.data());
  item.options.scalars.push_back(dtype);
  item.scalars.push_back(value);
}

Tuning as_tuning(const CaseJson& object) {
  Tuning tuning;
  if (const auto name = optional_key(object, "schedule", as_text)) tuning.schedule = parse_schedule(*name);
  tuning.tile = optional_key(object, "tile", as_integers).value_or(tuning.tile);
  tuning.threads = optional_key(object, "threads", as_integer<int>).value_or(0);
  return tuning;
}

void read_launch(const CaseJson& object, Case& item) {
  const std::string launch = lower_case(optional_key(object, "launch", as_text).value_or("prepared"));
  if (launch != "direct" && launch != "prepared") {
    fail(ErrorCode::invalid_argument, "\"launch\" is '{}', but must be direct or prepared", launch);
  }
  item.direct = launch == "direct";
  item.prepare.alignment = optional_key(object, "alignment", as_integer<int>).value_or(0);
  const CaseJson none = CaseJson::array();
  read_each(member(object, "dynamic", none), "\"dynamic\" entry ", [&](const CaseJson& entry) {
    const int axis = required_key(entry, "axis", as_integer<int>);
    const std::int64_t extent = StridedShape::row_major(item.shape).extent(axis);
    item.prepare.dynamic.push_back({axis < 0 ? axis + static_cast<int>(item.shape.size()) : axis,
                                    optional_key(entry, "max_extent", as_integer<>).value_or(extent)});
  });
  read_each(member(object, "overlap", none), "\"overlap\" entry ", [&](const CaseJson& entry) {
    item.prepare.overlap.push_back(
        {required_key(entry, "output", as_integer<int>), required_key(entry, "input", as_integer<int>)});
  });
}

void read_case(const CaseJson& object, Case& item) {
  const int version = optional_key(object, "version", as_integer<int>).value_or(case_format_version);
  if (version != case_format_version) {
    fail(ErrorCode::invalid_argument, "its version is {}, and this release reads {}", version,
         case_format_version);
  }
  item.family = optional_key(object, "family", as_text).value_or("");
  item.op = optional_key(object, "op", as_text).value_or("");
  item.expression = required_key(object, "expr", as_text);
  item.options.preamble = optional_key(object, "preamble", as_text).value_or("");
  item.options.fast_math = optional_key(object, "fast_math", as_flag).value_or(false);
  item.options.tuning = optional_key(object, "tuning", as_tuning).value_or(Tuning{});
  item.shape = required_key(object, "shape", as_integers);

  const CaseJson none = CaseJson::array();
  read_each(member(object, "operands", none), "x",
            [&](const CaseJson& operand) { read_operand(operand, item); });
  if (item.operands.empty()) fail(ErrorCode::invalid_argument, "\"operands\" is missing or empty");
  read_each(member(object, "scalars", none), "s", [&](const CaseJson& scalar) { read_scalar(scalar, item); });
  read_launch(object, item);
  const std::int64_t least = least_traffic(item);  // This also checks the case, so it is never skipped.
  item.bytes = optional_key(object, "bytes", as_integer<>).value_or(least);
  if (item.bytes < 0)
    fail(ErrorCode::invalid_argument, "\"bytes\" is {}, but must not be negative", item.bytes);
}

CaseJson operand_json(const Case& item, std::size_t k) {
  const StridedShape& shape = item.operands[k].shape;
  const std::vector<std::int64_t> extents(shape.extents().begin(), shape.extents().end());
  CaseJson operand;
  if (k < item.options.kinds.size() && item.options.kinds[k] != OperandKind::automatic) {
    operand["kind"] = name_of(item.options.kinds[k]);
  }
  operand["dtype"] = name_of(item.operands[k].dtype);
  if (extents != item.shape) operand["shape"] = extents;
  operand["strides"] = std::vector<std::int64_t>(shape.strides().begin(), shape.strides().end());
  operand["offset"] = shape.offset();
  return operand;
}

}  // namespace

std::string read_whole_file(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) fail_on_file("read", path);
  std::string bytes;
  std::vector<char> block(std::size_t{1} << 20);
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()))) {
    if (count < 0) fail_on_file("read", path);
    bytes.append(block.data(), count);
  }
  return bytes;
}

std::string read_text_file(const std::string& path) {
  std::string text = read_whole_file(path);
  if (text.find('\0') != std::string::npos) {
    fail(ErrorCode::io, "{} has zero bytes, so it is UTF-16 or not text; save it as UTF-8", path);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::vector<Case> parse_cases(std::string_view text, std::string_view origin) {
  CaseJson document;
  try {
    document = CaseJson::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const CaseJson::exception& error) {
    const std::string_view message = error.what();
    fail(ErrorCode::invalid_argument, "{} is not valid JSON: {}", origin,
         message.substr(message.find(' ') + 1));
  }
  std::vector<Case> cases;
  const auto add = [&](const CaseJson& object) {
    Case& item = cases.emplace_back();
    within(fmt::format("{}: case {}", origin, cases.size()),
           [&] { item.name = required_key(object, "name", as_text); });
    within(fmt::format("{}: case '{}'", origin, item.name), [&] { read_case(object, item); });
  };
  if (!document.is_array()) {
    add(document);
    return cases;
  }
  for (const CaseJson& object : document) add(object);
  return cases;
}

std::vector<Case> read_cases(const std::string& path) { return parse_cases(read_text_file(path), path); }

std::string case_text(const Case& item) {
  CaseJson object = {{"version", case_format_version}, {"name", item.name}};
  if (!item.family.empty()) object["family"] = item.family;
  if (!item.op.empty()) object["op"] = item.op;
  object["expr"] = item.expression;
  if (!item.options.preamble.empty()) object["preamble"] = item.options.preamble;
  if (item.options.fast_math) object["fast_math"] = true;
  object["shape"] = item.shape;
  for (std::size_t k = 0; k < item.operands.size(); ++k) object["operands"].push_back(operand_json(item, k));
  for (std::size_t k = 0; k < item.scalars.size(); ++k) {
    object["scalars"].push_back(
        {{"dtype", name_of(item.options.scalars[k])}, {"value", to_string(item.scalars[k])}});
  }
  const Tuning& tuning = item.options.tuning;
  if (tuning.schedule) object["tuning"]["schedule"] = name_of(*tuning.schedule);
  if (!tuning.tile.empty()) object["tuning"]["tile"] = tuning.tile;
  if (tuning.threads != 0) object["tuning"]["threads"] = tuning.threads;
  if (item.direct) object["launch"] = "direct";
  for (const auto& [axis, extent] : item.prepare.dynamic) {
    object["dynamic"].push_back({{"axis", axis}, {"max_extent", extent}});
  }
  for (const auto& [output, input] : item.prepare.overlap) {
    object["overlap"].push_back({{"output", output}, {"input", input}});
  }
  if (item.prepare.alignment != 0) object["alignment"] = item.prepare.alignment;
  object["bytes"] = item.bytes;
  return object.dump(-1, ' ', false, CaseJson::error_handler_t::replace);
}

std::string case_file_text(const std::vector<Case>& cases) {
  std::string text = "[";
  for (const Case& item : cases) text += (text.size() == 1 ? "\n" : ",\n") + case_text(item);
  return text + "\n]\n";
}

}  // namespace scalarjit
