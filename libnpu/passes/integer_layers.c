// SPDX-License-Identifier: MIT
/*
 * Takes the floats out from between DEQUANTIZE and a QUANTIZE that has float scaling. Each such
 * QUANTIZE asks what made its input for integers, and whatever cannot give them stays as it is.
 */
#include <math.h>
#include <npu/builder.h>
#include <string.h>

#include "ops/check.h"
#include "ops/operand.h"
#include "ops/quant.h"
#include "ops/weighted.h"
#include "passes/rewrite.h"
#include "passes/twins.h"

#define BYTE_VALUES 256

/* Of moves and clamps before a QUANTIZE. */
#define MAX_DEPTH 16

/* How far a float bias may move an output when it is rounded, in steps of that. */
#define MAX_BIAS_ERROR (1.0 / 64)

/* A tensor whose elements depend on nothing but those of one 8-bit tensor. */
struct function {
	struct tensor *source;
	float values[BYTE_VALUES]; /* by the bits of the source; bytes, if the tensor is bool */
};

struct functions {
	struct function **by_id;
	struct arena arena;
};

static struct tensor *bytes_of(const struct twins *twins, const struct tensor *reals)
{
	struct tensor *integers = integers_of(twins, reals);

	return integers && integers->quant.count == 1 && !tensor_is_packed(integers) ? integers :
										       NULL;
}

static struct function *add_function(struct twins *twins, const struct tensor *reals,
				     struct tensor *source)
{
	struct functions *all = twins->user;
	struct function *function = arena_new(&all->arena, struct function, 1);

	if (!function) {
		twins->err = -ENOMEM;
		return NULL;
	}
	function->source = source;
	all->by_id[reals->id] = function;
	return function;
}

static void tabulate_reals(const struct tensor *bytes, float *values)
{
	const int32_t zero = tensor_zero_point(bytes);

	for (int i = 0; i < BYTE_VALUES; i++)
		values[i] = (float)((bytes->type == NPU_TYPE_INT8 ? (int8_t)i : i) - zero) *
			    tensor_scale(bytes);
}

static struct function *function_of(struct twins *twins, const struct tensor *reals)
{
	struct function *function = ((struct functions *)twins->user)->by_id[reals->id];

	if (function || !bytes_of(twins, reals))
		return function;
	function = add_function(twins, reals, bytes_of(twins, reals));
	if (function)
		tabulate_reals(function->source, function->values);
	return function;
}

#define MAX_OPERANDS 3

/* Each of in is a constant of one element, or the values of a function. */
static bool evaluate(const struct node *node, const float *const *in, float *out)
{
	const struct npu_shape all = { .rank = 1, .dims = { BYTE_VALUES } };
	struct tensor operands[MAX_OPERANDS], result = *node->outputs[0];
	struct tensor *inputs[MAX_OPERANDS], *output = &result;
	struct node on_every_byte = *node;

	result.shape = all;
	for (uint32_t i = 0; i < node->input_count; i++) {
		operands[i] = *node->inputs[i];
		operands[i].shape = operands[i].data ? (struct npu_shape){} : all;
		inputs[i] = &operands[i];
	}
	on_every_byte.inputs = inputs;
	on_every_byte.outputs = &output;
	return !node_evaluate(&on_every_byte, (void *const *)in, (void *const *)&out);
}

/* The node's result is a function too, if its inputs are functions of one source, and numbers. */
static void compose(struct twins *twins, const struct node *node)
{
	const struct tensor *out = node->outputs[0];
	const float *in[MAX_OPERANDS] = {};
	float values[BYTE_VALUES];
	struct tensor *source = NULL;
	struct function *function;

	if (node->input_count > MAX_OPERANDS ||
	    !tensor_has_type(out, TYPE_BIT(FLOAT32) | TYPE_BIT(BOOL)))
		return;
	for (uint32_t i = 0; i < node->input_count; i++) {
		const struct tensor *input = node->inputs[i];

		if (input && input->data && tensor_elements(input) == 1) {
			in[i] = input->data;
			continue;
		}
		function = input ? function_of(twins, input) : NULL;
		if (!function || (source && function->source != source) ||
		    !shape_equal(&input->shape, &out->shape))
			return;
		source = function->source;
		in[i] = function->values;
	}
	function = source && evaluate(node, in, values) ? add_function(twins, out, source) : NULL;
	if (function)
		memcpy(function->values, values, sizeof(values));
}

/* The bytes of out, by those of the source. Returns whether they are the same. */
static bool quantize_values(const float *values, const struct tensor *out, uint8_t *table)
{
	const struct number_format format = operand_format(out);
	bool is_identity = true;

	for (size_t i = 0; i < BYTE_VALUES; i++) {
		scaled_store(&format, table, i, values[i]);
		is_identity &= table[i] == i;
	}
	return is_identity;
}

static int copy_table(void *table, struct arena *arena, const void **entry)
{
	*entry = arena_copy(arena, table, BYTE_VALUES);
	return *entry ? 0 : -ENOMEM;
}

static struct tensor *look_up(struct twins *twins, const struct node *original,
			      const struct function *function, struct tensor *out)
{
	const struct tensor like = { .name = out->name,
				     .type = out->type,
				     .shape = { .rank = 1, .dims = { BYTE_VALUES } } };
	struct tensor *inputs[2] = { function->source };
	uint8_t table[BYTE_VALUES];
	struct weight_key key;

	if (quantize_values(function->values, out, table) && out->type == inputs[0]->type)
		return twins_view(twins, original, inputs[0], &inputs[0]->shape, out);
	weight_key_init(&key, copy_table);
	weight_key_add_bytes(&key, table, sizeof(table));
	inputs[1] = twins_constant(twins, &like, &key, copy_table, table);
	return twins_append(twins, twins_node(twins, original, OP_TABLE, inputs, 2, out));
}

static void set_param(struct node *node, const char *name, double value)
{
	const struct param *param = op_param(node->op, name);

	if (param)
		param_store(param, node->params, value);
}

/* A copy of the float node with these inputs, and with float scaling if it has that parameter. */
static struct node *scaled_twin(struct twins *twins, const struct node *node, struct tensor *out)
{
	struct node *twin =
		twins_node(twins, node, node->op->code, node->inputs, node->input_count, out);

	if (twin) {
		set_param(twin, "float_scaling", true);
		set_param(twin, "quantize_input", false);
	}
	return twin;
}

/* What the cache holds for a bias that is too large or too fine for the sum. */
static const int32_t unfit_bias;

struct bias_rounding {
	struct weight_cache *cache;
	const struct tensor *bias, *in, *weights, *out;
};

static bool round_into(const struct bias_rounding *self, int32_t *steps)
{
	const struct quant *quant = &self->weights->quant;
	const double most_error = MAX_BIAS_ERROR * tensor_scale(self->out);

	for (size_t i = 0; i < tensor_elements(self->bias); i++) {
		const double real = ((const float *)self->bias->data)[i];
		const double step = tensor_scale(self->in) * quant->scales[i % quant->count];
		const double nearest = rint(real / step);

		if (!(fabs(nearest) <= INT32_MAX && fabs(nearest * step - real) <= most_error))
			return false;
		steps[i] = (int32_t)nearest;
	}
	return true;
}

static int round_bias(void *user, struct arena *arena, const void **entry)
{
	const struct bias_rounding *self = user;
	int32_t *steps = arena_new(arena, int32_t, tensor_elements(self->bias));
	int err = steps ? weights_pin(self->cache, self->bias) : -ENOMEM;

	if (err)
		return err;
	*entry = round_into(self, steps) ? steps : &unfit_bias;
	weights_unpin(self->cache, self->bias);
	return 0;
}

static struct tensor *integer_bias(struct twins *twins, const struct node *twin,
				   const struct tensor *bias)
{
	struct bias_rounding self = { .cache = twins->network->weights,
				      .bias = bias,
				      .in = twin->inputs[twin->op->typed_input],
				      .weights = twin->inputs[1],
				      .out = twin->outputs[0] };
	const struct tensor like = { .name = bias->name,
				     .type = NPU_TYPE_INT32,
				     .shape = bias->shape };
	struct tensor *steps;
	struct weight_key key;

	if (!bias->data)
		return NULL;
	weight_key_init(&key, round_bias);
	weight_key_add_constant(&key, bias);
	weight_key_add_format(&key, self.in);
	weight_key_add_format(&key, self.weights);
	weight_key_add_format(&key, self.out);
	steps = twins_constant(twins, &like, &key, round_bias, &self);
	return steps && steps->data != &unfit_bias ? steps : NULL;
}

static struct node *product_twin(struct twins *twins, const struct node *node, struct tensor *out)
{
	const uint32_t bias = weighted_bias_index(node), in = node->op->typed_input;
	struct tensor *weights = integers_of(twins, node->inputs[1]);
	struct node *twin;

	if (!weights || tensor_is_packed(weights))
		return NULL;
	twin = scaled_twin(twins, node, out);
	if (!twin)
		return NULL;
	twin->inputs[in] = bytes_of(twins, node->inputs[in]);
	twin->inputs[1] = weights;
	if (!node_input(node, bias))
		return twin;
	twin->inputs[bias] = integer_bias(twins, twin, node->inputs[bias]);
	return twin->inputs[bias] ? twin : NULL;
}

/* How many of its inputs an integer form of the node takes as bytes; 0 if it has none. */
static uint32_t integer_operands(const struct node *node)
{
	switch (node->op->code) {
	case OP_MEAN:
	case OP_AVERAGE_POOL_2D:
	case OP_SOFTMAX:
		return 1;
	case OP_ADD:
	case OP_SUB:
	case OP_MUL:
		return 2;
	default:
		return node_is_product(node);
	}
}

static bool reads_bytes(const struct twins *twins, const struct node *node)
{
	for (uint32_t i = 0; i < integer_operands(node); i++)
		if (!bytes_of(twins, node->inputs[node->op->typed_input + i]))
			return false;
	return integer_operands(node);
}

static struct tensor *layer_twin(struct twins *twins, const struct node *node, struct tensor *out)
{
	struct node *twin;

	if (node_is_product(node))
		return twins_append(twins, product_twin(twins, node, out));
	twin = scaled_twin(twins, node, out);
	for (uint32_t i = 0; twin && i < integer_operands(node); i++)
		twin->inputs[i] = bytes_of(twins, node->inputs[i]);
	return twins_append(twins, twin);
}

/* A layer gives the type that it reads, so one of the other signedness is flipped afterwards. */
static struct tensor *compute_layer(struct twins *twins, const struct node *node,
				    struct tensor *out)
{
	const enum npu_type type = bytes_of(twins, node->inputs[node->op->typed_input])->type;
	const int32_t zero = tensor_zero_point(out) - type_middle(out->type) + type_middle(type);
	struct tensor like = { .type = type, .quant = out->quant };
	struct function flip;

	if (type == out->type)
		return layer_twin(twins, node, out);
	like.quant.zero_points = arena_copy(&twins->network->arena, &zero, sizeof(zero));
	if (!like.quant.zero_points) {
		twins->err = -ENOMEM;
		return NULL;
	}
	flip.source = twins_tensor(twins, &like, out);
	if (!flip.source || !layer_twin(twins, node, flip.source))
		return NULL;
	tabulate_reals(flip.source, flip.values);
	return look_up(twins, node, &flip, out);
}

/* Such a node gives the same whether its input is rounded before it or its output after it. */
static bool is_clamp(const struct node *node)
{
	switch (node->op->code) {
	case OP_RELU:
	case OP_RELU6:
	case OP_RELU_N1_TO_1:
	case OP_RELU_0_TO_1:
		return true;
	case OP_MAXIMUM:
	case OP_MINIMUM:
		return node->inputs[1]->data && tensor_elements(node->inputs[1]) == 1 &&
		       shape_equal(&node->inputs[0]->shape, &node->outputs[0]->shape);
	default:
		return false;
	}
}

/* Whether there is a chance of getting the tensor's integers with no floats. */
/* NOLINTNEXTLINE(misc-no-recursion): up to MAX_DEPTH */
static bool comes_from_integers(struct twins *twins, const struct tensor *reals, uint32_t depth)
{
	const struct node *node = reals->producer;

	if (function_of(twins, reals))
		return true;
	if (!node || !has_one_use(reals) || depth == MAX_DEPTH || node_reads_state(node))
		return false;
	if (node_only_moves(node) || is_clamp(node))
		return comes_from_integers(twins, node->inputs[0], depth + 1);
	if (node->op->code != OP_CONCATENATION)
		return reads_bytes(twins, node);
	for (uint32_t i = 0; i < node->input_count; i++)
		if (!comes_from_integers(twins, node->inputs[i], depth + 1))
			return false;
	return true;
}

static struct tensor *compute(struct twins *twins, const struct tensor *reals, struct tensor *out);

/* The integers of a float tensor, in the coding of like. They may exist already. */
/* NOLINTNEXTLINE(misc-no-recursion): as far as comes_from_integers() has gone */
static struct tensor *obtain(struct twins *twins, const struct tensor *reals,
			     const struct tensor *like)
{
	struct tensor *bytes = bytes_of(twins, reals);

	if (bytes && has_same_quant(bytes, like))
		return bytes;
	bytes = twins_tensor(twins, like, reals);
	return bytes ? compute(twins, reals, bytes) : NULL;
}

static enum npu_activation activation_of(const struct node *clamp)
{
	if (clamp->op->code == OP_RELU)
		return NPU_ACTIVATION_RELU;
	return clamp->op->code == OP_RELU6 ? NPU_ACTIVATION_RELU6 : NPU_ACTIVATION_NONE;
}

/* Whether a layer that takes the clamp as its activation will write its input in that type. */
static bool can_be_activation(struct twins *twins, const struct node *clamp, enum npu_type type)
{
	const struct node *layer = clamp->inputs[0]->producer;

	if (!activation_of(clamp) || function_of(twins, clamp->inputs[0]) ||
	    !reads_bytes(twins, layer))
		return false;
	return op_param(layer->op, "activation") &&
	       bytes_of(twins, layer->inputs[layer->op->typed_input])->type == type;
}

/* NOLINTNEXTLINE(misc-no-recursion): as obtain() */
static struct tensor *compute_clamped(struct twins *twins, const struct node *clamp,
				      struct tensor *out)
{
	const bool is_activation = can_be_activation(twins, clamp, out->type);
	float reals[BYTE_VALUES];
	const float *in[MAX_OPERANDS] = { reals,
					  clamp->input_count > 1 ? clamp->inputs[1]->data : NULL };
	uint8_t table[BYTE_VALUES];
	struct function function;

	tabulate_reals(out, reals);
	if (!evaluate(clamp, in, function.values))
		return NULL;
	if (!quantize_values(function.values, out, table) && !is_activation) {
		function.source = obtain(twins, clamp->inputs[0], out);
		return function.source ? look_up(twins, clamp, &function, out) : NULL;
	}
	if (!compute(twins, clamp->inputs[0], out))
		return NULL;
	if (is_activation)
		set_param(out->producer, "activation", activation_of(clamp));
	twins->err = node_append_layers(twins->network, out->producer, clamp);
	return out;
}

/* NOLINTNEXTLINE(misc-no-recursion): as obtain() */
static struct tensor *compute_joined(struct twins *twins, const struct node *join,
				     struct tensor *out)
{
	struct node *twin = scaled_twin(twins, join, out);

	for (uint32_t i = 0; twin && i < join->input_count; i++) {
		twin->inputs[i] = obtain(twins, join->inputs[i], out);
		if (!twin->inputs[i])
			return NULL;
	}
	return twins_append(twins, twin);
}

/* Has out written by a new node. NULL if that cannot be done, with only dead nodes added. */
/* NOLINTNEXTLINE(misc-no-recursion): as obtain() */
static struct tensor *compute(struct twins *twins, const struct tensor *reals, struct tensor *out)
{
	const struct function *function = function_of(twins, reals);
	const struct node *node = reals->producer;
	struct tensor *in;

	if (twins->err)
		return NULL;
	if (function)
		return look_up(twins, node, function, out);
	if (is_clamp(node))
		return compute_clamped(twins, node, out);
	if (node->op->code == OP_CONCATENATION)
		return compute_joined(twins, node, out);
	if (!node_only_moves(node))
		return compute_layer(twins, node, out);
	in = obtain(twins, node->inputs[0], out);
	return in ? twins_move(twins, node, in, out) : NULL;
}

static void replace_quantize(struct twins *twins, struct node *node)
{
	struct tensor *out = node->outputs[0];

	if (!node_has_float_scaling(node) || !tensor_has_type(out, TYPES_8_BIT) ||
	    out->quant.count != 1 || !tensor_elements(out))
		return;
	if (comes_from_integers(twins, node->inputs[0], 0) && compute(twins, node->inputs[0], out))
		twins->err = node_absorb_layers(twins->network, out->producer, node);
}

static void visit(struct twins *twins, struct node *node)
{
	if (node->op->code == OP_QUANTIZE)
		replace_quantize(twins, node);
	else if (node->op->flags & OP_ELEMENTWISE || node->op->code == OP_SELECT_V2)
		compose(twins, node);
}

int pass_integer_layers(struct pass_context *context)
{
	struct functions functions = {};
	int err = -ENOMEM;

	functions.by_id =
		arena_new(&functions.arena, struct function *, context->network->tensor_count);
	if (functions.by_id)
		err = twins_rebuild(context->network, visit, &functions);
	arena_free(&functions.arena);
	return err;
}
