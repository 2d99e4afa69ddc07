// SPDX-License-Identifier: MIT
/* Convolution chains as a layer of the cpu back end. */
#include <string.h>

#include "backends/cpu/conv/chain.h"

static bool conv_supports(const struct cpu *cpu, const struct node *node)
{
	struct stage stage;

	return stage_of_node(cpu, node, &stage);
}

static uint32_t conv_fuse(const struct cpu *cpu, struct node *const *nodes, uint32_t count)
{
	struct chain chain;

	chain_gather(cpu, nodes, count, &chain);
	return chain.node_count;
}

/* 0x80 if the stage's kernel wants its input bytes with the other signedness. */
static uint8_t flip_into(const struct stage *stage)
{
	enum operand operand = stage->kernel->operand;

	return operand_size(operand) == 1 && operand != tensor_operand(stage->product.in) ? 0x80 :
											    0;
}

/* The last thing that a stage does to its rows also gives them the next stage's signedness. */
static int create_stage(const struct cpu *cpu, struct stage *stage, uint8_t flip)
{
	int ret = stage_pack(cpu, stage, stage->epilogue_count ? 0 : flip);

	for (uint32_t i = 0; !ret && i < stage->epilogue_count; i++) {
		struct epilogue *epilogue = &stage->epilogues[i];

		epilogue->request.extra_flip = i + 1 == stage->epilogue_count ? flip : 0;
		epilogue->other.row = epilogue->other.pixel * (size_t)stage->window.x.out;
		ret = mapping_create(cpu, &epilogue->request, &epilogue->mapping);
	}
	return ret;
}

static const char *chain_name(const struct cpu *cpu, const struct chain *chain)
{
	const char *parts[CHAIN_STAGES * (MAX_EPILOGUES + 2) + 1];
	size_t count = 0, bytes = 0;
	char *name, *end;

	for (uint32_t i = 0; i < chain->stage_count; i++) {
		const struct stage *stage = &chain->stages[i];

		if (stage->rounds_input)
			parts[count++] = "dynamic_round";
		parts[count++] = stage->kernel->name;
		if (stage->layer.writes_sums)
			parts[count++] = "rescale";
		for (uint32_t k = 0; k < stage->epilogue_count; k++)
			parts[count++] = stage->epilogues[k].mapping.name;
	}
	for (size_t i = 0; i < count; i++)
		bytes += strlen(parts[i]) + 1;
	end = name = arena_alloc(cpu->arena, bytes, 1);
	for (size_t i = 0; name && i < count; i++)
		end = stpcpy(stpcpy(end, i ? "+" : ""), parts[i]);
	return name;
}

static int finish_chain(const struct cpu *cpu, struct chain *chain)
{
	chain->pointwise = SIMD_PICK(pointwise_kernels, cpu->isas);
	for (uint32_t i = 0; i < chain->stage_count; i++) {
		const bool is_last = i + 1 == chain->stage_count;
		int err = create_stage(cpu, &chain->stages[i],
				       is_last ? 0 : flip_into(&chain->stages[i + 1]));

		if (err)
			return err;
	}
	if (chain->stages[0].rounds_input)
		chain->survey_tasks = chain_survey_tasks(cpu, chain);
	chain_divide(cpu, chain);
	chain->name = chain_name(cpu, chain);
	return chain->name ? chain_lay_out(cpu, chain) : -ENOMEM;
}

int chain_create(const struct cpu *cpu, const struct product *product, struct chain *chain)
{
	*chain = (struct chain){ .stage_count = 1, .node_count = 1, .output = product->out };
	if (!stage_describe(cpu, product, chain->stages))
		return -ENOTSUP;
	return finish_chain(cpu, chain);
}

static int conv_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	struct chain *chain = arena_new(cpu->arena, struct chain, 1);
	int err;

	if (!chain)
		return -ENOMEM;
	chain_gather(cpu, workload->nodes, workload->node_count, chain);
	err = finish_chain(cpu, chain);
	if (err)
		return err;
	*layer = chain;
	chain->has_all_scratch = true;
	workload->scratch_bytes = chain_scratch_bytes(chain);
	workload->kernel = chain->name;
	return 0;
}

static int conv_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	const struct chain *chain = layer;
	const void *in = run->data[chain->stages[0].product.in->id];
	void *out = run->data[chain->output->id];

	if (chain->stages[0].rounds_input)
		return chain_run_rounded(cpu, chain, in, out, run);
	return chain_run(cpu, chain, in, out, run);
}

static void conv_list_reads(const void *layer, uint32_t worker, struct prefetch_list *list)
{
	chain_list_reads(layer, worker, list);
}

const struct cpu_layer conv_layer = {
	.pins_weights = true,
	.supports = conv_supports,
	.fuse = conv_fuse,
	.create = conv_create,
	.execute = conv_execute,
	.list_reads = conv_list_reads,
};
