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
	size_t constant_bytes; /* that the plan's layers read */
	size_t worker_bytes; /* a thread's part of the most scratch memory that a workload has */
	struct cpu_workload *latest;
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
	/* As a layer's execute() gets it: by worker, what the next layer reads first; or NULL. */
	const struct prefetch_list *next_reads;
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
	/* Optional: what a worker reads first in execute(), other than tensors. */
	void (*list_reads)(const void *layer, uint32_t worker, struct prefetch_list *list);
};

/* NULL for a node that is not in the plan's graphs. */
struct node_memo *cpu_node_memo(const struct cpu *cpu, const struct node *node);

/* The first that supports the node; NULL if none does. */
const struct cpu_layer *cpu_find_layer(const struct cpu *cpu, const struct node *node);

/* What an output pixel of the node costs as a convolution chain, for layers that rival it. */
uint64_t conv_pixel_price(const struct cpu *cpu, const struct node *node);

bool node_has_empty_tensor(const struct node *node);

/* Takes the last digit off a number. A small layer would notice the divisions. */
static inline size_t take_digit(size_t *number, size_t base)
{
	const size_t whole = *number;

	if (base == 1)
		return 0;
	*number = whole / base;
	return whole % base;
}

/* About what a core has to itself. */
#define CORE_CACHE_BYTES ((size_t)1 << 20)

/* Whether a run finds the weights where the last one left them. */
static inline bool cpu_keeps_weights_cached(const struct cpu *cpu)
{
	return cpu->memo->constant_bytes <= CORE_CACHE_BYTES;
}

/* About what it takes to read and write that many bytes, when another core has half. */
static inline uint64_t cycles_to_move(size_t bytes)
{
	return bytes / 4;
}

/* How many threads that many cycles of work are worth. */
size_t cpu_threads_worth(const struct cpu *cpu, uint64_t cycles);
/* For a thread with that many cycles of work: its tasks, so that others can take some, */
size_t cpu_tasks_per_thread(const struct cpu *cpu, uint64_t cycles);
/* and the rounds that checkpoints divide it into. */
size_t cpu_round_count(const struct cpu *cpu, uint64_t cycles);

/* How many tasks that many cycles of work are worth, up to most. More than 1 starts threads. */
size_t cpu_task_count(const struct cpu *cpu, uint64_t cycles, size_t most);

/* The same for cpu_run_tasks(), which needs more of them if it is to pass checkpoints. */
size_t cpu_long_task_count(const struct cpu *cpu, uint64_t cycles, size_t most);

/*
 * As scheduler_run_list(), with the run's checkpoints if each worker has that many cycles of work.
 * Returns a checkpoint's error.
 */
int cpu_run_tasks(const struct cpu *cpu, const struct run *run, struct task_list *list,
		  uint64_t cycles);

/*
 * How far apart workers that need that many bytes each lie in the scratch memory, if they have all
 * of it. Where it can, a worker keeps its place from layer to layer, and so finds it in its cache.
 */
static inline size_t cpu_scratch_stride(const struct cpu *cpu, size_t bytes)
{
	return MAX(cpu->memo->worker_bytes, bytes);
}

#endif
