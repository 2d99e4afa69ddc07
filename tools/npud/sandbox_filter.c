// SPDX-License-Identifier: MIT
#include "sandbox_filter.h"

#include <string.h>

#include "util/error.h"

struct filter filter_create(uint32_t default_action)
{
	struct filter filter = { .context = seccomp_init(default_action) };

	if (!filter.context)
		filter.error = -ENOMEM;
	filter_set(&filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	filter_set(&filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
	return filter;
}

void filter_set(struct filter *filter, enum scmp_filter_attr attribute, uint32_t value)
{
	if (!filter->error)
		filter->error = seccomp_attr_set(filter->context, attribute, value);
}

void filter_add(struct filter *filter, uint32_t action, int call,
		const struct scmp_arg_cmp *conditions, unsigned int count)
{
	if (!filter->error)
		filter->error =
			seccomp_rule_add_array(filter->context, action, call, count, conditions);
}

void filter_add_calls(struct filter *filter, uint32_t action, const int *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		filter_add(filter, action, calls[i], NULL, 0);
}

int filter_load(struct filter *filter)
{
	int error = filter->error ? filter->error : seccomp_load(filter->context);

	return error ? fail(error, "seccomp: %s", strerror(-error)) : 0;
}
