// SPDX-License-Identifier: MIT
/* STABLEHLO_REDUCE_WINDOW is a STABLEHLO_PAD with the initial value, and a REDUCE_WINDOW. */
#include "import/expansion.h"
#include "kernels/ref/combine.h"

/* Gives a value for each of the window's axes, less an amount. */
static int list_per_axis(const struct expansion *expansion, const char *name, size_t rank,
			 int32_t less, int32_t *values)
{
	const struct npu_param list = expansion_param(expansion, name, 0);

	if (list.list_count && list.list_count != rank)
		return fail(-EINVAL, "%s has %zu values, and the window has %zu axes", name,
			    list.list_count, rank);
	for (size_t i = 0; i < rank; i++) {
		values[i] = list.list_count ? list.list[i] : 1;
		if (values[i] < 1)
			return fail(-EINVAL, "%s holds %d", name, values[i]);
		values[i] -= less;
	}
	return 0;
}

static struct tensor *add_padding(struct expansion *expansion, const int32_t *interior, size_t rank)
{
	struct npu_param params[] = {
		expansion_param(expansion, "edge_padding_low", 0),
		expansion_param(expansion, "edge_padding_high", 0),
		{ .name = "interior_padding", .list = interior, .list_count = rank },
	};
	struct tensor *const *inputs = expansion->from->inputs;
	bool pads = false;

	for (size_t i = 0; i < ARRAY_SIZE(params); i++)
		for (size_t k = 0; k < params[i].list_count; k++)
			pads |= params[i].list[k] != 0;
	if (!pads)
		return inputs[0];
	return expansion_add(expansion, "STABLEHLO_PAD", NULL, inputs, 2, params,
			     ARRAY_SIZE(params));
}

int expand_reduce_window(struct expansion *expansion)
{
	static const int functions[] = {
		[COMBINE_ADD] = 1,
		[COMBINE_MUL] = 2,
		[COMBINE_MIN] = 3,
		[COMBINE_MAX] = 4,
	};
	const struct npu_param window = expansion_param(expansion, "window_dimensions", 0);
	const int function = functions[(int)expansion_param(expansion, "reduction", 0).value];
	int32_t strides[NPU_MAX_RANK], dilations[NPU_MAX_RANK], interior[NPU_MAX_RANK];
	const size_t rank = window.list_count;
	struct tensor *inputs[5];
	int err = expansion_check(expansion, 0x3, 2, 1);

	if (err)
		return err;
	if (!rank)
		return fail(-EINVAL, "it has no window_dimensions");
	err = list_per_axis(expansion, "window_strides", rank, 0, strides);
	if (err)
		return err;
	err = list_per_axis(expansion, "window_dilations", rank, 0, dilations);
	if (err)
		return err;
	err = list_per_axis(expansion, "base_dilations", rank, 1, interior);
	if (err)
		return err;
	inputs[0] = add_padding(expansion, interior, rank);
	inputs[1] = expansion_input(expansion, 1);
	inputs[2] = expansion_ints(expansion, window.list, rank);
	inputs[3] = expansion_ints(expansion, strides, rank);
	inputs[4] = expansion_ints(expansion, dilations, rank);
	expansion_add(expansion, "REDUCE_WINDOW", expansion->from->outputs[0], inputs,
		      ARRAY_SIZE(inputs), PARAMS({ .name = "reduce_function", .value = function }));
	return expansion->err;
}
