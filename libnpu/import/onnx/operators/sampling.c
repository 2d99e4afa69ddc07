// SPDX-License-Identifier: MIT
/* Operators that read images at computed places, and the grids of such places. */
#include "import/onnx/operator.h"

static void expand_grid_sample(struct expansion *x)
{
	/* Before opset 20, the names were those for two axes. */
	const uint32_t filter =
		choice_attribute(x, "mode",
				 x->opset < 20 ? CHOICES("bilinear", "nearest", "bicubic") :
						 CHOICES("linear", "nearest", "cubic"));
	const uint32_t padding =
		choice_attribute(x, "padding_mode", CHOICES("zeros", "border", "reflection"));
	struct tensor *in = x->in[0];
	const uint32_t rank = rank_of(in);

	if (!require_rank(x, in, 3, NPU_MAX_RANK) || !require_rank(x, x->in[1], rank, rank))
		return;
	in = emit(x, OP_GRID_SAMPLE, in,
		  OPERANDS(emit_move_axis(x, in, 1, rank - 1), emit_cast(x, x->in[1], in->type)),
		  PARAMS(SET(filter, filter), SET(padding_mode, padding),
			 SET(align_corners, int_attribute(x, "align_corners", 0) != 0)));
	x->out[0] = emit_move_axis(x, in, rank - 1, 1);
}

/* Where the elements of an axis lie between -1 and 1. */
static struct tensor *unit_positions(struct expansion *x, enum npu_type type, int64_t size)
{
	const bool aligns_corners = int_attribute(x, "align_corners", 0);
	double *positions = expansion_new(x, double, size);

	for (int64_t i = 0; positions && i < size; i++)
		positions[i] = aligns_corners ? 2 * (double)i / (double)MAX(size - 1, 1) - 1 :
						(double)(2 * i + 1) / (double)size - 1;
	return emit_cast(x, emit_constant(x, NPU_TYPE_FLOAT64, SHAPE(x, size), positions, false),
			 type);
}

/* As [images, 1 for each axis, axes]. */
static struct tensor *theta_column(struct expansion *x, uint32_t column, uint32_t axes)
{
	struct tensor *values = emit_slice(x, x->in[0], 2, column, column + 1);

	return emit_unsqueeze(x, emit_squeeze(x, values, 1 << 2), axis_bits(1, 1 + axes));
}

static void expand_affine_grid(struct expansion *x)
{
	const struct npu_shape size = checked_shape(x, known_ints(x, x->in[1]));
	const uint32_t axes = size.rank - 2;
	struct tensor *theta = x->in[0], *grid;

	if (!require(x, size.rank == 4 || size.rank == 5, "size does not have 4 or 5 elements") ||
	    !require_shape(x, theta, SHAPE(x, size.dims[0], axes, axes + 1)))
		return;
	grid = theta_column(x, axes, axes);
	for (uint32_t i = 0; i < axes; i++) {
		struct tensor *positions = unit_positions(x, theta->type, size.dims[2 + i]);

		positions = emit_unsqueeze(x, positions, axis_bits(1, 1 + axes - i));
		grid = emit_add(x, grid,
				emit_mul(x, theta_column(x, axes - 1 - i, axes), positions));
	}
	x->out[0] = grid;
}

static struct tensor *pool_regions(struct expansion *x, enum op_code code, struct tensor *corners,
				   struct tensor *images, const struct npu_param *params)
{
	require_rank(x, x->in[0], 4, 4);
	return from_channels_last(x,
				  emit(x, code, x->in[0],
				       OPERANDS(to_channels_last(x, x->in[0]), corners, images),
				       params),
				  4);
}

static void expand_roi_align(struct expansion *x)
{
	const char *name = "coordinate_transformation_mode";
	const bool is_shifted =
		!choice_attribute(x, name, CHOICES("half_pixel", "output_half_pixel"));

	x->out[0] = pool_regions(
		x, OP_ROI_ALIGN, x->in[1], x->in[2],
		PARAMS(SET(height, (double)int_attribute(x, "output_height", 1)),
		       SET(width, (double)int_attribute(x, "output_width", 1)),
		       SET(scale, float_attribute(x, "spatial_scale", 1)),
		       SET(samples, (double)MAX(int_attribute(x, "sampling_ratio", 0), 0)),
		       SET(takes_max, choice_attribute(x, "mode", CHOICES("avg", "max"))),
		       SET(half_pixel, is_shifted && (x->opset >= 16 || has_attribute(x, name)))));
}

static void expand_max_roi_pool(struct expansion *x)
{
	const struct ints bins = ints_attribute(x, "pooled_shape");
	struct tensor *regions = x->in[1];

	if (!require(x, bins.count == 2, "pooled_shape does not have 2 values") ||
	    !require_shape(x, regions, SHAPE(x, dim_of(regions, 0), 5)))
		return;
	x->out[0] =
		pool_regions(x, OP_ROI_MAX_POOL, emit_slice(x, regions, 1, 1, 5),
			     emit_cast(x, emit_slice(x, regions, 1, 0, 1), NPU_TYPE_INT32),
			     PARAMS(SET(height, (double)bins.at[0]), SET(width, (double)bins.at[1]),
				    SET(scale, float_attribute(x, "spatial_scale", 1))));
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(GridSample, 2, 2), .expand = expand_grid_sample,
	  .attributes = "align_corners mode padding_mode" },
	{ ONNX_OP(AffineGrid, 2, 2), .expand = expand_affine_grid, .attributes = "align_corners" },
	{ ONNX_OP(RoiAlign, 3, 3), .expand = expand_roi_align,
	  .attributes = "coordinate_transformation_mode mode output_height output_width "
			"sampling_ratio spatial_scale" },
	{ ONNX_OP(MaxRoiPool, 2, 2), .expand = expand_max_roi_pool,
	  .attributes = "pooled_shape spatial_scale" },
};

ONNX_FAMILY(sampling, rows);
