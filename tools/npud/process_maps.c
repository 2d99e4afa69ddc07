// SPDX-License-Identifier: MIT
#include "process_maps.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

/* PROCMAP_QUERY of <linux/fs.h>, which older headers lack. */
struct mapping_query {
	uint64_t size;
	uint64_t flags;
	uint64_t address;
	uint64_t found_start;
	uint64_t unused[9];
};

#define QUERY_MAPPING _IOWR('f', 17, struct mapping_query)
#define QUERY_OR_NEXT 0x10
#define QUERY_FILES_ONLY 0x20

/* A line is "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE NAME", and no file has device zero. */
bool process_maps_list_no_file(FILE *maps, uint64_t start, uint64_t end)
{
	bool found = false, passed = false;
	size_t room = 0;
	char *line = NULL;

	fflush(maps); /* or what was buffered would be read again */
	rewind(maps);
	while (!found && !passed && getline(&line, &room, maps) > 0) {
		char *rest;
		uint64_t first = strtoull(line, &rest, 16);
		const char *colon = strchr(rest, ':');

		passed = first >= end;
		if (!passed && strtoull(rest + 1, NULL, 16) > start)
			found = !colon || strncmp(colon - 3, " 00:00 ", 7) != 0;
	}
	free(line);
	return !found && (passed || (feof(maps) && !ferror(maps)));
}

bool process_maps_no_file(FILE *maps, uint64_t start, uint64_t end)
{
	struct mapping_query query = {
		.size = sizeof(query),
		.flags = QUERY_OR_NEXT | QUERY_FILES_ONLY,
		.address = start,
	};

	if (!ioctl(fileno(maps), QUERY_MAPPING, &query))
		return query.found_start >= end;
	return errno == ENOENT || process_maps_list_no_file(maps, start, end);
}
