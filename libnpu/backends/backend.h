/* SPDX-License-Identifier: MIT */
/* What the planner asks of a back end. */
#ifndef BACKENDS_BACKEND_H
#define BACKENDS_BACKEND_H

#include <npu/plan.h>

#include "graph/weight_cache.h"
#include "ops/op.h"
#include "program/program.h"
#include "sched/scheduler.h"

/* What a back end may know of the plan that it works for. It outlives the back end. */
struct backend_config {
	const struct npu_plan_options *options; /* whole, whatever size the caller passed */
	const char *variant; /* after the colon in "npu:gpu"; else NULL */
	struct scheduler *scheduler;
	void *root_context; /* in a derived plan: what open() gave the application's; else NULL */
	struct weight_cache *weights;
	bool avoids_packing; /* the shapes are a runner's new ones, for which it is waiting */
	bool has_checkpoints; /* its runs will */
	struct arena *arena; /* freed with the plan */
	struct graph *const *graphs; /* the subgraphs that control flow names */
	uint32_t graph_count;
	const struct decoding *decoding; /* of a generator's plan; else NULL */
};

/* Consecutive nodes that one back end runs in one step. */
struct workload {
	struct node *const *nodes;
	uint32_t node_count;
	/*
	 * The tensors that cross its edge, constants left out, state in both lists. Only these
	 * get memory, and an output shares none with an input unless it is that state, or
	 * the list that a SPLICE updates.
	 */
	struct tensor **inputs;
	struct tensor **outputs;
	uint32_t input_count;
	uint32_t output_count;
	uint64_t guid;
	/* If it is the whole of a generator's plan, and its device is to keep the cache. */
	const struct decoding *decoding;

	/* Set by create(). */
	const char *kernel;
	const char *note; /* optional: what the user should know, after the placement's reason */
	/* Optional, by output: the input that it may be the same memory as, if the caller binds it
	 * so. */
	const struct tensor **updated_inputs;
	size_t scratch_bytes;
	void *private;
};

/* For a back end that reads the weights as the model has them; see weights_pin(). */
int workload_pin_weights(struct weight_cache *cache, const struct workload *workload);
void workload_unpin_weights(struct weight_cache *cache, const struct workload *workload);

/* The workload's nodes, with the tensors that cross its edge. */
static inline struct graph workload_graph(const struct workload *workload)
{
	return (struct graph){
		.nodes = (struct node **)workload->nodes,
		.inputs = workload->inputs,
		.outputs = workload->outputs,
		.node_count = workload->node_count,
		.input_count = workload->input_count,
		.output_count = workload->output_count,
	};
}

static inline struct program_source workload_source(const struct workload *workload,
						    const struct backend_config *config)
{
	return (struct program_source){
		.part = workload_graph(workload),
		.graphs = config->graphs,
		.weights = config->weights,
		.options = config->options,
	};
}

/* One runner's view of a plan. */
struct run {
	/*
	 * By tensor id, constants too. Aligned for the type, with no slack that may be read or
	 * written, and free to move between runs.
	 */
	void **data;
	void *scratch; /* cache-line aligned, and shared by all workloads */
	uint64_t guid; /* of this inference */
	/* What is updated in place holds what the last run of this workload left there. */
	bool has_same_caches;
	struct decoding_step *step; /* for a workload that has a decoding */
	/* Optional. On the run's own thread, between pieces of work. An error ends the run. */
	int (*checkpoint)(void *user);
	void *checkpoint_user;
};

/* It may wait for long. After an error, the run's tensors must not be touched. */
static inline int run_checkpoint(const struct run *run)
{
	return run->checkpoint ? run->checkpoint(run->checkpoint_user) : 0;
}

/*
 * Functions that fail set the error message; for open() and validate() it is the user's reason.
 *
 * If a device's attach(), execute() or wait() fails through no fault of the run, it must leave the
 * inputs and the state as they were: the runner then repeats the workload elsewhere. In a child of
 * fork() those give -ECHILD for an inherited plan, and nothing may touch what is the parent's.
 */
struct backend {
	const char *name;
	/*
	 * Takes every neighbouring node that it validates into one workload, views included, and
	 * with a loop or branch its subgraphs. Other back ends are never offered either kind.
	 */
	bool is_device;
	/* It has kernels for attention, norms and the rest of passes_fuse_transformers(). */
	bool takes_fused_layers;
	/* With these it takes a workload's decoding. execute() gives -ENODATA for a lost cache. */
	const struct state_ops *states;

	/* Optional. -ENODEV means absent, and the list goes on; any other error ends the plan. */
	int (*open)(const struct backend_config *config, void **context);
	void (*close)(void *context);

	/* 0, or -ENOTSUP and why not. */
	int (*validate)(void *context, const struct node *node);
	/*
	 * Optional, for a device: 0, or -ENOTSUP and why these validated nodes, which have
	 * neighbours on other back ends, had better stay with those.
	 */
	int (*weigh)(void *context, struct node *const *nodes, uint32_t count);
	/* Optional: how many of these validated nodes, from the first on, form one workload. */
	uint32_t (*fuse)(void *context, struct node *const *nodes, uint32_t count);

	int (*create)(void *context, struct workload *workload);
	/* Optional. */
	void (*destroy)(void *context, struct workload *workload);

	/* Optional: what each runner needs of its own for a workload, such as device buffers. */
	int (*attach)(const struct workload *workload, struct run *run, void **state);
	void (*detach)(const struct workload *workload, void *state);

	/* Allocates nothing, and may be running for several runners at once. */
	int (*execute)(const struct workload *workload, const struct run *run, void *state);

	/*
	 * Optional, all three: zeroed, page-aligned memory, which a child of fork() gets a copy of.
	 * A runner takes its tensors' from the first back end that has a workload and these.
	 */
	int (*alloc)(void *context, size_t bytes, void **memory, void **data);
	void (*free)(void *memory);
	/* Puts it out of the device's reach, at the same address. Fails if its contents are lost.
	 */
	int (*evacuate)(void *memory);

	/* Optional: brackets the CPU's use of the tensors, when it has taken the workload over. */
	int (*cpu_access)(const struct workload *workload, const struct run *run, bool is_end);

	/* Optional: execute() in parts, for asynchronous runs. Only finish() changes the state. */
	int (*submit)(const struct workload *workload, const struct run *run, void *state,
		      int in_fence, int *out_fence);
	int (*wait)(const struct workload *workload, const struct run *run, void *state);
	void (*finish)(const struct workload *workload, const struct run *run, void *state);
};

/* 0 if the gpu back end runs the node on a capable device; else -ENOTSUP and why not. */
int gpu_has_kernel(const struct node *node);

extern const struct backend backend_cpu, backend_gpu, backend_npu, backend_ref;

#endif
