/* SPDX-License-Identifier: MIT */
/*
 * Checks that many operators' infer() make. Each returns 0, or a negative errno value with a
 * message that names the tensor or field.
 */
#ifndef OPS_CHECK_H
#define OPS_CHECK_H

#include "ops/op.h"

#define TYPES_8_BIT (TYPE_BIT(UINT8) | TYPE_BIT(INT8))
#define TYPES_QUANTIZED (TYPES_8_BIT | TYPE_BIT(INT16))
#define TYPES_INDEX (TYPE_BIT(INT32) | TYPE_BIT(INT64))
#define TYPES_REAL (TYPE_BIT(FLOAT32) | TYPES_QUANTIZED)
#define TYPES_NUMBER (TYPES_REAL | TYPES_INDEX)

/* types is a set of TYPE_BIT()s. */
int check_type(const struct tensor *tensor, uint32_t types);
int check_same_type(const struct tensor *tensor, const struct tensor *like);
int check_rank(const struct tensor *tensor, uint32_t min, uint32_t max);
int check_shape(const struct tensor *tensor, const struct npu_shape *shape);
int check_elements(const struct tensor *tensor, size_t count);
int check_not_empty(const struct tensor *tensor);
/* For elements that decide a shape. -EAGAIN has the planner put the node off until a run. */
int check_known(const struct tensor *tensor);
int check_range(const char *field, int64_t value, int64_t min, int64_t max);
int check_finite(const char *field, float value);

/* One positive, finite scale, and a zero point that the type can hold. */
int check_quantized(const struct tensor *tensor);
/* The same, but there may also be a scale for each index of the tensor's quantised axis. */
int check_quantized_per_axis(const struct tensor *tensor);
/* The same, or else it has blocks. */
int check_has_scales(const struct tensor *tensor);
/* Every zero point is 0. */
int check_symmetric(const struct tensor *tensor);
/* A tensor of real numbers: float32 passes, the rest is quantised, and int16 symmetrically. */
int check_real(const struct tensor *tensor);
/* For outputs whose quantisation the operator fixes. The scale may be a thousandth off. */
int check_scale_is(const struct tensor *tensor, float scale, int32_t zero_point);

/* The node's "activation" parameter is a clamp. */
int check_activation(const struct node *node);

/* NumPy's rule. result may be a or b. */
int broadcast_shapes(const struct npu_shape *a, const struct npu_shape *b,
		     struct npu_shape *result);

#endif
