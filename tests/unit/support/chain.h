/* SPDX-License-Identifier: MIT */
/* Builds random convolutions and elementwise operators in any type, one after another. */
#ifndef SUPPORT_CHAIN_H
#define SUPPORT_CHAIN_H

#include "sweep.h"

#define MAX_CHANNELS 320
#define MAX_UNITS 5000

/* A graph that grows at its end. Scales are chosen so that values stay near [-1, 1]. */
struct chain {
	struct net *net;
	enum npu_type type;
	int tensor;
	int32_t batches, height, width, channels;
	float scale;
	bool is_extreme; /* huge biases, and multipliers from tiny to over 1 */
	bool float_scaling;
	bool is_dynamic; /* floats with int8 weights */
};

struct filter {
	int32_t height, width, stride, dilation;
	enum npu_padding padding;
};

static const struct filter pointwise = { 1, 1, 1, 1, NPU_PADDING_VALID };

#define SCALING(chain)                                  \
	{                                               \
		"float_scaling", (chain)->float_scaling \
	}

bool one_in(int32_t odds);
bool is_8_bit(const struct chain *chain);
struct npu_tensor_info activations(struct chain *chain, struct npu_shape shape, float *scale);
struct npu_shape chain_shape(const struct chain *chain);
/* Some images are one row, as those of a 1-D convolution are. */
struct chain chain_start(int32_t most_size, int32_t channels);
void chain_apply(struct chain *chain, const char *name, struct int_list inputs,
		 const struct npu_param *params);
void chain_compare(struct chain *chain);
void chain_check(struct chain *chain);
int add_weights(struct chain *chain, struct npu_shape shape, uint32_t axis, int32_t taps);
int add_bias(struct chain *chain, int32_t channels);
/* With no groups it is depthwise. */
void add_convolution(struct chain *chain, struct filter filter, int32_t channels, int32_t groups);
struct filter random_filter(void);
int32_t random_channels(int32_t most);
/* With an operand that is whole, one pixel, one element, or broadcast along random axes. */
void add_binary(struct chain *chain);
void maybe_add_elementwise(struct chain *chain);
struct chain chain_without_int16(int32_t most_size, int32_t channels);

#endif
