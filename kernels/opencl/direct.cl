// SPDX-License-Identifier: MIT
/* Any convolution, an output for each work-item: grouped, transposed, or with computed weights. */

#if IS_TRANSPOSED
/* The input row or column whose window has this tap on the output's; negative if none has. */
INLINE int source_of(int output, int tap, int stride, int dilation, int pad)
{
	int reach = output + pad - tap;

	return reach < 0 || reach % stride ? -1 : reach / stride;
}
#else
INLINE int source_of(int output, int tap, int stride, int dilation, int pad)
{
	return output * stride - pad + tap * dilation;
}
#endif

KERNEL(direct)
{
	uint pixel = ITEM / OUT_C, channel = ITEM % OUT_C, row = pixel / OUT_W;
	uint first_input = channel / GROUP_OUTPUTS * GROUP_INPUTS;
	sum_t sum = 0;
	value_t value;

	if (ITEM >= (uint)ITEMS)
		return;
	for (int tap = 0; tap < WINDOW_H * WINDOW_W; tap++) {
		uint y = source_of(row % OUT_H, tap / WINDOW_W, STRIDE_H, DILATION_H, PAD_TOP);
		uint x = source_of(pixel % OUT_W, tap % WINDOW_W, STRIDE_W, DILATION_W, PAD_LEFT);
		uint from = ((row / OUT_H * IN_H + y) * IN_W + x) * IN_C + first_input;
		uint weight = channel * CHANNEL_STEP + tap * TAP_STEP;

		if (y >= (uint)IN_H || x >= (uint)IN_W)
			continue;
		for (uint k = 0; k < (uint)GROUP_INPUTS; k++)
			sum = add_product(in_value(in[from + k]) - IN_ZERO,
					  weights_value(weights[weight + k]) - WEIGHT_ZERO, sum);
	}
	value = activate(ARGUMENTS, channels[channel], sum);
	finish(ARGUMENTS, ITEM, &value);
}
