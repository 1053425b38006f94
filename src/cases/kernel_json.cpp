#include "cases/kernel_json.hpp"

#include <vector>

#include "cases/syntax.hpp"
#include "plan/groups.hpp"

namespace scalarjit {
namespace {

std::vector<std::string> as_names(const CaseJson& list) {
  std::vector<std::string> names;
  read_each(list, "name ", [&](const CaseJson& name) { names.push_back(as_text(name)); });
  return names;
}

/// An array, one axis alone, or a string such as "0,2" or "all".
std::vector<int> as_axes(const CaseJson& value) {
  if (value.is_string()) return parse_axes(as_text(value));
  return value.is_number() ? std::vector{as_integer<int>(value)} : axes_from(as_integers(value));
}

void read_tuning(JsonObject& object, Tuning& tuning) {
  if (const auto name = object.optional("schedule", as_text)) tuning.schedule = parse_schedule(*name);
  tuning.tile = object.optional("tile", as_integers).value_or(tuning.tile);
  tuning.threads = object.optional("threads", as_integer<int>).value_or(0);
  tuning.two_passes = object.optional("two_passes", as_flag).value_or(false);
}

}  // namespace

std::string read_kernel(JsonObject& object, KernelOptions& options) {
  std::string expression = object.required("expr", as_text);
  options.preamble = object.optional("preamble", as_text).value_or("");
  options.operand_names = object.optional("operand_names", as_names).value_or(std::vector<std::string>());
  options.scalar_names = object.optional("scalar_names", as_names).value_or(std::vector<std::string>());
  options.fast_math = object.optional("fast_math", as_flag).value_or(false);
  options.reduce_axes = object.optional("reduce_axes", as_axes).value_or(std::vector<int>());
  options.batch_invariant = object.optional("batch_invariant", as_flag).value_or(false);
  const auto as_response = [](const CaseJson& value) { return parse_out_of_range(as_text(value)); };
  options.out_of_range = object.optional("out_of_range", as_response).value_or(OutOfRange::stop);
  object.nested("tuning", [&](JsonObject& tuning) { read_tuning(tuning, options.tuning); });
  return expression;
}

void write_kernel(CaseJson& object, std::string_view expression, const KernelOptions& options) {
  object["expr"] = expression;
  if (!options.preamble.empty()) object["preamble"] = options.preamble;
  if (!options.operand_names.empty()) object["operand_names"] = options.operand_names;
  if (!options.scalar_names.empty()) object["scalar_names"] = options.scalar_names;
  if (options.fast_math) object["fast_math"] = true;
  const std::vector<int>& axes = options.reduce_axes;
  if (!axes.empty()) object["reduce_axes"] = axes == std::vector{all_axes} ? CaseJson("all") : CaseJson(axes);
  if (options.batch_invariant) object["batch_invariant"] = true;
  if (options.out_of_range != OutOfRange::stop) object["out_of_range"] = name_of(options.out_of_range);
}

void write_tuning(CaseJson& object, const Tuning& tuning) {
  if (tuning.schedule) object["tuning"]["schedule"] = name_of(*tuning.schedule);
  if (!tuning.tile.empty()) object["tuning"]["tile"] = tuning.tile;
  if (tuning.threads != 0) object["tuning"]["threads"] = tuning.threads;
  if (tuning.two_passes) object["tuning"]["two_passes"] = true;
}

Scalar as_scalar(const CaseJson& value) {
  if (value.is_structured()) refuse_value(value, "a number");
  return parse_scalar(value.is_string() ? as_text(value) : value.dump());
}

}  // namespace scalarjit
