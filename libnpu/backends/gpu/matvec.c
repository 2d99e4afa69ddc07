// SPDX-License-Identifier: MIT
/*
 * Products of a few rows of floats, for matvec.cl. A step of a language model is mostly these, and
 * its time goes on launches. So one launch takes the norm before them, up to three products of the
 * same rows, and the gate that joins two.
 */
#include <npu/builder.h>
#include <string.h>

#include "backends/gpu/narrow.h"
#include "backends/gpu/pieces.h"
#include "ops/matmul.h"
#include "ops/quant.h"
#include "ops/transformer.h"
#include "ops/weighted.h"

#define MAX_ROWS 4
#define MAX_PARTS 3
#define MAX_ACROSS 64
#define MAX_STEPS 8
#define MIN_ROUNDED_STEPS 4
#define STAGED_BYTES 20480

struct matvec {
	struct product parts[MAX_PARTS];
	uint32_t part_count;
	const struct node *norm, *gate; /* optional; part 0 is the gate's first input */
	struct narrow_form form;
	size_t rows, depth, columns, chunks;
	uint32_t across, slices, pass_chunks;
};

static size_t rows_of(const struct node *node)
{
	return tensor_elements(node->outputs[0]) / tensor_channels(node->outputs[0]);
}

static struct narrow_form form_of(const struct lowering *lowering, const struct node *node)
{
	const struct product product = product_of_rows(node, rows_of(node));
	const bool is_halved = is_float(product.weights) && may_halve(lowering);

	return narrow_form_of(&product, is_halved ? NPU_TYPE_FLOAT16 : product.weights->type);
}

bool matvec_takes(const struct lowering *lowering, const struct node *node)
{
	return has_one_matrix(node) && is_float(node->inputs[0]) && rows_of(node) <= MAX_ROWS &&
	       !has_pieces(lowering, node);
}

bool matvec_joins(const struct lowering *lowering, const struct node *first,
		  const struct node *other)
{
	const uint64_t room = lowering->work->gpu->device->largest_buffer / (2 * MAX_PARTS);
	struct narrow_form a, b;

	if (!matvec_takes(lowering, other) || other->inputs[0] != first->inputs[0] ||
	    rows_of(other) != rows_of(first) || node_activation(first) != NPU_ACTIVATION_NONE ||
	    node_activation(other) != NPU_ACTIVATION_NONE ||
	    MAX(tensor_bytes(first->inputs[1]), tensor_bytes(other->inputs[1])) > room)
		return false;
	a = form_of(lowering, first);
	b = form_of(lowering, other);
	return a.type == b.type && a.scale_type == b.scale_type && a.block_length == b.block_length;
}

/* How many products, from that one on, are one launch. */
static uint32_t count_parts(const struct lowering *lowering, struct node *const *first)
{
	uint32_t count = 1;

	while (count < MAX_PARTS && first + count < lowering->end &&
	       matvec_joins(lowering, *first, first[count]))
		count++;
	return count;
}

bool matvec_takes_norm(const struct lowering *lowering, const struct node *norm)
{
	const struct tensor *out = norm->outputs[0], *scales = node_input(norm, NORM_SCALES);
	const struct node *next = lowering->next < lowering->end ? *lowering->next : NULL;

	if (norm->op->code != OP_RMS_NORM || node_input(norm, NORM_OFFSETS) ||
	    (scales && !scales->data))
		return false;
	return next && matvec_takes(lowering, next) && next->inputs[0] == out && !out->is_output &&
	       node_matmul(next).depth == node_norm(norm).length &&
	       count_parts(lowering, lowering->next) == out->reader_count;
}

static void take_gate(struct lowering *lowering, struct matvec *matvec)
{
	const struct node *next = lowering->next < lowering->end ? *lowering->next : NULL;
	const struct product a = matvec->parts[0], b = matvec->parts[1];

	if (matvec->part_count != 2 || !next || next->op->code != OP_GATED_ACTIVATION ||
	    !tensor_is_transient(a.out) || !tensor_is_transient(b.out))
		return;
	if (next->inputs[0] == b.out && node_input(next, 1) == a.out) {
		matvec->parts[0] = b;
		matvec->parts[1] = a;
	} else if (next->inputs[0] != a.out || node_input(next, 1) != b.out) {
		return;
	}
	matvec->gate = *lowering->next++;
}

/* Wider groups read the rows less often, but each compute unit should have one. */
static void choose_sizes(const struct gpu_traits *traits, struct matvec *matvec)
{
	const size_t staged_chunk = matvec->rows * (32 / matvec->form.bits | 1) * sizeof(cl_float4);
	const size_t most_chunks = STAGED_BYTES / staged_chunk;

	matvec->across = 8;
	matvec->slices = (uint32_t)matvec->rows;
	matvec->pass_chunks = matvec->slices;
	if (!traits->specialises)
		return;
	/* Each row needs a slice to store it. */
	while (2 * matvec->across <= MIN(traits->group_size / matvec->rows, MAX_ACROSS) &&
	       matvec->columns / matvec->across > traits->compute_units)
		matvec->across *= 2;
	matvec->slices = (uint32_t)MIN(traits->group_size / matvec->across, most_chunks);
	matvec->pass_chunks = (uint32_t)MIN(
		matvec->chunks, MIN(most_chunks / matvec->slices, MAX_STEPS) * matvec->slices);
}

/* Integers take a third of the instructions, which repays the rounding after a few steps. */
static bool rounds_rows(const struct gpu_traits *traits, const struct matvec *matvec)
{
	for (uint32_t i = 0; i < matvec->part_count; i++)
		if (!node_may_quantize_input(matvec->parts[i].node))
			return false;
	return traits->dot != GPU_DOT_NONE && matvec->form.bits == 4 &&
	       !(matvec->form.block_length % 32) &&
	       matvec->pass_chunks >= MIN_ROUNDED_STEPS * matvec->slices;
}

/* Where a column of a part is among all, counted through the groups. */
static size_t joined_column(const struct matvec *matvec, uint32_t part, size_t column)
{
	if (matvec->gate)
		return 2 * column + part;
	while (part--)
		column += tensor_channels(matvec->parts[part].out);
	return column;
}

/* Of a column's first element, in an array that is [group][length][column]. */
static size_t place_of(const struct matvec *matvec, size_t column, size_t length)
{
	return column / matvec->across * length * matvec->across + column % matvec->across;
}

struct filling {
	struct matvec matvec;
	struct weight_cache *cache;
};

typedef int (*part_fill_fn)(const struct matvec *matvec, uint32_t part, struct arena *arena,
			    void *to);

static int fill_parts(const struct filling *filling, part_fill_fn fill, struct arena *arena,
		      void *to)
{
	int err = 0;

	for (uint32_t part = 0; !err && part < filling->matvec.part_count; part++) {
		const struct tensor *weights = filling->matvec.parts[part].weights;

		err = weights_pin(filling->cache, weights);
		if (err)
			return err;
		err = fill(&filling->matvec, part, arena, to);
		weights_unpin(filling->cache, weights);
	}
	return err;
}

static int pack_part(const struct matvec *matvec, uint32_t part, struct arena *arena, void *to)
{
	const struct product *product = &matvec->parts[part];
	struct narrow_reader reader;
	int err = narrow_reader_init(&reader, product, matvec->form, matvec->chunks * CHUNK_BYTES,
				     arena);

	for (size_t column = 0; !err && column < tensor_channels(product->out); column++) {
		size_t place =
			place_of(matvec, joined_column(matvec, part, column), matvec->chunks);
		const char *line = narrow_read(&reader, column);

		for (size_t chunk = 0; chunk < matvec->chunks; chunk++, place += matvec->across)
			memcpy((char *)to + place * CHUNK_BYTES, line + chunk * CHUNK_BYTES,
			       CHUNK_BYTES);
	}
	return err;
}

static int scale_part(const struct matvec *matvec, uint32_t part, struct arena *arena, void *to)
{
	const struct product *product = &matvec->parts[part];

	for (size_t column = 0; column < tensor_channels(product->out); column++)
		narrow_copy_scales(
			product, matvec->form, column, to,
			place_of(matvec, joined_column(matvec, part, column), matvec->form.blocks),
			matvec->across);
	return 0;
}

static int fill_weights(const void *params, struct arena *arena, void *to)
{
	return fill_parts(params, pack_part, arena, to);
}

static int fill_scales(const void *params, struct arena *arena, void *to)
{
	return fill_parts(params, scale_part, arena, to);
}

static int fill_biases(const void *params, struct arena *arena, void *to)
{
	const struct matvec *matvec = &((const struct filling *)params)->matvec;
	float *biases = to;

	for (uint32_t part = 0; part < matvec->part_count; part++) {
		const struct tensor *bias = matvec->parts[part].bias;

		for (size_t i = 0; bias && i < tensor_elements(bias); i++)
			biases[joined_column(matvec, part, i)] = ((const float *)bias->data)[i];
	}
	return 0;
}

static void describe_weights(struct codegen *codegen, const struct matvec *matvec)
{
	const struct filling filling = { .matvec = *matvec,
					 .cache = codegen->lowering->work->gpu->config->weights };
	const void *params = codegen_copy(codegen, &filling, sizeof(filling));
	const size_t columns = ROUND_UP(matvec->columns, matvec->across);

	weight_key_add(&codegen->key, matvec->depth << 8 | matvec->across << 1 | !!matvec->gate);
	for (uint32_t part = 0; part < matvec->part_count; part++) {
		weight_key_add(&codegen->key, matvec->parts[part].order);
		weight_key_add_constant(&codegen->key, matvec->parts[part].weights);
		weight_key_add_constant(&codegen->key, matvec->parts[part].bias);
	}
	codegen_weights(codegen, "weights", "uint4",
			(struct constant){ .bytes = columns * matvec->chunks * CHUNK_BYTES,
					   .fill = fill_weights,
					   .params = params });
	narrow_describe(codegen, matvec->form, columns,
			(struct constant){ .fill = fill_scales, .params = params }, 1);
	codegen_weights(codegen, "biases", "float",
			(struct constant){ .bytes = columns * sizeof(float),
					   .fill = fill_biases,
					   .params = params });
}

static void describe_input(struct codegen *codegen, const struct matvec *matvec)
{
	const struct node *norm = matvec->norm;
	const struct tensor *scales = norm ? node_input(norm, NORM_SCALES) : NULL;

	codegen->lanes = usual_lanes(matvec->depth);
	codegen_read(codegen, "in", norm ? norm->inputs[NORM_INPUT] : matvec->parts[0].in);
	codegen_switches(codegen,
			 SETTINGS({ "NORMALISES", !!norm }, { "HAS_NORM_SCALES", !!scales }));
	if (norm)
		codegen_numbers(codegen,
				SETTINGS({ "EPSILON", float_bits(node_norm(norm).epsilon) }));
	if (scales)
		codegen_read(codegen, "norm_scales", scales);
	codegen->lanes = 1;
}

static void describe_outputs(struct codegen *codegen, const struct matvec *matvec)
{
	const uint32_t outputs = matvec->gate ? 1 : matvec->part_count;
	float min, max;
	int64_t end = 0;

	node_clamp_float(matvec->parts[0].node, &min, &max);
	codegen_numbers(codegen,
			SETTINGS({ "OUT_MIN", float_bits(min) }, { "OUT_MAX", float_bits(max) }));
	codegen_switches(codegen, SETTINGS({ "PARTS", outputs },
					   { "COLUMNS_OF_RESULT", matvec->gate ? 2 : 1 }));
	for (uint32_t i = 0; i < outputs; i++) {
		end += (int64_t)tensor_channels(matvec->parts[i].out);
		codegen_numbers(codegen, SETTINGS({ codegen_text(codegen, "END%u", i), end }));
		if (outputs > 1)
			codegen_write(codegen, codegen_text(codegen, "out%u", i),
				      matvec->parts[i].out);
	}
	if (matvec->gate)
		codegen_define(codegen, "GATE", gate_formula(codegen, matvec->gate));
	if (outputs == 1)
		codegen_epilogue(codegen,
				 matvec->gate ? matvec->gate->outputs[0] : matvec->parts[0].out);
}

int matvec_lower(struct lowering *lowering, const struct node *node)
{
	struct matvec matvec = { .norm = node->op->code == OP_RMS_NORM ? node : NULL };
	struct node *const *first = lowering->next - !matvec.norm;
	struct codegen codegen;

	matvec.part_count = count_parts(lowering, first);
	matvec.rows = rows_of(*first);
	for (uint32_t i = 0; i < matvec.part_count; i++) {
		matvec.parts[i] = product_of_rows(first[i], matvec.rows);
		matvec.columns += tensor_channels(first[i]->outputs[0]);
	}
	matvec.form = form_of(lowering, *first);
	matvec.depth = matvec.parts[0].depth;
	matvec.chunks = DIV_ROUND_UP(type_bytes(matvec.form.type, matvec.depth), CHUNK_BYTES);
	lowering->next = first + matvec.part_count;
	take_gate(lowering, &matvec);
	choose_sizes(lowering->traits, &matvec);

	codegen_start(&codegen, lowering, *first, "matvec", 1);
	describe_weights(&codegen, &matvec);
	describe_input(&codegen, &matvec);
	codegen_switches(&codegen,
			 SETTINGS({ "ROWS", matvec.rows }, { "ACROSS", matvec.across },
				  { "SLICES", matvec.slices },
				  { "PASS_CHUNKS", matvec.pass_chunks },
				  { "ROUNDS_ROWS", rounds_rows(lowering->traits, &matvec) },
				  { "STEPS", DIV_ROUND_UP(matvec.pass_chunks, matvec.slices) },
				  { "SPAN", power_dividing(matvec.form.block_length,
							   CHUNK_BYTES * 8 / matvec.form.bits) }));
	codegen_numbers(&codegen, SETTINGS({ "DEPTH", matvec.depth }, { "CHUNKS", matvec.chunks },
					   { "COLUMNS", matvec.columns }));
	describe_outputs(&codegen, &matvec);
	return codegen_end_leg(&codegen, TEXTS(opencl_narrow, opencl_matvec),
			       DIV_ROUND_UP(matvec.columns, matvec.across),
			       (size_t)matvec.across * matvec.slices);
}
