// SPDX-License-Identifier: MIT
#include "backends/gpu/decoding.h"

#include "backends/gpu/lower.h"
#include "backends/gpu/state.h"

#define VECTOR_BYTES sizeof(cl_uint4)
/* In pick.cl: each is the best of its share of the logits. */
#define MOST_PEAKS (2 * MOST_PICKED)

static bool is_update(const struct node *node)
{
	return node->op->code == OP_DYNAMIC_UPDATE_SLICE || node->op->code == OP_SCATTER_ND_UPDATE;
}

static bool has_twin(const struct workload *workload, const struct tensor *output)
{
	for (uint32_t i = 0; i < workload->output_count; i++)
		if (workload->outputs[i] != output &&
		    viewed_by(workload->outputs[i]) == viewed_by(output))
			return true;
	return false;
}

/* The first of the updates in place that make the output of the input; NULL if it is not so. */
static const struct node *first_update(const struct tensor *input, const struct tensor *output)
{
	const struct node *update = NULL;

	for (const struct tensor *tensor = output; tensor != input;) {
		const struct node *node = tensor->producer;

		if (!node || !(is_view(node) || is_update(node)))
			return NULL;
		if (is_update(node))
			update = node;
		tensor = node->inputs[0];
		/* Attention may read what the last update gives. */
		if (update && !tensor_is_transient(tensor))
			return NULL;
	}
	return update;
}

/* A model that writes its new rows at a fixed place needs the past to slide under them. */
static struct cache_window find_window(const struct workload *workload,
				       const struct npu_program_cache *cache)
{
	const struct tensor *input = workload->inputs[cache->input];
	const struct tensor *output = workload->outputs[cache->output];
	const struct node *update = first_update(input, output);
	const uint64_t capacity = cache_rows(cache, input);
	uint64_t start;
	bool slides;

	if (!update || has_twin(workload, output) ||
	    __builtin_mul_overflow(cache->start, capacity, &start) ||
	    start / VECTOR_BYTES > INT32_MAX / 2 || start % VECTOR_BYTES)
		return (struct cache_window){};
	slides = workload->decoding->ports.mask_kind == NPU_PROGRAM_MASK_PADDING &&
		 update->op->code == OP_DYNAMIC_UPDATE_SLICE && update->inputs[2]->data;
	if (slides && cache->row_size % VECTOR_BYTES)
		return (struct cache_window){};
	return (struct cache_window){
		.input = input,
		.start = (uint32_t)((STATE_HEADER_BYTES + start) / VECTOR_BYTES),
		.row_length = slides ? (uint32_t)(cache->row_size / VECTOR_BYTES) : 0,
	};
}

static void find_windows(struct gpu_decoding *own, const struct workload *workload)
{
	own->takes_padding = true;
	for (uint32_t i = 0; i < workload->decoding->ports.cache_count; i++) {
		const struct npu_program_cache *cache = &workload->decoding->caches[i];
		const struct cache_window window = find_window(workload, cache);

		own->windows[i] = window;
		own->is_uploaded[cache->input] = false;
		if (!window.input)
			continue;
		own->takes_padding &= window.row_length != 0;
		own->window_bytes = MAX(own->window_bytes,
					window.start * VECTOR_BYTES + tensor_bytes(window.input));
	}
}

const struct cache_window *window_holding(const struct lowering *lowering,
					  const struct tensor *tensor)
{
	const struct gpu_decoding *own = lowering->work->decoding;

	for (uint32_t i = 0; own && i < lowering->workload->decoding->ports.cache_count; i++)
		if (own->windows[i].input == home_of(lowering, tensor))
			return &own->windows[i];
	return NULL;
}

/* Gives how many elements the kernel has to make for it. */
static size_t write_input(struct codegen *codegen, const char *name, uint32_t port)
{
	const struct lowering *lowering = codegen->lowering;
	const struct tensor *input = port == NO_PORT ? NULL : lowering->workload->inputs[port];

	if (!input || !tensor_elements(input))
		return 0;
	lowering->work->decoding->is_uploaded[port] = false;
	codegen_write(codegen, name, input);
	return tensor_elements(input);
}

static void describe_mask(struct codegen *codegen, const struct npu_program_decoder *ports)
{
	const struct tensor *mask = codegen->lowering->workload->inputs[ports->mask];

	codegen_switches(codegen,
			 SETTINGS({ "IS_CAUSAL", ports->mask_kind == NPU_PROGRAM_MASK_CAUSAL },
				  { "MASK_IS_ADDED", type_traits(mask->type)->is_float }));
	codegen_variables(codegen, SETTINGS({ "MASK_ELEMENTS", tensor_elements(mask) },
					    { "MASK_WIDTH", tensor_channels(mask) }));
}

static int add_step(struct lowering *lowering)
{
	const struct npu_program_decoder *ports = &lowering->workload->decoding->ports;
	struct gpu_decoding *own = lowering->work->decoding;
	size_t ids, positions, mask;
	struct codegen codegen;

	codegen_start(&codegen, lowering, lowering->work->nodes[0], "begin_step", 1);
	ids = write_input(&codegen, "ids", ports->ids);
	positions = write_input(&codegen, "positions", ports->positions);
	mask = write_input(&codegen, "mask", ports->mask);
	if (MAX(MAX(ids, positions), mask) > MAX_ELEMENTS)
		return fail(-ENOTSUP, "a step's inputs are too large");
	if (mask)
		describe_mask(&codegen, ports);
	own->step = codegen_report(&codegen, sizeof(struct step_words) / sizeof(cl_uint) + ids);
	if (ports->logits != NO_PORT)
		own->picks = report_reserve(lowering->work, 1 + 2 * MOST_PICKED);
	codegen_switches(&codegen,
			 SETTINGS({ "STEP", own->step }, { "HAS_IDS", ids != 0 },
				  { "HAS_POSITIONS", positions != 0 }, { "HAS_MASK", mask != 0 }));
	codegen_variables(&codegen, SETTINGS({ "TOKENS", ports->tokens }));
	return codegen_end_link(&codegen, TEXTS(opencl_step),
				MAX(MAX(ids, positions), MAX(mask, 1)));
}

int decoding_lower_start(struct lowering *lowering)
{
	const struct workload *workload = lowering->workload;
	struct arena *arena = lowering->work->gpu->config->arena;
	struct gpu_decoding *own = arena_new(arena, struct gpu_decoding, 1);

	if (!own)
		return -ENOMEM;
	own->windows = arena_new(arena, struct cache_window, workload->decoding->ports.cache_count);
	own->is_uploaded = arena_new(arena, bool, workload->input_count);
	if (!own->windows || !own->is_uploaded)
		return -ENOMEM;
	for (uint32_t i = 0; i < workload->input_count; i++)
		own->is_uploaded[i] = true;
	find_windows(own, workload);
	lowering->work->decoding = own;
	return add_step(lowering);
}

int decoding_lower_end(struct lowering *lowering)
{
	const struct workload *workload = lowering->workload;
	const struct gpu_decoding *own = lowering->work->decoding;
	const struct tensor *logits;
	struct codegen codegen;
	size_t packs;

	if (workload->decoding->ports.logits == NO_PORT)
		return 0;
	logits = workload->outputs[workload->decoding->ports.logits];
	codegen_start(&codegen, lowering, lowering->end[-1], "pick",
		      usual_lanes(tensor_elements(logits)));
	packs = tensor_elements(logits) / codegen.lanes;
	codegen_read(&codegen, "logits", logits);
	codegen_report(&codegen, 0);
	codegen_switches(&codegen,
			 SETTINGS({ "STEP", own->step }, { "PEAKS", MIN(packs, MOST_PEAKS) },
				  { "ROOM", 8 * MOST_PICKED },
				  { "UNROLLED_PACKS", codegen_unrolling(&codegen, SIZE_MAX, 16) }));
	codegen_numbers(&codegen, SETTINGS({ "PACKS", packs }, { "PICKS", own->picks }));
	return codegen_end(&codegen, TEXTS(opencl_pick), 1,
			   power_reaching(MIN(packs, MOST_PEAKS), lowering->traits->group_size));
}
