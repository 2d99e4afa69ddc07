/* SPDX-License-Identifier: MIT */
/* Pairs stored events into slices. Any of them may be missing. */
#ifndef TIMELINE_REPLAY_H
#define TIMELINE_REPLAY_H

#include "chrome.h"
#include "summary.h"

struct replay {
	struct names names;
	struct chrome chrome;
	struct summary summary;
	struct map inferences; /* those under way */
	struct map jobs; /* likewise */
	uint64_t flows;
	uint64_t stop_ns;
};

/* How a slice ended. */
struct outcome {
	uint64_t time_ns;
	int status;
	bool is_finished;
	bool is_paused; /* a job whose work a later one takes up */
};

struct outcome_args {
	char text[48];
};

/* For chrome_slice(): nothing for a success. */
struct outcome_args outcome_args(struct outcome outcome);

/* What has no end lasted until the trace stopped, unless its end may be among the lost events. */
struct outcome outcome_unfinished(const struct replay *replay, uint64_t last_seen_ns);

void outcome_count(struct replay *replay, struct outcome outcome);

void inferences_take(struct replay *replay, const struct event *event);
void inferences_flush(struct replay *replay);

/* Returns whether the job belongs to an inference under way, which will then start its arrow. */
bool inferences_adopt_job(struct replay *replay, const struct event *submit, uint64_t flow);
void inferences_charge_job(struct replay *replay, const struct event *submit,
			   const uint64_t ns[PHASES], bool has_spans);

void jobs_take(struct replay *replay, const struct event *event);
void jobs_flush(struct replay *replay);

#endif
