// SPDX-License-Identifier: MIT
/* Decides which consecutive nodes run as one chain. */
#include "backends/cpu/conv/chain.h"
#include "lower/epilogue.h"

/* These keep a chain's windows small, whatever its stages are. */
#define MAX_STRIDE 4
#define MAX_EXTENT 33
#define MAX_ROW_ELEMENTS (256 << 10)

static bool is_modest(const struct stage *stage)
{
	const struct window *window = &stage->window;

	return stage->product.node->op->code != OP_FULLY_CONNECTED &&
	       window->y.stride <= MAX_STRIDE && axis_extent(&window->y, 1) <= MAX_EXTENT &&
	       padded_width(window) * (window->in_channels + window->out_channels) <=
		       MAX_ROW_ELEMENTS;
}

/* Alone, a 1x1 convolution is a column of pixels, which can be cut anywhere. */
static void line_up_pixels(struct window *window)
{
	window->y.in *= window->batches * window->x.in;
	window->y.out = window->y.in;
	window->batches = window->x.in = window->x.out = 1;
}

/*
 * A convolution after a depthwise one needs all channels, so threads can divide the whole only by
 * rows. Each then reads every weight, and makes the rows at its edges again.
 */
static bool is_quicker_joined(const struct cpu *cpu, const struct chain *chain)
{
	const struct stage *next = &chain->stages[chain->stage_count];
	struct chain other;
	uint64_t joined;

	if (cpu->threads == 1)
		return true;
	other = *chain;
	other.stage_count++;
	other.output = next->product.out;
	joined = chain_estimate(cpu, &other);
	other.stages[0] = *next;
	other.stage_count = 1;
	line_up_pixels(&other.stages[0].window);
	return joined <= chain_estimate(cpu, chain) + chain_estimate(cpu, &other);
}

static bool extends(const struct cpu *cpu, const struct chain *chain, const struct node *node,
		    struct stage *next)
{
	const struct stage *last = &chain->stages[chain->stage_count - 1];

	if (!tensor_is_transient(chain->output) || node_input(node, 0) != chain->output ||
	    cpu_find_layer(cpu, node) != &conv_layer || !stage_of_node(cpu, node, next) ||
	    next->rounds_input || !is_modest(last) || !is_modest(next) ||
	    next->window.y.in != last->window.y.out)
		return false;
	if (next->product.is_depthwise)
		return chain->stage_count == 1 && !last->product.is_depthwise &&
		       !last->kernel->pairs_rows &&
		       next->window.in_channels == next->window.out_channels;
	return last->product.is_depthwise && window_is_pointwise(&next->window) &&
	       is_quicker_joined(cpu, chain);
}

void chain_gather(const struct cpu *cpu, struct node *const *nodes, uint32_t count,
		  struct chain *chain)
{
	struct stage *last = chain->stages;

	*chain = (struct chain){ .stage_count = 1 };
	stage_of_node(cpu, nodes[0], last);
	if (last->rounds_input && last->window.batches > 1) {
		last->window.batches = 1;
		count = 1;
	}
	for (;;) {
		const struct node *node;

		chain->output = nodes[chain->node_count++]->outputs[0];
		if (chain->node_count == count)
			break;
		node = nodes[chain->node_count];
		if (last->epilogue_count < MAX_EPILOGUES &&
		    epilogue_describe(cpu, node, chain->output,
				      &last->epilogues[last->epilogue_count])) {
			last->epilogue_count++;
		} else if (last->epilogue_count < MAX_EPILOGUES && chain->node_count + 1 < count &&
			   epilogue_describe_pair(cpu, nodes + chain->node_count, chain->output,
						  &last->epilogues[last->epilogue_count])) {
			last->epilogue_count++;
			chain->node_count++;
		} else if (chain->stage_count < CHAIN_STAGES &&
			   extends(cpu, chain, node, last + 1)) {
			chain->stage_count++;
			last++;
		} else {
			break;
		}
	}
	if (chain->stage_count == 1 && !last->product.is_depthwise &&
	    window_is_pointwise(&last->window))
		line_up_pixels(&last->window);
}
