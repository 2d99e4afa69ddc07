/* SPDX-License-Identifier: MIT */
/* The recurrent layers that are simpler than an LSTM. A share's items are sequences. */
#ifndef KERNELS_REF_RNN_H
#define KERNELS_REF_RNN_H

#include "kernels/fixed_point.h"
#include "kernels/ref/matvec.h"

/* The inputs of both layers. */
enum rnn_tensor {
	RNN_INPUT,
	RNN_WEIGHTS,
	RNN_STATE_WEIGHTS,
	RNN_BIAS, /* optional */
	RNN_STATE,
	RNN_TENSORS,
};

struct ref_rnn {
	size_t batches, steps, inputs, units;
	bool time_major;
	struct float_activation activation;
};

void ref_rnn(const struct ref_rnn *rnn, void *const *tensors, float *out,
	     const struct matvec_share *share);

/* Each unit has rank filters. The state and its weights hold memory steps for each filter. */
struct ref_svdf {
	size_t batches, inputs, units, rank, memory;
	struct float_activation activation;

	/* For an int8 input, which has int16 state. */
	struct multiplier to_state, to_output;
	int32_t input_zero;
	struct number_format output;
};

void ref_svdf(const struct ref_svdf *svdf, void *const *tensors, float *out,
	      const struct matvec_share *share);
void ref_integer_svdf(const struct ref_svdf *svdf, void *const *tensors, int8_t *out);

#endif
