// SPDX-License-Identifier: MIT
/* LiteRT's external delegate: what an application loads, and applies to each subgraph. */
#include "delegate/delegate.h"

#include <stdlib.h>
#include <unistd.h>

#include "delegate/json.h"
#include "delegate/message.h"
#include "delegate/profile.h"

struct delegate *delegate_get(struct delegate *delegate)
{
	atomic_fetch_add(&delegate->references, 1);
	return delegate;
}

void delegate_put(struct delegate *delegate)
{
	if (atomic_fetch_sub(&delegate->references, 1) != 1)
		return;
	/* A forked child writes to the same file, and leaves its end to the parent. */
	if (delegate->profile && delegate->owner == getpid())
		profile_end_file(delegate->profile);
	json_close("profile", delegate->profile);
	json_close("report", delegate->report.file);
	arena_free(&delegate->arena);
	free(delegate);
}

enum litert_status delegate_status(struct litert_context *context, int err)
{
	if (!err)
		return LITERT_OK;
	context->report_error(context, "%s\n", printable_error().text);
	return LITERT_ERROR;
}

static int check_all_claimed(const struct claim *claim)
{
	/* Any other node is left only because of such a one. */
	for (uint32_t i = 0; i < claim->node_count; i++) {
		if (!claim->nodes[i].is_refused)
			continue;
		report_describe_left(claim, &claim->nodes[i]);
		return fail_within(-ENOTSUP, "the delegate is strict");
	}
	return 0;
}

static enum litert_status apply(struct litert_context *context, struct litert_delegate *litert)
{
	struct delegate *delegate = litert->user;
	struct claim claim;
	int err;

	if (subgraph_may_be_region(context))
		return LITERT_OK;
	err = claim_begin(&claim, context);
	if (!err && delegate->options.plan.flags & NPU_PLAN_STRICT)
		err = check_all_claimed(&claim);
	if (!err) {
		report_claim(&delegate->report, &claim);
		err = kernels_install(delegate, &claim);
	}
	claim_end(&claim);
	return delegate_status(context, err);
}

static int set_up(struct delegate *delegate, const char *const *keys, const char *const *values,
		  size_t count)
{
	struct options *options = &delegate->options;
	int err = options_parse(options, &delegate->arena, keys, values, count);

	options->plan.progress = report_progress;
	if (err)
		return err;
	err = json_open("report", options->report_path, &delegate->report.file);
	if (err)
		return err;
	err = json_open("profile", options->profile_path, &delegate->profile);
	if (delegate->profile)
		profile_begin_file(delegate->profile);
	return err;
}

struct litert_delegate *tflite_plugin_create_delegate(const char *const *keys,
						      const char *const *values, size_t count,
						      void (*report_error)(const char *))
{
	struct delegate *delegate = malloc(sizeof(*delegate));

	if (delegate) {
		*delegate = (struct delegate){
			.litert = { delegate, apply, .flags = LITERT_ALLOW_DYNAMIC_TENSORS },
			.references = 1,
			.owner = getpid(),
			.interpreters.lock = PTHREAD_MUTEX_INITIALIZER,
			.report.lock = PTHREAD_MUTEX_INITIALIZER,
		};
		/* Python passes the count as an int, which leaves the upper half undefined. */
		if (!set_up(delegate, keys, values, (uint32_t)count))
			return &delegate->litert;
		delegate_put(delegate);
	} else {
		error_set("out of memory");
	}
	/* LiteRT's loader for C++ passes no function, and would drop the reason. */
	if (report_error)
		report_error(printable_error().text);
	else
		fprintf(stderr, "%s\n", printable_error().text);
	return NULL;
}

void tflite_plugin_destroy_delegate(struct litert_delegate *litert)
{
	if (litert)
		delegate_put(litert->user);
}
