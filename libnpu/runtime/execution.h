/* SPDX-License-Identifier: MIT */
/* A runner for a program's plan, and how it meets memory that is not its own. */
#ifndef RUNTIME_EXECUTION_H
#define RUNTIME_EXECUTION_H

#include "runtime/runner.h"
#include "runtime/sampler.h"

struct execution {
	const struct interface *interface;
	struct npu_runner *runner;
	uint8_t **
		port_data; /* for the caller to set before a run; NULL is zeros that nobody reads */
	struct block **stand_ins; /* by port, in a run that cannot compute in its memory */
	struct sampler sampler; /* these two are for a decoder that has logits */
	float *logits_room;
	struct arena arena;
};

/* The plan's own version of a port's tensor. */
const struct tensor *planned_tensor(const struct npu_plan *plan, const struct interface *interface,
				    uint32_t port);

/* It needs execution_free() whether it fails or not. */
int execution_init(struct execution *execution, struct npu_plan *plan,
		   const struct interface *interface);
void execution_free(struct execution *execution);

/* A decoder with no step runs on zeros. With a GUID, the run is part of that inference. */
int execution_run(struct execution *execution, struct decoding_step *step, uint64_t guid);

#endif
