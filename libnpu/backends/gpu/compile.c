// SPDX-License-Identifier: MIT
#include "backends/gpu/compile.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/cache.h"
#include "util/error.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpu_program *programs;

static XXH128_hash_t key_of(const struct gpu_device *device, const char *source)
{
	return gpu_cache_key(device, source, strlen(source));
}

/* Takes the program, and releases it if there is no memory. */
static struct gpu_program *share(const struct gpu_device *device, XXH128_hash_t key,
				 cl_program built)
{
	struct gpu_program *program = malloc(sizeof(*program));

	if (!program) {
		opencl.ReleaseProgram(built);
		return NULL;
	}
	pthread_mutex_lock(&lock);
	*program = (struct gpu_program){
		.program = built, .device = device, .key = key, .references = 1, .next = programs
	};
	programs = program;
	pthread_mutex_unlock(&lock);
	return program;
}

static cl_int build(const struct gpu_device *device, cl_program program, const char *source)
{
	char own[64] = "", options[sizeof(device->options) + sizeof(own)];

	if (!strncmp(source, OPTIONS_LINE, strlen(OPTIONS_LINE)))
		snprintf(own, sizeof(own), "%.*s",
			 (int)strcspn(source + strlen(OPTIONS_LINE), "\n"),
			 source + strlen(OPTIONS_LINE));
	snprintf(options, sizeof(options), "%s%s", device->options, own);
	return opencl.BuildProgram(program, 1, &device->id, options, NULL, NULL);
}

static struct gpu_program *load(const struct gpu_device *device, XXH128_hash_t key,
				const char *source)
{
	size_t bytes;
	unsigned char *binary = gpu_cache_read(key, &bytes);
	cl_program program;

	if (!binary)
		return NULL;
	program = opencl.CreateProgramWithBinary(device->context, 1, &device->id, &bytes,
						 (const unsigned char **)&binary, NULL, NULL);
	free(binary);
	if (program && build(device, program, source) == CL_SUCCESS)
		return share(device, key, program);
	if (program)
		opencl.ReleaseProgram(program);
	return NULL;
}

struct gpu_program *gpu_program_find(const struct gpu_device *device, const char *source)
{
	XXH128_hash_t key = key_of(device, source);
	struct gpu_program *program;

	pthread_mutex_lock(&lock);
	for (program = programs; program; program = program->next)
		if (program->device == device && XXH128_isEqual(program->key, key))
			break;
	if (program)
		program->references++;
	pthread_mutex_unlock(&lock);
	return program ?: load(device, key, source);
}

int gpu_program_store(const struct gpu_program *built)
{
	cl_program program = built->program;
	size_t bytes = 0;
	void *binary;
	int err = 0;

	opencl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(bytes), &bytes, NULL);
	binary = bytes ? malloc(bytes) : NULL;
	if (binary &&
	    !opencl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL))
		err = gpu_cache_write(built->key, binary, bytes);
	free(binary);
	return err;
}

/* The log's first error says enough. */
static int fail_build(const struct gpu_device *device, cl_program program, cl_int status)
{
	size_t bytes = 0;
	char *log, *line;
	int err = opencl_check(status, "the compiler failed");

	opencl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
	log = calloc(bytes + 1, 1);
	if (!log)
		return err;
	opencl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
	line = strstr(log, "error") ?: log;
	if (strcspn(line, "\n"))
		error_set("the compiler says: %.*s", (int)strcspn(line, "\n"), line);
	free(log);
	return err;
}

int gpu_program_compile(const struct gpu_device *device, const char *source,
			struct gpu_program **program)
{
	XXH128_hash_t key = key_of(device, source);
	cl_int status;
	cl_program made =
		opencl.CreateProgramWithSource(device->context, 1, &source, NULL, &status);
	int err = opencl_check(status, "cannot create a program");

	if (err)
		return err;
	status = build(device, made, source);
	if (status) {
		err = fail_build(device, made, status);
		opencl.ReleaseProgram(made);
		return err;
	}
	*program = share(device, key, made);
	return *program ? 0 : fail_no_memory();
}

void gpu_program_put(struct gpu_program *program)
{
	struct gpu_program **link = &programs;
	bool is_last;

	if (!program)
		return;
	pthread_mutex_lock(&lock);
	is_last = !--program->references;
	while (*link != program)
		link = &(*link)->next;
	if (is_last)
		*link = program->next;
	pthread_mutex_unlock(&lock);
	if (is_last) {
		opencl.ReleaseProgram(program->program);
		free(program);
	}
}
