/* SPDX-License-Identifier: MIT */
/* Jobs that put the device in a known state, with no help from the clock. */
#ifndef SELFTESTS_JOBS_H
#define SELFTESTS_JOBS_H

#include "client.h"

/* Returns a sync_file once the device has a job that stays in one layer. Unbinding frees it. */
int block_queue(struct queue queue);

/* A copy that takes its turns on the engine until it is released. */
struct held_job {
	struct queue queue;
	struct buffer from, to;
	uint64_t seqno;
};

/* Both return once it runs. The first bytes of the buffers must be zero. */
struct held_job hold_copy(struct queue queue, struct buffer from, struct buffer to);
struct held_job hold_job(struct queue queue);
/* Fills its input with the value, which is not zero, and waits for its end. */
struct drm_npu_wait release_job(const struct held_job *job, uint8_t value);

/* A job that doubles a buffer in place before its fault, so that no reset repeats it. */
uint64_t submit_once(struct queue queue, struct buffer buffer, enum npu_test_fault fault);
/* Returns once a client of its own has crashed the device, which has been reset. */
void crash_device(void);

#endif
