#include "cases/case_file.hpp"

#include <fmt/format.h>

#include <array>

#include "cases/json_object.hpp"
#include "cases/kernel_json.hpp"
#include "cases/syntax.hpp"
#include "cases/within.hpp"
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/scalar.hpp"
#include "core/text.hpp"

namespace scalarjit {
namespace {

constexpr int case_format_version = 1;

IndexValues read_values(JsonObject& object, const Layout& layout) {
  const IndexValues values{object.required("below", as_integer<>),
                           object.optional("distinct", as_flag).value_or(false)};
  const bool is_signed = is_signed_integer(layout.dtype);
  if (!is_signed && !is_unsigned_integer(layout.dtype))
    fail(ErrorCode::type, "they are for an integer operand, and this is {}", name_of(layout.dtype));
  const std::int64_t most = std::int64_t{1} << std::min(62, 8 * size_of(layout.dtype) - (is_signed ? 1 : 0));
  const std::int64_t least = values.distinct ? std::max<std::int64_t>(distinct_elements(layout.shape), 1) : 1;
  if (values.below < least || values.below > most) {
    fail(ErrorCode::invalid_argument,
         "\"below\" is {}, but must be at least {} to give every element a value, and at most {} to fit {}",
         values.below, least, most, name_of(layout.dtype));
  }
  return values;
}

void read_operand(JsonObject& operand, Case& item) {
  const DType dtype = parse_dtype(operand.required("dtype", as_text));
  const auto extents = operand.optional("shape", as_integers).value_or(item.shape);
  const auto strides = operand.optional("strides", as_integers);
  item.operands.push_back({dtype, placed_shape(extents, strides, operand.optional("offset", as_integer<>))});
  item.options.kinds.push_back(parse_kind(operand.optional("kind", as_text).value_or("automatic")));
  operand.nested("values", [&](JsonObject& values) {
    item.values[item.operands.size() - 1] = read_values(values, item.operands.back());
  });
}

void read_scalar(JsonObject& scalar, Case& item) {
  const DType dtype = parse_dtype(scalar.required("dtype", as_text));
  const Scalar value = scalar.optional("value", as_scalar).value_or(1);
  std::array<std::byte, sizeof(std::complex<double>)> trial{};
  const std::size_t k = item.scalars.size();
  const std::vector<std::string>& names = item.options.scalar_names;
  store_scalar(value, k < names.size() ? names[k] : fmt::format("s{}", k), dtype, trial.data());
  item.options.scalars.push_back(dtype);
  item.scalars.push_back(value);
}

void read_launch(JsonObject& object, Case& item) {
  const std::string launch = lower_case(object.optional("launch", as_text).value_or("prepared"));
  if (launch != "direct" && launch != "prepared") {
    fail(ErrorCode::invalid_argument, "\"launch\" is '{}', but must be direct or prepared", launch);
  }
  item.direct = launch == "direct";
  const int batch = object.optional("batch", as_integer<int>).value_or(0);
  if (batch < 0) fail(ErrorCode::invalid_argument, "\"batch\" is {}, but must not be negative", batch);
  item.batch = batch;
  item.prepare.alignment = object.optional("alignment", as_integer<int>).value_or(0);
  object.each("dynamic", "\"dynamic\" entry ", [&](JsonObject& entry) {
    const int axis = entry.required("axis", as_integer<int>);
    const std::int64_t extent = StridedShape::row_major(item.shape).extent(axis);
    item.prepare.dynamic.push_back({axis < 0 ? axis + static_cast<int>(item.shape.size()) : axis,
                                    entry.optional("max_extent", as_integer<>).value_or(extent)});
  });
  object.each("dynamic_strides", "\"dynamic_strides\" entry ", [&](JsonObject& entry) {
    const std::string rule = lower_case(entry.optional("rule", as_text).value_or("dense"));
    if (rule != "dense" && rule != "given")
      fail(ErrorCode::invalid_argument, "\"rule\" is '{}', but must be dense or given", rule);
    item.prepare.strides.push_back({entry.required("operand", as_integer<int>),
                                    rule == "dense" ? StrideRule::dense : StrideRule::given,
                                    entry.optional("bound", as_integer<>).value_or(0)});
  });
  object.each("overlap", "\"overlap\" entry ", [&](JsonObject& entry) {
    item.prepare.overlap.push_back(
        {entry.required("output", as_integer<int>), entry.required("input", as_integer<int>)});
  });
}

void read_case(JsonObject& object, Case& item) {
  const int version = object.optional("version", as_integer<int>).value_or(case_format_version);
  if (version != case_format_version) {
    fail(ErrorCode::invalid_argument, "its version is {}, and this release reads {}", version,
         case_format_version);
  }
  item.family = object.optional("family", as_text).value_or("");
  item.op = object.optional("op", as_text).value_or("");
  item.expression = read_kernel(object, item.options);
  item.shape = object.required("shape", as_integers);

  object.each("operands", "x", [&](JsonObject& operand) { read_operand(operand, item); });
  if (item.operands.empty()) fail(ErrorCode::invalid_argument, "\"operands\" is missing or empty");
  object.each("scalars", "s", [&](JsonObject& scalar) { read_scalar(scalar, item); });
  read_launch(object, item);
  const std::optional<std::int64_t> bytes = object.optional("bytes", as_integer<>);
  object.check_other_keys("a case");
  item.bytes = bytes.value_or(least_traffic(item));  // This also checks the case.
  for (const auto& [k, values] : item.values) {
    if (is_written(call_of(item).expression->kinds[k]))
      fail_for(k, ErrorCode::invalid_argument,
               "{} has \"values\", which are for an operand that is only read", item.name_of(k));
  }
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
  if (const auto found = item.values.find(k); found != item.values.end()) {
    operand["values"] = {{"below", found->second.below}, {"distinct", found->second.distinct}};
  }
  return operand;
}

}  // namespace

std::vector<Case> parse_cases(std::string_view text, std::string_view origin) {
  const CaseJson document = parse_json(text, origin);
  std::vector<Case> cases;
  const auto add = [&](const CaseJson& value) {
    Case& item = cases.emplace_back();
    const std::string place = fmt::format("{}: case {}", origin, cases.size());
    JsonObject object = within(place, [&] { return JsonObject(value, origin); });
    item.name = within(place, [&] { return object.required("name", as_text); });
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
  write_kernel(object, item.expression, item.options);
  object["shape"] = item.shape;
  for (std::size_t k = 0; k < item.operands.size(); ++k) object["operands"].push_back(operand_json(item, k));
  for (std::size_t k = 0; k < item.scalars.size(); ++k) {
    object["scalars"].push_back(
        {{"dtype", name_of(item.options.scalars[k])}, {"value", to_string(item.scalars[k])}});
  }
  write_tuning(object, item.options.tuning);
  if (item.direct) object["launch"] = "direct";
  if (item.batch != 0) object["batch"] = item.batch;
  for (const auto& [axis, extent] : item.prepare.dynamic) {
    object["dynamic"].push_back({{"axis", axis}, {"max_extent", extent}});
  }
  for (const auto& [operand, rule, bound] : item.prepare.strides) {
    object["dynamic_strides"].push_back(
        {{"operand", operand}, {"rule", rule == StrideRule::dense ? "dense" : "given"}, {"bound", bound}});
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
