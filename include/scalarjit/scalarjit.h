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
  SJ_ERROR_INDEX = 14,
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
  SJ_C128,
  SJ_F8E8M0,
  SJ_F4E2M1X2,
  SJ_I4X2
};

typedef int32_t sj_kind;
enum {
  SJ_KIND_AUTOMATIC,
  SJ_KIND_IN,
  SJ_KIND_OUT,
  SJ_KIND_INOUT,
  SJ_KIND_RAW,
  SJ_KIND_RAW_OUT,
  SJ_KIND_INDEXED,
  SJ_KIND_INDEXED_OUT
};

typedef int32_t sj_schedule;
enum {
  SJ_SCHEDULE_NONE,
  SJ_SCHEDULE_MEMCPY,
  SJ_SCHEDULE_DIRECT,
  SJ_SCHEDULE_TILED,
  SJ_SCHEDULE_REDUCTION,
  SJ_SCHEDULE_SCAN,
  SJ_SCHEDULE_LOOPS /* The CPU's. It is reported, and cannot be asked for. */
};

typedef int32_t sj_out_of_range;
enum { SJ_OUT_OF_RANGE_STOP, SJ_OUT_OF_RANGE_REPORT };

/* A GPU's index, SJ_HOST or SJ_SIMULATOR. */
typedef int32_t sj_device;
enum { SJ_HOST = -1, SJ_SIMULATOR = -2 };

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

/* Stands alone in a list of reduced axes, for every axis of the call. */
enum { SJ_ALL_AXES = INT32_MIN };

/* In each struct of options or arguments, zero is every member's default. A release may add members at
 * the end, so start each from an initialiser, and compile again for each minor release. */
typedef struct sj_kernel_options {
  const sj_dtype* scalars;
  size_t scalar_count;
  const sj_kind* kinds;
  size_t kind_count;
  const char* preamble;
  int fast_math;
  const int64_t* reduce_axes;
  size_t reduce_axis_count;
  int batch_invariant;
  sj_out_of_range out_of_range;
  /* Overrides of the planner's choices. SJ_SCHEDULE_NONE leaves the schedule to it. */
  sj_schedule schedule;
  const int64_t* tile;
  size_t tile_rank;
  int32_t threads;
  int two_passes;
  /* Names for all the operands and scalars, in place of x0, s0, ... */
  const char* const* operand_names;
  size_t operand_name_count;
  const char* const* scalar_names;
  size_t scalar_name_count;
} sj_kernel_options;

typedef struct sj_dynamic_axis {
  int32_t axis;
  int64_t max_extent;
} sj_dynamic_axis;

typedef struct sj_overlap {
  int32_t output;
  int32_t input;
} sj_overlap;

typedef int32_t sj_stride_rule;
enum { SJ_STRIDES_DENSE, SJ_STRIDES_GIVEN };

typedef struct sj_dynamic_strides {
  int32_t operand;
  sj_stride_rule rule;
  int64_t bound;
} sj_dynamic_strides;

typedef struct sj_prepare_options {
  const sj_dynamic_axis* dynamic;
  size_t dynamic_count;
  const sj_overlap* overlap;
  size_t overlap_count;
  int32_t alignment;
  const sj_dynamic_strides* strides;
  size_t stride_count;
} sj_prepare_options;

typedef struct sj_run_arguments {
  void* const* pointers;
  size_t pointer_count;
  const sj_scalar* scalars;
  size_t scalar_count;
  const int64_t* extents;
  size_t extent_count;
  void* workspace;
  const int64_t* strides;
  size_t stride_count;
} sj_run_arguments;

/* The settings of the process. Each says which member of sj_option holds its value. Null text is empty. */
typedef int32_t sj_option_name;
enum {
  SJ_SETTING_CACHE_DIR = 1001,          /* text */
  SJ_SETTING_CACHE_MAX_MB = 1002,       /* integer */
  SJ_SETTING_LOG_LEVEL = 1003,          /* integer: an sj_log_level */
  SJ_SETTING_DUMP_DIR = 1004,           /* text */
  SJ_SETTING_NO_COMPILE = 1005,         /* integer: 0 or 1 */
  SJ_SETTING_DEPENDENT_LAUNCH = 1006,   /* integer: 0 or 1 */
  SJ_SETTING_RECORD_FILE = 1007,        /* text */
  SJ_SETTING_NVRTC = 1008,              /* text */
  SJ_SETTING_HOST_COMPILER = 1009,      /* text */
  SJ_SETTING_WEIGHTS_FILE = 1010,       /* text */
  SJ_SETTING_COMPILE_PROCESSES = 1011,  /* integer */
  SJ_SETTING_BACKGROUND_COMPILE = 1012, /* integer: 0 or 1 */
  SJ_SETTING_HOST_THREADS = 1013        /* integer */
};

/* One setting. An unknown name is refused. Of two with one name, the later holds. */
typedef struct sj_option {
  sj_option_name name;
  int64_t integer;
  const char* text;
} sj_option;

/* A character of the user's text. Lines and columns count from 1. `file` is "expression", "preamble", or the
 * name that an #include or a #line gave. */
typedef struct sj_text_place {
  const char* file;
  int32_t line;
  int32_t column;
} sj_text_place;

/* Destroying a null handle does nothing, and the accessors give 0 or null for one. No handle needs another to
 * stay alive. */
typedef struct sj_kernel sj_kernel;
typedef struct sj_op sj_op;
typedef struct sj_graph_op sj_graph_op;
typedef struct sj_inspection sj_inspection;
typedef struct sj_buffer sj_buffer;

/* What one op of sj_op_create_all is made from. */
typedef struct sj_preparation {
  const sj_kernel* kernel;
  const sj_layout* layouts;
  size_t layout_count;
  const sj_prepare_options* options;
} sj_preparation;

/* The arguments of one of the calls in a batch. */
typedef struct sj_batch_item {
  const sj_tensor* operands;
  size_t operand_count;
  const sj_scalar* scalars;
  size_t scalar_count;
} sj_batch_item;

typedef int32_t sj_counter_name;
enum {
  SJ_COUNTER_COMPILES,
  SJ_COUNTER_MEMORY_HITS,
  SJ_COUNTER_DISK_HITS,
  SJ_COUNTER_MEMCPYS,
  SJ_COUNTER_LAUNCHES
};

typedef int32_t sj_log_level;
enum { SJ_LOG_DEBUG, SJ_LOG_INFO, SJ_LOG_WARNING, SJ_LOG_ERROR, SJ_LOG_OFF };

/* Any thread may call these, with the context that was given beside them. */
typedef void (*sj_log_function)(void* context, sj_log_level level, const char* message);
/* Returns memory aligned to 256 bytes, or null. Both act in the order of the stream. */
typedef void* (*sj_allocate_function)(void* context, size_t bytes, void* stream);
typedef void (*sj_deallocate_function)(void* context, void* pointer, size_t bytes, void* stream);

/* The library's version, as in "0.3.0". */
SCALARJIT_API const char* sj_version(void);
/* The message of this thread's latest failure, valid until its next one. It is empty before the first. */
SCALARJIT_API const char* sj_last_error(void);
/* The position of the operand that it is about, or -1. */
SCALARJIT_API int32_t sj_last_error_operand(void);
/* The place in the text that it is about, or null. It is valid for as long as the message. */
SCALARJIT_API const sj_text_place* sj_last_error_place(void);
/* 0 where there is no driver. */
SCALARJIT_API int sj_cuda_device_count(void);
SCALARJIT_API sj_status sj_synchronize(sj_device device, void* stream);
/* Waits likewise. Gives SJ_ERROR_INDEX if a kernel on the device has met a coordinate out of range since the
 * last check. */
SCALARJIT_API sj_status sj_check_indices(sj_device device, void* stream);

/* Changes the settings that the list names and no others. After a failure none has changed. */
SCALARJIT_API sj_status sj_set_settings(const sj_option* changes, size_t count);
/* A text is valid until this thread's next call of this function. */
SCALARJIT_API sj_status sj_get_setting(sj_option_name name, sj_option* value);
SCALARJIT_API sj_status sj_wait_for_compiles(void);
/* A total since the process started, and 0 for a name that the library does not know. */
SCALARJIT_API uint64_t sj_counter(sj_counter_name name);
/* Null restores standard error. */
SCALARJIT_API sj_status sj_set_log_callback(sj_log_function log, void* context);
/* Two nulls restore the driver's. Memory goes back to the allocator that it came from, so the context must
 * outlive it. */
SCALARJIT_API sj_status sj_set_allocator(sj_device device, sj_allocate_function allocate,
                                         sj_deallocate_function deallocate, void* context);

/* Memory that is allocated and freed in the order of `stream`. */
SCALARJIT_API sj_status sj_buffer_create(sj_device device, size_t bytes, void* stream, sj_buffer** buffer);
SCALARJIT_API void* sj_buffer_data(const sj_buffer* buffer);
SCALARJIT_API void sj_buffer_destroy(sj_buffer* buffer);

/* Reads the text and compiles nothing. `options` may be null, here and below. */
SCALARJIT_API sj_status sj_kernel_create(const char* expression, const sj_kernel_options* options,
                                         sj_kernel** kernel);
/* A new handle for calls of this shape, which shares the text and the plans of `kernel`. */
SCALARJIT_API sj_status sj_kernel_with_shape(const sj_kernel* kernel, const int64_t* extents, size_t rank,
                                             sj_kernel** shaped);
/* The same for a kernel that reduces other axes. */
SCALARJIT_API sj_status sj_kernel_over(const sj_kernel* kernel, const int64_t* axes, size_t axis_count,
                                       sj_kernel** other);
SCALARJIT_API size_t sj_kernel_operand_count(const sj_kernel* kernel);
/* SJ_KIND_AUTOMATIC only for an operand that does not exist. */
SCALARJIT_API sj_kind sj_kernel_operand_kind(const sj_kernel* kernel, size_t operand);
/* A direct call. */
SCALARJIT_API sj_status sj_kernel_call(const sj_kernel* kernel, const sj_tensor* operands,
                                       size_t operand_count, const sj_scalar* scalars, size_t scalar_count,
                                       void* stream);
/* A direct call of each item, in few launches. `scalars` serve each item that has none. */
SCALARJIT_API sj_status sj_kernel_call_batch(const sj_kernel* kernel, const sj_batch_item* items,
                                             size_t item_count, const sj_scalar* scalars, size_t scalar_count,
                                             void* stream);
/* Starts on a direct call's best kernel in the background, unless that is ready. `is_ready` may be null. */
SCALARJIT_API sj_status sj_kernel_compile_ahead(const sj_kernel* kernel, const sj_tensor* operands,
                                                size_t operand_count, int* is_ready);
SCALARJIT_API void sj_kernel_destroy(sj_kernel* kernel);

/* Compiles and loads the kernel for these layouts. */
SCALARJIT_API sj_status sj_op_create(const sj_kernel* kernel, sj_device device, const sj_layout* layouts,
                                     size_t layout_count, const sj_prepare_options* options, sj_op** op);
/* Its pointers are the destination's and then the source's. */
SCALARJIT_API sj_status sj_op_create_copy(sj_device device, const sj_layout* destination,
                                          const sj_layout* source, const sj_prepare_options* options,
                                          sj_op** op);
/* Makes `count` ops on all cores. If any fails, all are null and the message names the first. */
SCALARJIT_API sj_status sj_op_create_all(sj_device device, const sj_preparation* preparations, size_t count,
                                         sj_op** ops);
/* A batch, whose layouts are those of one item after another. A run gives its pointers likewise, and its
 * scalars either likewise or once for all. */
SCALARJIT_API sj_status sj_op_create_batch(sj_device device, const sj_preparation* preparation, sj_op** op);
SCALARJIT_API size_t sj_op_workspace_size(const sj_op* op);
/* It does not compile, allocate or lock, except that a batch may allocate. */
SCALARJIT_API sj_status sj_op_run(const sj_op* op, const sj_run_arguments* arguments, void* stream);
SCALARJIT_API void sj_op_destroy(sj_op* op);

/* Adds nodes that do what sj_op_run would. The graph, its nodes and its instances are handles of either CUDA
 * API. */
SCALARJIT_API sj_status sj_graph_op_create(const sj_op* op, const sj_run_arguments* arguments, void* graph,
                                           void* const* dependencies, size_t dependency_count,
                                           sj_graph_op** graph_op);
/* The last of its nodes: what later work should depend on. */
SCALARJIT_API void* sj_graph_op_node(const sj_graph_op* graph_op);
/* Gives later launches of an instance of the graph other arguments. */
SCALARJIT_API sj_status sj_graph_op_update(const sj_graph_op* graph_op, void* executable,
                                           const sj_run_arguments* arguments);
/* The nodes stay in their graph. */
SCALARJIT_API void sj_graph_op_destroy(sj_graph_op* graph_op);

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
SCALARJIT_API const char* sj_inspection_ir(const sj_inspection* inspection);
/* Null past the last. */
SCALARJIT_API const char* sj_inspection_note(const sj_inspection* inspection, size_t index);
SCALARJIT_API void sj_inspection_destroy(sj_inspection* inspection);

#ifdef __cplusplus
}
#endif

#endif
