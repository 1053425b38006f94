/* Prepares y = a * x + bias for any number of rows, runs it on some of them, and checks the result. */

#include <scalarjit/scalarjit.h>
#include <stdio.h>
#include <stdlib.h>

enum { max_rows = 8, columns = 4 };

static void check(sj_status status) {
  if (status == SJ_OK) return;
  fprintf(stderr, "%s\n", sj_last_error());
  exit(1);
}

int main(void) {
  const sj_device device = sj_cuda_device_count() > 0 ? 0 : SJ_HOST;
  const int64_t extents[] = {max_rows, columns};
  const sj_layout matrix = {.dtype = SJ_F32, .rank = 2, .extents = extents};
  const sj_layout last_row = {
      .dtype = SJ_F32, .rank = 1, .extents = &extents[1], .offset = (max_rows - 1) * columns};

  const sj_dtype scalar_type = SJ_F32;
  const sj_kernel_options kernel_options = {.scalars = &scalar_type, .scalar_count = 1};
  sj_kernel* kernel;
  check(sj_kernel_create("*x0 = s0 * *x1 + *x2", &kernel_options, &kernel));

  const sj_layout layouts[] = {matrix, matrix, last_row};
  const sj_dynamic_axis batch = {.axis = 0, .max_extent = max_rows};
  const sj_prepare_options prepare_options = {.dynamic = &batch, .dynamic_count = 1};
  sj_op* op;
  check(sj_op_create(kernel, device, layouts, 3, &prepare_options, &op));
  sj_kernel_destroy(kernel);

  float values[max_rows * columns];
  for (int k = 0; k < max_rows * columns; ++k) values[k] = (float)k;
  sj_buffer* buffer;
  check(sj_buffer_create(device, sizeof values, NULL, &buffer));
  const sj_tensor on_host = {values, SJ_HOST, matrix};
  const sj_tensor on_device = {sj_buffer_data(buffer), device, matrix};
  check(sj_copy(&on_device, &on_host, NULL, 0));

  /* In place on the first five rows, with the last row as the bias. */
  void* const pointers[] = {on_device.data, on_device.data, on_device.data};
  const sj_scalar factor = {SJ_F64, {.f64 = 2}};
  const int64_t rows = 5;
  const sj_run_arguments arguments = {.pointers = pointers,
                                      .pointer_count = 3,
                                      .scalars = &factor,
                                      .scalar_count = 1,
                                      .extents = &rows,
                                      .extent_count = 1};
  check(sj_op_run(op, &arguments, NULL));
  check(sj_copy(&on_host, &on_device, NULL, 0));
  sj_buffer_destroy(buffer);
  sj_op_destroy(op);

  int wrong = 0;
  for (int k = 0; k < max_rows * columns; ++k) {
    wrong += values[k] != (float)(k < rows * columns ? 2 * k + last_row.offset + k % columns : k);
  }
  printf("scalarjit %s on %s: %d wrong\n", sj_version(), device == SJ_HOST ? "the host" : "a GPU", wrong);
  return wrong != 0;
}
