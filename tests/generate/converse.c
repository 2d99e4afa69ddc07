// SPDX-License-Identifier: MIT
/*
 * Drives a generator: converse MODEL LOGITS BACKENDS THREADS [EMBEDDER]
 * Each line of standard input is a call. Its answer is a line of the result, the count of
 * allocations, and the token or the error. "logits" appends them to the file LOGITS.
 * "fault N" has another client strike the device with that enum npu_test_fault, and after "fork" a
 * child goes on. The plans are strict if BACKENDS ends in "!".
 */
#include <errno.h>
#include <npu/npu.h>
#include <npu_test_program.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/npu/device.h"

static _Atomic unsigned long allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names */
#define COUNT_CALLS(type, name, parameters, arguments) \
	type __real_##name parameters;                 \
	type __wrap_##name parameters;                 \
	type __wrap_##name parameters                  \
	{                                              \
		allocations++;                         \
		return __real_##name arguments;        \
	}

COUNT_CALLS(void *, malloc, (size_t bytes), (bytes))
COUNT_CALLS(void *, calloc, (size_t count, size_t size), (count, size))
COUNT_CALLS(int, posix_memalign, (void **to, size_t align, size_t bytes), (to, align, bytes))
COUNT_CALLS(void *, mmap, (void *at, size_t bytes, int access, int flags, int fd, off_t offset),
	    (at, bytes, access, flags, fd, offset))
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

static size_t parse_ids(char *text, int32_t *ids)
{
	size_t count = 0;

	while (*text == ' ')
		ids[count++] = (int32_t)strtol(text, &text, 10);
	return count;
}

/* " TEMPERATURE SEED STOP..." */
static int set_sampling(struct npu_generator *generator, char *text, int32_t *ids)
{
	struct npu_sampling sampling = NPU_INIT(npu_sampling, .stop_tokens = ids);

	sampling.temperature = strtof(text, &text);
	sampling.seed = strtoull(text, &text, 10);
	sampling.stop_token_count = parse_ids(text, ids);
	return npu_generator_set_sampling(generator, &sampling);
}

static int write_logits(struct npu_generator *generator, FILE *file)
{
	struct npu_generator_info info = NPU_INIT(npu_generator_info);
	const float *logits;
	int err = npu_generator_query(generator, &info) ?: npu_generator_logits(generator, &logits);

	if (err)
		return err;
	return fwrite(logits, sizeof(*logits), info.vocabulary, file) == info.vocabulary ? 0 : -EIO;
}

static int strike(uint32_t fault)
{
	const struct npu_test_program program = { .magic = NPU_TEST_MAGIC,
						  .flags = NPU_TEST_AT_LOAD,
						  .fault = fault };
	struct drm_npu_program_load load = { .pointer = (uintptr_t)&program,
					     .size = sizeof(program) };
	struct drm_npu_wait wait = { .seqno = 1, .deadline_ns = INT64_MAX };
	struct drm_npu_context_create context = {};
	struct npu_device *device;
	int err = npu_device_open(NULL, &device);

	if (err)
		return err;
	err = device_call(device, DRM_IOCTL_NPU_CONTEXT_CREATE, &context, "context");
	load.context = wait.context = context.context;
	if (!err)
		err = device_call(device, DRM_IOCTL_NPU_PROGRAM_LOAD, &load, "load");
	if (!err)
		err = device_call(device, DRM_IOCTL_NPU_WAIT, &wait, "wait");
	npu_device_close(device);
	return err;
}

static int leave_to_child(void)
{
	int status;
	pid_t child;

	fflush(NULL);
	child = fork();
	if (child <= 0)
		return child;
	_exit(waitpid(child, &status, 0) != child || status);
}

/* 0 while the plan that decodes has not fallen back. */
static int report_fallback(const struct npu_generator *generator)
{
	struct npu_generator_signature decode = NPU_INIT(npu_generator_signature);
	int err = npu_generator_signature_info(generator, 0, &decode);

	return !err && decode.fallback ? fail(-ENODEV, "%s", decode.fallback) : err;
}

static void answer(struct npu_generator *generator, char *line, FILE *logits)
{
	int32_t *ids = calloc(strlen(line), sizeof(*ids)), token = -1;
	char *rest = line + strcspn(line, " \n");
	const unsigned long before = allocations;
	int result = -ENOSYS;

	if (!ids)
		abort();
	if (strstr(line, "append") == line)
		result = npu_generator_append(generator, ids, parse_ids(rest, ids));
	else if (strstr(line, "sample") == line)
		result = set_sampling(generator, rest, ids);
	else if (!strcmp(line, "next\n"))
		result = npu_generator_next(generator, &token);
	else if (!strcmp(line, "logits\n"))
		result = write_logits(generator, logits);
	else if (!strcmp(line, "reset\n"))
		result = npu_generator_reset(generator);
	else if (strstr(line, "fault") == line)
		result = strike((uint32_t)strtoul(rest, NULL, 10));
	else if (!strcmp(line, "fork\n"))
		result = leave_to_child();
	else if (!strcmp(line, "fallback\n"))
		result = report_fallback(generator);
	printf("%d %lu %d %s\n", result, allocations - before, token,
	       result < 0 ? npu_last_error() : "");
	free(ids);
}

static int create(char **argv, struct npu_generator **generator)
{
	char *rest = argv[3];
	const char *backends = strsep(&rest, "!");
	const struct npu_plan_options plan = NPU_INIT(npu_plan_options, .backends = backends,
						      .flags = rest ? NPU_PLAN_STRICT : 0,
						      .threads = strtoul(argv[4], NULL, 10));
	struct npu_generator_options options = NPU_INIT(npu_generator_options, .plan = &plan);
	struct npu_model *model;
	int err = npu_model_load_file(argv[1], NULL, &model);

	if (!err && argv[5])
		err = npu_model_load_file(argv[5], NULL, &options.embedder);
	if (!err)
		err = npu_generator_create(model, &options, generator);
	npu_model_destroy(options.embedder);
	npu_model_destroy(model);
	return err;
}

int main(int argc, char **argv)
{
	struct npu_generator *generator;
	FILE *logits = argc >= 5 ? fopen(argv[2], "we") : NULL;
	char *line = NULL;
	size_t room = 0;

	if (!logits) {
		fputs("usage: converse MODEL LOGITS BACKENDS THREADS [EMBEDDER]\n", stderr);
		return EXIT_FAILURE;
	}
	if (create(argv, &generator)) {
		fprintf(stderr, "%s\n", npu_last_error());
		fclose(logits);
		return EXIT_FAILURE;
	}
	while (getline(&line, &room, stdin) > 0)
		answer(generator, line, logits);
	free(line);
	npu_generator_destroy(generator);
	return fclose(logits) ? EXIT_FAILURE : EXIT_SUCCESS;
}
