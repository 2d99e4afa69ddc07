/* SPDX-License-Identifier: MIT */
/* Memory inside a device, which the steps of a decoding update in place, and which it may lose. */
#ifndef BACKENDS_STATE_H
#define BACKENDS_STATE_H

#include <stdbool.h>
#include <stddef.h>

/* The start of a back end's own struct. */
struct device_state {
	const struct state_ops *ops;
};

struct state_ops {
	/* Whether the back end's context is from before fork(), and so can keep nothing. */
	bool (*is_inherited)(const void *context);
	/* It is zeroed. */
	int (*create)(const void *context, size_t bytes, struct device_state **made);
	void (*destroy)(struct device_state *state);
	/* Copies bytes into it or out of it. */
	int (*transfer)(struct device_state *state, size_t offset, void *data, size_t bytes,
			bool is_inward);
	/* Optional: between two states of one context, without leaving the device. */
	int (*copy)(struct device_state *to, size_t to_offset, struct device_state *from,
		    size_t from_offset, size_t bytes);
};

static inline void device_state_destroy(struct device_state *state)
{
	if (state)
		state->ops->destroy(state);
}

#endif
