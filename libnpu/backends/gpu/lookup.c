// SPDX-License-Identifier: MIT
/* Operators that read or write a table where indices say. */
#include "ops/lookup.h"

#include "backends/gpu/lengths.h"
#include "backends/gpu/lower.h"
#include "backends/gpu/pieces.h"
#include "ops/convert.h"

/* Each looks at all the later ones, to find if it is replaced. */
#define MAX_SCATTERED_SLICES 16384

/* Merges the axes of the walk, and gives how many values can always be one aligned access. */
static uint32_t simplify(struct lookup *lookup, uint32_t most)
{
	struct view views[] = { lookup->table, lookup->indices };
	uint32_t lanes;

	views_merge(views, ARRAY_SIZE(views), 1);
	lookup->table = views[0];
	lookup->indices = views[1];
	lanes = lanes_within(&lookup->table, most);
	for (uint32_t k = 0; k < lookup->depth; k++)
		if (lookup->axes[k].length > 1)
			lanes = power_dividing((size_t)lookup->axes[k].stride, lanes);
	return lookup->indices.strides[lookup->indices.rank - 1] ? 1 : lanes;
}

/* What place.cl needs, but for the report. Unless they are clamped, bad indices fail the run. */
static void describe_places(struct codegen *codegen, const struct lookup *lookup,
			    const struct tensor *indices)
{
	const struct lowering *lowering = codegen->lowering;
	const bool is_clamped = lookup->above == OUT_OF_RANGE_CLAMPED;
	const char *moves = "";

	codegen_read(codegen, "indices", indices);
	codegen_define(codegen, "TABLE(at)", codegen_index(codegen, &lookup->table));
	codegen_define(codegen, "INDICES(at)", codegen_index(codegen, &lookup->indices));
	for (uint32_t k = 0; k < lookup->depth; k++) {
		const char *length;

		if (is_clamped && lookup->axes[k].length == 1)
			continue;
		length = codegen_length(codegen, lookup->axes[k].length);
		moves = codegen_text(codegen, "%s MOVE(%u, %s, %s)", moves, k, length,
				     codegen_length(codegen, lookup->axes[k].stride));
	}
	codegen_define(codegen, "MOVES", moves);
	codegen_switches(codegen, SETTINGS({ "COUNTS_FROM_END", lookup->counts_from_end },
					   { "IS_CLAMPED", is_clamped }));
	if (!is_clamped)
		codegen_variables(
			codegen, SETTINGS({ "FAULT", lowering->next - 1 - lowering->work->nodes }));
}

static void describe_scales(struct codegen *codegen, const struct tensor *table)
{
	const struct ref_affine affine = tensor_affine(table);
	const struct quant *quant = &table->quant;
	const struct type_traits *traits = type_traits(table->type);

	weight_key_add_constant(&codegen->key, table);
	codegen_weights(codegen, "table", "uchar",
			(struct constant){ .source = table,
					   .bytes = tensor_bytes(table),
					   .params = table->data });
	codegen_switches(codegen,
			 SETTINGS({ "BITS", traits->bits }, { "IS_SIGNED", traits->min < 0 },
				  { "HAS_BLOCKS", quant->block_length != 0 }));
	if (!quant->block_length) {
		codegen_array(codegen, "scales", NPU_TYPE_FLOAT32, quant->scales, quant->count);
		codegen_array(codegen, "zero_points", NPU_TYPE_INT32, quant->zero_points,
			      quant->count);
		codegen_numbers(codegen, SETTINGS({ "RUN_LENGTH", affine.run_length },
						  { "CHANNELS", affine.channels }));
		return;
	}
	codegen_weights(codegen, "scales", opencl_type_name(quant->block_scale_type),
			(struct constant){ .source = table,
					   .bytes = tensor_block_scale_bytes(table),
					   .params = quant->block_scales });
	codegen_pack(codegen, "scales", quant->block_scale_type, 1);
	codegen_numbers(codegen, SETTINGS({ "ROW_LENGTH", tensor_channels(table) },
					  { "BLOCKS", tensor_row_blocks(table) },
					  { "BLOCK_LENGTH", quant->block_length },
					  { "MIDDLE", affine.format.zero }));
}

/* The table may be a piece, which starts at that element of the whole. */
static int add_gather(struct lowering *lowering, const struct node *node, struct lookup lookup,
		      const struct tensor *table, size_t start)
{
	const struct tensor *out = node->outputs[0];
	const struct tensor *indices = node->inputs[node->op->code != OP_EMBEDDING_LOOKUP];
	const bool dequantises = is_float(out) && !type_traits(table->type)->is_float;
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "gather",
		      simplify(&lookup, widest_lanes(lowering, out)));
	if (dequantises)
		describe_scales(&codegen, table);
	else
		codegen_read(&codegen, "table", table);
	/* A vocabulary's table is uploaded once for all plans. */
	codegen.has_weights = table->data;
	describe_places(&codegen, &lookup, indices);
	if (has_pieces(lowering, node))
		codegen_variables(&codegen, SETTINGS({ "PIECE_START", start },
						     { "PIECE_LENGTH", tensor_elements(table) }));
	codegen_report(&codegen, 0);
	codegen_switches(&codegen, SETTINGS({ "DEQUANTISES", dequantises },
					    { "GIVES_FLOATS", is_float(out) }));
	if (is_float(out))
		codegen_epilogue(&codegen, out);
	else
		codegen_write(&codegen, "out", out);
	return codegen_end_link(&codegen, TEXTS(opencl_place, opencl_gather), tensor_elements(out));
}

/* Each launch finishes the elements that its piece has, with the same epilogue. */
static int gather_pieces(struct lowering *lowering, const struct node *node, struct lookup lookup,
			 const struct tensor *table)
{
	const struct pieces pieces = pieces_of(lowering->work->gpu->device, node);
	struct node *const *next = lowering->next;
	size_t start = 0;
	int err = 0;

	if (pieces.count == 1)
		return add_gather(lowering, node, lookup, table, 0);
	for (size_t i = 0; !err && i < pieces.count; i++) {
		const struct tensor *piece =
			rows_of_constant(lowering, table, i * pieces.rows, pieces.rows);

		if (!piece)
			return -ENOMEM;
		lowering->next = next;
		err = add_gather(lowering, node, lookup, piece, start);
		start += tensor_elements(piece);
	}
	return err;
}

int gather_lower(struct lowering *lowering, const struct node *node)
{
	return gather_pieces(lowering, node, node_gather_lookup(node), node->inputs[0]);
}

int embedding_validate(const struct validation *validation, const struct node *node)
{
	const struct tensor *table = node->inputs[1];

	if (!table->data && table->type != node->outputs[0]->type)
		return fail(-ENOTSUP, "the %s table is not constant", npu_type_name(table->type));
	return 0;
}

int embedding_lower(struct lowering *lowering, const struct node *node)
{
	const struct tensor *ids = node->inputs[0], *table = node->inputs[1];
	const struct slice_axes axes = { .end = 1, .lookup_end = ids->shape.rank };
	const struct lookup lookup = slices_lookup(table, ids, axes);
	struct op_prepared read_as;
	int err = node->op->prepare(node, lowering->scratch, &read_as);

	if (err)
		return err;
	return gather_pieces(lowering, node, lookup,
			     table->type == node->outputs[0]->type ? table : read_as.data);
}

static size_t slice_count(const struct node *node)
{
	return tensor_elements(node->inputs[1]) / tensor_channels(node->inputs[1]);
}

int scatter_validate(const struct validation *validation, const struct node *node)
{
	if (*(const int32_t *)node_param(node, "reduction") != COMBINE_REPLACE)
		return fail(-ENOTSUP, "no kernel combines scattered elements");
	if (slice_count(node) > MAX_SCATTERED_SLICES)
		return fail(-ENOTSUP, "it writes more than %d slices", MAX_SCATTERED_SLICES);
	return 0;
}

static struct lookup scatter_lookup(const struct node *node)
{
	const struct tensor *indices = node->inputs[1];
	struct lookup lookup =
		slices_lookup(node->inputs[0], indices, index_vector_axes(indices, 0));

	lookup.counts_from_end = true;
	return lookup;
}

/* A DYNAMIC_UPDATE_SLICE has one vector of indices, each among the places where its window fits. */
static struct lookup window_lookup(const struct node *node)
{
	const struct view table = tensor_view(node->inputs[0]),
			  window = tensor_view(node->inputs[1]);
	struct lookup lookup = { .above = OUT_OF_RANGE_CLAMPED };

	for (uint32_t axis = 0; axis < table.rank; axis++) {
		lookup_walk(&lookup, window.dims[axis], 0, table.strides[axis]);
		lookup_index(&lookup, &table, axis);
		lookup.axes[axis].length -= (int64_t)window.dims[axis] - 1;
	}
	return lookup;
}

/* Whether nothing else reads its memory, under this name or another. */
static bool may_overwrite(const struct lowering *lowering, const struct tensor *tensor)
{
	while (tensor_is_transient(tensor) && tensor != home_of(lowering, tensor))
		tensor = tensor->producer->inputs[0];
	return tensor_is_transient(tensor) && !tensor->data;
}

/* NULL unless the update leads from a workload's input to its output, through views at most. */
static struct journal *add_journal(const struct lowering *lowering, const struct node *node)
{
	const struct workload *workload = lowering->workload;
	const struct tensor *home = home_of(lowering, node->inputs[0]);
	uint32_t input = 0, output = 0;
	struct gpu_workload *work = lowering->work;

	while (input < workload->input_count && workload->inputs[input] != home)
		input++;
	while (output < workload->output_count &&
	       viewed_by(workload->outputs[output]) != node->outputs[0])
		output++;
	if (input == workload->input_count || output == workload->output_count ||
	    viewed_by(home) != viewed_by(node->inputs[0]))
		return NULL;
	work->journals[work->journal_count] = (struct journal){ .input = input, .output = output };
	return &work->journals[work->journal_count++];
}

static void describe_journal(struct codegen *codegen, struct journal *journal,
			     const struct tensor *values)
{
	const size_t pieces = tensor_elements(values) / codegen->lanes;
	const size_t place_words = ROUND_UP(pieces, MAX_ACCESS_BYTES / sizeof(cl_uint));

	journal->pieces = pieces;
	journal->piece_bytes = type_bytes(values->type, codegen->lanes);
	journal->places = codegen_report(
		codegen, place_words + DIV_ROUND_UP(tensor_bytes(values), sizeof(cl_uint)));
	journal->values = journal->places + place_words;
	codegen_variables(codegen, SETTINGS({ "JOURNAL_PLACES", journal->places },
					    { "JOURNAL_VALUES", journal->values }));
}

int update_lower(struct lowering *lowering, const struct node *node)
{
	const bool scatters = node->op->code == OP_SCATTER_ND_UPDATE;
	const struct tensor *values = node->inputs[scatters ? 2 : 1], *out = node->outputs[0];
	struct lookup lookup = scatters ? scatter_lookup(node) : window_lookup(node);
	struct journal *journal = NULL;
	struct codegen codegen;

	if (may_overwrite(lowering, node->inputs[0])) {
		lowering->homes[out->id] = home_of(lowering, node->inputs[0]);
		journal = lowering->work->decoding ? NULL : add_journal(lowering, node);
	} else {
		int err = copy_lower(lowering, node);

		if (err)
			return err;
	}
	codegen_start(&codegen, lowering, node, "update",
		      simplify(&lookup, widest_lanes(lowering, out)));
	codegen_read(&codegen, "values", values);
	codegen_write(&codegen, "table", out);
	describe_places(&codegen, &lookup, node->inputs[scatters ? 1 : 2]);
	if (scatters)
		codegen_lengths(&codegen, SETTINGS({ "SLICE_LENGTH", tensor_elements(values) /
									     slice_count(node) }));
	if (journal)
		describe_journal(&codegen, journal, values);
	else if (scatters)
		codegen_report(&codegen, 0);
	return codegen_end_link(&codegen, TEXTS(opencl_place, opencl_update),
				tensor_elements(values));
}
