// SPDX-License-Identifier: MIT
/* A trace can have millions of events, so they are written as they come, one a line. */
#include "chrome.h"

#include <json-c/json_object.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "text.h"

#define NS_PER_SECOND 1000000000
#define MICROSECONDS "%" PRIu64 ".%03" PRIu64
#define AS_MICROSECONDS(ns) (ns) / 1000, (ns) % 1000

struct track {
	struct key key;
	struct lane *lanes;
	size_t lane_count;
};

char *chrome_quote(const char *text)
{
	char *valid = text_valid_utf8(text);
	struct json_object *string = must_have(json_object_new_string(valid));
	const char *json = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
	char *copy = must_have(strdup(must_have((char *)json)));

	json_object_put(string);
	free(valid);
	return copy;
}

void chrome_text(FILE *file, const char *text)
{
	char *quoted = chrome_quote(text);

	fputs(quoted, file);
	free(quoted);
}

/*
 * Perfetto reads times as doubles. Counted from boot they would lose their nanoseconds after some
 * weeks, and it would drop the slices that then seem to overlap.
 */
void chrome_begin(struct chrome *chrome, FILE *file, uint64_t first_ns)
{
	*chrome = (struct chrome){ .file = file, .origin_ns = first_ns - first_ns % NS_PER_SECOND };
	fputs(CHROME_START, file);
}

static void free_track(void *track)
{
	free(((struct track *)track)->lanes);
	free(track);
}

void chrome_end_events(struct chrome *chrome)
{
	fputs("\n],\"displayTimeUnit\":\"ns\",\"otherData\":{", chrome->file);
	fprintf(chrome->file, "\"origin_s\":%" PRIu64, chrome->origin_ns / NS_PER_SECOND);
	map_free(&chrome->tracks, free_track);
	map_free(&chrome->processes, free);
}

static void write_name(struct chrome *chrome, const char *kind, const struct lane *lane,
		       const char *name)
{
	/* The file's first event is the name of its first process. */
	fprintf(chrome->file,
		"%s\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":",
		chrome->processes.root ? "," : "", kind, lane->pid, lane->tid);
	chrome_text(chrome->file, name);
	fputs("}}", chrome->file);
}

static void add_lane(struct chrome *chrome, struct track *track, const struct track_name *name)
{
	struct lane lane = { name->category, name->pid, name->number };
	char text[128] = "";

	if (!name->is_thread || track->lane_count)
		lane.tid = FIRST_MADE_UP_ID + (1u << 20) + chrome->made_up_threads++;
	if (!map_find(&chrome->processes, KEY(name->pid))) {
		write_name(chrome, "process", &lane, name->process);
		map_get(&chrome->processes, KEY(name->pid), sizeof(struct key));
	}
	append(text, sizeof(text), "%s", name->name);
	if (track->lane_count)
		append(text, sizeof(text), " (%zu)", track->lane_count + 1);
	write_name(chrome, "thread", &lane, text);
	list_append(track->lanes, track->lane_count, lane);
}

struct lane chrome_take_lane(struct chrome *chrome, const struct track_name *name, uint64_t start,
			     uint64_t end)
{
	struct track *track =
		map_get(&chrome->tracks, KEY(name->pid, name->number), sizeof(*track));
	size_t i = 0;

	while (i < track->lane_count && track->lanes[i].busy_until > start)
		i++;
	if (i == track->lane_count)
		add_lane(chrome, track, name);
	track->lanes[i].busy_until = end;
	return track->lanes[i];
}

static void open_event(struct chrome *chrome, char phase, const char *category, const char *name,
		       const struct lane *lane, uint64_t time)
{
	fprintf(chrome->file,
		",\n{\"ph\":\"%c\",\"cat\":\"%s\",\"name\":%s,\"pid\":%u,\"tid\":%u,\"ts\":" MICROSECONDS,
		phase, category, name, lane->pid, lane->tid,
		AS_MICROSECONDS(time - chrome->origin_ns));
}

void chrome_slice(struct chrome *chrome, const struct lane *lane, const char *name, uint64_t guid,
		  uint64_t start, uint64_t end, const char *more_args, ...)
{
	va_list args;

	open_event(chrome, 'X', lane->category, name, lane, start);
	fprintf(chrome->file, ",\"dur\":" MICROSECONDS ",\"args\":{\"guid\":\"" GUID "\"",
		AS_MICROSECONDS(end - start), guid);
	va_start(args, more_args);
	vfprintf(chrome->file, more_args, args);
	va_end(args);
	fputs("}}", chrome->file);
}

void chrome_instant(struct chrome *chrome, const struct lane *lane, const char *name, uint64_t guid,
		    uint64_t time)
{
	open_event(chrome, 'i', lane->category, name, lane, time);
	fprintf(chrome->file, ",\"s\":\"t\",\"args\":{\"guid\":\"" GUID "\"}}", guid);
}

/* Readers tell arrows apart by category, name and id, so the points of one share all three. */
void chrome_flow(struct chrome *chrome, const struct lane *lane, enum flow_phase phase, uint64_t id,
		 uint64_t guid, uint64_t time)
{
	open_event(chrome, (char)phase, "flow", "\"job\"", lane, time);
	fprintf(chrome->file, ",\"id\":%" PRIu64 "%s,\"args\":{\"guid\":\"" GUID "\"}}", id,
		phase == FLOW_END ? ",\"bp\":\"e\"" : "", guid);
}
