// SPDX-License-Identifier: MIT
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

#include "graph/refusals.h"
#include "graph/weight_cache.h"
#include "util/guid.h"
#include "util/sized.h"

int model_create_sharing(struct weight_cache *weights, struct npu_model **model)
{
	*model = calloc(1, sizeof(**model));
	if (!*model)
		return fail_no_memory();
	atomic_init(&(*model)->references, 1);
	(*model)->network.weights = weight_cache_get(weights);
	return 0;
}

int model_create(struct npu_model **model)
{
	struct weight_cache *weights = weight_cache_create();
	int err;

	*model = NULL;
	err = weights ? model_create_sharing(weights, model) : fail_no_memory();
	weight_cache_put(weights);
	return err;
}

struct npu_model *model_get(struct npu_model *model)
{
	atomic_fetch_add(&model->references, 1);
	return model;
}

void npu_model_destroy(struct npu_model *model)
{
	if (!model || atomic_fetch_sub(&model->references, 1) != 1)
		return;
	weight_cache_put(model->network.weights);
	npu_model_destroy(model->weights_owner);
	arena_free(&model->network.arena);
	free(model);
}

/* Each GUID is made from the one before, so it tells apart layers that have the same name. */
static int name_layers(struct npu_model *model, struct node *node, uint32_t subgraph,
		       uint32_t index)
{
	int err = node->layer_count ? 0 : node_add_layer(&model->network, node, subgraph, index);

	for (uint32_t i = 0; !err && i < node->layer_count; i++) {
		struct layer *layer = (struct layer *)node->layers[i];

		if (!layer->guid)
			layer->guid = guid_within(guid_within(model->guid, layer->operator_name),
						  layer->name);
		model->guid = layer->guid;
	}
	return err;
}

static int share_constants(const struct npu_model *model)
{
	const struct network *network = &model->network;
	int err = 0;

	for (uint32_t i = 0; !model->is_one_of_many && i < network->tensor_count; i++)
		network->tensors[i]->shared_data = network->tensors[i]->data;
	for (uint32_t i = 0; !err && i < network->tensor_count; i++)
		err = weights_check_block_scales(network->weights, network->tensors[i]);
	for (uint32_t i = 0; !err && i < network->graph_count; i++)
		err = graph_pin_all_but_weights(network->weights, network->graphs[i]);
	return err;
}

/* State that has no handle is this model's alone. */
static int name_state(struct npu_model *model)
{
	struct network *network = &model->network;

	for (uint32_t id = 0; id < network->tensor_count; id++) {
		struct tensor *tensor = network->tensors[id];

		if (!tensor->is_state)
			continue;
		tensor->variable = arena_printf(&network->arena, "%p/%u", (void *)model, id);
		if (!tensor->variable)
			return -ENOMEM;
	}
	return 0;
}

int model_finish(struct npu_model *model)
{
	const struct network *network = &model->network;
	struct refusals refusals = {};
	int err = 0;

	for (uint32_t i = 0; i < network->tensor_count; i++)
		if (!npu_type_name(network->tensors[i]->type))
			return fail(-EINVAL, "tensor '%s' has the unknown type %d",
				    network->tensors[i]->name, network->tensors[i]->type);
	for (uint32_t g = 0; g < network->graph_count; g++) {
		const struct graph *graph = network->graphs[g];

		for (uint32_t i = 0; !err && i < graph->node_count; i++) {
			refusals_check_type(&refusals, graph->nodes[i]);
			err = name_layers(model, graph->nodes[i], g, i);
		}
	}
	model->guid = guid_within(model->guid, "model");
	err = err ?: refusals_report(&refusals) ?: network_check(network);
	return err ?: share_constants(model) ?: name_state(model);
}

struct npu_static_guid npu_model_guid(const struct npu_model *model)
{
	return (struct npu_static_guid){ .value = model->guid };
}

int npu_model_query(const struct npu_model *model, struct npu_model_info *info)
{
	const struct npu_model_info other =
		NPU_INIT(npu_model_info, .format = model->is_tflite ? "tflite" : NULL,
			 .signature = model->network.signature, .version = -1);

	return sized_write(info, model->network.about ?: &other);
}

const char *npu_model_signature_name(const struct npu_model *model, size_t index)
{
	return index < model->network.signature_count ? model->network.signatures[index] : NULL;
}

static const struct graph *entry_of(const struct npu_model *model)
{
	return model->network.graphs[0];
}

size_t npu_model_input_count(const struct npu_model *model)
{
	return entry_of(model)->input_count;
}

size_t npu_model_output_count(const struct npu_model *model)
{
	return entry_of(model)->output_count;
}

int describe_listed_tensor(struct tensor *const *tensors, size_t count, const char *kind,
			   size_t index, struct npu_tensor_info *info)
{
	struct npu_tensor_info whole;

	if (index >= count)
		return fail(-EINVAL, "there is no %s %zu: the count is %zu", kind, index, count);
	tensor_describe(tensors[index], &whole);
	return sized_write(info, &whole);
}

int npu_model_input_info(const struct npu_model *model, size_t index, struct npu_tensor_info *info)
{
	const struct graph *graph = entry_of(model);

	return describe_listed_tensor(graph->inputs, graph->input_count, "input", index, info);
}

int npu_model_output_info(const struct npu_model *model, size_t index, struct npu_tensor_info *info)
{
	const struct graph *graph = entry_of(model);

	return describe_listed_tensor(graph->outputs, graph->output_count, "output", index, info);
}

static int find_named(struct tensor *const *tensors, uint32_t count, const char *kind,
		      const char *name)
{
	for (uint32_t i = 0; i < count; i++)
		if (tensors[i]->signature_name && !strcmp(tensors[i]->signature_name, name))
			return (int)i;
	for (uint32_t i = 0; i < count; i++)
		if (!strcmp(tensors[i]->name, name))
			return (int)i;
	return fail(-ENOENT, "the model has no %s named '%s'", kind, name);
}

int npu_model_find_input(const struct npu_model *model, const char *name)
{
	return find_named(entry_of(model)->inputs, entry_of(model)->input_count, "input", name);
}

int npu_model_find_output(const struct npu_model *model, const char *name)
{
	return find_named(entry_of(model)->outputs, entry_of(model)->output_count, "output", name);
}
