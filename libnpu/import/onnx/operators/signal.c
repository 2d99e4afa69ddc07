// SPDX-License-Identifier: MIT
/* Fourier transforms, and the windows and mel filters that go with them. */
#include <math.h>

#include "import/onnx/operator.h"

/* The last axis of in holds a real number or a complex one. */
static struct tensor *transform(struct expansion *x, struct tensor *in, uint32_t axis,
				int64_t length, bool is_inverse, bool is_onesided)
{
	const uint32_t rank = rank_of(in);

	if (!require(x, axis + 1 < rank, "the last axis is that of a complex number's parts"))
		return in;
	in = emit(x, OP_DFT, in, OPERANDS(emit_move_axis(x, in, axis, rank - 2)),
		  PARAMS(SET(length, (double)length), SET(is_inverse, is_inverse),
			 SET(is_onesided, is_onesided)));
	return emit_move_axis(x, in, rank - 2, axis);
}

static void expand_dft(struct expansion *x)
{
	const bool is_inverse = int_attribute(x, "inverse", 0);
	const bool is_onesided = int_attribute(x, "onesided", 0);
	const int64_t named = optional_input(x, 2) ?
				      known_int(x, x->in[2]) :
				      int_attribute(x, "axis", x->opset < 20 ? 1 : -2);
	const uint32_t axis = checked_axis(x, named, rank_of(x->in[0]));
	int64_t length = dim_of(x->in[0], axis);

	if (optional_input(x, 1))
		length = known_int(x, x->in[1]);
	else if (is_inverse && is_onesided)
		length = 2 * (length - 1);
	x->out[0] = transform(x, x->in[0], axis, length, is_inverse, is_onesided);
}

static void expand_stft(struct expansion *x)
{
	struct tensor *signal = x->in[0], *window = optional_input(x, 2), *starts, *frames;
	const int64_t samples = dim_of(signal, 1), step = known_int(x, x->in[1]);
	int64_t length = window ? dim_of(window, 0) : samples;

	if (optional_input(x, 3))
		length = known_int(x, x->in[3]);
	/* PyTorch leaves out the axis of a real signal's one part. */
	if (rank_of(signal) == 2)
		signal = emit_unsqueeze(x, signal, 1 << 2);
	require_rank(x, signal, 3, 3);
	if (!require(x, step > 0 && length > 0 && length <= samples,
		     "frame_step or the length of a frame does not suit the signal"))
		return;
	starts = emit_iota(x, NPU_TYPE_INT32, (samples - length) / step + 1);
	starts = emit_mul(x, starts, emit_scalar(x, NPU_TYPE_INT32, (double)MIN(step, samples)));
	frames = emit_gather(x, signal,
			     emit_add(x, emit_unsqueeze(x, starts, 1 << 1),
				      emit_iota(x, NPU_TYPE_INT32, length)),
			     1);
	if (window)
		frames = emit_mul(x, frames, emit_reshape(x, window, SHAPE(x, length, 1)));
	x->out[0] = transform(x, frames, 2, length, false, int_attribute(x, "onesided", 1));
}

static enum npu_type gives_output_datatype(const struct node *node, uint32_t output)
{
	return node_type_attribute(node, "output_datatype", NPU_TYPE_FLOAT32);
}

static struct tensor *emit_result(struct expansion *x, struct npu_shape shape, const double *values)
{
	return emit_cast(x, emit_constant(x, NPU_TYPE_FLOAT64, shape, values, false),
			 x->node->outputs[0]->type);
}

/* a - b cos(t) + c cos(2t) */
static void make_window(struct expansion *x, double a, double b, double c)
{
	const struct npu_shape shape = SHAPE(x, known_int(x, x->in[0]));
	const double period = shape.dims[0] - !int_attribute(x, "periodic", 1);
	double *values = expansion_new(x, double, shape.dims[0]);

	for (int32_t i = 0; values && i < shape.dims[0]; i++)
		values[i] = a - b * cos(2 * M_PI * i / period) + c * cos(4 * M_PI * i / period);
	x->out[0] = emit_result(x, shape, values);
}

static void expand_hann(struct expansion *x)
{
	make_window(x, 0.5, 0.5, 0);
}

static void expand_hamming(struct expansion *x)
{
	if (x->opset < 29)
		make_window(x, 25.0 / 46, 21.0 / 46, 0);
	else
		make_window(x, float_attribute(x, "alpha", 0.54f),
			    float_attribute(x, "beta", 0.46f), 0);
}

static void expand_blackman(struct expansion *x)
{
	make_window(x, 0.42, 0.5, 0.08);
}

struct mel_scale {
	double first, step; /* in mels, but for a factor */
	double bins_per_hertz;
};

static double mel_of(double hertz)
{
	return log1p(hertz / 700);
}

static double bin_of(const struct mel_scale *scale, int64_t band)
{
	return floor(700 * expm1(scale->first + (double)band * scale->step) *
		     scale->bins_per_hertz);
}

static double triangle(double at, double low, double peak, double high)
{
	if (at == peak)
		return 1;
	if (at <= low || at >= high)
		return 0;
	return at < peak ? (at - low) / (peak - low) : (high - at) / (high - peak);
}

static void expand_mel_weights(struct expansion *x)
{
	const int64_t bands = known_int(x, x->in[0]), length = known_int(x, x->in[1]);
	const double rate = known_number(x, x->in[2]);
	const double low = known_number(x, x->in[3]), high = known_number(x, x->in[4]);
	const struct npu_shape shape = SHAPE(x, length / 2 + 1, bands);
	const struct mel_scale scale = {
		.first = mel_of(low),
		.step = (mel_of(high) - mel_of(low)) / ((double)bands + 2),
		.bins_per_hertz = ((double)length + 1) / rate,
	};
	double *weights = expansion_new(x, double, (int64_t)shape_span(&shape, 0, shape.rank));

	require(x, length >= 0 && rate > 0 && low >= 0 && low <= high,
		"its length, rate or edges are negative or out of order");
	for (int64_t band = 0; !x->err && band < bands; band++) {
		const double edges[] = { bin_of(&scale, band), bin_of(&scale, band + 1),
					 bin_of(&scale, band + 2) };

		for (int64_t bin = 0; bin < shape.dims[0]; bin++)
			weights[bin * bands + band] =
				triangle((double)bin, edges[0], edges[1], edges[2]);
	}
	x->out[0] = emit_result(x, shape, weights);
}

#define TABLE(id, inputs, function, names)                                          \
	{                                                                           \
		ONNX_OP(id, inputs, inputs), .expand = expand_##function,           \
					     .output_type = gives_output_datatype,  \
					     .attributes = "output_datatype " names \
	}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(DFT, 1, 3), .expand = expand_dft, .attributes = "axis inverse onesided" },
	{ ONNX_OP(STFT, 2, 4), .expand = expand_stft, .attributes = "onesided" },
	TABLE(HannWindow, 1, hann, "periodic"),
	TABLE(HammingWindow, 1, hamming, "periodic alpha beta"),
	TABLE(BlackmanWindow, 1, blackman, "periodic"),
	TABLE(MelWeightMatrix, 5, mel_weights, ""),
};

ONNX_FAMILY(signal, rows);
