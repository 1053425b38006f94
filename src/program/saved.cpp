#include "program/saved.hpp"

#include <charconv>

#include "cases/case.hpp"
#include "cases/json_object.hpp"
#include "cases/kernel_json.hpp"
#include "cases/syntax.hpp"
#include "runtime/scalar_kernel.hpp"

namespace scalarjit::program {
namespace {

constexpr int fusion_format_version = 1;

// What a run gives is "#k", for its k-th extent or scalar.

CaseJson json_of(Extent extent) {
  return extent.dynamic < 0 ? CaseJson(extent.value) : CaseJson(fmt::format("#{}", extent.dynamic));
}

CaseJson json_of(const Extents& extents) {
  CaseJson list = CaseJson::array();
  for (const Extent extent : extents) list.push_back(json_of(extent));
  return list;
}

std::optional<int> position_in_run(const CaseJson& value) {
  if (!value.is_string() || !as_text(value).starts_with('#')) return {};
  const std::string text = as_text(value);
  int position = -1;
  if (std::from_chars(text.data() + 1, text.data() + text.size(), position).ptr !=
          text.data() + text.size() ||
      position < 0)
    refuse_value(value, "a number, or a position such as \"#0\"");
  return position;
}

Extent as_extent(const CaseJson& value) {
  const std::optional<int> position = position_in_run(value);
  return position ? Extent(0, *position) : Extent(as_integer(value));
}

/// Makes a reader of arrays from one of their elements.
template <class List, class Read>
auto as_list_of(Read read) {
  return [read](const CaseJson& list) {
    List items;
    read_each(list, "item ", [&](const CaseJson& item) { items.push_back(read(item)); });
    return items;
  };
}

NodeScalar as_node_scalar(const CaseJson& value) {
  const std::optional<int> position = position_in_run(value);
  return position ? NodeScalar(0, *position) : NodeScalar(as_scalar(value));
}

Result as_result(const CaseJson& value) {
  if (!value.is_array()) return {as_integer<int>(value)};
  if (value.size() != 2) refuse_value(value, "a node, or a node and the number of its result");
  return {as_integer<int>(value[0]), as_integer<int>(value[1])};
}

DType as_dtype(const CaseJson& value) { return parse_dtype(as_text(value)); }

CaseJson json_of(const ScalarKernel& kernel) {
  const ScalarKernel::State& state = ScalarKernel::State::of(kernel);
  const KernelOptions options = options_of(*state.expression, state.tuning, state.domain);
  CaseJson object;
  write_kernel(object, state.expression->text, options);
  write_tuning(object, options.tuning);
  for (const OperandKind kind : options.kinds) object["kinds"].push_back(name_of(kind));
  for (const DType dtype : options.scalars) object["scalars"].push_back(name_of(dtype));
  if (state.domain.extents) object["shape"] = *state.domain.extents;
  return object;
}

ScalarKernel kernel_from(JsonObject& object) {
  KernelOptions options;
  const std::string text = read_kernel(object, options);
  const auto as_kind = [](const CaseJson& value) { return parse_kind(as_text(value)); };
  options.kinds =
      object.optional("kinds", as_list_of<std::vector<OperandKind>>(as_kind)).value_or(options.kinds);
  options.scalars =
      object.optional("scalars", as_list_of<std::vector<DType>>(as_dtype)).value_or(options.scalars);
  const ScalarKernel kernel(text, options);
  const std::optional<std::vector<std::int64_t>> shape = object.optional("shape", as_integers);
  return shape ? kernel.with_shape(*shape) : kernel;
}

CaseJson json_of(const Operation& node) {
  CaseJson object = {{"op", sort_names[static_cast<int>(node.sort)]}};
  const NodeOptions& options = node.options;
  if (!options.name.empty()) object["name"] = options.name;
  for (const auto [from, number] : node.inputs)
    object["inputs"].push_back(number == 0 ? CaseJson(from) : CaseJson{from, number});
  if (!node.numbers.empty()) object["numbers"] = json_of(node.numbers);
  for (const DynamicLayout& layout : node.layouts) {
    object["layouts"].push_back({{"dtype", name_of(layout.dtype)},
                                 {"shape", json_of(layout.extents)},
                                 {"strides", json_of(layout.strides)},
                                 {"offset", json_of(layout.offset)}});
  }
  if (node.kernel) object["kernel"] = json_of(*node.kernel);
  for (const NodeScalar& scalar : options.scalars)
    object["scalars"].push_back(scalar.dynamic < 0 ? to_string(scalar.value)
                                                   : fmt::format("#{}", scalar.dynamic));
  for (const DType dtype : options.dtypes) object["dtypes"].push_back(name_of(dtype));
  if (options.shape) object["shape"] = json_of(*options.shape);
  if (!options.reduced.empty()) object["reduced"] = options.reduced;
  return object;
}

Operation operation_from(JsonObject& object) {
  const auto as_extents = as_list_of<Extents>(as_extent);
  Operation node;
  node.sort = object.required("op", [](const CaseJson& value) {
    const auto* const found = std::ranges::find(sort_names, as_text(value));
    if (found == std::end(sort_names)) refuse_value(value, "the name of a member of Fusion or Value");
    return static_cast<Operation::Sort>(found - std::begin(sort_names));
  });
  NodeOptions& options = node.options;
  options.name = object.optional("name", as_text).value_or("");
  node.inputs = object.optional("inputs", as_list_of<std::vector<Result>>(as_result)).value_or(node.inputs);
  node.numbers = object.optional("numbers", as_extents).value_or(node.numbers);
  object.each("layouts", "layout ", [&](JsonObject& layout) {
    node.layouts.emplace_back(layout.required("dtype", as_dtype), layout.required("shape", as_extents),
                              layout.optional("strides", as_extents).value_or(Extents()),
                              layout.optional("offset", as_extent).value_or(0));
  });
  object.nested("kernel", [&](JsonObject& kernel) { node.kernel = kernel_from(kernel); });
  options.scalars = object.optional("scalars", as_list_of<std::vector<NodeScalar>>(as_node_scalar))
                        .value_or(options.scalars);
  options.dtypes =
      object.optional("dtypes", as_list_of<std::vector<DType>>(as_dtype)).value_or(options.dtypes);
  options.shape = object.optional("shape", as_extents);
  options.reduced =
      object.optional("reduced", as_list_of<std::vector<int>>(as_integer<int>)).value_or(options.reduced);
  return node;
}

}  // namespace

std::string saved_text(const Description& description) {
  std::string text =
      fmt::format(R"({{"version":{},"extents":{},"scalars":{},"nodes":[)", fusion_format_version,
                  CaseJson(description.examples).dump(), description.scalars);
  for (const Operation& node : description.nodes)
    text += (text.back() == '[' ? "\n" : ",\n") +
            json_of(node).dump(-1, ' ', false, CaseJson::error_handler_t::replace);
  return text + "\n]}\n";
}

Description parse_saved(std::string_view text) {
  constexpr std::string_view origin = "the saved fusion";
  const CaseJson document = parse_json(text, origin);
  JsonObject object(document, origin);
  if (const int version = object.optional("version", as_integer<int>).value_or(1);
      version != fusion_format_version)
    fail(ErrorCode::invalid_argument, "{} has version {}, and this release reads {}", origin, version,
         fusion_format_version);
  Description description;
  description.examples = object.optional("extents", as_integers).value_or(description.examples);
  description.scalars = object.optional("scalars", as_integer<int>).value_or(0);
  object.required("nodes", [](const CaseJson& nodes) { return nodes.size(); });
  object.each("nodes", "node ", [&](JsonObject& node) { description.nodes.push_back(operation_from(node)); });
  object.check_other_keys("a fusion");
  return description;
}

}  // namespace scalarjit::program
