/* SPDX-License-Identifier: MIT */
/* Errors, element types and tensor descriptions. */
#ifndef NPU_BASE_H
#define NPU_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NPU_API __attribute__((visibility("default")))

/* NPU_INIT(npu_plan_options, .threads = 2) is that struct with its size set. */
#ifndef __cplusplus
#define NPU_INIT(type, ...) ((struct type){ .size = sizeof(struct type), __VA_ARGS__ })
#else
/* In C++ it is for use in a function or class, with fields in order, and it has no address. */
/* clang-format off */
#define NPU_INIT(type, ...) ([&] {                                            \
	_Pragma("GCC diagnostic push")                                        \
	_Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")    \
	struct type npu_init = { .size = sizeof(struct type), __VA_ARGS__ };  \
	_Pragma("GCC diagnostic pop")                                         \
	return npu_init;                                                      \
}())
/* clang-format on */
#endif

/* Limits. A model past one is refused with -E2BIG. */
#define NPU_MAX_RANK 8
#define NPU_MAX_FILE_BYTES (UINT64_C(16) << 30)
#define NPU_MAX_TENSOR_BYTES INT32_MAX
#define NPU_MAX_OPERATORS (1 << 20)
#define NPU_MAX_TENSORS (1 << 22)
#define NPU_MAX_SUBGRAPHS (1 << 16)
#define NPU_MAX_NESTING 16 /* of control flow, or of composites */
#define NPU_MAX_VARIABLES 4096

enum npu_type {
	NPU_TYPE_FLOAT32 = 1,
	NPU_TYPE_FLOAT16,
	NPU_TYPE_UINT8,
	NPU_TYPE_INT8,
	NPU_TYPE_INT16,
	NPU_TYPE_INT32,
	NPU_TYPE_INT64,
	NPU_TYPE_BOOL,
	NPU_TYPE_RESOURCE, /* the handle of a resource variable */
	/*
	 * Signed. A byte holds its first element in its low bits. They are for constant weights,
	 * and any other tensor of them has no scale and can only be cast.
	 */
	NPU_TYPE_INT4,
	NPU_TYPE_INT2,
	NPU_TYPE_FLOAT64,
	NPU_TYPE_UINT16,
	NPU_TYPE_UINT32,
	NPU_TYPE_UINT64,
	NPU_TYPE_BFLOAT16,
	NPU_TYPE_COMPLEX64, /* two float32, the real part first */
	NPU_TYPE_FLOAT8_E4M3FN,
	NPU_TYPE_FLOAT8_E4M3FNUZ,
	NPU_TYPE_FLOAT8_E5M2,
	NPU_TYPE_FLOAT8_E5M2FNUZ,
	/* As int4 and int2, but unsigned. */
	NPU_TYPE_UINT4,
	NPU_TYPE_UINT2,
};

struct npu_shape {
	uint32_t rank;
	int32_t dims[NPU_MAX_RANK];
};

/* Describes a tensor to the library or to the application. Elements are dense, in C order. */
struct npu_tensor_info {
	size_t size;
	const char *name; /* as the file has it: not always valid UTF-8 */
	enum npu_type type;
	struct npu_shape shape;
	/* Bit K: the model leaves dimension K open, and shape has a default. At rank 0, its rank.
	 */
	uint32_t unknown_dims;
	uint32_t quant_count; /* 0: not quantised; 1: per tensor; more: along quant_axis */
	size_t bytes;
	const float *scales; /* real value = scale * (element - zero point) */
	const int32_t *zero_points;
	uint32_t quant_axis;
	uint32_t flags; /* NPU_TENSOR_* */
	const char *signature_name; /* of an input or output, in the model's signature; else NULL */

	/*
	 * For a builder's constant weights, in place of scales: each row along the last axis is cut
	 * into blocks of this many elements, or fewer at its end. Real value = scale * element,
	 * where an unsigned element counts from the middle of its range: 128, 8 or 2.
	 */
	uint32_t block_length;
	enum npu_type block_scale_type; /* float16 or float32 */
	const void *block_scales; /* one for each block, in C order; borrowed if the data is */

	/* Of a model's inputs and outputs. A builder ignores them. */
	const char *const *dim_names; /* NULL, or by axis: the name of an open one, or NULL */
	size_t file_index; /* its number in its subgraph of a TFLite file */
};

/* Recurrent state: kept between runs. A reset gives it its initial data, or zeros. */
#define NPU_TENSOR_STATE (1u << 0)
/* For a builder: the data is not copied, and stays unchanged while the model and its plans live. */
#define NPU_TENSOR_BORROWED (1u << 1)
/* Of an output: each run decides its shape, which npu_runner_output_info() gives. */
#define NPU_TENSOR_DYNAMIC (1u << 2)

/* Why this thread's last failed call failed. Valid until the thread's next libnpu call. */
NPU_API const char *npu_last_error(void);

/* "MAJOR.MINOR.PATCH" */
NPU_API const char *npu_version(void);

/*
 * NumPy's or ml_dtypes' name for the type ("uint8") and an element's bytes; NULL and 0 for an
 * unknown type. The size is 1 for int4 and int2, whose elements share bytes.
 */
NPU_API const char *npu_type_name(enum npu_type type);
NPU_API size_t npu_type_size(enum npu_type type);

#ifdef __cplusplus
}
#endif

#endif
