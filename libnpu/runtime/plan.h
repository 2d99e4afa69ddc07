/* SPDX-License-Identifier: MIT */
#ifndef RUNTIME_PLAN_H
#define RUNTIME_PLAN_H

#include "backends/backend.h"
#include "model/model.h"
#include "passes/passes.h"

#define MAX_CANDIDATES 8

/* An entry of the back-end list. */
struct candidate {
	const char *name; /* with its variant */
	const struct backend *backend;
	struct backend_config config;
	void *context;
	bool is_open;
	const char *absence; /* why it takes nothing; NULL if it may */
};

/* All but the first are the runtime's own work, which it does for any back end on the CPU. */
enum step_kind {
	STEP_WORKLOAD,
	STEP_VIEW, /* its output is its input's memory: there is nothing to do */
	STEP_COPY, /* a view that needs memory of its own */
	STEP_LOOP,
	STEP_BRANCH,
	STEP_DEFERRED, /* all that has shapes that depend on the data */
};

/* A workload, and who runs it. */
struct step {
	struct workload workload;
	enum step_kind kind;
	const struct backend *backend; /* the candidate's, or ref for the application's operator */
	struct candidate *candidate;
	const char *reason;
	uint32_t depth;
	bool is_created;
};

/* The subgraphs that have steps of their own. A device takes them with their caller. */
static inline uint32_t step_subgraph_count(const struct step *step)
{
	if (step->kind != STEP_LOOP && step->kind != STEP_BRANCH)
		return 0;
	return step->workload.nodes[0]->op->subgraphs;
}

/* The steps of one graph. */
struct step_range {
	uint32_t first, end;
};

enum region {
	REGION_NONE, /* a constant, or a tensor that never leaves its workload */
	REGION_WORKSPACE,
	REGION_PORT, /* an input or output of the plan */
	REGION_VARIABLE,
};

/* Where a tensor is in a runner's memory. */
struct slot {
	uint32_t owner; /* the id of the tensor whose memory it shares; else its own */
	uint32_t next_sharer; /* a ring of the ids with that owner */
	bool is_lent; /* a port that is bound for each run, or unused: a runner has no memory for it
		       */

	/* Only an owner's count. The numbers are those of steps. */
	enum region region;
	uint32_t first_write, last_use;
	uint32_t last_update; /* in place; 0 for none */
	bool is_kept; /* past its last use */
	bool is_live; /* while the workspace is being laid out */
	size_t offset; /* in the workspace */
};

/*
 * For other shapes, another signature or deferred operators, a runner derives a plan from the
 * application's. That costs what the operators count, as weights and threads are shared.
 */
struct npu_plan {
	atomic_uint references;
	struct npu_plan *root; /* NULL for the application's own */
	struct npu_model *model;
	struct npu_plan_options options;
	bool has_default_memory_limit, has_default_iteration_limit;
	uint64_t max_loop_bytes; /* as a count alone would let a heavy loop run for days */
	bool is_reshaped; /* its inputs' shapes are not those that the model states */
	uint32_t deferrals; /* how many plans lie around it, each running the next as a step */
	struct network network;
	const struct decoding *decoding; /* optional */
	struct scheduler *scheduler; /* the root's */
	struct candidate candidates[MAX_CANDIDATES];
	uint32_t candidate_count;
	struct step *steps;
	uint32_t step_count;
	uint64_t memory_left; /* of options.max_tensor_memory, after folding */
	struct step_range *ranges; /* by graph; empty for one that a device took with its caller */
	struct slot *slots; /* by tensor id */
	size_t lasting_bytes; /* of ports and variables */
	size_t workspace_bytes;
	size_t scratch_bytes;
};

/* Checks them, and copies their texts too. */
int plan_options_copy(struct npu_plan_options *options, const struct npu_plan_options *given,
		      struct arena *arena);
/* -EINTR if the application's should_stop() says so. */
int plan_options_check_stop(const struct npu_plan_options *options);

/* Takes a reference, which npu_plan_destroy() drops. */
struct npu_plan *plan_get(struct npu_plan *plan);

/* One argument for each input of the graph, in memory for free(). */
int arguments_from_shapes(const struct graph *graph, const struct npu_input_shape *shapes,
			  size_t count, struct argument **arguments);

/* The model is the root's, or another of its signatures. NULL arguments are those it states. */
int plan_derive(struct npu_plan *root, struct npu_model *model, const struct argument *arguments,
		struct npu_plan **plan);
/*
 * npu_plan_create() and that, for a call of the model's entry point that says more than shapes. The
 * decoding may be NULL. It is copied, and checked against the plan.
 */
int plan_create_for_call(struct npu_model *model, const struct npu_plan_options *options,
			 const struct graph_call *call, const struct decoding *decoding,
			 struct npu_plan **plan);
int plan_derive_for_call(struct npu_plan *root, struct npu_model *model,
			 const struct graph_call *call, const struct decoding *decoding,
			 struct npu_plan **plan);
/* For a graph of what the outer plan has deferred. The outer plan must outlive it. */
int plan_derive_deferred(struct npu_plan *outer, uint32_t graph, const struct argument *arguments,
			 struct npu_plan **made);

int plan_parse_backends(struct npu_plan *plan);
int plan_open_backends(struct npu_plan *plan);
void plan_close_backends(struct npu_plan *plan);

/* Keeps the error message as the reason why the candidate takes nothing; strict plans fail. */
int plan_rule_out(struct npu_plan *plan, struct candidate *candidate, int err);

/* Gives every node to a back end, and groups the nodes into steps. */
int plan_place(struct npu_plan *plan);

/* Lists each workload's inputs and outputs. */
int plan_find_edges(struct npu_plan *plan);

/* Gives every tensor a slot, and then those that cross a step's edge their memory. */
int plan_find_aliases(struct npu_plan *plan);
void plan_lay_out(struct npu_plan *plan);

/* The input that the step's output may be the same memory as; NULL if there is none. */
const struct tensor *plan_updated_input(const struct npu_plan *plan, const struct step *step);

static inline bool plan_moves_cache(const struct npu_plan *plan)
{
	return plan->step_count == 1 && plan->steps->workload.decoding;
}

static inline const struct graph *plan_entry(const struct npu_plan *plan)
{
	return plan->network.graphs[0];
}

#endif
