/* SPDX-License-Identifier: MIT */
/* A workload of the gpu back end: a list of kernel launches, and the memory that they use. */
#ifndef BACKENDS_GPU_GPU_H
#define BACKENDS_GPU_GPU_H

#include "backends/backend.h"
#include "backends/gpu/compile.h"

#define MAX_OPERANDS 12
/* Word 0 of a report, unless the node with that number has met a bad index. */
#define NO_FAULT UINT32_MAX

/*
 * A runner's relays share one buffer, their room. It starts with the legs' counters, each in a line
 * of the cache; relays of each length have their own. Then come cells, for tensors that only one
 * relay uses, since each buffer among the arguments makes a launch slower.
 */
#define MAX_LEGS 8
#define COUNTER_BYTES 128
#define COUNTERS_BYTES (COUNTER_BYTES * MAX_LEGS * MAX_LEGS)
#define CELL_BYTES 65536

/* The back end's part of a plan. */
struct gpu {
	const struct backend_config *config;
	struct gpu_device *device;
};

/* A tensor that is computed. */
struct launch_operand {
	const struct tensor *tensor; /* for a view, the tensor whose memory it shares */
	size_t bytes; /* as the GPU stores it */
	uint32_t slot;
	bool is_written;
	bool is_window; /* in the one buffer of a generator's caches */
	bool is_implied; /* it has a cell, or an earlier operand of the launch has its buffer */
	uint32_t cell; /* its place in the relays' room, in place of a slot; or 0 */
};

static inline bool have_one_buffer(const struct launch_operand *a, const struct launch_operand *b)
{
	return a->tensor == b->tensor || (a->is_window && b->is_window);
}

struct launch {
	const char *kernel;
	const struct node *node; /* the first that it computes */
	const char *source; /* until the program is there */
	const struct lowering *untuned; /* as long as the source: its start, if it could be tuned */
	struct gpu_program *program;
	struct launch_operand operands[MAX_OPERANDS];
	uint32_t operand_count;
	cl_mem constants; /* all in one argument, since each makes a launch slower; or NULL */
	bool owns_constants; /* else the model's weight cache does */
	const int32_t *numbers; /* the last argument, unless they are compiled in */
	uint32_t number_count;
	size_t groups, group_size;
	uint32_t position; /* in the workload, of the node that its lowering began at */

	const char *part_source; /* as long as the source: its own text, if it is a link or a leg */
	size_t link_items; /* 0 unless it is a link */
	/* Of a part: the first of those that share its groups. Only that one counts them. */
	uint32_t strand;
	struct launch *parts; /* of a chain or a relay, which takes their arguments */
	uint32_t part_count;
	bool is_relay; /* so its last argument is the relays' room */
};

/* The launches whose arguments a kernel takes, in their order. */
static inline struct launch *launch_parts(const struct launch *launch, uint32_t *count)
{
	*count = launch->part_count ?: 1;
	return launch->parts ?: (struct launch *)launch;
}

/*
 * An input that becomes an output by an update in place, as a cache of keys does. The report says
 * what was written: for each piece its place in the tensor, or UINT32_MAX, and its bytes.
 */
struct journal {
	uint32_t input, output;
	size_t pieces, piece_bytes;
	size_t places, values; /* words of the report */
};

/* A slot is a buffer of each runner's, which tensors use in turn; or, with no bytes, a cache. */
struct gpu_workload {
	const struct gpu *gpu;
	struct launch *launches;
	uint32_t launch_count;
	size_t *slot_bytes;
	uint32_t slot_count;
	size_t relay_bytes; /* of their room; 0 if there is no relay */
	uint32_t *group_limits; /* by a launch's position: what its kernel allows, or 0 */
	struct launch_operand *inputs, *outputs; /* as in struct workload */
	struct node **nodes; /* the workload's, in the order of the launches */

	/* What kernels tell the host in one transfer: a fault, journals and picks. May be empty. */
	struct launch_operand report;
	struct journal *journals;
	uint32_t journal_count;
	struct gpu_decoding *decoding; /* if the workload has one */

	const char *cache_failure; /* why something could not be kept on disk; or NULL */
};

/* 0, or -ENOTSUP and why no kernel takes the node. The cache may be NULL. */
int gpu_validate(const struct gpu_device *device, struct weight_cache *cache,
		 const struct node *node);

/* Fills in the launches, with their sources in the scratch arena, and the edge's operands. */
int gpu_lower(struct gpu_workload *work, const struct workload *workload, struct arena *scratch);

/* Makes one launch of each run of small ones, and so spares the host their cost. */
int gpu_chain_launches(struct gpu_workload *work, const struct workload *workload,
		       struct arena *scratch);

/* Whether one writes what the other reads or writes. */
bool gpu_link_depends_on(const struct launch *link, const struct launch *earlier);

/* The text of a chain or a relay, in the arena; NULL if there is no room. */
const char *gpu_splice_parts(const struct gpu_traits *traits, const struct launch *whole,
			     struct arena *scratch);

/* Neighbouring links are one leg. */
static inline bool starts_leg(const struct launch *parts, uint32_t index)
{
	return !index || !parts[index].link_items || !parts[index - 1].link_items;
}

/* What the kernel at this position of the workload may have. */
uint32_t gpu_group_size_at(const struct gpu_workload *work, uint32_t position);

/* Keeps the present error message for the plan's user. */
void gpu_note_cache_failure(struct gpu_workload *work);

/* Replaces each launch that has no tuned sizes yet by the fastest that a search finds. */
int gpu_tune(struct gpu_workload *work);

/* Gives back the launch's constants and program. */
void gpu_launch_release(const struct launch *launch);

/* Tells the plan's callback, if there is anything to do. */
void gpu_report_progress(const struct gpu *gpu, size_t done, size_t total);

/* Gives every operand a slot. Inputs keep theirs. */
int gpu_assign_slots(struct gpu_workload *work, const struct workload *workload,
		     struct arena *scratch);

/* As alloc(), free() and evacuate() of struct backend. */
int gpu_host_alloc(void *context, size_t bytes, void **memory, void **data);
void gpu_host_free(void *memory);
int gpu_host_evacuate(void *memory);

/* The report's id, which follows those of the workload's tensors and of the back end's own. */
uint32_t workload_tensor_ids(const struct workload *workload);

#endif
