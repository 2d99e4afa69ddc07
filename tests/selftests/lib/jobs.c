// SPDX-License-Identifier: MIT
#include "jobs.h"

#include <string.h>

#define HUNG_GUID 0xb10c

int block_queue(struct queue queue)
{
	const uint32_t hang = load(queue, .fault = NPU_TEST_FAULT_HANG);
	const int fence = submit_fenced(queue, .program = hang, .guid = HUNG_GUID);

	wait_until(device_holds(HUNG_GUID));
	return fence;
}

struct held_job hold_copy(struct queue queue, struct buffer from, struct buffer to)
{
	const uint64_t seqno = submit(queue, .program = load(queue, .operation = NPU_TEST_ECHO),
				      .ranges = RANGES(READS(from), WRITES(to)));

	wait_until(to.data[0] == 1 || !is_pending(queue, seqno));
	must(is_pending(queue, seqno));
	return (struct held_job){ queue, from, to, seqno };
}

struct held_job hold_job(struct queue queue)
{
	return hold_copy(queue, create_buffer(queue.fd, PAGE, 0), create_buffer(queue.fd, PAGE, 0));
}

struct drm_npu_wait release_job(const struct held_job *job, uint8_t value)
{
	memset(job->from.data + 1, value, job->from.size - 1);
	__atomic_store_n(job->from.data, value, __ATOMIC_RELEASE);
	return wait_for(job->queue, job->seqno);
}

uint64_t submit_once(struct queue queue, struct buffer buffer, enum npu_test_fault fault)
{
	return submit(queue, .program = load(queue, .operation = NPU_TEST_ADD, .fault = fault),
		      .ranges = RANGES(READS(buffer), READS(buffer), WRITES(buffer)));
}

void crash_device(void)
{
	const struct queue queue = new_client();

	must(run(queue, .program = load(queue, .fault = NPU_TEST_FAULT_CRASH)) == -EIO);
	close(queue.fd);
}
