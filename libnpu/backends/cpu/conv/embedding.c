// SPDX-License-Identifier: MIT
/* Looks rows up in a table that is also a layer's weights, so that it is in memory only packed. */
#include "ops/embedding.h"

#include "backends/cpu/conv/chain.h"
#include "backends/cpu/qgemm_weights.h"

/* What the weight cache holds of a float table, for signatures that lack the layer. */
struct float_table {
	const struct conv_kernel *kernel;
	struct conv_shape shape;
	const void *packed;
};

struct embedding {
	const struct node *node;
	const struct float_table *floats; /* or else the rest */
	struct qgemm_weights table;
	const void *packed;
};

static bool describe_quantized(const struct cpu *cpu, const struct tensor *tensor,
			       struct qgemm_weights *table)
{
	return qgemm_weights_describe(cpu, tensor, (size_t)tensor->shape.dims[0], false, table) &&
	       qgemm_weights_can_unpack(table) &&
	       (tensor->reader_count > 1 || qgemm_weights_find(cpu, table));
}

static bool find_tied_layer(const struct cpu *cpu, const struct tensor *table, struct stage *stage)
{
	const struct backend_config *config = cpu->config;

	for (uint32_t g = 0; table->reader_count > 1 && g < config->graph_count; g++) {
		for (uint32_t i = 0; config->graphs[g] && i < config->graphs[g]->node_count; i++) {
			const struct node *node = config->graphs[g]->nodes[i];

			if (node->op->code == OP_FULLY_CONNECTED && node->inputs[1] == table &&
			    stage_of_node(cpu, node, stage) && stage->kernel->unpack &&
			    stage->product.order == WEIGHTS_BY_CHANNEL)
				return true;
		}
	}
	return false;
}

static struct weight_key key_of(const struct tensor *table)
{
	struct weight_key key;

	weight_key_init(&key, find_tied_layer);
	weight_key_add(&key, (uint64_t)table->shape.dims[0]);
	weight_key_add_constant(&key, table);
	return key;
}

static bool embedding_supports(const struct cpu *cpu, const struct node *node)
{
	const struct tensor *tensor = node_input(node, 1);
	struct qgemm_weights table;
	struct weight_key key;
	struct stage stage;

	if (node->op->code != OP_EMBEDDING_LOOKUP || node->outputs[0]->type != NPU_TYPE_FLOAT32 ||
	    !tensor->data)
		return false;
	if (tensor->type != NPU_TYPE_FLOAT32 && tensor->type != NPU_TYPE_FLOAT16)
		return describe_quantized(cpu, tensor, &table);
	key = key_of(tensor);
	return weight_cache_find(cpu->weights, &key) || find_tied_layer(cpu, tensor, &stage);
}

static int keep_table(void *table, struct arena *arena, const void **entry)
{
	*entry = arena_copy(arena, table, sizeof(struct float_table));
	return *entry ? 0 : -ENOMEM;
}

static int pack_floats(const struct cpu *cpu, const struct tensor *tensor, const void **entry)
{
	struct weight_key key = key_of(tensor);
	struct stage stage;
	int err;

	if (!find_tied_layer(cpu, tensor, &stage)) {
		*entry = weight_cache_find(cpu->weights, &key);
		return 0;
	}
	err = stage_pack(cpu, &stage, 0);
	if (err)
		return err;
	/* A bias that is this plan's own makes the packed weights its own too. */
	key.is_private |=
		stage.product.bias && stage.product.bias->shared_data != stage.product.bias->data;
	return weight_cache_use(cpu->weights, &key, cpu->arena, keep_table,
				&(struct float_table){ .kernel = stage.kernel,
						       .shape = stage.shape,
						       .packed = stage.layer.packed },
				entry);
}

static int embedding_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	struct embedding *self = arena_new(cpu->arena, struct embedding, 1);

	if (!self)
		return -ENOMEM;
	self->node = workload->nodes[0];
	workload->kernel = "packed_lookup";
	*layer = self;
	if (describe_quantized(cpu, self->node->inputs[1], &self->table))
		return qgemm_weights_pack(cpu, &self->table, &self->packed);
	return pack_floats(cpu, self->node->inputs[1], (const void **)&self->floats);
}

static int embedding_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	const struct embedding *self = layer;
	const struct float_table *floats = self->floats;
	const struct tensor *ids = self->node->inputs[0];
	const struct npu_shape *shape = &self->node->inputs[1]->shape;
	const size_t depth = shape_span(shape, 1, shape->rank);
	float *out = run->data[self->node->outputs[0]->id];

	for (size_t i = 0; i < tensor_elements(ids); i++, out += depth) {
		size_t row;
		int err = lookup_row(self->node, run->data[ids->id], i, &row);

		if (err)
			return err;
		if (floats)
			floats->kernel->unpack(&floats->shape, floats->packed, row, out);
		else
			self->table.layout->unpack(&self->table.shape, self->packed, row, out);
	}
	return 0;
}

const struct cpu_layer embedding_layer = {
	.pins_weights = true,
	.supports = embedding_supports,
	.create = embedding_create,
	.execute = embedding_execute,
};
