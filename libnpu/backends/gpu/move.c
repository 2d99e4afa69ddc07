// SPDX-License-Identifier: MIT
/* Operators that only move elements. */
#include "backends/gpu/lengths.h"
#include "backends/gpu/lower.h"
#include "ops/geometry.h"
#include "ops/movement.h"

#define TILE_SIDE 64
#define SEQUENCE_TILE_SIDE 32
/* With its padding, a tile fits the 32 KiB of local memory that every device has. */
#define TILE_BYTES 16384

enum {
	FROM,
	TO,
	SIDES
};

struct copy {
	const struct tensor *tensors[SIDES];
	struct view views[SIDES];
	const uint8_t *table; /* optional */
};

int move_validate(const struct validation *validation, const struct node *node)
{
	for (uint32_t i = 1; i < node->input_count; i++)
		if (node->inputs[i] && !node->inputs[i]->data)
			return fail(-ENOTSUP, "tensor '%s' is not constant", node->inputs[i]->name);
	return 0;
}

static int end_copy(struct codegen *codegen, const struct copy *copy, const char *source,
		    const char *inside, const char *filling)
{
	const struct view *to = &copy->views[TO];

	codegen_read(codegen, "in", copy->tensors[FROM]);
	codegen_write(codegen, "out", copy->tensors[TO]);
	if (copy->table)
		codegen_array(codegen, "table", NPU_TYPE_UINT8, copy->table, 256);
	codegen_switches(codegen, SETTINGS({ "HAS_TABLE", !!copy->table }));
	codegen_define(codegen, "SOURCE(at)", source);
	codegen_define(codegen, "TARGET(at)", codegen_index(codegen, to));
	codegen_define(codegen, "IS_INSIDE(at)", inside);
	codegen_define(codegen, "FILLING", filling);
	return codegen_end_link(codegen, TEXTS(opencl_copy), view_span(to, to->rank));
}

static int add_copy(struct lowering *lowering, const struct node *node, struct copy *copy)
{
	uint32_t lanes = widest_lanes(lowering, node->outputs[0]);
	struct codegen codegen;

	views_merge(copy->views, SIDES, 1);
	lanes = lanes_within(&copy->views[FROM], lanes_within(&copy->views[TO], lanes));
	codegen_start(&codegen, lowering, node, "copy", lanes);
	return end_copy(&codegen, copy, codegen_index(&codegen, &copy->views[FROM]), "true", "0");
}

static struct copy copy_of_view(const struct node *node, struct view from)
{
	struct copy copy = { .tensors = { node->inputs[0], node->outputs[0] },
			     .views = { from, from } };
	struct view *to = &copy.views[TO];

	to->offset = 0;
	for (size_t axis = to->rank, stride = 1; axis--; stride *= to->dims[axis])
		to->strides[axis] = (ptrdiff_t)stride;
	return copy;
}

int copy_lower(struct lowering *lowering, const struct node *node)
{
	struct copy copy = copy_of_view(node, tensor_view(node->inputs[0]));

	return add_copy(lowering, node, &copy);
}

int slice_lower(struct lowering *lowering, const struct node *node)
{
	struct copy copy = copy_of_view(node, node_slice_view(node));

	return add_copy(lowering, node, &copy);
}

/* Between a piece and its place in each of so many rows of the whole, which is on that side. */
static struct copy copy_of_piece(const struct tensor *whole, int side, const struct tensor *piece,
				 size_t rows, size_t start)
{
	const size_t width = tensor_elements(piece) / rows;
	struct copy copy = {};

	copy.tensors[side] = whole;
	copy.views[side] =
		(struct view){ .rank = 2,
			       .offset = (ptrdiff_t)start,
			       .dims = { rows, width },
			       .strides = { (ptrdiff_t)(tensor_elements(whole) / rows), 1 } };
	copy.tensors[!side] = piece;
	copy.views[!side] = (struct view){ .rank = 2,
					   .dims = { rows, width },
					   .strides = { (ptrdiff_t)width, 1 } };
	return copy;
}

int join_lower(struct lowering *lowering, const struct node *node)
{
	bool joins = node->op->code == OP_CONCATENATION || node->op->code == OP_PACK;
	const struct tensor *whole = joins ? node->outputs[0] : node->inputs[node->op->typed_input];
	size_t rows = shape_span(&whole->shape, 0, node_joined_axis(node)), start = 0;
	uint8_t table[256];
	int err = 0;

	for (uint32_t i = 0; !err && i < (joins ? node->input_count : node->output_count); i++) {
		const struct tensor *piece = joins ? node->inputs[i] : node->outputs[i];
		struct copy copy = copy_of_piece(whole, joins ? TO : FROM, piece, rows, start);

		copy.table = joins && node_concat_table(node, i, table) ? table : NULL;
		err = add_copy(lowering, node, &copy);
		start += tensor_elements(piece) / rows;
	}
	return err;
}

int place_columns(struct lowering *lowering, const struct node *node, const struct tensor *piece,
		  size_t first)
{
	const size_t rows = tensor_elements(piece) / tensor_channels(piece);
	struct copy copy = copy_of_piece(node->outputs[0], TO, piece, rows, first);

	return add_copy(lowering, node, &copy);
}

static const char *filling_of(struct codegen *codegen, const struct node *node)
{
	const struct tensor *value = node_input(node, 2), *out = node->outputs[0];
	int64_t element;
	const char *low;

	if (is_float(out))
		return codegen_float(codegen, value ? *(const float *)value->data : 0);
	if (out->type == NPU_TYPE_FLOAT16)
		return codegen_int(codegen, value ? *(const uint16_t *)value->data : 0);
	element = value ? operand_at(value, 0) : tensor_zero_element(out);
	low = codegen_int(codegen, element);
	return codegen_text(codegen, "upsample(%s, (uint)%s)", codegen_int(codegen, element >> 32),
			    low);
}

/* Along one axis, for element "at" of a padded tensor. It may lie outside. */
static const char *place_in_input(struct codegen *codegen, const struct tensor *out,
				  const struct paddings *paddings, uint32_t axis)
{
	const size_t inner = shape_span(&out->shape, axis + 1, out->shape.rank);
	const struct view place = { .rank = 3,
				    .offset = -paddings->before[axis],
				    .dims = { 0, out->shape.dims[axis], inner },
				    .strides = { 0, 1, 0 } };

	return codegen_index(codegen, &place);
}

/* The input is read as if it had the output's shape, where that falls inside it. */
int pad_lower(struct lowering *lowering, const struct node *node)
{
	const struct tensor *in = node->inputs[0], *out = node->outputs[0];
	struct paddings paddings = node_paddings(node);
	struct view from = tensor_view(in);
	uint32_t last = from.rank ? from.rank - 1 : 0;
	size_t sizes = tensor_channels(in) | tensor_channels(out) | (size_t)paddings.before[last];
	const char *inside = "true";
	struct codegen codegen;
	struct copy copy;

	codegen_start(&codegen, lowering, node, "copy",
		      power_dividing(sizes, widest_lanes(lowering, out)));
	for (uint32_t axis = 0; axis < from.rank; axis++) {
		from.offset -= paddings.before[axis] * from.strides[axis];
		from.dims[axis] = (size_t)out->shape.dims[axis];
		if (paddings.before[axis] || paddings.after[axis]) {
			const char *index = place_in_input(&codegen, out, &paddings, axis);

			inside = codegen_text(&codegen, "%s && %s < (uint)%s", inside, index,
					      codegen_length(&codegen, in->shape.dims[axis]));
		}
	}
	copy = copy_of_view(node, from);
	views_merge(&copy.views[TO], 1, 1);
	return end_copy(&codegen, &copy, codegen_index(&codegen, &from),
			codegen_text(&codegen, "(%s)", inside), filling_of(&codegen, node));
}

int mirror_lower(struct lowering *lowering, const struct node *node)
{
	const struct tensor *in = node->inputs[0], *out = node->outputs[0];
	const struct paddings paddings = node_paddings(node);
	const struct view from = tensor_view(in);
	const int gap = !*(const int32_t *)node_param(node, "mode");
	const size_t run = tensor_channels(in) == tensor_channels(out) ? tensor_channels(in) : 1;
	struct copy copy = copy_of_view(node, tensor_view(out));
	const char *source = "0";
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "copy",
		      power_dividing(run, widest_lanes(lowering, out)));
	for (uint32_t axis = 0; axis < from.rank; axis++) {
		const char *place = place_in_input(&codegen, out, &paddings, axis);
		const char *length = codegen_length(&codegen, in->shape.dims[axis]);

		source = codegen_text(&codegen, "%s + mirror(%s, %s, %d) * %s", source, place,
				      length, gap, codegen_length(&codegen, from.strides[axis]));
	}
	views_merge(&copy.views[TO], 1, 1);
	return end_copy(&codegen, &copy, codegen_text(&codegen, "(%s)", source), "true", "0");
}

/* BROADCAST_TO and TILE. */
int repeat_lower(struct lowering *lowering, const struct node *node)
{
	const struct view in = tensor_view(node->inputs[0]), out = tensor_view(node->outputs[0]);
	struct view from = {};
	struct copy copy;

	if (node->op->code == OP_BROADCAST_TO)
		from = view_broadcast(&in, &out);
	for (uint32_t axis = 0; node->op->code == OP_TILE && axis < in.rank; axis++) {
		view_append(&from, out.dims[axis] / in.dims[axis], 0);
		view_append(&from, in.dims[axis], in.strides[axis]);
	}
	copy = copy_of_view(node, from);
	return add_copy(lowering, node, &copy);
}

int select_lower(struct lowering *lowering, const struct node *node)
{
	static const char *const names[] = { "condition", "yes", "no" };
	const struct tensor *out = node->outputs[0];
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "choose", 1);
	for (uint32_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct view view = node_select_view(node, i);

		views_merge(&view, 1, 1);
		codegen_read(&codegen, names[i], node->inputs[i]);
		codegen_define(&codegen, codegen_text(&codegen, "%s_AT(at)", names[i]),
			       codegen_index(&codegen, &view));
	}
	codegen_write(&codegen, "out", out);
	return codegen_end_link(&codegen, TEXTS(opencl_choose), tensor_elements(out));
}

static struct view other_axes(const struct view *view, uint32_t dense_axis)
{
	struct view others = { 0 };

	for (uint32_t axis = 0; axis + 1 < view->rank; axis++)
		if (axis != dense_axis)
			view_append(&others, view->dims[axis], view->strides[axis]);
	return others;
}

static int turn_tiles(struct lowering *lowering, const struct node *node, const struct copy *copy,
		      uint32_t dense_axis)
{
	const struct view *from = &copy->views[FROM], *to = &copy->views[TO];
	struct view sources = other_axes(from, dense_axis), targets = other_axes(to, dense_axis);
	size_t width = from->dims[dense_axis], height = from->dims[from->rank - 1];
	uint32_t area = TILE_BYTES / (uint32_t)MAX(npu_type_size(node->inputs[0]->type), 4);
	/* Where one axis is short, the tile grows along the other, unless that may be a length. */
	size_t usual_w = lowering->has_sequences ? SEQUENCE_TILE_SIDE : width;
	size_t usual_h = lowering->has_sequences ? SEQUENCE_TILE_SIDE : height;
	uint32_t tile_w = power_reaching(usual_w, area / power_reaching(usual_h, TILE_SIDE));
	uint32_t tile_h = power_reaching(usual_h, area / tile_w);
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "transpose", 1);
	codegen_read(&codegen, "in", copy->tensors[FROM]);
	codegen_write(&codegen, "out", copy->tensors[TO]);
	codegen_define(&codegen, "SOURCE(at)", codegen_index(&codegen, &sources));
	codegen_define(&codegen, "TARGET(at)", codegen_index(&codegen, &targets));
	codegen_switches(&codegen, SETTINGS({ "TILE_W", tile_w }, { "TILE_H", tile_h }));
	codegen_lengths(&codegen, SETTINGS({ "WIDTH", width }, { "HEIGHT", height },
					   { "IN_STEP", from->strides[from->rank - 1] },
					   { "OUT_STEP", to->strides[dense_axis] }));
	return codegen_end(&codegen, TEXTS(opencl_transpose),
			   view_span(&sources, sources.rank) * DIV_ROUND_UP(width, tile_w) *
				   DIV_ROUND_UP(height, tile_h),
			   MIN(lowering->traits->group_size, tile_w * tile_h));
}

int transpose_lower(struct lowering *lowering, const struct node *node)
{
	struct view dense = tensor_view(node->inputs[0]);
	struct copy copy = copy_of_view(node, view_permute(&dense, node_permutation(node).order));
	const struct view *from = &copy.views[FROM];

	views_merge(copy.views, SIDES, 1);
	for (uint32_t axis = 0; axis + 1 < from->rank; axis++)
		if (from->strides[axis] == 1 && from->dims[axis] > 1)
			return turn_tiles(lowering, node, &copy, axis);
	return add_copy(lowering, node, &copy);
}
