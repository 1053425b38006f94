#include <string>
#include <vector>

#include "capi/handles.hpp"
#include "program/maker.hpp"

namespace scalarjit::capi {
namespace {

using Maker = Value::Maker;

static_assert(SJ_NODE_PAD == static_cast<int>(program::Operation::Sort::pad));

Extents extents_from(const sj_extent* extents, std::size_t count, std::string_view name) {
  Extents own;
  for (const sj_extent& extent : array_of(extents, count, name))
    own.emplace_back(extent.value, extent.dynamic - 1);
  return own;
}

DynamicLayout layout_from(const sj_dynamic_layout& layout) {
  return {dtype_from(layout.dtype),
          extents_from(layout.extents, layout.rank, "extents"),
          extents_from(layout.strides, layout.strides == nullptr ? 0 : layout.rank, "strides"),
          {layout.offset.value, layout.offset.dynamic - 1}};
}

program::Operation operation_from(const sj_node& node) {
  if (node.op < 0 || node.op >= std::ssize(program::sort_names))
    fail(ErrorCode::invalid_argument, "{} is not the number of a sort of node", node.op);
  program::Operation own{.sort = static_cast<program::Operation::Sort>(node.op),
                         .numbers = extents_from(node.numbers, node.number_count, "numbers")};
  for (const sj_value& value : array_of(node.inputs, node.input_count, "inputs"))
    own.inputs.push_back({value.node, value.result});
  for (const sj_dynamic_layout& layout : array_of(node.layouts, node.layout_count, "layouts"))
    own.layouts.push_back(layout_from(layout));
  NodeOptions& options = own.options;
  for (const sj_node_scalar& scalar : array_of(node.scalars, node.scalar_count, "scalars"))
    options.scalars.emplace_back(scalar.dynamic > 0 ? Scalar(0) : translate(scalar.value),
                                 scalar.dynamic - 1);
  for (const sj_dtype dtype : array_of(node.dtypes, node.dtype_count, "dtypes"))
    options.dtypes.push_back(dtype_from(dtype));
  if (node.shape != nullptr) options.shape = extents_from(node.shape, node.rank, "shape");
  for (const std::int32_t result : array_of(node.reduced, node.reduced_count, "reduced"))
    options.reduced.push_back(result);
  if (node.name != nullptr) options.name = node.name;
  if (node.kernel != nullptr) own.kernel = node.kernel->value;
  return own;
}

External step_from(sj_external_function function, void* context) {
  return [function, context](Span<TensorView> inputs, Span<TensorView> results, Stream stream) {
    std::vector<sj_tensor> tensors;
    for (const Span<TensorView> views : {inputs, results}) {
      for (const TensorView& view : views) {
        const StridedShape& shape = view.shape;
        tensors.push_back({view.data,
                           view.device.number(),
                           {static_cast<sj_dtype>(view.dtype), shape.rank(), shape.extents().data(),
                            shape.strides().data(), shape.offset()}});
      }
    }
    if (const int status = function(context, tensors.data(), inputs.size(), tensors.data() + inputs.size(),
                                    results.size(), stream.handle());
        status != 0)
      fail(ErrorCode::invalid_argument, "an external step gave the status {}", status);
  };
}

/// Keeps a text until this thread's next.
sj_status give_text(const char** text, const auto& make) {
  return guarded([&] {
    thread_local std::string latest;
    required(text, "text") = nullptr;
    latest = make();
    *text = latest.c_str();
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

sj_status sj_fusion_create(sj_fusion** fusion) {
  return create(fusion, [] { return Fusion(); });
}

sj_status sj_fusion_extent(sj_fusion* fusion, int64_t example, sj_extent* extent) {
  return guarded([&] {
    sj_extent& own = required(extent, "extent");
    own = {example, required(fusion, "fusion").value.extent(example).dynamic + 1};
  });
}

sj_status sj_fusion_scalar(sj_fusion* fusion, sj_node_scalar* scalar) {
  return guarded([&] {
    sj_node_scalar& own = required(scalar, "scalar");
    own = {{}, required(fusion, "fusion").value.scalar().dynamic + 1};
  });
}

sj_status sj_fusion_add(sj_fusion* fusion, const sj_node* node, sj_value* value) {
  return guarded([&] {
    program::Operation operation = operation_from(required(node, "node"));
    if (node->external != nullptr) operation.step = step_from(node->external, node->context);
    const Value added = Maker::add(Maker::of(required(fusion, "fusion").value), std::move(operation), {});
    if (value != nullptr) *value = {Maker::result_of(added).node, 0};
  });
}

sj_status sj_fusion_save(const sj_fusion* fusion, const char** text) {
  return give_text(text, [&] { return required(fusion, "fusion").value.save(); });
}

void sj_fusion_destroy(sj_fusion* fusion) { delete fusion; }

sj_status sj_program_create(const sj_fusion* fusion, sj_device device, const sj_program_options* options,
                            sj_program** program) {
  return create(program, [&] {
    return required(fusion, "fusion")
        .value.compile(device_from(device), {options == nullptr ? 0 : options->alignment});
  });
}

sj_status sj_program_workspace_size(const sj_program* program, const int64_t* extents, size_t extent_count,
                                    size_t* bytes) {
  return guarded([&] {
    required(bytes, "bytes") =
        required(program, "program").value.workspace_size(array_of(extents, extent_count, "extents"));
  });
}

sj_status sj_program_run(const sj_program* program, const sj_run_arguments* arguments, void* stream) {
  return guarded(
      [&] { required(program, "program").value.run(TranslatedRun(arguments), stream_from(stream)); });
}

sj_status sj_program_explain(const sj_program* program, const char** text) {
  return give_text(text, [&] { return required(program, "program").value.explain(); });
}

void sj_program_destroy(sj_program* program) { delete program; }

}  // extern "C"
#pragma GCC visibility pop
}  // namespace scalarjit::capi
