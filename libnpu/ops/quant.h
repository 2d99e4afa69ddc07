/* SPDX-License-Identifier: MIT */
/* The quantised arithmetic of nodes, worked out once for every back end. */
#ifndef OPS_QUANT_H
#define OPS_QUANT_H

#include "kernels/ref/multiplier.h"
#include "ops/op.h"

/* Whether a scale is as near to 2^exponent as TFLite asks. */
bool scale_is_power_of_two(float scale, int *exponent);

/* a * b / c in floats, as TFLite has it, unless that leaves their range. */
double scale_product(float a, float b, float c);

/* The value of the node's "activation" parameter; none if it has no such parameter. */
int32_t node_activation(const struct node *node);

/*
 * Whether it has an integer output and its "float_scaling" parameter is set. It then follows ONNX:
 * scales are applied in float32, and halves round to even.
 */
bool node_has_float_scaling(const struct node *node);

/* If it has, its output and so many inputs have a scale each, with which no value overflows. */
int check_float_scaling(const struct node *node, uint32_t inputs);

/* What the node's output is clamped to: its activation, within its type's range. */
void node_clamp_int(const struct node *node, int32_t *min, int32_t *max);
void node_clamp_float(const struct node *node, float *min, float *max);

/* The tensor's element nearest to a real number, within its type's range. */
int32_t tensor_quantize(const struct tensor *tensor, float real);

/* From accumulator to output, for each weight scale of an integer convolution or dense layer. */
void node_filter_multipliers(const struct node *node, struct multiplier *multipliers);

/* Whether such a layer sums in 64 bits and scales with scale_int64(); if not, scale_int32(). */
bool node_has_wide_sums(const struct node *node);

/*
 * ADD and SUB of quantised tensors, before the output's zero point and clamp:
 * scale(scale((a - zero) << left_shift, in[0]) +- scale((b - zero) << left_shift, in[1]), out).
 */
struct add_scaling {
	int32_t left_shift;
	struct multiplier in[2];
	struct multiplier out;
};

struct add_scaling node_add_scaling(const struct node *node);

/* MUL of quantised tensors: scale((a - zero) * (b - zero), this). */
struct multiplier node_mul_multiplier(const struct node *node);

#endif
