/* SPDX-License-Identifier: MIT */
/* What a command does once it may run, and how the driver is told. */
#ifndef NPUD_COMMANDS_H
#define NPUD_COMMANDS_H

#include "engine.h"

/* The job that this thread works for, which is blamed if it crashes. */
extern __thread struct job *current_job;

/* For all that can be wrong with a command, whatever it names. */
int command_check(const struct npu_proto_command *command);
int job_execute(struct job *job);

/* Writes the completion and raises the interrupt, unless a fault strikes in their place. */
void job_complete(struct job *job, int error);
void job_report_pause(struct job *job);

/* The slot in which a command is answered, even if it names none. */
static inline uint32_t slot_of(const struct npu_proto_command *command)
{
	return command->slot % NPU_PROTO_SLOTS;
}

void engine_publish(const struct engine *engine, uint32_t slot,
		    const struct npu_proto_completion *completion);
void engine_interrupt(const struct engine *engine);

int programs_load(struct job *job);
int programs_unload(struct job *job);
int programs_run(struct job *job);
/* No command may be running. */
void programs_unload_all(struct engine *engine);

void test_fault_strike(struct job *job);

#endif
