// SPDX-License-Identifier: MIT
/* The kernel's slices, on a track for each queue, and the device's, on one for each engine. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "replay.h"
#include "report.h"

#define KERNEL_PID FIRST_MADE_UP_ID
#define DEVICE_PID(minor) (KERNEL_PID + 1 + (minor))
#define RESET_TRACK UINT64_MAX

/* Times are zero for what has not been seen. */
struct open_job {
	struct key key;
	struct event submit;
	uint64_t flow;
	bool is_adopted;
	uint64_t last_ns;
	uint64_t run_ns;
	uint64_t irq_ns;
	uint64_t timeout_ns;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t engine_ns; /* the rest of the time between those two was the turns of others */
	uint64_t delay_ns; /* added to the device's times */
	char awaited[128];
	struct span *spans;
	size_t span_count;
};

static uint64_t clamp(uint64_t value, uint64_t low, uint64_t high)
{
	return MIN(MAX(value, low), high);
}

static void free_job(void *job)
{
	free(((struct open_job *)job)->spans);
	free(job);
}

static const char *slice_name(const struct open_job *job)
{
	return job->submit.queue.kind == JOB_LOAD ? "\"load\"" : "\"job\"";
}

static struct lane take_queue_lane(struct replay *replay, const struct event *submit, uint64_t end)
{
	char name[96];
	struct track_name track = { "kernel", KERNEL_PID, "npu driver", submit->fence.context,
				    .name = name };

	snprintf(name, sizeof(name), "queue %u of %s %u", submit->queue.context, submit->comm,
		 submit->pid);
	return chrome_take_lane(&replay->chrome, &track, submit->time_ns, end);
}

static struct lane take_device_lane(struct replay *replay, uint32_t minor, uint64_t number,
				    uint64_t start, uint64_t end)
{
	char device[32], name[32] = "resets";
	struct track_name track = { "device", DEVICE_PID(minor), device, number, .name = name };

	snprintf(device, sizeof(device), "npu device %u", minor);
	if (number != RESET_TRACK)
		snprintf(name, sizeof(name), "%s engine", engine_name(number));
	return chrome_take_lane(&replay->chrome, &track, start, end);
}

static void write_phases(struct replay *replay, const struct lane *lane, const struct open_job *job,
			 uint64_t done_ns)
{
	/* Each lasts until the next that was seen. */
	const struct {
		const char *name;
		uint64_t start_ns;
	} phases[] = {
		{ "\"in scheduler\"", job->submit.time_ns },
		{ "\"in ring\"", job->run_ns },
		{ "\"on device\"", job->start_ns },
		{ "\"completing\"", job->end_ns },
		{ NULL, done_ns },
	};

	for (size_t i = 0, next; phases[i].name; i = next) {
		for (next = i + 1; !phases[next].start_ns;)
			next++;
		chrome_slice(&replay->chrome, lane, phases[i].name, job->submit.guid,
			     phases[i].start_ns, phases[next].start_ns, "%s", "");
	}
	if (job->timeout_ns)
		chrome_instant(&replay->chrome, lane, "\"timeout\"", job->submit.guid,
			       job->timeout_ns);
	if (job->irq_ns)
		chrome_instant(&replay->chrome, lane, "\"interrupt\"", job->submit.guid,
			       job->irq_ns);
}

static void write_kernel_side(struct replay *replay, const struct open_job *job,
			      struct outcome done)
{
	const struct event *submit = &job->submit;
	struct lane lane = take_queue_lane(replay, submit, done.time_ns);
	char awaited[sizeof(job->awaited) + 16] = "";

	if (*job->awaited)
		snprintf(awaited, sizeof(awaited), ",\"waits_for\":\"%s\"", job->awaited);
	chrome_slice(&replay->chrome, &lane, slice_name(job), submit->guid, submit->time_ns,
		     done.time_ns,
		     ",\"pid\":%u,\"client\":%llu,\"engine\":\"%s\",\"fence\":\"%llu:%llu\"%s%s",
		     submit->pid, submit->queue.client, engine_name(submit->engine),
		     submit->fence.context, submit->fence.seqno, awaited, outcome_args(done).text);
	write_phases(replay, &lane, job, done.time_ns);
	if (job->is_adopted || job->start_ns)
		chrome_flow(&replay->chrome, &lane,
			    !job->is_adopted ? FLOW_START :
			    job->start_ns    ? FLOW_STEP :
					       FLOW_END,
			    job->flow, submit->guid, submit->time_ns + 1);
}

static int outermost_first(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return (a->end_ns < b->end_ns) - (a->end_ns > b->end_ns);
}

static void write_device_side(struct replay *replay, struct open_job *job)
{
	const struct event *submit = &job->submit;
	struct lane lane =
		take_device_lane(replay, submit->minor, submit->engine, job->start_ns, job->end_ns);

	chrome_slice(&replay->chrome, &lane, slice_name(job), submit->guid, job->start_ns,
		     job->end_ns, ",\"pid\":%u,\"workload\":\"" GUID "\",\"engine_ns\":%" PRIu64,
		     submit->pid, (uint64_t)submit->subject, job->engine_ns);
	chrome_flow(&replay->chrome, &lane, FLOW_END, job->flow, submit->guid, job->start_ns);
	if (!job->span_count)
		return;

	qsort(job->spans, job->span_count, sizeof(*job->spans), outermost_first);
	names_spans(&replay->names, submit->pid, submit->subject, job->spans, job->span_count);
	for (const struct span *span = job->spans; span < job->spans + job->span_count; span++) {
		uint64_t start = clamp(span->start_ns + job->delay_ns, job->start_ns, job->end_ns);
		uint64_t end = clamp(span->end_ns + job->delay_ns, start, job->end_ns);

		if (end > start)
			chrome_slice(&replay->chrome, &lane, span->unit->json_name, submit->guid,
				     start, end, "%s", span->unit->json_args);
		if (job->is_adopted)
			summary_add_run(span->unit, end - start);
	}
}

static void conclude(struct replay *replay, struct open_job *job, struct outcome done)
{
	uint64_t ns[PHASES] = { 0 };

	write_kernel_side(replay, job, done);
	if (job->start_ns)
		write_device_side(replay, job);

	/* An inference counts its own failure. */
	if (!job->is_adopted)
		outcome_count(replay, done);
	if (!done.is_finished || job->submit.queue.kind == JOB_LOAD)
		return;
	ns[PHASE_QUEUE] = (job->end_ns ?: done.time_ns) - job->submit.time_ns - job->engine_ns;
	ns[PHASE_DEVICE] = job->engine_ns;
	ns[PHASE_COMPLETION] = job->end_ns ? done.time_ns - job->end_ns : 0;
	summary_add_job(&replay->summary, &job->submit, ns);
	inferences_charge_job(replay, &job->submit, ns, job->span_count);
}

/*
 * The device's clock is only roughly ours. Its part of the job moves to after the job was handed
 * over, is cut to end before the fence, and leaves each phase at least a nanosecond.
 */
static void place_device_times(struct open_job *job, const struct event *done)
{
	uint64_t start_ns = done->device.start_ns, end_ns = done->device.end_ns;
	uint64_t earliest_ns = (job->run_ns ?: job->submit.time_ns) + 1;

	job->last_ns = MAX(job->last_ns, earliest_ns + 2);
	job->start_ns = clamp(start_ns, earliest_ns, job->last_ns - 2);
	job->delay_ns = job->start_ns - MIN(start_ns, job->start_ns);
	job->end_ns = clamp(end_ns + job->delay_ns, job->start_ns + 1, job->last_ns - 1);
	/* The reset that ends a hung job is neither its own time nor a wait for the engine. */
	if (job->timeout_ns)
		job->end_ns = clamp(job->timeout_ns, job->start_ns + 1, job->end_ns);
	job->engine_ns = MIN(done->engine_ns ?: UINT64_MAX, job->end_ns - job->start_ns);
}

static void finish(struct replay *replay, struct open_job *job, const struct event *done)
{
	bool is_paused = done->status == -EINPROGRESS;

	if (done->device.start_ns)
		place_device_times(job, done);
	replay->summary.paused += is_paused;
	conclude(replay, job,
		 (struct outcome){ .time_ns = job->last_ns,
				   .status = is_paused ? 0 : done->status,
				   .is_finished = true,
				   .is_paused = is_paused });
	map_remove(&replay->jobs, job);
	free_job(job);
}

static void add_to_job(struct replay *replay, struct open_job *job, const struct event *event)
{
	struct span span = { event->subject, event->device.start_ns, event->device.end_ns };
	/* The events that end a phase leave it a length. */
	bool ends_phase = event->type == EVENT_JOB_RUN || event->type == EVENT_JOB_DONE;

	job->last_ns = MAX(job->last_ns + ends_phase, event->time_ns);
	switch (event->type) {
	case EVENT_JOB_SUBMIT:
		job->submit = *event;
		job->flow = ++replay->flows;
		job->is_adopted = inferences_adopt_job(replay, event, job->flow);
		break;
	case EVENT_JOB_DEPENDENCY:
		append(job->awaited, sizeof(job->awaited), "%s%llu:%llu", *job->awaited ? " " : "",
		       event->awaited.context, event->awaited.seqno);
		break;
	case EVENT_JOB_RUN:
		job->run_ns = job->last_ns;
		break;
	case EVENT_JOB_IRQ:
		job->irq_ns = job->last_ns;
		break;
	case EVENT_JOB_TIMEOUT:
		job->timeout_ns = job->last_ns;
		break;
	case EVENT_JOB_SPAN:
		list_append(job->spans, job->span_count, span);
		break;
	default:
		finish(replay, job, event);
	}
}

void jobs_take(struct replay *replay, const struct event *event)
{
	struct key key = KEY(event->fence.context, event->fence.seqno);
	struct open_job *job = event->type == EVENT_JOB_SUBMIT ?
				       map_get(&replay->jobs, key, sizeof(*job)) :
				       map_find(&replay->jobs, key);

	if (event->type == EVENT_RESET) {
		struct lane lane = take_device_lane(replay, event->minor, RESET_TRACK,
						    event->time_ns, event->time_ns);

		chrome_instant(&replay->chrome, &lane,
			       event->status ? "\"failed reset\"" : "\"reset\"", 0, event->time_ns);
		replay->summary.resets++;
	} else if (job) {
		add_to_job(replay, job, event);
	}
}

static void conclude_unfinished(void *item, void *replay)
{
	struct open_job *job = item;

	conclude(replay, job, outcome_unfinished(replay, job->last_ns + 1));
}

void jobs_flush(struct replay *replay)
{
	map_visit(&replay->jobs, conclude_unfinished, replay);
	map_free(&replay->jobs, free_job);
}
