// SPDX-License-Identifier: MIT
/* Imports an operator: its version, options and operands. */
#include "import/expansion.h"
#include "kernels/ref/combine.h"

/* An operator on its way in. */
struct import {
	struct importer *importer;
	const struct source_operator *source;
	const struct operator_schema *schema;
	struct imported_operator result;
	struct option_value values[MAX_OPTIONS];
	struct npu_param params[MAX_OPTIONS + 1];
	bool is_refused;
};

/* Lets the import go on after a refusal, so that all of them are listed. */
static int defer_refusal(struct import *import, int err)
{
	if (err != -ENOTSUP)
		return err;
	import->is_refused = true;
	return 0;
}

static int refuse_operator(struct import *import)
{
	const struct source_operator *source = import->source;
	struct refusals *refusals = &import->importer->refusals;

	if (!builtin_operator_name(source->code)) {
		refusals_add(refusals, "operator number %d", source->code);
		return fail(-ENOTSUP, "the operator is newer than libnpu");
	}
	refusals_add(refusals, "%s", source->name);
	return fail(-ENOTSUP, "there is no operator '%s'", source->name);
}

static int find_schema(struct import *import)
{
	static const struct operator_schema registered;
	const struct source_operator *source = import->source;

	/* The versions of the application's operators are its own affair. */
	if (source->is_registered) {
		import->schema = &registered;
		return 0;
	}
	import->schema = source->code == OP_CUSTOM ? custom_operator_schema(source->name) :
						     operator_schema(source->code);
	if (!import->schema)
		return refuse_operator(import);
	if (source->version <= import->schema->max_version)
		return 0;
	refusals_add(&import->importer->refusals, "%s version %d", source->name, source->version);
	return fail(-ENOTSUP, "its version is %d, and the newest known is %d", source->version,
		    import->schema->max_version);
}

static int import_operands(struct import *import, struct source_array numbers, enum tensor_use use,
			   struct tensor **tensors)
{
	for (uint32_t i = 0; i < numbers.count; i++) {
		int32_t number = source_int(numbers, i);
		int err;

		if (number == SOURCE_NO_TENSOR && use == TENSOR_READ)
			continue;
		err = defer_refusal(import,
				    import_tensor(import->importer, number, use, &tensors[i]));
		if (err)
			return err;
	}
	return 0;
}

/* They only carry quantisation, so they become empty constants. */
static int import_intermediates(struct import *import, struct tensor **inputs)
{
	struct source_array numbers = import->source->intermediates;
	int err = import_operands(import, numbers, TENSOR_WRITTEN, inputs);

	if (err || import->is_refused)
		return err;
	for (uint32_t i = 0; i < numbers.count; i++) {
		struct tensor empty = {
			.name = inputs[i]->name,
			.type = inputs[i]->type,
			.shape.rank = 1,
			.quant = inputs[i]->quant,
		};

		tensor_fill_if_empty(&empty);
		err = import->importer->ops->add_tensor(import->importer, &empty, &inputs[i]);
		if (err)
			return err;
	}
	return 0;
}

static int import_tensors(struct import *import)
{
	const struct source_operator *source = import->source;
	struct imported_operator *result = &import->result;
	struct arena *arena = import->importer->arena;
	bool has_intermediates = import->schema->first_intermediate && source->intermediates.count;
	uint32_t first = MAX(source->inputs.count, import->schema->first_intermediate);
	int err;

	result->input_count =
		has_intermediates ? first + source->intermediates.count : source->inputs.count;
	result->output_count = source->outputs.count;
	result->inputs = arena_new(arena, struct tensor *, result->input_count);
	result->outputs = arena_new(arena, struct tensor *, result->output_count);
	if (!result->inputs || !result->outputs)
		return -ENOMEM;
	err = import_operands(import, source->inputs, TENSOR_READ, result->inputs);
	if (err)
		return err;
	if (has_intermediates) {
		err = import_intermediates(import, result->inputs + first);
		if (err)
			return err;
	}
	return import_operands(import, source->outputs, TENSOR_WRITTEN, result->outputs);
}

static int import_list(struct import *import, struct source_array list, struct npu_param *param)
{
	if (list.count > NPU_MAX_RANK)
		return fail(-E2BIG, "'%s' has %u values, and the limit is %d", param->name,
			    list.count, NPU_MAX_RANK);
	if (!list.count)
		return 0;
	param->list = arena_copy(import->importer->arena, list.data, list.count * sizeof(int32_t));
	param->list_count = list.count;
	return param->list ? 0 : -ENOMEM;
}

/* Takes every step'th number from the first on. */
static int import_long_list(struct import *import, struct source_array list, uint32_t first,
			    uint32_t step, struct npu_param *param)
{
	const uint32_t count = (list.count + step - 1 - first) / step;
	int32_t values[NPU_MAX_RANK];

	for (uint32_t i = 0; i < MIN(count, NPU_MAX_RANK); i++) {
		int64_t value = source_long(list, first + i * step);

		if (value != (int32_t)value)
			return fail(-EINVAL, "'%s' holds %g, which is no 32-bit integer",
				    param->name, (double)value);
		values[i] = (int32_t)value;
	}
	return import_list(import, (struct source_array){ .data = values, .count = count }, param);
}

int region_reduction(int32_t code)
{
	switch (code) {
	case OP_ADD:
	case OP_STABLEHLO_ADD:
		return COMBINE_ADD;
	case OP_MUL:
	case OP_STABLEHLO_MULTIPLY:
		return COMBINE_MUL;
	case OP_MAXIMUM:
	case OP_STABLEHLO_MAXIMUM:
	case OP_LOGICAL_OR:
		return COMBINE_MAX;
	case OP_MINIMUM:
	case OP_STABLEHLO_MINIMUM:
	case OP_LOGICAL_AND:
		return COMBINE_MIN;
	default:
		return -1;
	}
}

static int import_region(struct import *import, struct source_region region,
			 struct npu_param *param)
{
	const struct tensor *in = import->result.input_count ? import->result.inputs[0] : NULL;
	const bool is_logical = in && in->type == NPU_TYPE_BOOL;

	/* Of other types, these two combine bits. */
	if (is_logical && region.code == OP_STABLEHLO_AND)
		region.code = OP_LOGICAL_AND;
	if (is_logical && region.code == OP_STABLEHLO_OR)
		region.code = OP_LOGICAL_OR;
	param->value = region.operator_count ? region_reduction(region.code) : COMBINE_REPLACE;
	if (region.operator_count <= 1 && param->value >= 0)
		return 0;
	refusals_add(&import->importer->refusals, "%s with another kind of region",
		     import->source->name);
	return fail(-ENOTSUP, "its region is not one sum, product, maximum or minimum");
}

static int import_param(struct import *import, const struct option *option,
			const struct option_value *value)
{
	struct npu_param *param = &import->params[import->result.param_count++];
	enum npu_type type = 0;
	int err;

	*param = (struct npu_param){ .name = option->name, .value = value->number };
	switch (option->kind) {
	case OPTION_LIST:
		return import_list(import, value->list, param);
	case OPTION_LONG_LIST:
	case OPTION_AXIS_LIST:
		return import_long_list(import, value->list, 0, 1, param);
	case OPTION_PAIR_FIRSTS:
	case OPTION_PAIR_SECONDS:
		return import_long_list(import, value->list, option->kind == OPTION_PAIR_SECONDS, 2,
					param);
	case OPTION_REGION:
		return import_region(import, value->region, param);
	case OPTION_TYPE:
		err = import_type(import->importer, (int)value->number, option->name, &type);
		param->value = type;
		return err;
	default:
		return 0;
	}
}

static int import_as_input(struct import *import, const struct option *option,
			   struct source_array floats)
{
	struct imported_operator *result = &import->result;
	struct arena *arena = import->importer->arena;
	struct tensor **inputs = arena_new(arena, struct tensor *, result->input_count + 1);
	struct tensor constant = {
		.name = option->name,
		.type = NPU_TYPE_FLOAT32,
		.shape = { .rank = 1, .dims = { (int32_t)floats.count } },
	};

	tensor_fill_if_empty(&constant);
	if (floats.count)
		constant.data = arena_copy(arena, floats.data, floats.count * sizeof(float));
	if (!inputs || !constant.data)
		return -ENOMEM;
	memcpy(inputs, result->inputs, result->input_count * sizeof(struct tensor *));
	result->inputs = inputs;
	return import->importer->ops->add_tensor(import->importer, &constant,
						 &inputs[result->input_count++]);
}

static bool overrides_output_type(const struct import *import, const struct option_value *value)
{
	const struct type_schema *stated = type_schema((int)value->number);

	if (!stated || (stated->type != NPU_TYPE_INT32 && stated->type != NPU_TYPE_INT64))
		return false;
	return import->result.output_count && import->result.outputs[0] &&
	       import->result.outputs[0]->type != stated->type;
}

static int import_option(struct import *import, const struct option *option,
			 const struct option_value *value)
{
	struct refusals *refusals = &import->importer->refusals;

	switch (option->use) {
	case OPTION_PARAM:
		return import_param(import, option, value);
	case OPTION_INPUT:
		return import_as_input(import, option, value->list);
	case OPTION_REFUSED:
		if (!value->number)
			return 0;
		refusals_add(refusals, "%s with %s", import->source->name, option->name);
		return fail(-ENOTSUP, "its option %s is not supported", option->name);
	case OPTION_INDEX_TYPE:
		if (!overrides_output_type(import, value))
			return 0;
		refusals_add(refusals, "%s whose %s is not its output's", import->source->name,
			     option->name);
		return fail(-ENOTSUP, "its option %s is not its output's type", option->name);
	default:
		return 0;
	}
}

/* They become parameters, so the operator is then like any of TFLite's own. */
static int read_custom_options(struct import *import)
{
	struct imported_operator *result = &import->result;
	const struct source_array words = {
		.data = result->custom_options,
		.count = (uint32_t)MIN(result->custom_options_bytes / sizeof(int32_t), MAX_OPTIONS),
	};

	for (uint32_t i = 0; import->schema->options[i].kind; i++) {
		const struct option *option = &import->schema->options[i];

		if (i == words.count)
			return fail(-EINVAL, "its options end before %s", option->name);
		import->values[i].is_present = true;
		import->values[i].number =
			(double)source_int(words, i) - (option->kind == OPTION_SHIFTED_ENUM);
	}
	result->is_custom = false;
	result->custom_options = NULL;
	result->custom_options_bytes = 0;
	return 0;
}

static int import_options(struct import *import)
{
	const struct option *options = import->schema->options;
	struct importer *importer = import->importer;
	int err;

	if (!options)
		return 0;
	if (import->result.is_custom)
		err = read_custom_options(import);
	else
		err = importer->ops->read_options(importer, import->source, import->schema,
						  import->values);
	if (err)
		return err;
	for (size_t i = 0; options[i].kind; i++) {
		if (!import->values[i].is_present)
			continue;
		err = defer_refusal(import, import_option(import, &options[i], &import->values[i]));
		if (err)
			return err;
	}
	return 0;
}

static bool is_float_layer(const struct import *import)
{
	const struct imported_operator *layer = &import->result;
	const int32_t code = import->source->code;
	const uint32_t slot = code == OP_TRANSPOSE_CONV ? 2 : 0;

	if (code != OP_CONV_2D && code != OP_DEPTHWISE_CONV_2D && code != OP_TRANSPOSE_CONV &&
	    code != OP_FULLY_CONNECTED && code != OP_BATCH_MATMUL)
		return false;
	if (layer->input_count <= MAX(slot, 1) || !layer->inputs[slot] || !layer->inputs[1])
		return false;
	return layer->inputs[slot]->type == NPU_TYPE_FLOAT32;
}

/* If its weights are quantised, TFLite quantises its input on the fly. */
static int add_float_layer(struct import *import, struct expansion *expansion)
{
	struct imported_operator *layer = &import->result;

	layer->inputs[1] = expansion_signed_weights(expansion, layer->inputs[1]);
	if (expansion->err)
		return expansion->err;
	if (tensor_has_type(layer->inputs[1], TYPE_BIT(INT8) | TYPES_SUB_BYTE))
		import->params[layer->param_count++] =
			(struct npu_param){ .name = "quantize_input", .value = 1 };
	return import->importer->ops->add_operator(import->importer, layer);
}

int import_operator(struct importer *importer, const struct source_operator *source)
{
	struct import import = {
		.importer = importer,
		.source = source,
		.result = {
			.name = source->name,
			.is_custom = source->code == OP_CUSTOM,
			.params = import.params,
			.custom_options = source->custom_options,
			.custom_options_bytes = source->custom_options_bytes,
		},
	};
	struct expansion expansion = { .importer = importer,
				       .source = source,
				       .from = &import.result };
	int err = find_schema(&import);

	if (err)
		return err;
	err = import_tensors(&import);
	if (err)
		return err;
	err = import_options(&import);
	if (err)
		return err;
	if (import.is_refused)
		return -ENOTSUP;
	if (source->code == OP_STABLEHLO_COMPOSITE)
		return importer->ops->add_composite(importer, source, &import.result);
	if (source->code == OP_STABLEHLO_CASE)
		return importer->ops->add_case(importer, &import.result, import.values[0].list);
	if (import.schema->expand)
		return import.schema->expand(&expansion);
	if (is_float_layer(&import))
		return add_float_layer(&import, &expansion);
	return importer->ops->add_operator(importer, &import.result);
}
