/* SPDX-License-Identifier: MIT */
/* The cpu back end is a table of layers: each runs some nodes on vector kernels. */
#ifndef BACKENDS_CPU_CPU_H
#define BACKENDS_CPU_CPU_H

#include "backends/backend.h"
#include "kernels/isa.h"

/* A node is validated, fused and then created. This is what the first of those found. */
struct node_memo {
	const struct node *node;
	const struct cpu_layer *layer;
	const struct stage *stage;
};

/* What planning has found so far. */
struct cpu_memo {
	struct node_memo *nodes; /* by the id of the first output */
	uint32_t node_count;
	size_t half_bytes; /* of float16 weights; 0 until it is needed */
	size_t expansion_bytes; /* that kernels add to those, beyond making them floats */
};

/* One plan's CPU. */
struct cpu {
	isa_set isas;
	uint32_t threads;
	bool fp16;
	bool avoids_packing; /* as in struct backend_config */
	struct scheduler *scheduler;
	struct weight_cache *weights;
	struct arena *arena;
	const struct backend_config *config;
	struct cpu_memo *memo;
	void *reference; /* the ref back end, for plain loops */
};

/* Layers never see a node with no output, or whose outputs or required inputs are empty. */
struct cpu_layer {
	/* It pins the weights that it reads. For other layers they stay pinned. */
	bool pins_weights;
	/* A layer that declines a node that multiplies sets the error message: that is the reason.
	 */
	bool (*supports)(const struct cpu *cpu, const struct node *node);
	/* Optional, as in struct backend. */
	uint32_t (*fuse)(const struct cpu *cpu, struct node *const *nodes, uint32_t count);
	/* Sets the workload's kernel and scratch_bytes, and what execute() gets, from the arena. */
	int (*create)(const struct cpu *cpu, struct workload *workload, const void **layer);
	int (*execute)(const struct cpu *cpu, const void *layer, const struct run *run);
};

/* NULL for a node that is not in the plan's graphs. */
struct node_memo *cpu_node_memo(const struct cpu *cpu, const struct node *node);

/* The first that supports the node; NULL if none does. */
const struct cpu_layer *cpu_find_layer(const struct cpu *cpu, const struct node *node);

bool node_has_empty_tensor(const struct node *node);

/* How many tasks that many cycles of work are worth, up to most. More than 1 starts threads. */
size_t cpu_task_count(const struct cpu *cpu, uint64_t cycles, size_t most);

/* The same for cpu_run_tasks(), which needs more of them if it is to pass checkpoints. */
size_t cpu_long_task_count(const struct cpu *cpu, uint64_t cycles, size_t most);

struct task_list {
	task_fn run;
	void *context;
	size_t count;
	uint64_t cycles; /* of all */
	bool is_serial;
};

/* As scheduler_run(), with the run's checkpoints in a long list. Returns a checkpoint's error. */
int cpu_run_tasks(const struct cpu *cpu, const struct run *run, const struct task_list *list);

/* Where share number task of count equal ones begins, among total items. */
static inline size_t share_start(size_t total, size_t task, size_t count)
{
	return total * task / count;
}

#endif
