/* SPDX-License-Identifier: MIT */
/* Writes the Trace Event Format, which Perfetto and chrome://tracing read. */
#ifndef TIMELINE_CHROME_H
#define TIMELINE_CHROME_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include "map.h"

#define CHROME_START "{\"traceEvents\":["
#define GUID "0x%016" PRIx64

/* Tracks that are no thread's take their ids from here up, past all that Linux gives out. */
#define FIRST_MADE_UP_ID (1u << 22)

struct chrome {
	FILE *file;
	uint64_t origin_ns;
	struct map processes;
	struct map tracks;
	uint32_t made_up_threads;
};

struct track_name {
	const char *category;
	uint32_t pid;
	const char *process;
	uint64_t number; /* within the process */
	bool is_thread; /* the number is a thread's id */
	const char *name;
};

struct lane {
	const char *category;
	uint32_t pid;
	uint32_t tid;
	uint64_t busy_until;
};

/* A JSON string, to be freed. The text may hold any bytes. */
char *chrome_quote(const char *text);
void chrome_text(FILE *file, const char *text);

/* No event may be earlier than first_ns. */
void chrome_begin(struct chrome *chrome, FILE *file, uint64_t first_ns);

/* Leaves the object "otherData" open for the caller, who has to close it and the whole. */
void chrome_end_events(struct chrome *chrome);

/* Slices of a track have to nest, so one that overlaps an earlier one gets another lane. */
struct lane chrome_take_lane(struct chrome *chrome, const struct track_name *name, uint64_t start,
			     uint64_t end);

/*
 * The name is a JSON string, and more_args is empty or members that each start with a comma. The
 * end must be after the start: readers differ on which neighbour holds a slice of no length.
 */
void chrome_slice(struct chrome *chrome, const struct lane *lane, const char *name, uint64_t guid,
		  uint64_t start, uint64_t end, const char *more_args, ...)
	__attribute__((format(printf, 7, 8)));
void chrome_instant(struct chrome *chrome, const struct lane *lane, const char *name, uint64_t guid,
		    uint64_t time);

enum flow_phase {
	FLOW_START = 's',
	FLOW_STEP = 't',
	FLOW_END = 'f',
};

/* A point of an arrow, on the innermost slice at that time. */
void chrome_flow(struct chrome *chrome, const struct lane *lane, enum flow_phase phase, uint64_t id,
		 uint64_t guid, uint64_t time);

#endif
