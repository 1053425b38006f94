#include "scalarjit/scalarjit.h"

#include "capi/handles.hpp"
#include "capi/translate.hpp"
#include "cases/within.hpp"
#include "plan/groups.hpp"
#include "runtime/allocator.hpp"
#include "runtime/batch.hpp"
#include "scalarjit/copy.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::capi {
namespace {

Preparation preparation_from(const sj_preparation& item) {
  Preparation result{required(item.kernel, "kernel").value, {}, translate(item.options)};
  for (const sj_layout& layout : array_of(item.layouts, item.layout_count, "layouts"))
    result.layouts.push_back(translate(layout));
  return result;
}

BatchItem item_from(const sj_batch_item& item) {
  const Translated operands(item.operands, item.operand_count, "operands");
  const Translated scalars(item.scalars, item.scalar_count, "scalars");
  const Span<TensorView> views = operands;
  const Span<Scalar> values = scalars;
  return {{views.begin(), views.end()}, {values.begin(), values.end()}};
}

}  // namespace

// C linkage makes these the functions that the header declares, though they do not inherit its visibility.
#pragma GCC visibility push(default)
extern "C" {

const char* sj_version() { return version(); }

const char* sj_last_error() { return last_failure().message.data(); }

int32_t sj_last_error_operand() { return last_failure().operand; }

const sj_text_place* sj_last_error_place() {
  const sj_text_place& place = last_failure().place;
  return place.file != nullptr ? &place : nullptr;
}

int sj_cuda_device_count() {
  int count = 0;
  guarded([&] { count = cuda_device_count(); });
  return count;
}

sj_status sj_synchronize(sj_device device, void* stream) {
  return guarded([&] { synchronize(device_from(device), stream_from(stream)); });
}

sj_status sj_check_indices(sj_device device, void* stream) {
  return guarded([&] { check_indices(device_from(device), stream_from(stream)); });
}

sj_status sj_buffer_create(sj_device device, size_t bytes, void* stream, sj_buffer** buffer) {
  return create(buffer, [&] { return allocate_memory(device_from(device), bytes, stream_from(stream)); });
}

void* sj_buffer_data(const sj_buffer* buffer) { return buffer != nullptr ? buffer->value.get() : nullptr; }

void sj_buffer_destroy(sj_buffer* buffer) { delete buffer; }

sj_status sj_kernel_create(const char* expression, const sj_kernel_options* options, sj_kernel** kernel) {
  return create(kernel,
                [&] { return ScalarKernel(&required(expression, "expression"), translate(options)); });
}

sj_status sj_kernel_with_shape(const sj_kernel* kernel, const int64_t* extents, size_t rank,
                               sj_kernel** shaped) {
  return create(shaped, [&] {
    return required(kernel, "kernel").value.with_shape(array_of(extents, rank, "extents"));
  });
}

sj_status sj_kernel_over(const sj_kernel* kernel, const int64_t* axes, size_t axis_count, sj_kernel** other) {
  return create(other, [&] {
    return required(kernel, "kernel").value.over(axes_from(array_of(axes, axis_count, "axes")));
  });
}

size_t sj_kernel_operand_count(const sj_kernel* kernel) {
  return kernel != nullptr ? kernel->value.kinds().size() : 0;
}

sj_kind sj_kernel_operand_kind(const sj_kernel* kernel, size_t operand) {
  if (operand >= sj_kernel_operand_count(kernel)) return SJ_KIND_AUTOMATIC;
  return static_cast<sj_kind>(kernel->value.kinds()[operand]);
}

sj_status sj_kernel_call(const sj_kernel* kernel, const sj_tensor* operands, size_t operand_count,
                         const sj_scalar* scalars, size_t scalar_count, void* stream) {
  return guarded([&] {
    required(kernel, "kernel")
        .value(Translated(operands, operand_count, "operands"), Translated(scalars, scalar_count, "scalars"),
               stream_from(stream));
  });
}

sj_status sj_kernel_call_batch(const sj_kernel* kernel, const sj_batch_item* items, size_t item_count,
                               const sj_scalar* scalars, size_t scalar_count, void* stream) {
  return guarded([&] {
    std::vector<BatchItem> translated;
    for (const sj_batch_item& item : array_of(items, item_count, "items")) {
      for_item(translated.size(), [&] { translated.push_back(item_from(item)); });
    }
    required(kernel, "kernel")
        .value.batch(translated, Translated(scalars, scalar_count, "scalars"), stream_from(stream));
  });
}

sj_status sj_kernel_compile_ahead(const sj_kernel* kernel, const sj_tensor* operands, size_t operand_count,
                                  int* is_ready) {
  return guarded([&] {
    const bool ready =
        required(kernel, "kernel").value.compile_ahead(Translated(operands, operand_count, "operands"));
    if (is_ready != nullptr) *is_ready = ready ? 1 : 0;
  });
}

void sj_kernel_destroy(sj_kernel* kernel) { delete kernel; }

sj_status sj_op_create(const sj_kernel* kernel, sj_device device, const sj_layout* layouts,
                       size_t layout_count, const sj_prepare_options* options, sj_op** op) {
  return create(op, [&] {
    const Translated operands(layouts, layout_count, "layouts");
    return required(kernel, "kernel").value.prepare(device_from(device), operands, translate(options));
  });
}

sj_status sj_op_create_copy(sj_device device, const sj_layout* destination, const sj_layout* source,
                            const sj_prepare_options* options, sj_op** op) {
  return create(op, [&] {
    return prepare_copy(device_from(device), translate(required(destination, "destination")),
                        translate(required(source, "source")), translate(options));
  });
}

sj_status sj_op_create_all(sj_device device, const sj_preparation* preparations, size_t count, sj_op** ops) {
  return guarded([&] {
    if (count > 0) std::fill_n(&required(ops, "ops"), count, nullptr);
    std::vector<Preparation> translated;
    for (const sj_preparation& item : array_of(preparations, count, "preparations")) {
      translated.push_back(
          within(fmt::format("op {}", translated.size()), [&] { return preparation_from(item); }));
    }
    std::vector<std::unique_ptr<sj_op>> made;
    for (PreparedOp& op : prepare_all(device_from(device), translated))
      made.push_back(std::make_unique<sj_op>(sj_op{std::move(op)}));
    for (std::size_t k = 0; k < count; ++k) ops[k] = made[k].release();
  });
}

sj_status sj_op_create_batch(sj_device device, const sj_preparation* preparation, sj_op** op) {
  return create(op, [&] {
    const Preparation flat = preparation_from(required(preparation, "preparation"));
    const std::size_t operands = std::max<std::size_t>(flat.kernel.kinds().size(), 1);
    std::vector<std::vector<Layout>> items((flat.layouts.size() + operands - 1) / operands);
    for (std::size_t k = 0; k < flat.layouts.size(); ++k) items[k / operands].push_back(flat.layouts[k]);
    return flat.kernel.prepare_batch(device_from(device), items, flat.options);
  });
}

size_t sj_op_workspace_size(const sj_op* op) { return op != nullptr ? op->value.workspace_size() : 0; }

sj_status sj_op_run(const sj_op* op, const sj_run_arguments* arguments, void* stream) {
  return guarded([&] { required(op, "op").value.run(TranslatedRun(arguments), stream_from(stream)); });
}

void sj_op_destroy(sj_op* op) { delete op; }

sj_status sj_copy(const sj_tensor* destination, const sj_tensor* source, void* stream, int non_blocking) {
  return guarded([&] {
    copy_(translate(required(destination, "destination")), translate(required(source, "source")),
          stream_from(stream), non_blocking != 0);
  });
}

sj_status sj_fill(const sj_tensor* destination, const sj_scalar* value, void* stream) {
  return guarded([&] {
    fill(translate(required(destination, "destination")), translate(required(value, "value")),
         stream_from(stream));
  });
}

sj_status sj_inspect(const sj_kernel* kernel, const sj_layout* layouts, size_t layout_count,
                     const char* architecture, const sj_prepare_options* options,
                     sj_inspection** inspection) {
  return create(inspection, [&] {
    const Translated operands(layouts, layout_count, "layouts");
    const std::string_view target = &required(architecture, "architecture");
    return required(kernel, "kernel").value.inspect(operands, target, translate(options));
  });
}

sj_status sj_inspect_call(const sj_kernel* kernel, const sj_layout* layouts, size_t layout_count,
                          const char* architecture, sj_inspection** inspection) {
  return create(inspection, [&] {
    const Translated operands(layouts, layout_count, "layouts");
    return required(kernel, "kernel").value.inspect_call(operands, &required(architecture, "architecture"));
  });
}

sj_schedule sj_inspection_schedule(const sj_inspection* inspection) {
  return static_cast<sj_schedule>(inspection != nullptr ? inspection->value.schedule : Schedule::none);
}

const char* sj_inspection_reason(const sj_inspection* inspection) {
  return inspection != nullptr ? inspection->value.reason.c_str() : nullptr;
}

const char* sj_inspection_signature(const sj_inspection* inspection) {
  return inspection != nullptr ? inspection->value.signature.c_str() : nullptr;
}

const char* sj_inspection_source(const sj_inspection* inspection) {
  return inspection != nullptr ? inspection->value.source.c_str() : nullptr;
}

const char* sj_inspection_ir(const sj_inspection* inspection) {
  return inspection != nullptr ? inspection->value.ir.c_str() : nullptr;
}

const char* sj_inspection_note(const sj_inspection* inspection, size_t index) {
  if (inspection == nullptr || index >= inspection->value.notes.size()) return nullptr;
  return inspection->value.notes[index].c_str();
}

void sj_inspection_destroy(sj_inspection* inspection) { delete inspection; }

}  // extern "C"
#pragma GCC visibility pop
}  // namespace scalarjit::capi
