// SPDX-License-Identifier: MIT
/* Look-ups in the table of ONNX's operators, and what their rows share. */
#include <pthread.h>
#include <stdlib.h>

#include "import/onnx/operator.h"

#define FAMILY(name) extern const struct onnx_family onnx_##name;
#include "import/onnx/families.h"
#undef FAMILY

#define FAMILY(name) &onnx_##name,
static const struct onnx_family *const families[] = {
#include "import/onnx/families.h"
};
#undef FAMILY

#define MAX_OPERATORS 512

static struct {
	const struct onnx_operator *rows[MAX_OPERATORS];
	size_t count;
} table;

struct key {
	const char *domain, *name;
};

static int compare_to_key(const void *wanted, const void *slot)
{
	const struct onnx_operator *row = *(const struct onnx_operator *const *)slot;
	const struct key *key = wanted;
	const int order = strcmp(key->name, row->op.name);

	return order || !key->domain ? order : strcmp(key->domain, text_or_empty(row->domain));
}

static int compare_rows(const void *a, const void *b)
{
	const struct onnx_operator *row = *(const struct onnx_operator *const *)a;

	return compare_to_key(
		&(struct key){ .domain = text_or_empty(row->domain), .name = row->op.name }, b);
}

static void index_rows(void)
{
	for (size_t f = 0; f < ARRAY_SIZE(families); f++)
		for (size_t i = 0; i < families[f]->count; i++)
			table.rows[table.count++] = &families[f]->rows[i];
	qsort(table.rows, table.count, sizeof(const struct onnx_operator *), compare_rows);
}

const struct onnx_operator *onnx_operator_at(size_t index)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, index_rows);
	return index < table.count ? table.rows[index] : NULL;
}

const struct onnx_operator *onnx_find_operator(const char *domain, const char *name)
{
	const struct onnx_operator *const *found;

	onnx_operator_at(0);
	found = bsearch(&(struct key){ .domain = domain, .name = name }, table.rows, table.count,
			sizeof(const struct onnx_operator *), compare_to_key);
	return found ? *found : NULL;
}

static bool has_only_shared_constants(struct tensor *const *in, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (in[i] && (!in[i]->data || in[i]->data != in[i]->shared_data))
			return false;
	return true;
}

/* A detector may find nothing. One blank image then gives the shapes, and its nodes are dropped. */
static void expand_empty_batch(struct expansion *x, const struct onnx_operator *row)
{
	struct tensor **in = expansion_new(x, struct tensor *, x->node->input_count);
	struct npu_shape shape = x->in[0]->shape;

	if (!in)
		return;
	for (uint32_t i = 1; i < x->node->input_count; i++)
		in[i] = x->in[i];
	shape.dims[0] = 1;
	in[0] = emit_zeros(x, x->in[0], shape);
	x->in = in;
	x->has_fixed_inputs = false;
	row->expand(x);
	for (uint32_t i = 0; i < x->node->output_count; i++)
		if (x->out[i])
			x->out[i] = emit_slice(x, x->out[i], 0, 0, 0);
}

int onnx_expand(const struct node *node, struct tensor *const *in, struct expander *expander,
		struct tensor **results)
{
	static const int64_t zeros[2];
	const struct onnx_operator *row = (const struct onnx_operator *)node->op;
	struct expansion x = {
		.node = node,
		.in = in,
		.out = results,
		.opset = ((const struct onnx_params *)node->params)->opset,
		.variant = row->variant,
		.expander = expander,
		.arena = &expander->network->arena,
		.has_fixed_inputs = has_only_shared_constants(in, node->input_count),
		.failed = { .name = "", .type = NPU_TYPE_FLOAT32, .data = zeros },
	};

	for (uint32_t i = row->takes_sequence; i < node->input_count; i++)
		if (in[i] && in[i]->sequence)
			return fail(-EINVAL, "'%s' is a sequence or an empty optional",
				    in[i]->name);
	if (row->needs_images && !dim_of(in[0], 0))
		expand_empty_batch(&x, row);
	else
		row->expand(&x);
	return x.err;
}

enum npu_type gives_bool(const struct node *node, uint32_t output)
{
	return NPU_TYPE_BOOL;
}

enum npu_type gives_int64(const struct node *node, uint32_t output)
{
	return NPU_TYPE_INT64;
}

enum npu_type gives_values_then_int64(const struct node *node, uint32_t output)
{
	return output ? NPU_TYPE_INT64 : node->inputs[0]->type;
}

enum npu_type gives_type_of_input_1(const struct node *node, uint32_t output)
{
	return node->inputs[1]->type;
}

enum npu_type gives_type_of_input_2(const struct node *node, uint32_t output)
{
	return node->inputs[2]->type;
}

const struct onnx_attribute *node_attribute(const struct node *node, const char *name)
{
	return onnx_find_attribute(((const struct onnx_params *)node->params)->attributes, name);
}

enum npu_type node_type_attribute(const struct node *node, const char *name, enum npu_type fallback)
{
	const struct onnx_attribute *attribute = node_attribute(node, name);

	return attribute && attribute->i ? onnx_type(attribute->i) : fallback;
}
