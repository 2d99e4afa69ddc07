// SPDX-License-Identifier: MIT
/* An engine's loaded programs, and the memory that all engines' programs take. */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "commands.h"
#include "util/error.h"

/* So that there is an end to programs that claim to take nothing. */
#define LEAST_CHARGE 1024

struct loaded {
	uint32_t space;
	uint64_t name;
	struct program *program;
	atomic_uint references; /* the tree's, and one for each use by a run */
};

static pthread_mutex_t tree_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t memory_charged;

int device_memory_charge(const struct config *config, uint64_t bytes)
{
	uint64_t charged = memory_charged;

	do {
		if (bytes > config->program_memory - charged)
			return fail(
				-ENOMEM,
				"the device has no room for %llu bytes: programs take %llu of its %llu",
				(unsigned long long)bytes, (unsigned long long)charged,
				(unsigned long long)config->program_memory);
	} while (!atomic_compare_exchange_weak(&memory_charged, &charged, charged + bytes));
	return 0;
}

void device_memory_uncharge(uint64_t bytes)
{
	memory_charged -= bytes;
}

static uint64_t charge_for(const struct program *program)
{
	return MAX(program->memory_used, LEAST_CHARGE);
}

static int compare_entries(const void *a, const void *b)
{
	const struct loaded *first = a, *second = b;

	if (first->space != second->space)
		return first->space < second->space ? -1 : 1;
	return (first->name > second->name) - (first->name < second->name);
}

static struct loaded *find_locked(const struct job *job, uint64_t name)
{
	struct loaded key = { .space = job->command.space, .name = name };
	struct loaded **node = tfind(&key, &job->engine->programs, compare_entries);

	return node ? *node : NULL;
}

static struct loaded *get(const struct job *job, uint64_t name)
{
	struct loaded *entry;

	pthread_mutex_lock(&tree_lock);
	entry = find_locked(job, name);
	if (entry)
		entry->references++;
	pthread_mutex_unlock(&tree_lock);
	return entry;
}

static void put(void *opaque)
{
	struct loaded *entry = opaque;
	uint64_t charge;

	if (!entry || --entry->references)
		return;
	charge = charge_for(entry->program);
	entry->program->destroy(entry->program);
	device_memory_uncharge(charge);
	free(entry);
}

static int insert(const struct job *job, struct program *program)
{
	struct loaded *entry = malloc(sizeof(*entry)), **node;
	int error = 0;

	if (!entry)
		return fail_no_memory();
	*entry = (struct loaded){ .space = job->command.space,
				  .name = job->command.program,
				  .program = program,
				  .references = 1 };
	pthread_mutex_lock(&tree_lock);
	node = tsearch(entry, &job->engine->programs, compare_entries);
	if (!node)
		error = fail_no_memory();
	else if (*node != entry)
		error = fail(-EINVAL, "program %llu is already loaded", job->command.program);
	pthread_mutex_unlock(&tree_lock);
	if (error)
		free(entry);
	return error;
}

static int add(struct job *job, struct program *program)
{
	uint64_t used = program->memory_used, charge = charge_for(program);
	int error;

	if (used > job->command.memory_limit)
		return fail(-ENOSPC, "the program takes %llu bytes, and the client has %llu left",
			    (unsigned long long)used, job->command.memory_limit);
	error = device_memory_charge(job->engine->config, charge);
	if (error)
		return error;
	error = insert(job, program);
	if (error) {
		device_memory_uncharge(charge);
		return error;
	}
	job->completion.memory_used = used;
	return 0;
}

static bool is_test_program(const struct job *job)
{
	const struct npu_proto_range *text = &job->command.ranges[0];
	uint64_t magic;

	return job->engine->config->fault_injection &&
	       text->size >= sizeof(struct npu_test_program) &&
	       !job_memory_read(job->command.space, text->address, &magic, sizeof(magic)) &&
	       magic == NPU_TEST_MAGIC;
}

static int load(struct job *job)
{
	struct program *program;
	int error;

	if (!job->command.range_count)
		return fail(-EINVAL, "a load takes at least one range");
	for (uint32_t i = 0; i < job->command.range_count; i++)
		if (!(job->command.ranges[i].flags & NPU_PROTO_RANGE_READ))
			return fail(-EINVAL, "range %u of a load is not readable", i);
	error = is_test_program(job) ? test_program_load(job, &program) :
				       network_load(job, &program);
	if (error)
		return error;
	error = add(job, program);
	if (error)
		program->destroy(program);
	return error;
}

int programs_load(struct job *job)
{
	int error = load(job);

	job->completion.shared_memory = network_shared_memory(job->engine, job->command.space);
	return error;
}

int programs_unload(struct job *job)
{
	struct loaded *entry;

	pthread_mutex_lock(&tree_lock);
	entry = find_locked(job, job->command.program);
	if (entry)
		tdelete(entry, &job->engine->programs, compare_entries);
	pthread_mutex_unlock(&tree_lock);
	put(entry);
	job->completion.shared_memory = network_shared_memory(job->engine, job->command.space);
	return 0;
}

void programs_unload_all(struct engine *engine)
{
	tdestroy(engine->programs, put);
	engine->programs = NULL;
}

static int run_on_memory(struct job *job, struct program *program)
{
	int error = job_memory_acquire(&job->memory, &job->command);

	if (error)
		return error;
	error = program->run(program, job);
	if (!error)
		error = job_memory_commit(&job->memory);
	job_memory_release(&job->memory);
	return error;
}

static int run_with_state(struct job *job, struct program *program)
{
	struct loaded *state;
	int error;

	if (!job->command.state)
		return run_on_memory(job, program);
	state = get(job, job->command.state);
	if (!state)
		return fail(-ENODATA, "the device does not have the job's state");
	job->state = state->program;
	error = run_on_memory(job, program);
	job->state = NULL;
	put(state);
	return error;
}

int programs_run(struct job *job)
{
	struct loaded *entry;
	int error;

	/* Had there been a paused run, it would have taken over this command. */
	if (job->command.flags & NPU_PROTO_COMMAND_RESUME)
		return fail(-ENODATA, "the device has no such paused run");
	entry = get(job, job->command.program);
	if (!entry)
		return fail(-ENOEXEC, "the program is not loaded");
	error = run_with_state(job, entry->program);
	put(entry);
	return error;
}
