// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The wire format: writing commands, and reading completions from a device that may lie. */

#include <linux/ctype.h>
#include <linux/random.h>
#include <linux/timekeeping.h>

#include "npu_client.h"
#include "npu_fence.h"
#include "npu_job.h"
#include "npu_program.h"
#include "npu_ring.h"
#include "npu_trace.h"

static_assert(NPU_PROTO_SLOTS <= BITS_PER_LONG);
static_assert(NPU_PROTO_MESSAGE_SIZE == DRM_NPU_MESSAGE_SIZE);
static_assert(NPU_PROTO_RANGE_READ == DRM_NPU_RANGE_READ);
static_assert(NPU_PROTO_RANGE_WRITE == DRM_NPU_RANGE_WRITE);
static_assert((int)NPU_PROTO_PRIORITY_LOW == DRM_NPU_PRIORITY_LOW);
static_assert((int)NPU_PROTO_PRIORITY_HIGH == DRM_NPU_PRIORITY_HIGH);

static const int npu_status_errors[] = {
	[NPU_PROTO_STATUS_OK] = 0,
	[NPU_PROTO_STATUS_INVALID] = -EINVAL,
	[NPU_PROTO_STATUS_BAD_PROGRAM] = -ENOEXEC,
	[NPU_PROTO_STATUS_UNSUPPORTED] = -EOPNOTSUPP,
	[NPU_PROTO_STATUS_OVER_LIMIT] = -ENOSPC,
	[NPU_PROTO_STATUS_NO_MEMORY] = -ENOMEM,
	[NPU_PROTO_STATUS_FAILED] = -EIO,
	[NPU_PROTO_STATUS_FAULT] = -EFAULT,
	[NPU_PROTO_STATUS_OVER_BUDGET] = -ETIMEDOUT,
	[NPU_PROTO_STATUS_PAUSED] = -EINPROGRESS,
	[NPU_PROTO_STATUS_LOST] = -ENODATA,
};

/* Copies the device's text up to a NUL, without its control characters, and adds a NUL. */
void npu_copy_text(char *to, const char __iomem *from, size_t length)
{
	memcpy_fromio(to, from, length);
	to[length] = '\0';
	for (; *to; to++) {
		if (isascii(*to) && iscntrl(*to))
			*to = ' ';
	}
}

/* Tags start at random, so that nothing which an earlier driver left in the ring matches one. */
void npu_ring_init(struct npu_ring *ring, struct npu_proto_ring __iomem *shared)
{
	ring->shared = shared;
	ring->tail = (get_random_u64() >> 2) + 1;
}

/* No command may be written from now until the reset is confirmed. */
void npu_ring_prepare_reset(struct npu_ring *ring)
{
	writeq(ring->tail, &ring->shared->first_tag);
}

static void npu_ring_write_ranges(struct npu_proto_command __iomem *wire,
				  const struct npu_range *ranges, u32 count)
{
	writel_relaxed(count, &wire->range_count);
	for (u32 i = 0; i < count; i++) {
		writeq_relaxed(ranges[i].mapping->address + ranges[i].offset,
			       &wire->ranges[i].address);
		writeq_relaxed(ranges[i].size, &wire->ranges[i].size);
		writel_relaxed(ranges[i].flags & (NPU_PROTO_RANGE_READ | NPU_PROTO_RANGE_WRITE),
			       &wire->ranges[i].flags);
	}
}

static void npu_ring_write_body(struct npu_proto_command __iomem *wire,
				const struct npu_command *command)
{
	const struct npu_job *job = command->job;
	const struct npu_client *client = job ? job->queue->client : command->program->client;
	const bool run = command->opcode == NPU_PROTO_OP_RUN;

	writel_relaxed(command->opcode, &wire->opcode);
	writel_relaxed((run ? job->flags : 0) | (command->profiled ? NPU_PROTO_COMMAND_PROFILE : 0),
		       &wire->flags);
	writeq_relaxed(job ? job->id.guid : 0, &wire->guid);
	writeq_relaxed(command->program ? command->program->id : 0, &wire->program);
	writeq_relaxed(run && job->state ? job->state->id : 0, &wire->state);
	writeq_relaxed(command->memory_limit, &wire->memory_limit);
	writeq_relaxed(command->budget_ns, &wire->budget_ns);
	writeq_relaxed(job ? job->queue->id : 0, &wire->queue);
	writel_relaxed(client->account.space, &wire->space);
	writel_relaxed(__kuid_val(client->account.user->uid), &wire->user);
	writel_relaxed(job ? job->queue->priority : 0, &wire->priority);

	if (command->opcode == NPU_PROTO_OP_LOAD)
		npu_ring_write_ranges(wire, command->program->ranges,
				      command->program->range_count);
	else
		npu_ring_write_ranges(wire, run ? job->ranges : NULL, run ? job->range_count : 0);
}

/*
 * Returns the slot, of which one must be free. The place in the ring is free too: its last command
 * has finished, or else a later one has, and the device takes them in order.
 */
unsigned int npu_ring_write(struct npu_ring *ring, const struct npu_command *command)
{
	struct npu_proto_command __iomem *wire =
		&ring->shared->commands[ring->tail % NPU_PROTO_SLOTS];
	const unsigned int slot = ffz(ring->busy);
	struct npu_command *record = &ring->commands[slot];

	__set_bit(slot, &ring->busy);
	*record = *command;
	record->tag = ring->tail++;
	record->profiled = record->opcode == NPU_PROTO_OP_RUN &&
			   (record->job->fence->span_capacity || trace_npu_job_span_enabled());
	record->sent_ns = ktime_get_ns();

	npu_ring_write_body(wire, record);
	writel_relaxed(slot, &wire->slot);
	/* The tag hands the command to the device. */
	writeq(record->tag, &wire->tag);
	return slot;
}

bool npu_ring_needs_doorbell(const struct npu_ring *ring)
{
	/* Either we see that the engine has stopped polling, or its last look sees our tag. */
	mb();
	return readq(&ring->shared->polling) == 0;
}

/* The rest of the completion and the job's output are read after this. */
bool npu_ring_has_completed(const struct npu_ring *ring, unsigned int slot)
{
	return readq(&ring->shared->completions[slot].tag) == ring->commands[slot].tag;
}

bool npu_ring_has_started(const struct npu_ring *ring, unsigned int slot)
{
	return readq(&ring->shared->progress[slot].tag) == ring->commands[slot].tag;
}

bool npu_ring_has_crashed(const struct npu_ring *ring, unsigned int slot)
{
	return readq(&ring->shared->fault_tag) == ring->commands[slot].tag;
}

u64 npu_ring_engine_ns(const struct npu_ring *ring, unsigned int slot)
{
	return npu_ring_has_started(ring, slot) ? readq(&ring->shared->progress[slot].engine_ns) :
						  0;
}

/* A command starts after it was sent, and after the one before it in its queue has ended. */
static u64 npu_ring_earliest(const struct npu_command *command)
{
	return max(command->sent_ns, command->job ? command->job->queue->last_end_ns : 0);
}

/*
 * Puts an interval of the device's clock on ours, in which it has ended by now. The offset between
 * the clocks moves only as far as it must, so it settles near the truth, and no value can break the
 * order of events.
 */
static void npu_ring_place(struct npu_ring *ring, const struct npu_command *command, u64 start,
			   u64 duration, struct npu_result *result)
{
	const u64 earliest = npu_ring_earliest(command);
	const u64 now = ktime_get_ns();

	duration = min(duration, now - earliest);
	result->start_ns = clamp(start + ring->clock_offset, earliest, now - duration);
	result->end_ns = result->start_ns + duration;
	ring->clock_offset = result->start_ns - start;
}

static void npu_ring_read_spans(struct npu_ring *ring, unsigned int slot, u32 count,
				const struct npu_result *result)
{
	const struct npu_proto_span __iomem *wire = ring->shared->spans[slot];
	struct npu_job *job = ring->commands[slot].job;
	struct npu_fence *fence = job->fence;

	fence->span_count = 0;
	for (u32 i = 0; i < count; i++) {
		const u64 start = readq_relaxed(&wire[i].start_ns) + ring->clock_offset;
		const u64 end = readq_relaxed(&wire[i].end_ns) + ring->clock_offset;
		struct drm_npu_span span = { .guid = readq_relaxed(&wire[i].guid) };

		span.start_ns = clamp(start, result->start_ns, result->end_ns);
		span.end_ns = clamp(end, span.start_ns, result->end_ns);
		trace_npu_job_span(&job->id, &span);
		if (fence->span_count < fence->span_capacity)
			fence->spans[fence->span_count++] = span;
	}
}

/* Returns false if the completion makes no sense. */
static bool npu_ring_decode(struct npu_ring *ring, unsigned int slot, struct npu_result *result)
{
	const struct npu_proto_completion __iomem *wire = &ring->shared->completions[slot];
	const u32 status = readl_relaxed(&wire->status);
	const u32 message_size = readl_relaxed(&wire->message_size);
	const u32 span_count = readl_relaxed(&wire->span_count);
	const u64 start = readq_relaxed(&wire->start_ns);
	const u64 end = readq_relaxed(&wire->end_ns);
	const u64 engine_ns = readq_relaxed(&wire->engine_ns);

	if (status >= ARRAY_SIZE(npu_status_errors) || message_size >= NPU_PROTO_MESSAGE_SIZE ||
	    span_count > NPU_PROTO_MAX_SPANS || end < start)
		return false;

	result->error = npu_status_errors[status];
	result->memory_used = readq_relaxed(&wire->memory_used);
	result->shared_memory = readq_relaxed(&wire->shared_memory);
	npu_copy_text(result->message, wire->message, message_size);
	npu_ring_place(ring, &ring->commands[slot], start, end - start, result);
	result->engine_ns = min(engine_ns, result->end_ns - result->start_ns);
	if (ring->commands[slot].profiled)
		npu_ring_read_spans(ring, slot, span_count, result);
	return true;
}

static void npu_ring_clear_result(struct npu_result *result)
{
	result->error = -EIO;
	result->shared_memory = U64_MAX;
	result->start_ns = 0;
	result->end_ns = 0;
	result->engine_ns = 0;
}

/* For a command that the device has finished with, though its completion may be missing. */
void npu_ring_read(struct npu_ring *ring, unsigned int slot, struct npu_result *result)
{
	npu_ring_clear_result(result);
	if (!npu_ring_has_completed(ring, slot))
		strscpy(result->message, "the device lost the completion");
	else if (!npu_ring_decode(ring, slot, result))
		strscpy(result->message, "the device wrote a malformed completion");
	/* Whether the device is still the same is read after all of this. */
	rmb();
}

/* The times of a command that a reset has stopped. */
void npu_ring_read_progress(struct npu_ring *ring, unsigned int slot, struct npu_result *result)
{
	const u64 start = readq(&ring->shared->progress[slot].start_ns) + ring->clock_offset;

	npu_ring_clear_result(result);
	if (!npu_ring_has_started(ring, slot))
		return;
	result->end_ns = ktime_get_ns();
	result->start_ns = clamp(start, npu_ring_earliest(&ring->commands[slot]), result->end_ns);
	result->engine_ns = min(npu_ring_engine_ns(ring, slot), result->end_ns - result->start_ns);
}
