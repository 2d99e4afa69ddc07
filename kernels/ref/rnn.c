// SPDX-License-Identifier: MIT
#include "kernels/ref/rnn.h"

#include <string.h>

#include "kernels/ref/fixed_math.h"

void ref_rnn(const struct ref_rnn *rnn, void *const *tensors, float *out,
	     const struct matvec_share *share)
{
	const float *in = tensors[RNN_INPUT];
	const size_t units = rnn->units;

	for (size_t batch = share->first; batch < share->end; batch++) {
		float *state = (float *)tensors[RNN_STATE] + batch * units;

		for (size_t step = 0; step < rnn->steps; step++) {
			size_t row = rnn->time_major ? step * rnn->batches + batch :
						       batch * rnn->steps + step;
			float *sums = out + row * units;

			sums_start(sums, tensors[RNN_BIAS], units);
			share->matvec(sums, tensors[RNN_WEIGHTS], in + row * rnn->inputs, units,
				      rnn->inputs);
			share->matvec(sums, tensors[RNN_STATE_WEIGHTS], state, units, units);
			sums_activate(sums, &rnn->activation, units);
			memcpy(state, sums, units * sizeof(float));
		}
	}
}

void ref_svdf(const struct ref_svdf *svdf, void *const *tensors, float *out,
	      const struct matvec_share *share)
{
	const float *weights = tensors[RNN_WEIGHTS], *state_weights = tensors[RNN_STATE_WEIGHTS];
	const size_t filters = svdf->units * svdf->rank, depth = svdf->rank * svdf->memory;

	for (size_t batch = share->first; batch < share->end; batch++) {
		const float *in = (const float *)tensors[RNN_INPUT] + batch * svdf->inputs;
		float *state = (float *)tensors[RNN_STATE] + batch * filters * svdf->memory;
		float *sums = out + batch * svdf->units;

		memmove(state, state + 1, (filters * svdf->memory - 1) * sizeof(*state));
		for (size_t filter = 0; filter < filters; filter++) {
			float *newest = state + (filter + 1) * svdf->memory - 1;

			*newest = 0;
			share->matvec(newest, weights + filter * svdf->inputs, in, 1, svdf->inputs);
		}
		sums_start(sums, tensors[RNN_BIAS], svdf->units);
		for (size_t unit = 0; unit < svdf->units; unit++)
			share->matvec(sums + unit, state_weights + unit * depth,
				      state + unit * depth, 1, depth);
		sums_activate(sums, &svdf->activation, svdf->units);
	}
}

static void remember_integers(const struct ref_svdf *svdf, const int8_t *weights, const int8_t *in,
			      int16_t *state)
{
	const size_t filters = svdf->units * svdf->rank;

	memmove(state, state + 1, (filters * svdf->memory - 1) * sizeof(*state));
	for (size_t filter = 0; filter < filters; filter++) {
		uint32_t sum = 0;

		for (size_t i = 0; i < svdf->inputs; i++)
			sum += (uint32_t)(*weights++ * (in[i] - svdf->input_zero));
		state[(filter + 1) * svdf->memory - 1] =
			saturate16(scale_int32((int32_t)sum, svdf->to_state));
	}
}

void ref_integer_svdf(const struct ref_svdf *svdf, void *const *tensors, int8_t *out)
{
	const int16_t *state_weights = tensors[RNN_STATE_WEIGHTS];
	const int32_t *bias = tensors[RNN_BIAS];
	const size_t depth = svdf->rank * svdf->memory;

	for (size_t batch = 0; batch < svdf->batches; batch++) {
		int16_t *state = (int16_t *)tensors[RNN_STATE] + batch * svdf->units * depth;

		remember_integers(svdf, tensors[RNN_WEIGHTS],
				  (const int8_t *)tensors[RNN_INPUT] + batch * svdf->inputs, state);
		for (size_t unit = 0; unit < svdf->units; unit++) {
			uint32_t sum = bias ? (uint32_t)bias[unit] : 0;

			for (size_t i = unit * depth; i < (unit + 1) * depth; i++)
				sum += (uint32_t)(state_weights[i] * state[i]);
			steps_store(&svdf->output, out, batch * svdf->units + unit,
				    scale_int32((int32_t)sum, svdf->to_output));
		}
	}
}
