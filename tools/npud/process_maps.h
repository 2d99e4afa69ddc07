/* SPDX-License-Identifier: MIT */
/* What the kernel says that another process has mapped. */
#ifndef NPUD_PROCESS_MAPS_H
#define NPUD_PROCESS_MAPS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/*
 * Given its /proc/PID/maps: whether it is certain that no file was mapped between two addresses for
 * all of the call.
 */
bool process_maps_no_file(FILE *maps, uint64_t start, uint64_t end);

/* The same from the text, which takes time in proportion to the mappings. Before Linux 6.11. */
bool process_maps_list_no_file(FILE *maps, uint64_t start, uint64_t end);

#endif
