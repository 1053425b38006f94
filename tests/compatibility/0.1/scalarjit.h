#ifndef SCALARJIT_H
#define SCALARJIT_H

/* The C99 interface. Each name means what its C++ counterpart does.
 *
 * Every function is thread-safe. One that fails has written to no operand and leaves a null handle. Arrays
 * and strings are only read during the call. A stream is a cudaStream_t or a CUstream, and null is the
 * default. */

#include <stddef.h>
#include <stdint.h>

#include "scalarjit/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The values of all constants are stable, and later releases may add to them. */
typedef enum sj_status {
  SJ_OK = 0,
  SJ_ERROR_INVALID_ARGUMENT = 1,
  SJ_ERROR_SHAPE = 2,
  SJ_ERROR_TYPE = 3,
  SJ_ERROR_ALIGNMENT = 4,
  SJ_ERROR_OVERLAP = 5,
  SJ_ERROR_OVERLAP_UNDECIDED = 6,
  SJ_ERROR_LIMIT = 7,
  SJ_ERROR_COMPILE = 8,
  SJ_ERROR_CACHE_MISS = 9,
  SJ_ERROR_UNAVAILABLE = 10,
  SJ_ERROR_DRIVER = 11,
  SJ_ERROR_OUT_OF_MEMORY = 12,
  SJ_ERROR_IO = 13,
  SJ_ERROR_INTERNAL = 255
} sj_status;

typedef int32_t sj_dtype;
enum {
  SJ_BOOL,
  SJ_I8,
  SJ_I16,
  SJ_I32,
  SJ_I64,
  SJ_U8,
  SJ_U16,
  SJ_U32,
  SJ_U64,
  SJ_F16,
  SJ_BF16,
  SJ_F32,
  SJ_F64,
  SJ_F8E4M3,
  SJ_F8E5M2,
  SJ_C64,
  SJ_C128
};

typedef int32_t sj_kind;
enum { SJ_KIND_AUTOMATIC, SJ_KIND_IN, SJ_KIND_OUT, SJ_KIND_INOUT, SJ_KIND_RAW, SJ_KIND_RAW_OUT };

typedef int32_t sj_schedule;
enum { SJ_SCHEDULE_NONE, SJ_SCHEDULE_MEMCPY, SJ_SCHEDULE_DIRECT, SJ_SCHEDULE_TILED };

/* A GPU's index, or SJ_HOST. */
typedef int32_t sj_device;
enum { SJ_HOST = -1 };

/* Strides and the offset count elements. Null strides mean row-major. */
typedef struct sj_layout {
  sj_dtype dtype;
  int32_t rank;
  const int64_t* extents;
  const int64_t* strides;
  int64_t offset;
} sj_layout;

typedef struct sj_tensor {
  void* data;
  sj_device device;
  sj_layout layout;
} sj_tensor;

/* `dtype` is SJ_I64, SJ_U64, SJ_F64 or SJ_C128 and says which member is set. The value is converted to the
 * type that the kernel declares. */
typedef struct sj_scalar {
  sj_dtype dtype;
  union {
    int64_t i64;
    uint64_t u64;
    double f64;
    double c128[2];
  } value;
} sj_scalar;

/* In each struct of options or arguments, zero is every member's default. */
typedef struct sj_kernel_options {
  const sj_dtype* scalars;
  size_t scalar_count;
  const sj_kind* kinds;
  size_t kind_count;
  const char* preamble;
  int fast_math;
} sj_kernel_options;

typedef struct sj_dynamic_axis {
  int32_t axis;
  int64_t max_extent;
} sj_dynamic_axis;

typedef struct sj_overlap {
  int32_t output;
  int32_t input;
} sj_overlap;

typedef struct sj_prepare_options {
  const sj_dynamic_axis* dynamic;
  size_t dynamic_count;
  const sj_overlap* overlap;
  size_t overlap_count;
  int32_t alignment;
} sj_prepare_options;

typedef struct sj_run_arguments {
  void* const* pointers;
  size_t pointer_count;
  const sj_scalar* scalars;
  size_t scalar_count;
  const int64_t* extents;
  size_t extent_count;
  void* workspace;
} sj_run_arguments;

/* Destroying a null handle does nothing, and the accessors give 0 or null for one. No handle needs another to
 * stay alive. */
typedef struct sj_kernel sj_kernel;
typedef struct sj_op sj_op;
typedef struct sj_inspection sj_inspection;
typedef struct sj_buffer sj_buffer;

/* The library's version, as in "0.1.0". */
SCALARJIT_API const char* sj_version(void);
/* The message of this thread's latest failure, valid until its next one. It is empty before the first. */
SCALARJIT_API const char* sj_last_error(void);
/* 0 where there is no driver. */
SCALARJIT_API int sj_cuda_device_count(void);
SCALARJIT_API sj_status sj_synchronize(sj_device device, void* stream);

/* Memory that is allocated and freed in the order of `stream`. */
SCALARJIT_API sj_status sj_buffer_create(sj_device device, size_t bytes, void* stream, sj_buffer** buffer);
SCALARJIT_API void* sj_buffer_data(const sj_buffer* buffer);
SCALARJIT_API void sj_buffer_destroy(sj_buffer* buffer);

/* Reads the text and compiles nothing. `options` may be null, here and below. */
SCALARJIT_API sj_status sj_kernel_create(const char* expression, const sj_kernel_options* options,
                                         sj_kernel** kernel);
SCALARJIT_API size_t sj_kernel_operand_count(const sj_kernel* kernel);
/* SJ_KIND_AUTOMATIC only for an operand that does not exist. */
SCALARJIT_API sj_kind sj_kernel_operand_kind(const sj_kernel* kernel, size_t operand);
/* A direct call. */
SCALARJIT_API sj_status sj_kernel_call(const sj_kernel* kernel, const sj_tensor* operands,
                                       size_t operand_count, const sj_scalar* scalars, size_t scalar_count,
                                       void* stream);
SCALARJIT_API void sj_kernel_destroy(sj_kernel* kernel);

/* Compiles and loads the kernel for these layouts. */
SCALARJIT_API sj_status sj_op_create(const sj_kernel* kernel, sj_device device, const sj_layout* layouts,
                                     size_t layout_count, const sj_prepare_options* options, sj_op** op);
/* Its pointers are the destination's and then the source's. */
SCALARJIT_API sj_status sj_op_create_copy(sj_device device, const sj_layout* destination,
                                          const sj_layout* source, const sj_prepare_options* options,
                                          sj_op** op);
SCALARJIT_API size_t sj_op_workspace_size(const sj_op* op);
/* It does not compile, allocate or lock. */
SCALARJIT_API sj_status sj_op_run(const sj_op* op, const sj_run_arguments* arguments, void* stream);
SCALARJIT_API void sj_op_destroy(sj_op* op);

/* Broadcasts and converts. Between devices it waits for the stream, unless `non_blocking`. */
SCALARJIT_API sj_status sj_copy(const sj_tensor* destination, const sj_tensor* source, void* stream,
                                int non_blocking);
SCALARJIT_API sj_status sj_fill(const sj_tensor* destination, const sj_scalar* value, void* stream);

/* What sj_op_create, or else sj_kernel_call, would build for an architecture such as "sm_90". They need no
 * GPU. */
SCALARJIT_API sj_status sj_inspect(const sj_kernel* kernel, const sj_layout* layouts, size_t layout_count,
                                   const char* architecture, const sj_prepare_options* options,
                                   sj_inspection** inspection);
SCALARJIT_API sj_status sj_inspect_call(const sj_kernel* kernel, const sj_layout* layouts,
                                        size_t layout_count, const char* architecture,
                                        sj_inspection** inspection);
SCALARJIT_API sj_schedule sj_inspection_schedule(const sj_inspection* inspection);
/* These strings last as long as the inspection. */
SCALARJIT_API const char* sj_inspection_reason(const sj_inspection* inspection);
SCALARJIT_API const char* sj_inspection_signature(const sj_inspection* inspection);
SCALARJIT_API const char* sj_inspection_source(const sj_inspection* inspection);
SCALARJIT_API void sj_inspection_destroy(sj_inspection* inspection);

#ifdef __cplusplus
}
#endif

#endif
