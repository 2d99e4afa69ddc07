// SPDX-License-Identifier: MIT
/* Makes a plan: passes, placement, layout, and then each back end's own preparation. */
#include "runtime/plan.h"

#include <stdlib.h>
#include <string.h>

#include "graph/limits.h"
#include "kernels/macros.h"
#include "util/float_mode.h"
#include "util/sized.h"

/* Each is a level of recursion in a run. */
#define MAX_DEFERRALS 256

static int keep_text(struct arena *arena, const char **text)
{
	if (!*text)
		return 0;
	*text = arena_printf(arena, "%s", *text);
	return *text ? 0 : -ENOMEM;
}

int plan_options_copy(struct npu_plan_options *options, const struct npu_plan_options *given,
		      struct arena *arena)
{
	int err = sized_read(options, given);

	if (err)
		return err;
	options->size = sizeof(*options);
	if (options->flags & ~(NPU_PLAN_STRICT | NPU_PLAN_FP16 | NPU_PLAN_TUNE))
		return fail(-EINVAL, "unknown plan flags %#x", options->flags);
	if (options->reserved)
		return fail(-EINVAL, "the options' reserved field is not zero");
	err = keep_text(arena, &options->backends);
	if (err)
		return err;
	err = keep_text(arena, &options->device);
	if (err)
		return err;
	err = keep_text(arena, &options->isa);
	if (err)
		return err;
	return keep_text(arena, &options->scheduler);
}

int plan_options_check_stop(const struct npu_plan_options *options)
{
	if (options->should_stop && options->should_stop(options->stop_user))
		return fail(-EINTR, "the application has stopped the run");
	return 0;
}

static int read_options(struct npu_plan *plan, const struct npu_plan_options *given)
{
	struct npu_plan_options *options = &plan->options;
	int err = plan_options_copy(options, given, &plan->network.arena);

	if (err)
		return err;
	plan->has_default_memory_limit = !options->max_tensor_memory;
	plan->has_default_iteration_limit = !options->max_iterations;
	if (plan->has_default_iteration_limit)
		options->max_iterations = DEFAULT_MAX_ITERATIONS;
	return 0;
}

/* The size that the given shapes have for a named dimension; -1 if none, or they disagree. */
static int32_t size_of_name(const struct graph *graph, const struct npu_input_shape *shapes,
			    size_t count, const char *name)
{
	int32_t size = -1;

	for (const struct npu_input_shape *given = shapes; given < shapes + count; given++) {
		const struct tensor *input = graph->inputs[given->input];

		if (!input->dim_names || given->shape.rank != input->shape.rank)
			continue;
		for (uint32_t i = 0; i < given->shape.rank; i++) {
			if (!input->dim_names[i] || strcmp(input->dim_names[i], name) != 0)
				continue;
			if (size >= 0 && size != given->shape.dims[i])
				return -1;
			size = given->shape.dims[i];
		}
	}
	return size;
}

/* An input that is given no shape follows the others in the dimensions that have their names. */
static int follow_names(const struct graph *graph, uint32_t index,
			const struct npu_input_shape *shapes, size_t count, struct npu_shape *shape)
{
	struct tensor input = *graph->inputs[index];

	for (size_t i = 0; i < count; i++)
		if (shapes[i].input == index)
			return 0;
	for (uint32_t i = 0; i < input.shape.rank; i++) {
		const int32_t size = input.dim_names[i] ? size_of_name(graph, shapes, count,
								       input.dim_names[i]) :
							  -1;

		if (size >= 0)
			input.shape.dims[i] = size;
	}
	*shape = input.shape;
	return tensor_check_shape(&input);
}

int arguments_from_shapes(const struct graph *graph, const struct npu_input_shape *shapes,
			  size_t count, struct argument **arguments)
{
	*arguments = calloc(graph->input_count + 1, sizeof(**arguments));
	if (!*arguments)
		return fail_no_memory();
	for (uint32_t i = 0; i < graph->input_count; i++)
		(*arguments)[i].shape = graph->inputs[i]->shape;
	for (size_t i = 0; i < count; i++) {
		struct tensor input;
		int err;

		if (shapes[i].input >= graph->input_count)
			return fail(-EINVAL,
				    "a shape is given for input %u, and the count of inputs is %u",
				    shapes[i].input, graph->input_count);
		input = *graph->inputs[shapes[i].input];
		input.shape = shapes[i].shape;
		err = tensor_check_shape(&input);
		if (err)
			return err;
		(*arguments)[shapes[i].input].shape = input.shape;
	}
	for (uint32_t i = 0; count && i < graph->input_count; i++) {
		int err = graph->inputs[i]->dim_names ?
				  follow_names(graph, i, shapes, count, &(*arguments)[i].shape) :
				  0;

		if (err)
			return err;
	}
	return 0;
}

static void weigh_new_shapes(struct npu_plan *plan, const struct argument *arguments)
{
	const struct network *stated = &plan->model->network;
	const struct graph *graph = stated->graphs[0];
	uint64_t given_bytes = 0;

	for (uint32_t i = 0; arguments && i < graph->input_count; i++) {
		const struct tensor input = { .type = graph->inputs[i]->type,
					      .shape = arguments[i].shape };

		if (shape_equal(&input.shape, &graph->inputs[i]->shape))
			continue;
		plan->is_reshaped = true;
		given_bytes += tensor_bytes(&input);
	}
	if (plan->has_default_memory_limit)
		plan->options.max_tensor_memory = default_max_tensor_memory(stated, given_bytes);
	plan->memory_left = plan->options.max_tensor_memory;
	plan->max_loop_bytes = NPU_NO_LIMIT;
	if (plan->has_default_iteration_limit)
		plan->max_loop_bytes = default_max_loop_bytes(stated, given_bytes);
}

static int run_passes(struct npu_plan *plan, const struct graph_call *call)
{
	struct pass_context context = {
		.network = &plan->network,
		.call = call,
		.memory_limit = plan->options.max_tensor_memory,
		.memory_left = plan->memory_left,
		.reshaped_from = plan->is_reshaped ? &plan->model->network : NULL,
	};
	int err = passes_run(&context);

	plan->memory_left = context.memory_left;
	return err;
}

static size_t memory_needed(const struct npu_plan *plan)
{
	return plan->lasting_bytes + plan->workspace_bytes + plan->scratch_bytes;
}

static int check_memory(const struct npu_plan *plan)
{
	const uint64_t limit = plan->options.max_tensor_memory;

	if (memory_needed(plan) > plan->memory_left)
		return fail_memory_limit(limit - plan->memory_left + memory_needed(plan), limit);
	return 0;
}

/* The application's operators run as references for any candidate. */
static void *context_of(struct npu_plan *plan, const struct step *step)
{
	return step->backend == &backend_ref ? &step->candidate->config : step->candidate->context;
}

static void destroy_workloads(struct npu_plan *plan)
{
	for (uint32_t i = 0; i < plan->step_count; i++) {
		struct step *step = &plan->steps[i];

		if (step->is_created && step->backend->destroy)
			step->backend->destroy(context_of(plan, step), &step->workload);
		step->is_created = false;
	}
	plan->scratch_bytes = 0;
}

static const char *const own_kernels[] = {
	[STEP_VIEW] = "view",	  [STEP_COPY] = "copy",		[STEP_LOOP] = "loop",
	[STEP_BRANCH] = "branch", [STEP_DEFERRED] = "deferred",
};

static int create_workloads(struct npu_plan *plan, struct step **failed)
{
	for (uint32_t i = 0; i < plan->step_count; i++) {
		struct step *step = &plan->steps[i];
		int err;

		if (step->kind != STEP_WORKLOAD) {
			step->workload.kernel = own_kernels[step->kind];
			continue;
		}
		err = step->backend->create(context_of(plan, step), &step->workload);
		if (err) {
			*failed = step;
			return err;
		}
		step->is_created = true;
		plan->scratch_bytes = MAX(plan->scratch_bytes, step->workload.scratch_bytes);
	}
	return 0;
}

static int add_notes(struct npu_plan *plan)
{
	const char *shortfall = scheduler_shortfall(plan->scheduler);

	for (uint32_t i = 0; i < plan->step_count; i++) {
		struct step *step = &plan->steps[i];
		const char *note = step->backend == &backend_cpu ? shortfall : step->workload.note;

		if (!note)
			continue;
		step->reason = arena_printf(&plan->network.arena, "%s; %s", step->reason, note);
		if (!step->reason)
			return -ENOMEM;
	}
	return 0;
}

static void lend_decoding_ports(struct npu_plan *plan)
{
	const struct decoding *decoding = plan->decoding;
	const struct graph *graph = plan_entry(plan);
	const bool is_moved = plan_moves_cache(plan);

	for (uint32_t i = 0; i < decoding->ports.cache_count; i++) {
		const struct npu_program_cache *cache = &decoding->caches[i];

		if (!is_moved && !cache_is_in_place(cache, graph))
			continue;
		plan->slots[graph->inputs[cache->input]->id].is_lent = true;
		plan->slots[graph->outputs[cache->output]->id].is_lent = true;
	}
	if (!is_moved)
		return;
	for (uint32_t i = 0; i < graph->output_count; i++)
		plan->slots[graph->outputs[i]->id].is_lent = true;
	for (uint32_t i = 0; i < graph->input_count; i++)
		if (i == decoding->ports.ids || i == decoding->ports.positions ||
		    i == decoding->ports.mask)
			plan->slots[graph->inputs[i]->id].is_lent = true;
}

static int arrange(struct npu_plan *plan)
{
	int err = plan_place(plan);

	if (err)
		return err;
	err = plan_find_edges(plan);
	if (err)
		return err;
	err = plan_find_aliases(plan);
	if (err)
		return err;
	if (plan->decoding)
		lend_decoding_ports(plan);
	plan_lay_out(plan);
	return check_memory(plan);
}

/* A device may find only now that it has no room, or be gone; the others then take its work. */
static int compile(struct npu_plan *plan)
{
	int err;

	for (;;) {
		struct step *failed = NULL;

		err = arrange(plan);
		if (err)
			return err;
		err = create_workloads(plan, &failed);
		if (!err)
			break;
		if (!failed->backend->is_device)
			return node_blame(failed->workload.nodes[0], err);
		err = plan_rule_out(plan, failed->candidate, err);
		if (err)
			return err;
		destroy_workloads(plan);
	}
	err = check_memory(plan);
	if (err)
		return err;

	return add_notes(plan);
}

/* Another back end takes the plain operators; a device then makes its own plan of them. */
static bool prefers_fused_layers(const struct npu_plan *plan)
{
	const struct candidate *candidate = plan->candidates;

	while (!candidate->is_open)
		candidate++;
	return candidate->backend->takes_fused_layers;
}

static int check_decoding(const struct npu_plan *plan)
{
	const struct graph *graph = plan_entry(plan);
	const uint32_t logits = plan->decoding->ports.logits;

	if (logits < graph->output_count &&
	    (graph->outputs[logits]->is_dynamic || !tensor_elements(graph->outputs[logits])))
		return fail(-EINVAL, "the model's logits have no fixed length");
	for (uint32_t i = 0; i < plan->decoding->ports.cache_count; i++) {
		const struct tensor *output = graph->outputs[plan->decoding->caches[i].output];

		if (output->is_dynamic)
			return fail(-EINVAL, "the model's output '%s' has no fixed shape",
				    output->name);
	}
	return decoding_check(plan->decoding, graph);
}

static int build(struct npu_plan *plan, const struct graph_call *call)
{
	const struct float_mode callers = float_mode_enter();
	int err = plan_parse_backends(plan);

	if (!err)
		err = run_passes(plan, call);
	if (!err && plan->decoding)
		err = check_decoding(plan);
	if (!err)
		err = plan_open_backends(plan);
	if (!err && prefers_fused_layers(plan))
		err = passes_fuse_transformers(&plan->network);
	if (!err)
		err = compile(plan);
	float_mode_leave(callers);
	return err;
}

static int build_entry(struct npu_plan *plan, const struct graph_call *call)
{
	weigh_new_shapes(plan, call->arguments);
	return build(plan, call);
}

static struct npu_plan *new_plan(struct npu_model *model, struct npu_plan *root)
{
	struct npu_plan *plan = calloc(1, sizeof(*plan));

	if (!plan)
		return NULL;
	plan->model = model_get(model);
	if (root) {
		plan->root = plan_get(root);
		plan->scheduler = root->scheduler;
		plan->has_default_memory_limit = root->has_default_memory_limit;
		plan->has_default_iteration_limit = root->has_default_iteration_limit;
		plan->options = root->options;
		/* Both belong to the call that made the root. */
		plan->options.progress = NULL;
		plan->options.flags &= ~NPU_PLAN_TUNE;
	}
	return plan_get(plan);
}

static int drop_on_failure(struct npu_plan **plan, int err)
{
	if (err) {
		npu_plan_destroy(*plan);
		*plan = NULL;
	}
	return err;
}

/* Without a call, the options give the shapes. */
static int build_root(struct npu_plan *plan, const struct npu_plan_options *given,
		      const struct graph_call *call)
{
	struct npu_plan_options *options = &plan->options;
	struct argument *arguments = NULL;
	int err = read_options(plan, given);

	if (!err)
		err = arguments_from_shapes(plan->model->network.graphs[0], options->shapes,
					    options->shape_count, &arguments);
	/* They are the caller's, and have done their work. */
	options->shapes = NULL;
	options->shape_count = 0;
	if (!err)
		err = scheduler_create(options, &plan->scheduler);
	if (!err)
		err = build_entry(plan,
				  call	?:
					  &(struct graph_call){ .network = &plan->model->network,
								.arguments = arguments });
	free(arguments);
	return err;
}

static int keep_decoding(struct npu_plan *plan, const struct decoding *given)
{
	struct arena *arena = &plan->network.arena;
	struct decoding *copy;

	if (!given)
		return 0;
	plan->decoding = copy = arena_copy(arena, given, sizeof(*given));
	if (!copy)
		return -ENOMEM;
	copy->caches =
		arena_copy(arena, given->caches, given->ports.cache_count * sizeof(*given->caches));
	return copy->caches ? 0 : -ENOMEM;
}

int plan_create_for_call(struct npu_model *model, const struct npu_plan_options *options,
			 const struct graph_call *call, const struct decoding *decoding,
			 struct npu_plan **plan)
{
	int err;

	*plan = new_plan(model, NULL);
	err = *plan ? keep_decoding(*plan, decoding) : fail_no_memory();
	if (!err)
		err = build_root(*plan, options, call);
	return drop_on_failure(plan, err);
}

int npu_plan_create(struct npu_model *model, const struct npu_plan_options *options,
		    struct npu_plan **plan)
{
	return plan_create_for_call(model, options, NULL, NULL, plan);
}

int plan_derive_for_call(struct npu_plan *root, struct npu_model *model,
			 const struct graph_call *call, const struct decoding *decoding,
			 struct npu_plan **plan)
{
	int err;

	*plan = new_plan(model, root);
	err = *plan ? keep_decoding(*plan, decoding) : fail_no_memory();
	if (!err)
		err = build_entry(*plan, call);
	return drop_on_failure(plan, err);
}

int plan_derive(struct npu_plan *root, struct npu_model *model, const struct argument *arguments,
		struct npu_plan **plan)
{
	const struct graph_call call = { .network = &model->network, .arguments = arguments };

	return plan_derive_for_call(root, model, &call, NULL, plan);
}

int plan_derive_deferred(struct npu_plan *outer, uint32_t graph, const struct argument *arguments,
			 struct npu_plan **made)
{
	const struct graph_call call = {
		.network = &outer->network.deferred->source,
		.graph = graph,
		.arguments = arguments,
	};
	const struct step *step = outer->steps;
	struct npu_plan *plan;

	if (outer->deferrals == MAX_DEFERRALS)
		return fail(-E2BIG,
			    "shapes depend on data in a chain of more than the limit of %d steps",
			    MAX_DEFERRALS);
	plan = *made = new_plan(outer->model, outer->root ?: outer);
	if (!plan)
		return fail_no_memory();
	while (step->kind != STEP_DEFERRED)
		step++;
	plan->deferrals = outer->deferrals + 1;
	plan->is_reshaped = outer->is_reshaped;
	plan->options.backends = step->candidate->name;
	plan->options.max_tensor_memory = outer->options.max_tensor_memory;
	plan->memory_left = outer->memory_left - memory_needed(outer);
	return drop_on_failure(made, build(plan, &call));
}

struct npu_plan *plan_get(struct npu_plan *plan)
{
	atomic_fetch_add(&plan->references, 1);
	return plan;
}

void npu_plan_destroy(struct npu_plan *plan)
{
	if (!plan || atomic_fetch_sub(&plan->references, 1) != 1)
		return;
	destroy_workloads(plan);
	plan_close_backends(plan);
	if (!plan->root)
		scheduler_destroy(plan->scheduler);
	arena_free(&plan->network.arena);
	npu_model_destroy(plan->model);
	npu_plan_destroy(plan->root);
	free(plan);
}
