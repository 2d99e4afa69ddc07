/* SPDX-License-Identifier: MIT */
/* Where the time went, in a few tables. */
#ifndef TIMELINE_SUMMARY_H
#define TIMELINE_SUMMARY_H

#include "event.h"
#include "names.h"

enum phase {
	PHASE_LIBRARY, /* all that is none of the others, workloads on the CPU included */
	PHASE_QUEUE, /* from a job's submit until its end, while it does not have the engine */
	PHASE_DEVICE,
	PHASE_COMPLETION, /* from there until its fence is signalled */
	PHASE_TOTAL,
	PHASES,
};

struct summary {
	uint64_t lost;
	uint64_t inferences;
	uint64_t jobs;
	uint64_t paused;
	uint64_t failed;
	uint64_t unfinished;
	uint64_t resets;
	uint64_t fallbacks;
	uint64_t ns[PHASES];
	uint64_t slowest_ns[PHASES];
	struct event slowest;
	struct map queues;
};

const char *engine_name(uint32_t engine);

void summary_add_inference(struct summary *summary, const struct event *start,
			   const uint64_t ns[PHASES]);
void summary_add_job(struct summary *summary, const struct event *submit,
		     const uint64_t ns[PHASES]);
void summary_add_run(struct unit *unit, uint64_t ns);

void summary_print(const struct summary *summary, const struct names *names, size_t top, FILE *out);
void summary_free(struct summary *summary);

#endif
