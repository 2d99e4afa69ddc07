/* SPDX-License-Identifier: MIT */
/*
 * What an expansion is written with: it computes on tensors whose shapes are known, and each step
 * becomes a plain node or, for constants, is done at once.
 *
 * The first error sticks. Every step then gives a scalar that stands for nothing, and every list
 * is empty, so an expansion checks only what it needs in order to index and divide safely.
 */
#ifndef IMPORT_ONNX_EMIT_H
#define IMPORT_ONNX_EMIT_H

#include <npu/builder.h>
#include <string.h>

#include "graph/network.h"
#include "import/onnx/proto.h"
#include "ops/geometry.h"

struct expansion {
	const struct node
		*node; /* its float16 operands are float32 by now, unless it has OP_MOVES */
	struct tensor *const *in; /* those that the row requires are there; see optional_input() */
	struct tensor **out; /* node->output_count of them; see set_output() */
	int64_t opset; /* of the operator's domain */
	int variant; /* the row's */
	int err;

	struct expander *expander;
	struct arena *arena; /* the plan's */
	bool has_fixed_inputs; /* all are constants that every plan shares */
	struct tensor failed;
};

#define COUNT_OF(type, ...) ARRAY_SIZE(((type[]){ __VA_ARGS__ }))

struct operands {
	struct tensor *const *at;
	uint32_t count;
};

#define OPERANDS(...)                                                 \
	((struct operands){ .at = (struct tensor *[]){ __VA_ARGS__ }, \
			    .count = COUNT_OF(struct tensor *, __VA_ARGS__) })
#define INTS(...) \
	((struct ints){ .at = (int64_t[]){ __VA_ARGS__ }, .count = COUNT_OF(int64_t, __VA_ARGS__) })
/* PARAMS(SET(axis, 1), SET(keep_dims, true)) */
#define PARAMS(...) ((const struct npu_param[]){ __VA_ARGS__, {} })
#define SET(key, number)                        \
	{                                       \
		.name = #key, .value = (number) \
	}

/* Errors. */

/* These give whether all is still well. */
bool expansion_note(struct expansion *x, int err);
bool expansion_fail(struct expansion *x, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The analyser does not look into a function that has variable arguments. */
static inline bool is_unmet(bool ignored)
{
	return false;
}

#define require(x, condition, ...) \
	((condition) ? !(x)->err : is_unmet(expansion_fail(x, -EINVAL, __VA_ARGS__)))
/* Its message is "... is not supported". */
#define refuse(x, format, ...) \
	expansion_fail(x, -ENOTSUP, format " is not supported", ##__VA_ARGS__)
bool require_rank(struct expansion *x, const struct tensor *tensor, uint32_t min, uint32_t max);
bool require_shape(struct expansion *x, const struct tensor *tensor, struct npu_shape shape);

/* A zeroed table of up to 2^24 elements, which lasts as long as the plan. NULL after an error. */
void *expansion_table(struct expansion *x, int64_t count, size_t element_bytes);
#define expansion_new(x, type, count) ((type *)expansion_table(x, count, sizeof(type)))

/* Operands and attributes: operands.c. */

static inline struct tensor *optional_input(const struct expansion *x, uint32_t index)
{
	return index < x->node->input_count ? x->in[index] : NULL;
}

static inline struct operands all_inputs(const struct expansion *x)
{
	return (struct operands){ .at = x->in, .count = x->node->input_count };
}

bool wants_output(const struct expansion *x, uint32_t index);
/* It does nothing for an output that the node does not have. */
void set_output(struct expansion *x, uint32_t index, struct tensor *tensor);

bool has_attribute(const struct expansion *x, const char *name);
int64_t int_attribute(const struct expansion *x, const char *name, int64_t fallback);
float float_attribute(const struct expansion *x, const char *name, float fallback);
const char *string_attribute(const struct expansion *x, const char *name, const char *fallback);
/* Empty if it is absent. */
struct ints ints_attribute(const struct expansion *x, const char *name);
/* The place of a string attribute in a list that ends with NULL; the first is the default. */
uint32_t choice_attribute(struct expansion *x, const char *name, const char *const *choices);
#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/*
 * For elements that decide a shape. If they are not known yet, the node is put off until a run, and
 * is then expanded with that input as a constant.
 */
bool require_known(struct expansion *x, const struct tensor *tensor);
struct ints known_ints(struct expansion *x, struct tensor *tensor);
/* Of a tensor of one element. */
int64_t known_int(struct expansion *x, struct tensor *tensor);
double known_number(struct expansion *x, struct tensor *tensor);
/* Whether it is a constant of one element, which is then in value. */
bool is_known_number(struct expansion *x, struct tensor *tensor, double *value);
/* A list that older opsets have as an attribute. Empty if neither is there. */
struct ints input_or_attribute(struct expansion *x, uint32_t input, const char *name);

/* These refuse what is out of range. A negative axis counts from the end. */
uint32_t checked_axis(struct expansion *x, int64_t axis, uint32_t rank);
uint32_t checked_axes(struct expansion *x, struct ints axes, uint32_t rank); /* as bits */
struct npu_shape checked_shape(struct expansion *x, struct ints dims);
#define SHAPE(x, ...) checked_shape(x, INTS(__VA_ARGS__))

static inline uint32_t rank_of(const struct tensor *tensor)
{
	return tensor->shape.rank;
}

/* A negative axis counts from the end. 1 for an axis that the tensor does not have. */
static inline int64_t dim_of(const struct tensor *tensor, int64_t axis)
{
	const uint32_t resolved = axis_resolve(axis, rank_of(tensor));

	return resolved < rank_of(tensor) ? tensor->shape.dims[resolved] : 1;
}

/* The bits of the axes [first, end). */
static inline uint32_t axis_bits(uint32_t first, uint32_t end)
{
	return first < end && end < 32 ? (1u << end) - (1u << first) : 0;
}

static inline bool is_float(const struct tensor *tensor)
{
	return type_traits(tensor->type)->is_float;
}

/* Nodes and constants: emit.c. */

/* A tensor for a node to write. It takes the type and quantisation of like. */
struct tensor *emit_tensor(struct expansion *x, const struct tensor *like);
#define OF_TYPE(element_type) (&(const struct tensor){ .type = (element_type) })

/* params may be NULL. With may_fold false, see struct expander. */
void emit_node(struct expansion *x, enum op_code code, struct operands in, struct operands out,
	       const struct npu_param *params, bool may_fold);
/* A node of one output. */
struct tensor *emit(struct expansion *x, enum op_code code, const struct tensor *like,
		    struct operands in, const struct npu_param *params);

/*
 * The elements are copied. Every plan shares a fixed constant, and so what is folded from it and
 * weights is packed only once. It stays for good, so its value must not depend on any shape.
 */
struct tensor *emit_constant(struct expansion *x, enum npu_type type, struct npu_shape shape,
			     const void *data, bool is_fixed);
/* A vector and a scalar of that type, which may depend on shapes. */
struct tensor *emit_ints(struct expansion *x, enum npu_type type, struct ints values);
struct tensor *emit_scalar(struct expansion *x, enum npu_type type, double value);
/* A fixed scalar with the type of like. */
struct tensor *emit_number(struct expansion *x, const struct tensor *like, double value);
/* 0, 1, ... count - 1 */
struct tensor *emit_iota(struct expansion *x, enum npu_type type, int64_t count);

/* The node that made the tensor, if it is of that kind; else NULL. */
const struct node *made_by(const struct tensor *tensor, enum op_code code);
/* Whether it is a constant, or will be folded to one. */
bool is_weights(const struct tensor *tensor);

/*
 * Layout: layout.c. An image is [N, C, ...] to ONNX and has its channels last for our kernels. So
 * a convolution's result is a TRANSPOSE, which the steps below read past and put after their own
 * result. The next convolution cancels it, and what nothing reads is dropped.
 */

struct tensor *emit_reshape(struct expansion *x, struct tensor *in, struct npu_shape shape);
/* Axis i of the result is axis axes.at[i] of the input. */
struct tensor *emit_transpose(struct expansion *x, struct tensor *in, struct ints axes);
struct tensor *emit_move_axis(struct expansion *x, struct tensor *in, uint32_t from, uint32_t to);
/* These take axes as bits: of the result, and of the input. */
struct tensor *emit_unsqueeze(struct expansion *x, struct tensor *in, uint32_t axes);
struct tensor *emit_squeeze(struct expansion *x, struct tensor *in, uint32_t axes);

/* Whether to_channels_last() costs nothing. */
bool is_channels_last(const struct tensor *tensor);
/* For ranks from 3. The result has rank 4 at least: [N, C, L] becomes [N, L, 1, C]. */
struct tensor *to_channels_last(struct expansion *x, struct tensor *image);
struct tensor *from_channels_last(struct expansion *x, struct tensor *stored, uint32_t rank);
/* Where to_channels_last() puts an axis of a tensor of that rank. */
uint32_t stored_axis(uint32_t axis, uint32_t rank);

/* Steps that follow the layout of their inputs: steps.c. Operands broadcast as in NumPy. */

struct tensor *emit_elementwise(struct expansion *x, enum op_code code, const struct tensor *like,
				struct operands in, const struct npu_param *params);
struct tensor *emit_unary(struct expansion *x, enum op_code code, struct tensor *in);
struct tensor *emit_binary(struct expansion *x, enum op_code code, struct tensor *a,
			   struct tensor *b);
/* The result is bool. */
struct tensor *emit_compare(struct expansion *x, enum op_code code, struct tensor *a,
			    struct tensor *b);
struct tensor *emit_select(struct expansion *x, struct tensor *condition, struct tensor *yes,
			   struct tensor *no);
struct tensor *emit_cast(struct expansion *x, struct tensor *in, enum npu_type type);

static inline struct tensor *emit_add(struct expansion *x, struct tensor *a, struct tensor *b)
{
	return emit_binary(x, OP_ADD, a, b);
}

static inline struct tensor *emit_sub(struct expansion *x, struct tensor *a, struct tensor *b)
{
	return emit_binary(x, OP_SUB, a, b);
}

static inline struct tensor *emit_mul(struct expansion *x, struct tensor *a, struct tensor *b)
{
	return emit_binary(x, OP_MUL, a, b);
}

static inline struct tensor *emit_div(struct expansion *x, struct tensor *a, struct tensor *b)
{
	return emit_binary(x, OP_DIV, a, b);
}

/* Times a fixed number; nothing for 1. */
struct tensor *emit_scaled(struct expansion *x, struct tensor *in, double factor);

/* in times the logistic function of alpha times in. */
static inline struct tensor *emit_swish(struct expansion *x, struct tensor *in, double alpha)
{
	return emit_mul(x, in, emit_unary(x, OP_LOGISTIC, emit_scaled(x, in, alpha)));
}

/* code is SUM, MEAN, REDUCE_MAX ..., and axes are bits. */
struct tensor *emit_reduce(struct expansion *x, enum op_code code, struct tensor *in, uint32_t axes,
			   bool keeps_dims);
/* SOFTMAX or LOG_SOFTMAX */
struct tensor *emit_softmax(struct expansion *x, enum op_code code, struct tensor *in,
			    uint32_t axis);
/* Each of the inputs over the root of its variance, or else of its mean square, along axes. */
struct tensor *emit_normalize(struct expansion *x, struct tensor *in, uint32_t axes, double epsilon,
			      bool subtracts_mean);

/* Elements of an axis. The caller has checked that they are there. */
struct range {
	int64_t first, count, step;
};

/* One range for each axis. */
struct tensor *emit_ranges(struct expansion *x, struct tensor *in, const struct range *ranges);
/* [first, end) of one axis; it checks that. */
struct tensor *emit_slice(struct expansion *x, struct tensor *in, uint32_t axis, int64_t first,
			  int64_t end);
struct tensor *emit_concat(struct expansion *x, struct operands in, uint32_t axis);
struct tensor *emit_broadcast(struct expansion *x, struct tensor *in, struct npu_shape shape);

static inline struct tensor *emit_zeros(struct expansion *x, const struct tensor *like,
					struct npu_shape shape)
{
	return emit_broadcast(x, emit_number(x, like, 0), shape);
}

/* amounts has how much comes before and after, for each axis in turn. value may be NULL for 0. */
struct tensor *emit_pad(struct expansion *x, struct tensor *in, const int64_t (*amounts)[2],
			struct tensor *value);
/* Negative indices count from the end. */
struct tensor *emit_gather(struct expansion *x, struct tensor *in, struct tensor *indices,
			   uint32_t axis);

/* The type of a sum of products. int16, which no file multiplies, is for exact sums of bytes. */
static inline enum npu_type sum_type(const struct tensor *factor)
{
	return factor->type == NPU_TYPE_INT16 ? NPU_TYPE_INT32 : factor->type;
}

/* NumPy's matmul: matmul.c. */
struct tensor *emit_matmul(struct expansion *x, struct tensor *a, struct tensor *b);
/* With the last two axes changed. For weights that costs a product nothing. */
struct tensor *emit_matrix_transpose(struct expansion *x, struct tensor *in);

#endif
