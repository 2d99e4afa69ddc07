/* SPDX-License-Identifier: MIT */
#ifndef RUNTIME_JOB_RANGE_H
#define RUNTIME_JOB_RANGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

/* Memory that someone else may change while a program runs. */
struct job_range {
	uint8_t *data;
	size_t bytes;
	bool can_read;
	bool can_write;
};

static inline int job_range_check(const struct job_range *ranges, uint32_t number, size_t bytes,
				  bool is_written)
{
	const struct job_range *range = &ranges[number];

	if (range->bytes < bytes)
		return fail(-EINVAL, "range %u has %zu bytes and needs %zu", number, range->bytes,
			    bytes);
	if (is_written ? !range->can_write : !range->can_read)
		return fail(-EINVAL, "range %u must be %s", number,
			    is_written ? "writable" : "readable");
	return 0;
}

#endif
