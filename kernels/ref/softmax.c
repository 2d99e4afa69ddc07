// SPDX-License-Identifier: MIT
#include "kernels/ref/softmax.h"

#include <float.h>
#include <math.h>

#include "kernels/ref/multiplier.h"

static double exponential(const void *context, double x)
{
	return exp(x);
}

static double one_over_one_plus(const void *context, double x)
{
	return 1 / (1 + x);
}

static void quantize_16_bit(struct ref_softmax *softmax, float scale)
{
	const double step = 1.0 / UINT16_MAX;
	const struct curve_source exp = { .function = exponential,
					  .context = NULL,
					  .in_scale = 10.0 / UINT16_MAX,
					  .out_scale = 2 * step,
					  .in_zero = INT16_MAX };
	const struct curve_source reciprocal = { .function = one_over_one_plus,
						 .context = NULL,
						 .in_scale = step,
						 .out_scale = 2 * step,
						 .in_zero = INT16_MIN };

	curve_fit(&softmax->exp, &exp);
	curve_fit(&softmax->reciprocal, &reciprocal);
	/* At this limit a gap of one already leaves the curve, and no gap overflows. */
	softmax->exponent =
		multiplier_from_real(fmin(scale * softmax->beta / exp.in_scale, 0x1p17));
	softmax->max_gap = INT32_MAX >> MAX(softmax->exponent.shift, 0);
}

static void quantize_8_bit(struct ref_softmax *softmax, float scale)
{
	double to_q26 = fmin((double)softmax->beta * scale * 0x1p26, INT32_MAX);
	struct multiplier exponent = multiplier_from_real(to_q26);

	softmax->exponent = exponent;
	if (exponent.shift > 0)
		softmax->inverse =
			multiplier_from_real(ldexp(1, 31 - exponent.shift) / exponent.value);
	softmax->max_gap = (31 << 26) >> MAX(exponent.shift, 0);
	for (int32_t gap = 0; gap < 256; gap++)
		softmax->exps[gap] =
			gap > softmax->max_gap ? 0 : fixed_exp(scale_int32(-gap, exponent));
}

void ref_softmax_quantize(struct ref_softmax *softmax, float scale)
{
	if (softmax->in_type == NUMBER_INT16)
		quantize_16_bit(softmax, scale);
	else
		quantize_8_bit(softmax, scale);
}

static void float_row(const struct ref_softmax *softmax, const float *in, float *out)
{
	float max = -FLT_MAX, sum = 0, log_sum;

	for (size_t i = 0; i < softmax->depth; i++)
		max = MAX(in[i], max);
	for (size_t i = 0; i < softmax->depth; i++) {
		out[i] = expf((in[i] - max) * softmax->beta);
		sum += out[i];
	}
	log_sum = softmax->is_log ? logf(sum) : 0;
	for (size_t i = 0; i < softmax->depth; i++)
		out[i] = softmax->is_log ? in[i] - max - log_sum : out[i] / sum;
}

struct row {
	const struct ref_softmax *softmax;
	const void *in;
	size_t start, end;
	int32_t max;
};

static int32_t gap_at(const struct row *row, size_t at)
{
	return row->max - (int32_t)number_load(row->softmax->in_type, row->in, at);
}

static uint64_t sum_8_bit(const struct row *row)
{
	uint64_t sum = 0;

	for (size_t at = row->start; at < row->end; at++)
		sum += rounding_shift_right(row->softmax->exps[gap_at(row, at)], SOFTMAX_SUM_SHIFT);
	return sum;
}

static void row_8_bit(const struct row *row, void *out)
{
	const struct ref_softmax *softmax = row->softmax;
	struct multiplier share = fixed_reciprocal(sum_8_bit(row));

	share.shift += (softmax->out.type == NUMBER_INT16 ? 16 : 8) - SOFTMAX_SUM_SHIFT;
	for (size_t at = row->start; at < row->end; at++)
		steps_store(&softmax->out, out, at,
			    scale_int32(softmax->exps[gap_at(row, at)], share));
}

static void log_row_8_bit(const struct row *row, void *out)
{
	const struct ref_softmax *softmax = row->softmax;
	uint64_t sum = sum_8_bit(row);
	int halvings = MAX(33 - __builtin_clzll(sum), 0);
	int32_t log_sum = fixed_log((int32_t)(sum >> halvings)) + halvings * fixed_log(2 << 19);
	/* From this gap on, the result would be below -32, which Q5.26 cannot hold. */
	int64_t overflow = -(int64_t)scale_int32(MAX(log_sum, 0) + INT32_MIN, softmax->inverse);

	for (size_t at = row->start; at < row->end; at++) {
		int32_t gap = gap_at(row, at);
		int64_t log = INT32_MIN;

		if (gap <= softmax->max_gap && (gap < overflow || softmax->exponent.shift <= 0))
			log = MAX((int64_t)scale_int32(-gap, softmax->exponent) - log_sum, log);
		steps_store(&softmax->out, out, at, rounding_shift_right((int32_t)log, 22));
	}
}

static void row_16_bit(const struct row *row, int16_t *out)
{
	const struct ref_softmax *softmax = row->softmax;
	const struct number_format to = softmax->out;
	const int16_t *in = row->in;
	int64_t sum = 0, fraction, share;
	int shift;

	for (size_t at = row->start; at < row->end; at++) {
		int32_t gap = row->max - in[at];
		int32_t x = scale_int32(-MIN(gap, softmax->max_gap), softmax->exponent) + INT16_MAX;

		out[at] = curve_at(&softmax->exp, (int16_t)MAX(x, INT16_MIN));
		sum += out[at];
	}
	/* The sum is (1 + fraction) * 2^shift, and the curve's inputs start at INT16_MIN. */
	shift = 63 - __builtin_clzll(sum);
	fraction = (((sum << 17 >> shift) + 1) >> 1) - (1 << 16);
	share = curve_at(&softmax->reciprocal, (int16_t)MIN(fraction + INT16_MIN, INT16_MAX));
	for (size_t at = row->start; at < row->end; at++) {
		const int64_t value = (((out[at] * share * 2 >> shift) + 1) >> 1) + to.zero;

		out[at] = (int16_t)CLAMP(value, to.min, to.max);
	}
}

void ref_softmax(const struct ref_softmax *softmax, const void *in, void *out, size_t first,
		 size_t end)
{
	size_t depth = softmax->depth;

	for (size_t start = first * depth; start < end * depth; start += depth) {
		struct row row = { .softmax = softmax,
				   .in = in,
				   .start = start,
				   .end = start + depth,
				   .max = INT16_MIN };

		if (softmax->in_type == NUMBER_FLOAT32) {
			float_row(softmax, (const float *)in + start, (float *)out + start);
			continue;
		}
		for (size_t at = start; at < row.end; at++)
			row.max = MAX(row.max, (int32_t)number_load(softmax->in_type, in, at));
		if (softmax->in_type == NUMBER_INT16)
			row_16_bit(&row, out);
		else if (softmax->is_log)
			log_row_8_bit(&row, out);
		else
			row_8_bit(&row, out);
	}
}
