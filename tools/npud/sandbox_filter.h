/* SPDX-License-Identifier: MIT */
/* A seccomp filter in the making. It keeps the first error, so rules need no check between them. */
#ifndef NPUD_SANDBOX_FILTER_H
#define NPUD_SANDBOX_FILTER_H

#include <seccomp.h>
#include <stddef.h>

#include "kernels/macros.h"

struct filter {
	scmp_filter_ctx context; /* for the caller to release */
	int error;
};

struct filter filter_create(uint32_t default_action);
void filter_set(struct filter *filter, enum scmp_filter_attr attribute, uint32_t value);
void filter_add(struct filter *filter, uint32_t action, int call,
		const struct scmp_arg_cmp *conditions, unsigned int count);
void filter_add_calls(struct filter *filter, uint32_t action, const int *calls, size_t count);
int filter_load(struct filter *filter);

/* All of a rule's conditions must hold. */
#define filter_add_if(filter, action, call, ...)                                 \
	filter_add(filter, action, call, (struct scmp_arg_cmp[]){ __VA_ARGS__ }, \
		   ARRAY_SIZE(((struct scmp_arg_cmp[]){ __VA_ARGS__ })))
#define allow_if(filter, name, ...) \
	filter_add_if(filter, SCMP_ACT_ALLOW, SCMP_SYS(name), __VA_ARGS__)

#endif
