/* SPDX-License-Identifier: MIT */
/* A pool lends runners of one model to any number of threads, each in the shapes that it needs. */
#ifndef NPU_RUNNER_POOL_H
#define NPU_RUNNER_POOL_H

#include <npu/runner.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It has as many runners as were ever out at once. A model with state has one, taken in turns. */
struct npu_runner_pool;

/* Gives -EAGAIN rather than plan, resize or wait. */
#define NPU_TAKE_READY (1u << 0)

/* The options may be NULL. */
struct npu_take_options {
	size_t size;
	const char *signature; /* the model's own */
	const struct npu_input_shape *shapes; /* other inputs keep those that the runner last had */
	size_t shape_count;
	uint32_t flags; /* NPU_TAKE_* */
	uint32_t reserved;
};

/*
 * Checks and copies the options, which give no shapes. The first take makes the plan, so that
 * kernels are chosen for shapes that are really used.
 */
NPU_API int npu_runner_pool_create(struct npu_model *model, const struct npu_plan_options *options,
				   struct npu_runner_pool **pool);
/* Every runner must have been given back. */
NPU_API void npu_runner_pool_destroy(struct npu_runner_pool *pool);

/* The plan's should_stop() also ends a wait for the runner that has the state. */
NPU_API int npu_runner_pool_take(struct npu_runner_pool *pool,
				 const struct npu_take_options *options,
				 struct npu_runner **runner);
/* Ends the bindings of the signature in use, and the observer. */
NPU_API void npu_runner_pool_give(struct npu_runner_pool *pool, struct npu_runner *runner);

/*
 * npu_runner_reset(), in its turn. If another thread had the state at a fork(), the child's takes
 * give -ENODATA until this is called.
 */
NPU_API int npu_runner_pool_reset(struct npu_runner_pool *pool);

#ifdef __cplusplus
}
#endif

#endif
