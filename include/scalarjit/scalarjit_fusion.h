#ifndef SCALARJIT_FUSION_H
#define SCALARJIT_FUSION_H

/* Fusion in C99, by the rules of scalarjit.h. One thread at a time may add to a fusion. */

#include "scalarjit/scalarjit.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sj_fusion sj_fusion;
typedef struct sj_program sj_program;

/* A number, as in {4096}, or else what sj_fusion_extent gave. */
typedef struct sj_extent {
  int64_t value;
  int32_t dynamic;
} sj_extent;

/* A number, or else what sj_fusion_scalar gave. */
typedef struct sj_node_scalar {
  sj_scalar value;
  int32_t dynamic;
} sj_node_scalar;

/* Null strides mean row-major. */
typedef struct sj_dynamic_layout {
  sj_dtype dtype;
  size_t rank;
  const sj_extent* extents;
  const sj_extent* strides;
  sj_extent offset;
} sj_dynamic_layout;

/* One of a node's results. */
typedef struct sj_value {
  int32_t node;
  int32_t result;
} sj_value;

/* The members of Fusion and Value, each with what it takes of an sj_node besides its inputs. */
typedef int32_t sj_node_op;
enum {
  SJ_NODE_INPUT,      /* a layout */
  SJ_NODE_CALL,       /* the kernel, and any of the scalars, dtypes, shape and reduced */
  SJ_NODE_CONCAT,     /* the number: axis */
  SJ_NODE_STORE,      /* a layout */
  SJ_NODE_EXTERNAL,   /* the function, and a layout for each result */
  SJ_NODE_OUTPUT,     /* a layout, or none */
  SJ_NODE_UPDATE,     /* nothing */
  SJ_NODE_SLICE,      /* the numbers: axis, start, stop, step */
  SJ_NODE_INDEX,      /* axis, position */
  SJ_NODE_FLIP,       /* axis */
  SJ_NODE_PERMUTE,    /* the order */
  SJ_NODE_BROADCAST,  /* the extents */
  SJ_NODE_REPEAT,     /* axis, count */
  SJ_NODE_RESHAPE,    /* the extents */
  SJ_NODE_AS_STRIDED, /* a layout */
  SJ_NODE_PAD         /* the numbers before each axis and then those after, and the fill as a scalar */
};

/* Anything but 0 ends the run with an error. */
typedef int (*sj_external_function)(void* context, const sj_tensor* inputs, size_t input_count,
                                    const sj_tensor* results, size_t result_count, void* stream);

typedef struct sj_node {
  sj_node_op op;
  const char* name;
  const sj_value* inputs;
  size_t input_count;
  const sj_extent* numbers;
  size_t number_count;
  const sj_dynamic_layout* layouts;
  size_t layout_count;
  const sj_kernel* kernel;
  const sj_node_scalar* scalars;
  size_t scalar_count;
  const sj_dtype* dtypes;
  size_t dtype_count;
  const sj_extent* shape;
  size_t rank;
  const int32_t* reduced;
  size_t reduced_count;
  sj_external_function external;
  void* context;
} sj_node;

typedef struct sj_program_options {
  int32_t alignment;
} sj_program_options;

SCALARJIT_API sj_status sj_fusion_create(sj_fusion** fusion);
SCALARJIT_API sj_status sj_fusion_extent(sj_fusion* fusion, int64_t example, sj_extent* extent);
SCALARJIT_API sj_status sj_fusion_scalar(sj_fusion* fusion, sj_node_scalar* scalar);
/* Gives the node's first result, unless `value` is null. */
SCALARJIT_API sj_status sj_fusion_add(sj_fusion* fusion, const sj_node* node, sj_value* value);
/* This text and the explanation below are valid until this thread's next call of the same function. */
SCALARJIT_API sj_status sj_fusion_save(const sj_fusion* fusion, const char** text);
SCALARJIT_API void sj_fusion_destroy(sj_fusion* fusion);

SCALARJIT_API sj_status sj_program_create(const sj_fusion* fusion, sj_device device,
                                          const sj_program_options* options, sj_program** program);
SCALARJIT_API sj_status sj_program_workspace_size(const sj_program* program, const int64_t* extents,
                                                  size_t extent_count, size_t* bytes);
SCALARJIT_API sj_status sj_program_run(const sj_program* program, const sj_run_arguments* arguments,
                                       void* stream);
SCALARJIT_API sj_status sj_program_explain(const sj_program* program, const char** text);
SCALARJIT_API void sj_program_destroy(sj_program* program);

#ifdef __cplusplus
}
#endif

#endif
