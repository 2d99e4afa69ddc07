// SPDX-License-Identifier: MIT
/* Reads and checks the attributes and constant inputs of a node that is being expanded. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "graph/weight_cache.h"
#include "import/onnx/operator.h"

bool expansion_note(struct expansion *x, int err)
{
	if (!x->err)
		x->err = err;
	return !x->err;
}

bool expansion_fail(struct expansion *x, int code, const char *format, ...)
{
	char text[ERROR_MAX];
	va_list args;

	if (x->err)
		return false;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return expansion_note(x, fail(code, "%s", text));
}

bool require_rank(struct expansion *x, const struct tensor *tensor, uint32_t min, uint32_t max)
{
	return !x->err && expansion_note(x, check_rank(tensor, min, max));
}

bool require_shape(struct expansion *x, const struct tensor *tensor, struct npu_shape shape)
{
	return !x->err && expansion_note(x, check_shape(tensor, &shape));
}

/* Of all the nodes of a plan. */
#define MAX_TABLE_BYTES (1 << 29)

void *expansion_table(struct expansion *x, int64_t count, size_t element_bytes)
{
	void *table;

	if (count > 1 << 24)
		expansion_fail(x, -E2BIG, "it needs a table of over the limit of 2^24 elements");
	if (x->err)
		return NULL;
	x->expander->network->table_bytes += (size_t)count * element_bytes;
	if (x->expander->network->table_bytes > MAX_TABLE_BYTES) {
		expansion_fail(x, -E2BIG, "the model's tables are over the limit of 512 MiB");
		return NULL;
	}
	table = arena_alloc(x->arena, (size_t)count, element_bytes);
	return expansion_note(x, table ? 0 : -ENOMEM) ? table : NULL;
}

bool wants_output(const struct expansion *x, uint32_t index)
{
	return index < x->node->output_count &&
	       (x->node->outputs[index]->reader_count || x->node->outputs[index]->is_output);
}

void set_output(struct expansion *x, uint32_t index, struct tensor *tensor)
{
	if (index < x->node->output_count)
		x->out[index] = tensor;
}

bool has_attribute(const struct expansion *x, const char *name)
{
	return node_attribute(x->node, name);
}

int64_t int_attribute(const struct expansion *x, const char *name, int64_t fallback)
{
	const struct onnx_attribute *attribute = node_attribute(x->node, name);

	return attribute ? attribute->i : fallback;
}

float float_attribute(const struct expansion *x, const char *name, float fallback)
{
	const struct onnx_attribute *attribute = node_attribute(x->node, name);

	if (!attribute)
		return fallback;
	return attribute->type == ONNX_ATTRIBUTE_INT ? (float)attribute->i : attribute->f;
}

const char *string_attribute(const struct expansion *x, const char *name, const char *fallback)
{
	const struct onnx_attribute *attribute = node_attribute(x->node, name);

	return attribute && *text_or_empty(attribute->s) ? attribute->s : fallback;
}

struct ints ints_attribute(const struct expansion *x, const char *name)
{
	const struct onnx_attribute *attribute = node_attribute(x->node, name);

	return attribute ? attribute->ints : (struct ints){};
}

uint32_t choice_attribute(struct expansion *x, const char *name, const char *const *choices)
{
	const char *value = string_attribute(x, name, choices[0]);

	for (uint32_t i = 0; choices[i]; i++)
		if (!strcmp(value, choices[i]))
			return i;
	refuse(x, "%s '%.40s'", name, value);
	return 0;
}

bool require_known(struct expansion *x, const struct tensor *tensor)
{
	return !x->err && expansion_note(x, check_known(tensor)) &&
	       expansion_note(x, weights_pin(x->expander->network->weights, tensor));
}

struct ints known_ints(struct expansion *x, struct tensor *tensor)
{
	if (!require_known(x, tensor))
		return (struct ints){};
	tensor = emit_cast(x, tensor, NPU_TYPE_INT64);
	if (!require_known(x, tensor))
		return (struct ints){};
	return (struct ints){ .at = tensor->data, .count = (uint32_t)tensor_elements(tensor) };
}

static bool require_one(struct expansion *x, const struct tensor *tensor)
{
	return !x->err && expansion_note(x, check_elements(tensor, 1)) && require_known(x, tensor);
}

int64_t known_int(struct expansion *x, struct tensor *tensor)
{
	const struct ints values = require_one(x, tensor) ? known_ints(x, tensor) : (struct ints){};

	return values.count ? values.at[0] : 0;
}

double known_number(struct expansion *x, struct tensor *tensor)
{
	if (!require_one(x, tensor))
		return 0;
	if (tensor->type == NPU_TYPE_FLOAT32)
		return *(const float *)tensor->data;
	tensor = emit_cast(x, tensor, NPU_TYPE_FLOAT64);
	return require_known(x, tensor) ? *(const double *)tensor->data : 0;
}

bool is_known_number(struct expansion *x, struct tensor *tensor, double *value)
{
	if (!tensor || !tensor->data || tensor_elements(tensor) != 1)
		return false;
	*value = known_number(x, tensor);
	return true;
}

struct ints input_or_attribute(struct expansion *x, uint32_t input, const char *name)
{
	return optional_input(x, input) ? known_ints(x, x->in[input]) : ints_attribute(x, name);
}

uint32_t checked_axis(struct expansion *x, int64_t axis, uint32_t rank)
{
	if (!require(x, axis >= -(int64_t)rank && axis < rank,
		     "axis %" PRId64 " is out of range for rank %u", axis, rank))
		return 0;
	return axis_resolve(axis, rank);
}

uint32_t checked_axes(struct expansion *x, struct ints axes, uint32_t rank)
{
	uint32_t bits = 0;

	if (!x->err && rank > NPU_MAX_RANK)
		expansion_fail(x, -E2BIG, "the rank would be %u, and the limit is %d", rank,
			       NPU_MAX_RANK);
	for (uint32_t i = 0; !x->err && i < axes.count; i++)
		bits |= 1u << checked_axis(x, axes.at[i], rank);
	return x->err ? 0 : bits;
}

struct npu_shape checked_shape(struct expansion *x, struct ints dims)
{
	struct tensor probe = { .name = x->node->outputs[0]->name, .type = NPU_TYPE_UINT8 };

	for (uint32_t i = 0; !x->err && i < dims.count; i++)
		expansion_note(x, shape_append(&probe.shape, dims.at[i]));
	if (x->err || !expansion_note(x, tensor_check_shape(&probe)))
		return (struct npu_shape){};
	return probe.shape;
}
