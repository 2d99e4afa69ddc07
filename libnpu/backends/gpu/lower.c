// SPDX-License-Identifier: MIT
/* Which operators have kernels, and the walk that turns a workload's nodes into launches. */
#include "backends/gpu/lower.h"

#include <inttypes.h>
#include <string.h>

#include "backends/gpu/decoding.h"
#include "backends/gpu/lengths.h"
#include "backends/gpu/narrow.h"
#include "backends/gpu/pieces.h"
#include "backends/gpu/tune.h"
#include "kernels/ref/lstm.h"
#include "ops/geometry.h"
#include "ops/transformer.h"

/* In nodes: how far ahead to look for another product of the same input. */
#define FARTHEST_PRODUCT 32

#define TYPES_HELD (TYPES_NUMBER | TYPE_BIT(BOOL) | TYPE_BIT(FLOAT16))

static const struct op_lowering {
	enum op_code code;
	uint32_t types; /* of the operator's typed input */
	int (*lower)(struct lowering *lowering, const struct node *node);
	int (*validate)(const struct validation *validation,
			const struct node *node); /* optional */
} op_lowerings[] = {
	{ .code = OP_CONV_2D,
	  .types = TYPES_REAL,
	  .lower = convolution_lower,
	  .validate = filter_validate },
	{ .code = OP_DEPTHWISE_CONV_2D,
	  .types = TYPES_REAL,
	  .lower = convolution_lower,
	  .validate = filter_validate },
	{ .code = OP_TRANSPOSE_CONV,
	  .types = TYPES_REAL,
	  .lower = transposed_lower,
	  .validate = filter_validate },
	{ .code = OP_FULLY_CONNECTED,
	  .types = TYPES_REAL,
	  .lower = matmul_lower,
	  .validate = filter_validate },
	{ .code = OP_BATCH_MATMUL,
	  .types = TYPES_REAL,
	  .lower = matmul_lower,
	  .validate = filter_validate },
	{ .code = OP_AVERAGE_POOL_2D,
	  .types = TYPES_REAL,
	  .lower = pool_lower,
	  .validate = pool_validate },
	{ .code = OP_MAX_POOL_2D,
	  .types = TYPES_REAL,
	  .lower = pool_lower,
	  .validate = pool_validate },
	{ .code = OP_L2_POOL_2D,
	  .types = TYPES_REAL,
	  .lower = pool_lower,
	  .validate = pool_validate },
	{ .code = OP_MEAN,
	  .types = TYPES_REAL,
	  .lower = reduce_lower,
	  .validate = reduce_validate },
	{ .code = OP_SUM,
	  .types = TYPES_NUMBER,
	  .lower = reduce_lower,
	  .validate = reduce_validate },
	{ .code = OP_REDUCE_MAX, .types = TYPES_NUMBER, .lower = reduce_lower },
	{ .code = OP_REDUCE_MIN, .types = TYPES_NUMBER, .lower = reduce_lower },
	{ .code = OP_REDUCE_ANY, .types = TYPE_BIT(BOOL), .lower = reduce_lower },
	{ .code = OP_REDUCE_ALL, .types = TYPE_BIT(BOOL), .lower = reduce_lower },
	{ .code = OP_SOFTMAX,
	  .types = TYPES_REAL,
	  .lower = softmax_lower,
	  .validate = softmax_validate },
	{ .code = OP_LOG_SOFTMAX,
	  .types = TYPE_BIT(FLOAT32),
	  .lower = softmax_lower,
	  .validate = softmax_validate },
	{ .code = OP_RESIZE_BILINEAR, .types = TYPES_REAL, .lower = resize_lower },
	{ .code = OP_RESIZE_NEAREST_NEIGHBOR, .types = TYPES_REAL, .lower = resize_lower },
	{ .code = OP_ARG_MAX, .types = TYPES_NUMBER, .lower = search_lower },
	{ .code = OP_ARG_MIN, .types = TYPES_NUMBER, .lower = search_lower },
	{ .code = OP_CONCATENATION, .types = TYPES_HELD, .lower = join_lower },
	{ .code = OP_PACK, .types = TYPES_HELD, .lower = join_lower },
	{ .code = OP_UNPACK, .types = TYPES_HELD, .lower = join_lower },
	{ .code = OP_SPLIT, .types = TYPES_HELD, .lower = join_lower },
	{ .code = OP_SPLIT_V, .types = TYPES_HELD, .lower = join_lower },
	{ .code = OP_PAD, .types = TYPES_HELD, .lower = pad_lower, .validate = move_validate },
	{ .code = OP_PADV2, .types = TYPES_HELD, .lower = pad_lower, .validate = move_validate },
	{ .code = OP_SLICE, .types = TYPES_HELD, .lower = slice_lower, .validate = move_validate },
	{ .code = OP_STRIDED_SLICE,
	  .types = TYPES_HELD,
	  .lower = slice_lower,
	  .validate = move_validate },
	{ .code = OP_TRANSPOSE, .types = TYPES_HELD, .lower = transpose_lower },
	{ .code = OP_MIRROR_PAD, .types = TYPES_HELD, .lower = mirror_lower },
	{ .code = OP_BROADCAST_TO, .types = TYPES_HELD, .lower = repeat_lower },
	{ .code = OP_TILE, .types = TYPES_HELD, .lower = repeat_lower },
	{ .code = OP_SELECT, .types = TYPES_HELD, .lower = select_lower },
	{ .code = OP_SELECT_V2, .types = TYPES_HELD, .lower = select_lower },
	{ .code = OP_GATHER, .types = TYPES_HELD, .lower = gather_lower },
	{ .code = OP_GATHER_ND, .types = TYPES_HELD, .lower = gather_lower },
	{ .code = OP_GATHER_ELEMENTS, .types = TYPES_HELD, .lower = gather_lower },
	{ .code = OP_EMBEDDING_LOOKUP,
	  .types = TYPES_HELD | TYPES_SUB_BYTE,
	  .lower = embedding_lower,
	  .validate = embedding_validate },
	{ .code = OP_DYNAMIC_UPDATE_SLICE, .types = TYPES_HELD, .lower = update_lower },
	{ .code = OP_SCATTER_ND_UPDATE,
	  .types = TYPES_HELD,
	  .lower = update_lower,
	  .validate = scatter_validate },
	{ .code = OP_LAYER_NORM, .types = TYPE_BIT(FLOAT32), .lower = norm_lower },
	{ .code = OP_RMS_NORM, .types = TYPE_BIT(FLOAT32), .lower = norm_lower },
	{ .code = OP_GROUP_NORM, .types = TYPE_BIT(FLOAT32), .lower = norm_lower },
	{ .code = OP_ROPE, .types = TYPE_BIT(FLOAT32), .lower = rope_lower },
	{ .code = OP_ATTENTION,
	  .types = TYPE_BIT(FLOAT32),
	  .lower = attention_lower,
	  .validate = attention_validate },
	{ .code = OP_UNIDIRECTIONAL_SEQUENCE_LSTM,
	  .types = TYPE_BIT(FLOAT32) | TYPE_BIT(INT8),
	  .lower = lstm_lower,
	  .validate = lstm_validate },
	{ .code = OP_DETECTION_POSTPROCESS,
	  .types = TYPE_BIT(FLOAT32) | TYPE_BIT(UINT8),
	  .lower = detection_lower,
	  .validate = detection_validate },
};

int view_lower(struct lowering *lowering, const struct node *node)
{
	const struct tensor *in = node->inputs[0];

	if (in->data)
		return copy_lower(lowering, node);
	lowering->homes[node->outputs[0]->id] = home_of(lowering, in);
	return 0;
}

static const struct op_lowering *lowering_of(const struct node *node)
{
	static const struct op_lowering view = { .types = TYPES_HELD, .lower = view_lower };
	static const struct op_lowering map = { .types = TYPES_HELD,
						.lower = map_lower,
						.validate = map_validate };

	if (is_view(node))
		return &view;
	for (size_t i = 0; i < ARRAY_SIZE(op_lowerings); i++)
		if (op_lowerings[i].code == node->op->code)
			return &op_lowerings[i];
	return node->op->flags & OP_ELEMENTWISE ? &map : NULL;
}

/* Only these read elements that share bytes or block scales. */
static const struct tensor *packed_weights_of(const struct node *node)
{
	const bool takes_them =
		node->op->code == OP_EMBEDDING_LOOKUP ||
		(lowering_of(node)->lower == matmul_lower && is_float(node->inputs[0]));

	return takes_them && node->inputs[1]->data ? node->inputs[1] : NULL;
}

/* A view's other inputs only say its shape, and an LSTM's last ones only scales. */
static uint32_t inputs_read(const struct node *node)
{
	if (node->op->code == OP_UNIDIRECTIONAL_SEQUENCE_LSTM)
		return MIN(node->input_count, LSTM_TENSORS);
	return is_view(node) ? 1 : node->input_count;
}

static int check_tensors(const struct gpu_device *device, const struct node *node,
			 struct tensor *const *tensors, uint32_t count)
{
	const struct tensor *packed = packed_weights_of(node);
	const struct tensor *cut =
		pieces_of(device, node).count > 1 ? cuttable_weights(node) : NULL;

	for (uint32_t i = 0; i < count; i++) {
		const struct tensor *tensor = tensors[i];

		if (!tensor)
			continue;
		if (tensor->is_state && node->op->code != OP_UNIDIRECTIONAL_SEQUENCE_LSTM)
			return fail(-ENOTSUP, "state is kept on the CPU");
		if (!tensor_has_type(tensor, TYPES_HELD | (tensor == packed ? TYPES_SUB_BYTE : 0)))
			return fail(-ENOTSUP, "no kernel takes %s", npu_type_name(tensor->type));
		if (tensor->quant.block_length && tensor != packed)
			return fail(-ENOTSUP, "no kernel takes quantisation in blocks");
		if (!tensor_elements(tensor))
			return fail(-ENOTSUP, "tensor '%s' is empty", tensor->name);
		if (tensor_elements(tensor) > MAX_ELEMENTS)
			return fail(-ENOTSUP, "tensor '%s' is too large", tensor->name);
		if (tensor_bytes(tensor) > device->largest_buffer && tensor != cut)
			return fail(
				-ENOTSUP,
				"tensor '%s' has %zu bytes, and the GPU's largest buffer %" PRIu64,
				tensor->name, tensor_bytes(tensor), device->largest_buffer);
	}
	return 0;
}

int gpu_validate(const struct gpu_device *device, struct weight_cache *cache,
		 const struct node *node)
{
	const struct op_lowering *entry = lowering_of(node);
	const struct validation validation = { .traits = &device->traits, .cache = cache };
	const struct tensor *typed;
	int err;

	if (!entry)
		return fail(-ENOTSUP, "no kernel for %s", node_operator_name(node));
	typed = node->inputs[node->op->typed_input];
	if (!tensor_has_type(typed, entry->types))
		return fail(-ENOTSUP, "no kernel for %s of %s", node_operator_name(node),
			    npu_type_name(typed->type));
	err = check_tensors(device, node, node->inputs, inputs_read(node));
	if (err)
		return err;
	err = check_tensors(device, node, node->outputs, node->output_count);
	return err || !entry->validate ? err : entry->validate(&validation, node);
}

int gpu_has_kernel(const struct node *node)
{
	static const struct gpu_device best = { .largest_buffer = UINT64_MAX,
						.traits.divides_exactly = true };

	return gpu_validate(&best, NULL, node);
}

static uint32_t past_ids(uint32_t ids, struct tensor *const *tensors, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (tensors[i])
			ids = MAX(ids, tensors[i]->id + 1);
	return ids;
}

static uint32_t graph_tensor_ids(const struct workload *workload)
{
	/* A decoding's inputs need have no reader. */
	uint32_t ids = past_ids(0, workload->inputs, workload->input_count);

	for (uint32_t i = 0; i < workload->node_count; i++) {
		const struct node *node = workload->nodes[i];

		ids = past_ids(ids, node->inputs, node->input_count);
		ids = past_ids(ids, node->outputs, node->output_count);
	}
	return ids;
}

uint32_t workload_tensor_ids(const struct workload *workload)
{
	uint32_t ids = graph_tensor_ids(workload);

	for (uint32_t i = 0; i < workload->node_count; i++) {
		const struct node *node = workload->nodes[i];

		ids += cuttable_weights(node) ? MAX_PIECES :
						node->op->code == OP_DETECTION_POSTPROCESS;
	}
	return ids;
}

struct tensor *lowering_add_tensor(struct lowering *lowering, const struct tensor *like)
{
	struct tensor *tensor = arena_copy(lowering->work->gpu->config->arena, like, sizeof(*like));

	if (!tensor)
		return NULL;
	tensor->id = lowering->next_id++;
	lowering->short_types[tensor->id] = lowering->short_types[like->id];
	return tensor;
}

static struct launch_operand *edge_operands(const struct lowering *lowering,
					    struct tensor *const *tensors, uint32_t count)
{
	struct launch_operand *operands =
		arena_new(lowering->work->gpu->config->arena, struct launch_operand, count);

	for (uint32_t i = 0; operands && i < count; i++)
		operands[i] = (struct launch_operand){
			.tensor = home_of(lowering, tensors[i]),
			.bytes =
				window_holding(lowering, tensors[i]) ? 0 : tensor_bytes(tensors[i]),
		};
	return operands;
}

/* An update may copy first, a detector has two, and a piece of a product is copied afterwards. */
static size_t most_launches(const struct gpu_device *device, const struct workload *workload)
{
	size_t most = workload->decoding ? 2 : 0;

	for (uint32_t i = 0; i < workload->node_count; i++) {
		const struct node *node = workload->nodes[i];

		most += lowering_of(node)->lower == join_lower ?
				MAX(node->input_count, node->output_count) :
				2 * pieces_of(device, node).count;
	}
	return most;
}

bool node_takes_halves(const struct node *node)
{
	int (*lower)(struct lowering * lowering, const struct node *node) =
		lowering_of(node)->lower;

	return lower == convolution_lower || lower == transposed_lower || lower == matmul_lower ||
	       lower == pool_lower || lower == reduce_lower || lower == resize_lower ||
	       lower == map_lower || lower == norm_lower || lower == rope_lower ||
	       lower == attention_lower || (lower == view_lower && !node->inputs[0]->data);
}

/* A product needs only its input, so it can move up to another of that input. */
static void bring_products_together(const struct lowering *lowering, struct node **nodes,
				    uint32_t count)
{
	for (uint32_t i = 0; i + 1 < count; i++) {
		if (!has_one_matrix(nodes[i]))
			continue;
		for (uint32_t k = i + 1; k < MIN(count, i + FARTHEST_PRODUCT); k++) {
			struct node *other = nodes[k];

			if (matvec_takes(lowering, nodes[i]) ?
				    matvec_joins(lowering, nodes[i], other) :
				    gemm_joins(lowering, nodes[i], other)) {
				memmove(&nodes[i + 2], &nodes[i + 1], (k - i - 1) * sizeof(*nodes));
				nodes[i + 1] = other;
				break;
			}
		}
	}
}

int lower_next(struct lowering *lowering)
{
	const struct node *node = *lowering->next++;
	int err;

	lowering->pad = NULL;
	if (lowering->next < lowering->end && window_takes_pad(node, *lowering->next)) {
		lowering->pad = node;
		node = *lowering->next++;
	}
	if (lowering_of(node)->lower == matmul_lower && has_pieces(lowering, node))
		err = product_pieces_lower(lowering, node);
	else
		err = lowering_of(node)->lower(lowering, node);
	return err ? node_blame(node, err) : 0;
}

uint32_t gpu_group_size_at(const struct gpu_workload *work, uint32_t position)
{
	return work->group_limits[position] ?: work->gpu->device->traits.group_size;
}

static const struct gpu_traits *traits_at(const struct gpu_workload *work, uint32_t position,
					  struct arena *scratch)
{
	const struct gpu_traits *traits = &work->gpu->device->traits;
	struct gpu_traits *limited;

	if (!work->group_limits[position])
		return traits;
	limited = arena_copy(scratch, traits, sizeof(*traits));
	if (limited)
		limited->group_size = work->group_limits[position];
	return limited;
}

/* Adds what the function makes, within the limits of the kernels at that position. */
static int lower_at(struct lowering *lowering, uint32_t position,
		    int (*lower)(struct lowering *lowering))
{
	struct gpu_workload *work = lowering->work;
	const uint32_t first_launch = work->launch_count;
	const struct lowering *start;
	int err;

	lowering->traits = traits_at(work, position, lowering->scratch);
	start = arena_copy(lowering->scratch, lowering, sizeof(*lowering));
	*lowering->tuning = (struct tuning){};
	err = lowering->traits && start ? lower(lowering) : -ENOMEM;
	if (err)
		return err;
	for (uint32_t i = first_launch; i < work->launch_count; i++)
		work->launches[i].position = position;
	if (lowering->tuning->is_unmeasured)
		work->launches[work->launch_count - 1].untuned = start;
	return 0;
}

static int lower_all(struct lowering *lowering)
{
	const struct workload *workload = lowering->workload;
	int err = workload->decoding ? lower_at(lowering, 0, decoding_lower_start) : 0;

	while (!err && lowering->next < lowering->end)
		err = lower_at(lowering, (uint32_t)(lowering->next - lowering->work->nodes),
			       lower_next);
	if (err || !workload->decoding)
		return err;
	return lower_at(lowering, workload->node_count - 1, decoding_lower_end);
}

int gpu_lower(struct gpu_workload *work, const struct workload *workload, struct arena *scratch)
{
	uint32_t ids = workload_tensor_ids(workload);
	struct arena *arena = work->gpu->config->arena;
	const struct tensor report = { .name = "report", .id = ids };
	struct node **nodes =
		arena_copy(arena, workload->nodes, workload->node_count * sizeof(*nodes));
	struct tuning tuning;
	struct lowering lowering = {
		.work = work,
		.scratch = scratch,
		.workload = workload,
		.next_id = graph_tensor_ids(workload),
		.traits = &work->gpu->device->traits,
		.homes = arena_new(scratch, const struct tensor *, ids),
		.short_types = arena_new(scratch, enum npu_type, ids),
		.rounded_copies = arena_new(scratch, enum rounded_copy, ids),
		.tuning = &tuning,
	};
	int err;

	work->launches =
		arena_new(arena, struct launch, most_launches(work->gpu->device, workload));
	work->journals = arena_new(arena, struct journal, workload->input_count);
	work->report.tensor = arena_copy(arena, &report, sizeof(report));
	if (!lowering.homes || !lowering.short_types || !lowering.rounded_copies || !nodes ||
	    !work->launches || !work->journals || !work->report.tensor)
		return -ENOMEM;
	err = lengths_survey(&lowering, ids);
	if (err)
		return err;
	choose_short_types(&lowering, ids);
	lowering.next = work->nodes = nodes;
	lowering.end = nodes + workload->node_count;
	bring_products_together(&lowering, nodes, workload->node_count);
	err = lower_all(&lowering);
	if (err)
		return err;
	work->inputs = edge_operands(&lowering, workload->inputs, workload->input_count);
	work->outputs = edge_operands(&lowering, workload->outputs, workload->output_count);
	return work->inputs && work->outputs ? 0 : -ENOMEM;
}
