// SPDX-License-Identifier: MIT
/* Feeds the timeline from lines of standard input: simulator FILE LOST_EVENTS. */
#include <stdlib.h>
#include <string.h>

#include "timeline.h"

#define PID 100

static uint64_t number(char **line)
{
	return strtoull(*line, line, 0);
}

/* "w GUID" */
static struct npu_entity read_workload(char *line)
{
	return NPU_INIT(npu_entity, .type = NPU_ENTITY_WORKLOAD, .guid.value = number(&line),
			.backend = "npu", .kernel = "program", .reason = "first choice");
}

/* "l GUID WORKLOAD POSITION SUBGRAPH OPERATOR" */
static struct npu_entity read_layer(char *line)
{
	struct npu_entity entity = NPU_INIT(npu_entity, .type = NPU_ENTITY_LAYER);

	entity.guid.value = number(&line);
	entity.workload_guid.value = number(&line);
	entity.position = number(&line);
	entity.subgraph = number(&line);
	entity.name = entity.operator_name = strtok(line, " \n");
	return entity;
}

/* "e TYPE TIME GUID SUBJECT SEQNO START END STATUS"; a job's end has engine time as its subject */
static struct event read_event(char *line)
{
	struct event event = { .pid = PID, .tid = PID, .comm = "a\"\n\xff", .fence.context = 1 };

	event.type = number(&line);
	event.time_ns = number(&line);
	event.guid = number(&line);
	event.subject = number(&line);
	event.fence.seqno = number(&line);
	event.device.start_ns = number(&line);
	event.device.end_ns = number(&line);
	event.status = (int)number(&line);
	if (event.type == EVENT_JOB_SUBMIT)
		event.queue.kind = JOB_RUN;
	return event;
}

int main(int argc, char **argv)
{
	struct timeline *timeline = argc == 3 ? timeline_create(argv[1]) : NULL;
	char line[1024];
	int error;

	if (!timeline)
		return EXIT_FAILURE;
	while (fgets(line, sizeof(line), stdin)) {
		if (*line == 'e') {
			struct event event = read_event(line + 1);

			timeline_add(timeline, &event);
		} else {
			struct npu_entity entity =
				*line == 'w' ? read_workload(line + 1) : read_layer(line + 1);

			timeline_describe(timeline, PID, &entity);
		}
	}
	error = timeline_finish(timeline, number(&argv[2]));
	timeline_print_summary(timeline, 10, stdout);
	timeline_destroy(timeline);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
