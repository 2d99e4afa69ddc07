// SPDX-License-Identifier: MIT
/* Makes the nodes and constants of an expansion. */
#include "import/onnx/emit.h"

#include "graph/weight_cache.h"

/* How many unfolded nodes weights may lie behind. */
#define MAX_UNFOLDED 4

struct tensor *emit_tensor(struct expansion *x, const struct tensor *like)
{
	const struct tensor blank = { .name = x->node->outputs[0]->name,
				      .type = like->type,
				      .quant = like->quant };
	struct tensor *tensor = NULL;

	if (x->err || !expansion_note(x, network_add_tensor(x->expander->network, &blank, &tensor)))
		return &x->failed;
	return tensor;
}

static int add_node(struct expansion *x, const struct op *op, struct operands in,
		    struct operands out, const struct npu_param *params, bool may_fold)
{
	struct node *node = node_create(x->arena, op, in.count, out.count);
	size_t count = 0;
	int err;

	if (!node)
		return -ENOMEM;
	for (uint32_t i = 0; i < in.count; i++)
		node->inputs[i] = in.at[i];
	for (uint32_t i = 0; i < out.count; i++)
		node->outputs[i] = out.at[i];
	while (params && params[count].name)
		count++;
	err = node_set_params(node, params, count);
	if (err)
		return err;
	return x->expander->add(x->expander, node, may_fold);
}

void emit_node(struct expansion *x, enum op_code code, struct operands in, struct operands out,
	       const struct npu_param *params, bool may_fold)
{
	if (!x->err)
		expansion_note(x, add_node(x, op_by_code(code), in, out, params, may_fold));
}

struct tensor *emit(struct expansion *x, enum op_code code, const struct tensor *like,
		    struct operands in, const struct npu_param *params)
{
	struct tensor *out = emit_tensor(x, like);

	emit_node(x, code, in, OPERANDS(out), params, true);
	return x->err ? &x->failed : out;
}

static int copy_elements(void *user, struct arena *arena, const void **entry)
{
	const struct tensor *tensor = user;

	*entry = arena_copy(arena, tensor->data, tensor_bytes(tensor));
	return *entry ? 0 : -ENOMEM;
}

struct tensor *emit_constant(struct expansion *x, enum npu_type type, struct npu_shape shape,
			     const void *data, bool is_fixed)
{
	struct tensor *tensor = emit_tensor(x, OF_TYPE(type));
	struct weight_key key;
	const void *copy;

	if (x->err)
		return tensor;
	tensor->shape = shape;
	tensor->data = data;
	if (!expansion_note(x, tensor_check_shape(tensor)))
		return &x->failed;
	weight_key_init(&key, copy_elements);
	weight_key_add(&key, tensor_bytes(tensor));
	key.is_private = !is_fixed && !x->has_fixed_inputs;
	if (!key.is_private)
		weight_key_add_bytes(&key, data, tensor_bytes(tensor));
	if (!expansion_note(x, weight_cache_use(x->expander->network->weights, &key, x->arena,
						copy_elements, tensor, &copy)))
		return &x->failed;
	tensor->data = copy;
	tensor->shared_data = key.is_private ? NULL : copy;
	return tensor;
}

struct tensor *emit_ints(struct expansion *x, enum npu_type type, struct ints values)
{
	const struct npu_shape shape = SHAPE(x, values.count);
	int32_t narrow[2 * NPU_MAX_RANK];

	if (type != NPU_TYPE_INT32 || values.count > ARRAY_SIZE(narrow))
		return emit_cast(x, emit_constant(x, NPU_TYPE_INT64, shape, values.at, false),
				 type);
	for (uint32_t i = 0; i < values.count; i++) {
		if (!x->err)
			expansion_note(x,
				       check_range("a size", values.at[i], INT32_MIN, INT32_MAX));
		narrow[i] = (int32_t)values.at[i];
	}
	return emit_constant(x, type, shape, narrow, false);
}

static struct tensor *scalar_of(struct expansion *x, enum npu_type type, double value,
				bool is_fixed)
{
	const struct npu_shape scalar = {};

	if (type == NPU_TYPE_FLOAT32)
		return emit_constant(x, type, scalar, &(float){ (float)value }, is_fixed);
	return emit_cast(x, emit_constant(x, NPU_TYPE_FLOAT64, scalar, &value, is_fixed), type);
}

struct tensor *emit_scalar(struct expansion *x, enum npu_type type, double value)
{
	return scalar_of(x, type, value, false);
}

struct tensor *emit_number(struct expansion *x, const struct tensor *like, double value)
{
	return scalar_of(x, like->type, value, true);
}

struct tensor *emit_iota(struct expansion *x, enum npu_type type, int64_t count)
{
	const struct tensor *like = OF_TYPE(NPU_TYPE_INT64);

	return emit_cast(x,
			 emit(x, OP_RANGE, like,
			      OPERANDS(emit_number(x, like, 0),
				       emit_scalar(x, NPU_TYPE_INT64, (double)count),
				       emit_number(x, like, 1)),
			      NULL),
			 type);
}

const struct node *made_by(const struct tensor *tensor, enum op_code code)
{
	const struct node *node = tensor->producer;

	return node && node->op->code == code ? node : NULL;
}

bool is_weights(const struct tensor *tensor)
{
	for (uint32_t i = 0; i < MAX_UNFOLDED && !tensor->data; i++) {
		const struct node *node = tensor->producer;

		if (!node || !node->op->run || !node->input_count || node->op->flags & OP_STATEFUL)
			return false;
		for (uint32_t k = 1; k < node->input_count; k++)
			if (node->inputs[k] && !node->inputs[k]->data)
				return false;
		tensor = node->inputs[0];
	}
	return tensor->data;
}
