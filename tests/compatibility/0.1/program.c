/* A program of release 0.1. It has that release's header, so it calls the library as an old binary does. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scalarjit.h"

#define CHECK(holds) check(holds, __LINE__)

static void check(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "the check on line %d fails; the last error is: %s\n", line, sj_last_error());
  exit(1);
}

static const int64_t extents[] = {2, 2};
static const int64_t by_columns[] = {1, 2};
static const sj_layout layouts[] = {{SJ_F32, 2, extents, NULL, 0}, {SJ_I16, 2, extents, by_columns, 1}};
static int16_t in[] = {-1, 1, 2, 3, 4};

static void use_kernel(const sj_kernel* kernel, float* out) {
  const sj_tensor operands[] = {{out, SJ_HOST, layouts[0]}, {in, SJ_HOST, layouts[1]}};
  const sj_scalar half = {SJ_F64, {.f64 = 0.5}};
  const sj_scalar seven = {SJ_I64, {7}};
  CHECK(sj_kernel_call(kernel, operands, 2, &half, 1, NULL) == SJ_OK && out[1] == 3 && out[2] == 2);
  CHECK(sj_kernel_call(kernel, operands, 2, NULL, 0, NULL) == SJ_ERROR_INVALID_ARGUMENT);
  CHECK(sj_copy(&operands[0], &operands[1], NULL, 0) == SJ_OK && out[3] == 4);
  CHECK(sj_fill(&operands[0], &seven, NULL) == SJ_OK && out[0] == 7);

  const sj_dynamic_axis rows = {0, 2};
  const sj_prepare_options options = {&rows, 1, NULL, 0, 2};
  void* const pointers[] = {out, in};
  const int64_t one_row = 1;
  const sj_run_arguments arguments = {pointers, 2, &seven, 1, &one_row, 1, NULL};
  sj_op* op = NULL;
  CHECK(sj_op_create(kernel, SJ_HOST, layouts, 2, &options, &op) == SJ_OK && sj_op_workspace_size(op) == 0);
  CHECK(sj_op_run(op, &arguments, NULL) == SJ_OK && out[1] == 42 && out[2] == 7);
  sj_op_destroy(op);
  CHECK(sj_op_create_copy(SJ_HOST, layouts, layouts, NULL, &op) == SJ_OK);
  sj_op_destroy(op);
}

static void inspect(const sj_kernel* kernel) {
  sj_inspection* seen = NULL;
  CHECK(sj_inspect(kernel, layouts, 2, "sm_90", NULL, &seen) == SJ_OK);
  CHECK(sj_inspection_schedule(seen) == SJ_SCHEDULE_DIRECT &&
        strstr(sj_inspection_source(seen), "twice") != NULL);
  sj_inspection_destroy(seen);
  CHECK(sj_inspect_call(kernel, layouts, 2, "sm_80", &seen) == SJ_OK);
  CHECK(sj_inspection_reason(seen)[0] != '\0' && sj_inspection_signature(seen)[0] != '\0');
  sj_inspection_destroy(seen);
}

int main(void) {
  const sj_dtype scalar = SJ_F32;
  const sj_kind kinds[] = {SJ_KIND_OUT, SJ_KIND_AUTOMATIC};
  const sj_kernel_options options = {&scalar, 1, kinds, 2, "float twice(float v) { return 2 * v; }", 0};
  sj_kernel* kernel = NULL;
  sj_buffer* buffer = NULL;
  CHECK(sj_kernel_create("*x0 = (", NULL, &kernel) == SJ_ERROR_COMPILE && kernel == NULL);
  CHECK(sj_kernel_create("*x0 = twice(s0 * *x1)", &options, &kernel) == SJ_OK);
  CHECK(sj_kernel_operand_count(kernel) == 2 && sj_kernel_operand_kind(kernel, 1) == SJ_KIND_IN);
  CHECK(sj_buffer_create(SJ_HOST, 4 * sizeof(float), NULL, &buffer) == SJ_OK);
  use_kernel(kernel, sj_buffer_data(buffer));
  inspect(kernel);
  CHECK(sj_synchronize(SJ_HOST, NULL) == SJ_OK && sj_cuda_device_count() >= 0 && sj_version()[0] != '\0');
  sj_buffer_destroy(buffer);
  sj_kernel_destroy(kernel);
  return 0;
}
