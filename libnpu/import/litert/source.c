// SPDX-License-Identifier: MIT
#include "import/litert/source.h"

#include <malloc.h>
#include <sys/uio.h>
#include <unistd.h>

#include "import/sparse.h"
#include "kernels/macros.h"

#define NO_TYPE (-1)

/* The schema's TensorType for a TfLiteType. From float64 on, they are in the same order. */
static int schema_type(int type)
{
	static const int8_t early_types[] = { NO_TYPE, 0, 2, 3, 4, 5, 6, 7, 8, 9, 1 };

	return (size_t)type < ARRAY_SIZE(early_types) ? early_types[type] : type - 1;
}

enum npu_type type_from_litert(int type)
{
	const struct type_schema *schema = type_schema(schema_type(type));

	return schema ? schema->type : 0;
}

static struct source_array array_of(const struct litert_ints *ints)
{
	if (!ints)
		return (struct source_array){};
	return (struct source_array){ .data = ints->values, .count = (uint32_t)ints->count };
}

bool tensor_has_open_dims(const struct litert_tensor *tensor)
{
	for (int i = 0; tensor->signature && i < tensor->signature->count; i++)
		if (tensor->signature->values[i] == -1)
			return true;
	return false;
}

struct npu_shape tensor_shape(const struct litert_tensor *tensor)
{
	struct npu_shape shape = { .rank = array_of(tensor->dims).count };

	for (uint32_t i = 0; i < MIN(shape.rank, NPU_MAX_RANK); i++)
		shape.dims[i] = tensor->dims->values[i];
	return shape;
}

/* Older runtimes leave the number of the zero points unset, so it counts only if it makes sense. */
static bool has_block_zero_points(const struct litert_context *context,
				  const struct litert_blockwise *blocks)
{
	struct npu_shape zero_points, scales;

	if ((size_t)blocks->zero_points >= context->tensor_count ||
	    (size_t)blocks->scales >= context->tensor_count)
		return false;
	zero_points = tensor_shape(&context->tensors[blocks->zero_points]);
	scales = tensor_shape(&context->tensors[blocks->scales]);
	return blocks->zero_points != blocks->scales &&
	       tensor_is_constant(&context->tensors[blocks->zero_points]) &&
	       !memcmp(&zero_points, &scales, sizeof(scales));
}

static struct source_blocks blocks_of(const struct litert_context *context,
				      const struct litert_blockwise *blocks)
{
	return (struct source_blocks){
		.is_present = true,
		.length = blocks->length,
		.scales = blocks->scales,
		.zero_points = has_block_zero_points(context, blocks) ? blocks->zero_points :
									SOURCE_NO_TENSOR,
	};
}

int litert_read_tensor(const struct litert_context *context, uint32_t number,
		       struct source_tensor *source)
{
	static const int64_t no_elements;
	const struct litert_tensor *tensor = &context->tensors[number];
	const struct litert_affine *affine = tensor->quant.affine;

	*source = (struct source_tensor){
		.name = tensor->name ?: "",
		.type = schema_type(tensor->type),
		.dims = array_of(tensor->dims),
		.signature = array_of(tensor->signature),
		.zero_point_bytes = sizeof(int32_t),
		.is_variable = tensor->is_variable,
		.is_sparse = tensor->sparsity,
		.has_other_quant = tensor->quant.kind > LITERT_QUANT_BLOCKWISE,
	};
	if (tensor->quant.kind == LITERT_QUANT_BLOCKWISE && tensor->quant.blockwise)
		source->blocks = blocks_of(context, tensor->quant.blockwise);
	if (tensor->quant.kind == LITERT_QUANT_AFFINE && affine && affine->scales) {
		source->scales.data = affine->scales->values;
		source->scales.count = (uint32_t)affine->scales->count;
		source->zero_points = array_of(affine->zero_points);
		source->quant_axis = (uint32_t)affine->axis;
	}
	/* LiteRT shares them between subgraphs, out of a delegate's sight. */
	if (type_from_litert(tensor->type) == NPU_TYPE_RESOURCE)
		return fail(-ENOTSUP, "'%s' is a resource tensor", source->name);
	if (!tensor_is_constant(tensor))
		return 0;
	if (!tensor->data && tensor->bytes)
		return fail(-ENOTSUP, "LiteRT has not loaded the constant '%s'", source->name);
	source->data = tensor->data ?: &no_elements;
	source->bytes = tensor->bytes;
	return 0;
}

void litert_read_sparsity(const struct litert_tensor *tensor, struct source_sparsity *sparsity)
{
	const struct litert_sparsity *given = tensor->sparsity;

	sparsity->order = array_of(given->order);
	sparsity->block_map = array_of(given->block_map);
	sparsity->level_count = (uint32_t)given->level_count;
	for (uint32_t i = 0; i < MIN(sparsity->level_count, SPARSE_MAX_LEVELS); i++) {
		const struct litert_level *level = &given->levels[i];
		struct sparse_level *own = &sparsity->levels[i];

		own->is_compressed = level->format;
		own->dense_size = level->dense_size;
		if (!own->is_compressed)
			continue;
		own->segments = (struct sparse_numbers){ .array = array_of(level->segments),
							 .bytes = sizeof(int) };
		own->indices = (struct sparse_numbers){ .array = array_of(level->indices),
							.bytes = sizeof(int) };
	}
}

int operation_get(struct litert_context *context, int index, struct operation *operation)
{
	const struct litert_registration *registration;
	const struct litert_node *node;

	if (context->get_node(context, index, &node, &registration))
		return fail(-EINVAL, "LiteRT does not give node %d", index);
	*operation = (struct operation){
		.node = *node,
		.index = index,
		.code = registration->code,
		.version = registration->version,
		.name = builtin_operator_name(registration->code) ?: "UNKNOWN",
	};
	if (operation->code == OP_CUSTOM && registration->custom_name)
		operation->name = registration->custom_name;
	return 0;
}

struct source_operator operation_source(const struct operation *operation)
{
	const struct litert_node *node = &operation->node;

	return (struct source_operator){
		.code = operation->code,
		.version = operation->version,
		.name = operation->name,
		.inputs = array_of(node->inputs),
		.outputs = array_of(node->outputs),
		.intermediates = array_of(node->intermediates),
		.options = operation->decomposition ?: node->builtin_options,
		.custom_options = node->custom_options,
		.custom_options_bytes = (size_t)node->custom_options_bytes,
		.region = operation->region,
	};
}

/*
 * The struct of an older runtime ends before such a member, and nothing tells which runtime this
 * is. LiteRT takes the struct from malloc(), so what lies there is the member only if it is within
 * the block and points to a FlatBuffer vector of that length. The kernel follows the pointer.
 */
static uint32_t count_bytes(const char *options, size_t offset)
{
	const struct litert_bytes *member = (const void *)(options + offset);
	uint32_t length = 0;
	struct iovec local = { .iov_base = &length, .iov_len = sizeof(length) }, remote = local;

	if (malloc_usable_size((void *)options) < offset + sizeof(*member) || !member->data ||
	    !member->count)
		return 0;
	remote.iov_base = (char *)member->data - sizeof(length);
	/* Where a sandbox forbids the call, the operator is safer with LiteRT. */
	if (process_vm_readv(getpid(), &local, 1, &remote, 1, 0) < 0 && errno != EFAULT)
		return member->count;
	return length == member->count ? length : 0;
}

static struct source_array without_unused(const int64_t *values, uint32_t count)
{
	while (count && !values[count - 1])
		count--;
	return (struct source_array){ .data = values, .count = count };
}

static struct option_value read_member(const char *options, size_t offset, enum option_kind kind)
{
	struct option_value value = { .is_present = true };
	const void *member = options + offset;
	const struct litert_list *list = member;
	const struct litert_floats_option *floats = member;

	switch (kind) {
	case OPTION_BOOL:
		value.number = *(const uint8_t *)member;
		break;
	case OPTION_FLOAT:
		value.number = *(const float *)member;
		break;
	case OPTION_SHIFTED_ENUM:
		value.number = *(const int32_t *)member - 1;
		break;
	case OPTION_TYPE:
		value.number = schema_type(*(const int32_t *)member);
		value.is_present = value.number != NO_TYPE;
		break;
	case OPTION_LIST:
		value.list = (struct source_array){ .data = list->values, .count = list->count };
		break;
	case OPTION_FLOATS:
		value.list = (struct source_array){ .data = floats->values,
						    .count = (uint32_t)floats->count };
		break;
	case OPTION_LONG:
		value.number = (double)*(const int64_t *)member;
		break;
	case OPTION_LONG_LIST:
		value.list.data = member;
		value.list.count = ((const struct litert_long_list *)member)->count;
		break;
	case OPTION_AXIS_LIST:
		value.list = without_unused(member, LITERT_AXES);
		break;
	case OPTION_PAIR_FIRSTS:
	case OPTION_PAIR_SECONDS:
		value.list = without_unused(member, 2 * LITERT_AXES);
		break;
	case OPTION_BYTES:
		value.number = count_bytes(options, offset);
		break;
	default:
		value.number = *(const int32_t *)member;
	}
	return value;
}

struct layout {
	size_t bytes, alignment;
};

#define LAYOUT(type, count)                                                  \
	(struct layout)                                                      \
	{                                                                    \
		.bytes = (count) * sizeof(type), .alignment = _Alignof(type) \
	}

static struct layout layout_of(enum option_kind kind)
{
	switch (kind) {
	case OPTION_BOOL:
		return LAYOUT(bool, 1);
	case OPTION_LIST:
		return LAYOUT(struct litert_list, 1);
	case OPTION_BYTES:
		return LAYOUT(struct litert_bytes, 1);
	case OPTION_FLOATS:
		return LAYOUT(struct litert_floats_option, 1);
	case OPTION_LONG:
		return LAYOUT(int64_t, 1);
	case OPTION_LONG_LIST:
		return (struct layout){ .bytes = sizeof(struct litert_long_list),
					.alignment = _Alignof(int64_t) };
	case OPTION_AXIS_LIST:
		return LAYOUT(int64_t, LITERT_AXES);
	case OPTION_PAIR_FIRSTS:
		return LAYOUT(int64_t, 0);
	case OPTION_PAIR_SECONDS:
		return LAYOUT(int64_t, 2 * LITERT_AXES);
	default:
		return LAYOUT(int32_t, 1);
	}
}

/* Gives the member's offset, and moves the struct's end past it. */
static size_t place_member(enum option_kind kind, size_t *end)
{
	const struct layout layout = layout_of(kind);
	const size_t offset = ROUND_UP(*end, layout.alignment);

	*end = offset + layout.bytes;
	return offset;
}

bool operation_names_region(const struct operation *operation, int *subgraph)
{
	const struct operator_schema *schema = operator_schema(operation->code);
	const char *options = operation->node.builtin_options;
	size_t end = 0;

	if (!schema || !schema->options || !options)
		return false;
	for (const struct option *option = schema->options; option->kind; option++) {
		size_t offset = place_member(option->kind, &end);

		if (option->kind == OPTION_REGION) {
			*subgraph = *(const int *)(options + offset);
			return true;
		}
	}
	return false;
}

int litert_read_options(struct importer *importer, const struct source_operator *source,
			const struct operator_schema *schema, struct option_value *values)
{
	size_t end = 0;

	for (const struct option *option = schema->options; option->kind; option++, values++) {
		size_t offset = place_member(option->kind, &end);

		if (option->kind == OPTION_SUBGRAPH || option->kind == OPTION_BRANCHES)
			return fail(-ENOTSUP,
				    "LiteRT runs control flow, and delegates each subgraph apart");
		if (option->kind == OPTION_VARIABLE)
			return fail(-ENOTSUP, "LiteRT keeps resource variables");
		if (source->options && option->use != OPTION_IGNORED)
			*values = read_member(source->options, offset, option->kind);
		values->region = source->region;
	}
	return 0;
}
