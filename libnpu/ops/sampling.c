// SPDX-License-Identifier: MIT
/* Operators that read images at places that other tensors give. */
#include "kernels/ref/sampling.h"

#include "ops/geometry.h"

struct grid_params {
	int32_t filter, padding_mode, align_corners, in_pixels;
};

static const struct param grid_params[] = {
	PARAM(grid_params, filter, ENUM, 0),
	PARAM(grid_params, padding_mode, ENUM, 0),
	PARAM(grid_params, align_corners, BOOL, 0),
	PARAM(grid_params, in_pixels, BOOL, 0),
	{},
};

static int check_floats(const struct node *node)
{
	int err = check_same_type(node->inputs[1], node->inputs[0]);

	if (err)
		return err;
	return check_same_type(node->outputs[0], node->inputs[0]);
}

static int grid_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *grid = node->inputs[1];
	const struct grid_params *params = node->params;
	struct npu_shape *shape = &node->outputs[0]->shape;
	int err = check_rank(in, 3, 2 + SAMPLING_MAX_AXES);

	if (err)
		return err;
	if (grid->shape.rank < 2 || grid->shape.dims[0] != in->shape.dims[0] ||
	    tensor_channels(grid) != in->shape.rank - 2)
		return fail(-EINVAL, "grid '%s' %s does not suit the image", grid->name,
			    shape_text(&grid->shape).text);
	err = check_range("filter", params->filter, 0, SAMPLING_CUBIC);
	if (err)
		return err;
	err = check_range("padding_mode", params->padding_mode, 0, SAMPLING_REFLECTION);
	if (err)
		return err;
	*shape = grid->shape;
	shape->dims[shape->rank - 1] = (int32_t)tensor_channels(in);
	if (!shape_span(&in->shape, 1, in->shape.rank - 1))
		return check_not_empty(in);
	return check_floats(node);
}

static int grid_run(const struct op_call *call)
{
	const struct npu_shape *in = &call->node->inputs[0]->shape;
	const struct npu_shape *grid = &call->node->inputs[1]->shape;
	const struct grid_params *params = call->node->params;
	const struct grid_sampling sampling = {
		.images = (size_t)in->dims[0],
		.points = shape_span(grid, 1, grid->rank - 1),
		.channels = tensor_channels(call->node->inputs[0]),
		.axes = in->rank - 2,
		.sizes = in->dims + 1,
		.filter = params->filter,
		.padding = params->padding_mode,
		.align_corners = params->align_corners,
		.in_pixels = params->in_pixels,
	};

	ref_grid_sample(&sampling, call->in[0], call->in[1], call->out[0]);
	return 0;
}

struct region_params {
	int32_t height, width;
	float scale;
	int32_t samples, takes_max, half_pixel;
};

#define BIN_PARAMS                                                                 \
	PARAM(region_params, height, INT, 1), PARAM(region_params, width, INT, 1), \
		PARAM(region_params, scale, FLOAT, 1)

static const struct param max_pool_params[] = { BIN_PARAMS, {} };

static const struct param align_params[] = {
	BIN_PARAMS,
	PARAM(region_params, samples, INT, 0),
	PARAM(region_params, takes_max, BOOL, 0),
	PARAM(region_params, half_pixel, BOOL, 0),
	{},
};

static int region_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	const struct region_params *params = node->params;
	const int32_t count = (int32_t)tensor_elements(node->inputs[2]);
	int err = check_rank(in, 4, 4);

	if (err)
		return err;
	err = operand_indices(node->inputs[2], "images", OPERAND_ANY_COUNT);
	if (err)
		return err;
	err = check_shape(node->inputs[1], &(struct npu_shape){ .rank = 2, .dims = { count, 4 } });
	if (err)
		return err;
	err = check_range("samples", params->samples, 0, REGION_MAX_SAMPLES);
	if (err)
		return err;
	node->outputs[0]->shape = (struct npu_shape){
		.rank = 4,
		.dims = { count, params->height, params->width, in->shape.dims[3] },
	};
	if (!shape_span(&in->shape, 1, 3))
		return check_not_empty(in);
	return check_floats(node);
}

static int region_run(const struct op_call *call)
{
	const struct npu_shape *in = &call->node->inputs[0]->shape;
	const struct npu_shape *out = &call->node->outputs[0]->shape;
	const struct region_params *params = call->node->params;
	const struct region_pooling pooling = {
		.height = in->dims[1],
		.width = in->dims[2],
		.channels = (size_t)in->dims[3],
		.bins_down = params->height,
		.bins_across = params->width,
		.scale = params->scale,
		.samples = params->samples,
		.takes_max = params->takes_max,
		.half_pixel = params->half_pixel,
	};

	for (size_t i = 0; i < (size_t)out->dims[0]; i++) {
		const int64_t number = call_operand_at(call, 2, i);
		const float *corners = (const float *)call->in[1] + 4 * i, *image = call->in[0];
		float *bins = (float *)call->out[0] + i * shape_span(out, 1, 4);
		int err = check_range("a region's image", number, 0, in->dims[0] - 1);

		if (err)
			return err;
		image += (size_t)number * shape_span(in, 1, 4);
		if (call->node->op->code == OP_ROI_MAX_POOL)
			ref_region_max_pool(&pooling, image, corners, bins);
		else if (!ref_region_align(&pooling, image, corners, bins))
			return fail(-EINVAL, "a bin of region %zu is far larger than the image", i);
	}
	return 0;
}

#define REGION_OP(id, list)                                            \
	OP_NAMED(id), OP_INPUTS(3, 3), OP_PARAMS(region_params, list), \
		.types = TYPE_BIT(FLOAT32), .infer = region_infer, .run = region_run

static const struct op rows[] = {
	{ OP_NAMED(GRID_SAMPLE), OP_INPUTS(2, 2), OP_PARAMS(grid_params, grid_params),
	  .types = TYPE_BIT(FLOAT32), .infer = grid_infer, .run = grid_run,
	  .note = "Not in TFLite. ONNX's GridSample with the channels last. filter is 0 to 2: linear, nearest, cubic; padding_mode is zeros, border, reflection. With in_pixels, a point has an index for each axis, in their order." },
	{ REGION_OP(ROI_ALIGN, align_params),
	  .note = "Not in TFLite. ONNX's RoiAlign with the channels last. A bin over 256 pixels longer than the image fails the run." },
	{ REGION_OP(ROI_MAX_POOL, max_pool_params),
	  .note = "Not in TFLite. ONNX's MaxRoiPool, with the inputs of ROI_ALIGN." },
};

OP_FAMILY(sampling, rows);
