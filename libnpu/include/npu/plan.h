/* SPDX-License-Identifier: MIT */
/* A plan is a model compiled for a list of back ends. */
#ifndef NPU_PLAN_H
#define NPU_PLAN_H

#include <npu/model.h>
#include <npu/scheduler.h>

#ifdef __cplusplus
extern "C" {
#endif

struct npu_plan;

/* An operator that leaves the first back end is an error. */
#define NPU_PLAN_STRICT (1u << 0)
/* Float models may compute in half precision where the hardware has it. */
#define NPU_PLAN_FP16 (1u << 1)
/* Times each GPU layer in several tile sizes, which is slow. All later plans use the fastest. */
#define NPU_PLAN_TUNE (1u << 2)

/* Lifts max_tensor_memory or max_iterations. */
#define NPU_NO_LIMIT UINT64_MAX

/* Whose job the device takes next. */
enum npu_priority {
	NPU_PRIORITY_NORMAL,
	NPU_PRIORITY_LOW, /* only when no other is ready */
	NPU_PRIORITY_HIGH, /* needs CAP_SYS_NICE */
};

struct npu_input_shape {
	uint32_t input;
	struct npu_shape shape;
};

/*
 * Called by npu_plan_create() before each GPU kernel that no cache holds is compiled or tuned, and
 * once more with done equal to total. A plan may have several such rounds.
 */
typedef void (*npu_progress_fn)(void *user, size_t done, size_t total);

/*
 * Called on the thread of a run before each workload and each iteration of a loop, and when a
 * device pauses the run. True ends the run with -EINTR, and state may then be partly updated.
 */
typedef bool (*npu_stop_fn)(void *user);

struct npu_plan_options {
	size_t size;
	const char *backends; /* order of preference; "npu,cpu". cpu and ref close every list */
	const char *device; /* the device node to open; the first that the driver has */
	const char *isa; /* the highest instruction set; the best, but AMX only if it is enabled */
	const char *scheduler; /* "single", "pool" (the default) or "openmp" */
	npu_schedule_fn schedule; /* instead of a named scheduler */
	void *schedule_user;
	uint32_t threads; /* as many as the affinity mask and the cgroup's quota allow */
	uint32_t flags; /* NPU_PLAN_* */
	const struct npu_input_shape *shapes; /* inputs that get a new shape */
	size_t shape_count;
	/* Bytes of folded constants and one runner's tensors; 4 GiB and 256 times the weights. */
	uint64_t max_tensor_memory;
	uint64_t max_iterations; /* of all loops in one run; 2^22, or fewer if they are heavy */
	enum npu_priority priority;
	uint32_t reserved;
	npu_progress_fn progress; /* optional */
	void *progress_user;
	npu_stop_fn should_stop; /* optional */
	void *stop_user;
};

/* One operator of the model, as the file or the builder gave it. */
struct npu_layer_info {
	size_t size;
	struct npu_static_guid guid;
	const char *name; /* of its first output */
	const char *operator_name;
	uint32_t subgraph;
	uint32_t index;
};

/* What one back end runs in one step: one layer, or several fused. */
struct npu_workload_info {
	size_t size;
	struct npu_static_guid guid;
	const char *backend;
	const char *kernel;
	const char *reason; /* why it runs there: what each earlier back end of the list said */
	size_t layer_count;
	uint64_t multiply_adds;
	size_t input_count; /* tensors that it reads and writes, constants left out */
	size_t output_count;
	uint32_t depth; /* of control flow around it; the loop or branch itself comes earlier */
	uint32_t reserved;
};

/* The options may be NULL. */
NPU_API int npu_plan_create(struct npu_model *model, const struct npu_plan_options *options,
			    struct npu_plan **plan);
NPU_API void npu_plan_destroy(struct npu_plan *plan);

/* Inputs and outputs, with the shapes that they have in this plan. */
NPU_API size_t npu_plan_input_count(const struct npu_plan *plan);
NPU_API size_t npu_plan_output_count(const struct npu_plan *plan);
NPU_API int npu_plan_input_info(const struct npu_plan *plan, size_t index,
				struct npu_tensor_info *info);
NPU_API int npu_plan_output_info(const struct npu_plan *plan, size_t index,
				 struct npu_tensor_info *info);

NPU_API size_t npu_plan_workload_count(const struct npu_plan *plan);
NPU_API int npu_plan_workload_info(const struct npu_plan *plan, size_t workload,
				   struct npu_workload_info *info);
NPU_API int npu_plan_layer_info(const struct npu_plan *plan, size_t workload, size_t layer,
				struct npu_layer_info *info);

/*
 * The tensors that cross a workload's edge. These return the tensor's number, which is the same
 * wherever the plan uses it; npu_plan_input_tensor() and npu_plan_output_tensor() give the plan's.
 */
NPU_API int npu_plan_workload_input(const struct npu_plan *plan, size_t workload, size_t index,
				    struct npu_tensor_info *info);
NPU_API int npu_plan_workload_output(const struct npu_plan *plan, size_t workload, size_t index,
				     struct npu_tensor_info *info);
NPU_API int npu_plan_input_tensor(const struct npu_plan *plan, size_t index);
NPU_API int npu_plan_output_tensor(const struct npu_plan *plan, size_t index);

/* The instruction sets that this CPU runs, lowest first; NULL past the last. */
NPU_API const char *npu_isa_name(size_t index);

#ifdef __cplusplus
}
#endif

#endif
