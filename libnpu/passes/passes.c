// SPDX-License-Identifier: MIT
#include "passes/internal.h"
#include "passes/pattern.h"

extern const struct fusion fuse_splice, fuse_stored_weights, fuse_padding, fuse_dilation,
	fuse_activation, merge_transposes, cancel_transposes, cancel_round_trips,
	select_before_repeating, transpose_as_view, merge_views, widen_sub_byte_weights,
	absorb_copy, fuse_channel_scale, fuse_bias;

extern const struct fusion fuse_attention, fuse_rope, fuse_moved_result, fuse_norm,
	fuse_norm_affine, fuse_written_activation, fuse_gate, mark_rounded_attention;

/* What cannot be inferred as it stands. Nothing has been checked yet. */
static const struct fusion *const early_fusions[] = { &fuse_splice, &fuse_stored_weights };

/* What an expansion has left unfolded for them. */
static const struct fusion *const unfolded_fusions[] = { &fuse_stored_weights };

/* A bias is part of an integer layer. */
static const struct fusion *const bias_fusions[] = { &fuse_bias };

/* What other formats' converters have done already. */
static const struct fusion *const expanded_fusions[] = { &fuse_channel_scale, &fuse_bias,
							 &absorb_copy };

static const struct fusion *const fusions[] = {
	&fuse_padding,	    &fuse_dilation,	     &fuse_activation,	       &merge_transposes,
	&cancel_transposes, &cancel_round_trips,     &select_before_repeating, &transpose_as_view,
	&merge_views,	    &widen_sub_byte_weights,
};

static const struct fusion *const transformer_fusions[] = {
	&fuse_attention,    &fuse_rope,
	&fuse_moved_result, &fuse_norm,
	&fuse_norm_affine,  &fuse_written_activation,
	&fuse_gate,	    &mark_rounded_attention,
};

int pass_dead_code(struct pass_context *context)
{
	network_remove_dead_nodes(context->network);
	return 0;
}

static int pass_early_fusions(struct pass_context *context)
{
	return fusions_apply(context->network, early_fusions, ARRAY_SIZE(early_fusions));
}

static int pass_unfolded_fusions(struct pass_context *context)
{
	return fusions_apply(context->network, unfolded_fusions, ARRAY_SIZE(unfolded_fusions));
}

static int pass_bias_fusions(struct pass_context *context)
{
	return fusions_apply(context->network, bias_fusions, ARRAY_SIZE(bias_fusions));
}

static int pass_expanded_fusions(struct pass_context *context)
{
	return fusions_apply(context->network, expanded_fusions, ARRAY_SIZE(expanded_fusions));
}

static int pass_fusions(struct pass_context *context)
{
	return fusions_apply(context->network, fusions, ARRAY_SIZE(fusions));
}

static int pass_transformer_fusions(struct pass_context *context)
{
	return fusions_apply(context->network, transformer_fusions,
			     ARRAY_SIZE(transformer_fusions));
}

typedef int (*pass_fn)(struct pass_context *context);

/* Each pass finds the network linked. */
static int run_passes(struct pass_context *context, const pass_fn *passes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int err = passes[i](context);

		if (err)
			return err;
		network_link(context->network);
	}
	return 0;
}

static int pass_quantized(struct pass_context *context)
{
	static const pass_fn passes[] = { pass_bias_fusions, pass_integer_layers, pass_dead_code,
					  pass_narrow_weights, pass_dead_code };

	return network_dequantizes(context->network) ?
		       run_passes(context, passes, ARRAY_SIZE(passes)) :
		       0;
}

static const pass_fn resolving_passes[] = { pass_widen_halves, pass_early_fusions, pass_infer };
static const pass_fn expanded_passes[] = { pass_dead_code,	  pass_quantized,
					   pass_unfolded_fusions, pass_dead_code,
					   pass_fold_expanded,	  pass_merge_repeats,
					   pass_expanded_fusions };
static const pass_fn simplifying_passes[] = {
	pass_dead_code, pass_use_room, pass_fusions,
	pass_dead_code, pass_order,    pass_separate_outputs
};

static void apply_arguments(struct graph *graph, const struct argument *arguments)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < graph->input_count; i++) {
		struct tensor *input = graph->inputs[i];

		input->shape = arguments[i].shape;
		input->data = arguments[i].data;
		input->shared_data = arguments[i].shared_data;
		if (!input->data)
			graph->inputs[kept++] = input;
	}
	graph->input_count = kept;
}

static void drop_unread_outputs(struct graph *graph, const struct graph_call *call)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < graph->output_count; i++)
		if (i - kept == call->unread_output_count || call->unread_outputs[i - kept] != i)
			graph->outputs[kept++] = graph->outputs[i];
	graph->output_count = kept;
}

static bool has_compounds(const struct network *network)
{
	for (uint32_t g = 0; g < network->graph_count; g++)
		for (uint32_t i = 0; i < network->graphs[g]->node_count; i++)
			if (network->graphs[g]->nodes[i]->op->expand)
				return true;
	return false;
}

static int copy_and_resolve(struct pass_context *context)
{
	const struct graph_call *call = context->call;
	struct network *network = context->network;
	int err;

	*network = (struct network){ .arena = network->arena };
	err = network_clone(network, call->network, call->graph);
	if (err)
		return err;
	if (call->arguments)
		apply_arguments(network->graphs[0], call->arguments);
	drop_unread_outputs(network->graphs[0], call);
	network_link(network);
	context->has_compounds = has_compounds(network);
	err = run_passes(context, resolving_passes, ARRAY_SIZE(resolving_passes));
	if (err || !context->has_compounds)
		return err;
	return run_passes(context, expanded_passes, ARRAY_SIZE(expanded_passes));
}

int passes_resolve(struct pass_context *context)
{
	int err = copy_and_resolve(context);

	return err == -EAGAIN && context->dynamic_control ? copy_and_resolve(context) : err;
}

int passes_run(struct pass_context *context)
{
	int err = passes_resolve(context);

	if (err)
		return err;
	return run_passes(context, simplifying_passes, ARRAY_SIZE(simplifying_passes));
}

int passes_fuse_transformers(struct network *network)
{
	static const pass_fn passes[] = { pass_transformer_fusions, pass_dead_code };

	return run_passes(&(struct pass_context){ .network = network }, passes, ARRAY_SIZE(passes));
}
