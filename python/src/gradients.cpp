#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "core/kinds.hpp"
#include "expression/specialize.hpp"
#include "gradient/gradient.hpp"
#include "kernel.hpp"
#include "plan/shapes.hpp"

// What a Function asks of its kernel's IR. A set of operands or of axes is a mask.

namespace scalarjit::python {
namespace {

analysis::CallAxes stated_axes_of(nb::handle definition, int rank) {
  return {rank, reduced_axes_of(reduce_axes_from(definition.attr("reduce_axes")),
                                std::vector<std::int64_t>(rank, 2))};
}

/// From a _derived.Pattern.
nb::list derive_stages(nb::handle definition, nb::handle pattern) {
  std::vector<DType> dtypes;
  for (const nb::handle name : pattern.attr("dtypes"))
    dtypes.push_back(parse_dtype(nb::cast<std::string_view>(name)));
  const auto mask = [&](const char* name) { return nb::cast<std::uint32_t>(pattern.attr(name)); };
  const int rank = nb::cast<int>(pattern.attr("rank"));
  gradient::Request request{.program = typed_program(*expression_of(definition), dtypes, rank),
                            .axes = stated_axes_of(definition, rank),
                            .empty_axes = mask("empty_axes"),
                            .given = mask("given"),
                            .wanted = mask("wanted"),
                            .saves = nb::cast<bool>(pattern.attr("saves"))};
  request.axes.of_operands = nb::cast<std::vector<std::uint32_t>>(pattern.attr("operand_axes"));
  request.axes.of_one = request.axes.all() & ~mask("long_axes");

  constexpr std::array roles = {"value", "scalar", "gradient", "temporary", "saved"};
  nb::list stages;
  for (const gradient::Stage& stage : gradient::derive(request)) {
    nb::list parameters;
    for (const auto& [role, number, name, type, kind] : stage.parameters)
      parameters.append(nb::make_tuple(roles.at(static_cast<std::size_t>(role)), number, name, name_of(type),
                                       is_written(kind), is_indexed(kind)));
    stages.append(nb::make_tuple(stage.text, parameters));
  }
  return stages;
}

std::uint32_t tied_axes(nb::handle definition, int rank) {
  const std::shared_ptr<const Expression> text = expression_of(definition);
  const analysis::CallAxes axes = stated_axes_of(definition, rank);
  const Inputs& uses = text->uses;
  const bool sees_all =
      uses.uses_flat_index || uses.uses_any_axis || uses.uses_extents || written_tables(text->program) != 0;
  return sees_all ? axes.all() : uses.coordinates | collected_axes(text->program, axes).any;
}

}  // namespace

void bind_gradients(nb::module_& core) {
  core.def("derive", derive_stages);
  core.def("tied_axes", tied_axes);
}

}  // namespace scalarjit::python
