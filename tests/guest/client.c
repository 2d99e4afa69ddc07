// SPDX-License-Identifier: MIT
/*
 * client strict|lenient ROWS WIDTH STEPS DEPTH RUNS keeps DEPTH runs of a rotation in flight and
 * checks each, until it has made RUNS or, for zero, until SIGTERM. It prints JSON lines: the count
 * of finished runs, first when the runs are submitted, and at the end a summary.
 */
#include <err.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "rotation.h"

#define MAX_DEPTH 4
#define MAX_TIMED_RUNS (1 << 20)
#define REPORT_INTERVAL 0.1

struct run {
	struct npu_runner *runner;
	double start;
};

static volatile sig_atomic_t stopping;
static double latencies[MAX_TIMED_RUNS];

static void stop(int signal)
{
	stopping = 1;
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void submit(const struct rotation *rotation, struct run *run, uint32_t number)
{
	rotation_fill(rotation, run->runner, number);
	run->start = seconds();
	check(npu_runner_submit(run->runner, NULL, NULL));
}

static void finish(const struct rotation *rotation, struct run *run, uint32_t number)
{
	check(npu_runner_wait(run->runner));
	latencies[number % MAX_TIMED_RUNS] = seconds() - run->start;
	rotation_check(rotation, run->runner, number);
}

static uint32_t keep_running(const struct rotation *rotation, struct run *runs, uint32_t depth,
			     uint32_t limit)
{
	uint32_t submitted = 0, finished = 0;
	double reported = 0;

	for (;;) {
		for (; submitted - finished < depth && submitted < limit && !stopping; submitted++)
			submit(rotation, &runs[submitted % depth], submitted);
		if (finished == submitted)
			return finished;
		if (seconds() - reported > REPORT_INTERVAL) {
			printf("{\"runs\": %u}\n", finished);
			reported = seconds();
		}
		finish(rotation, &runs[finished % depth], finished);
		finished++;
	}
}

/* The sum of one of the driver's counters over this process's open files. */
static unsigned long long usage(const char *key)
{
	unsigned long long total = 0;
	glob_t files = {};

	glob("/proc/self/fdinfo/*", 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "re");
		char line[128];

		if (!file)
			continue;
		while (fgets(line, sizeof(line), file))
			if (!strncmp(line, key, strlen(key)))
				total += strtoull(line + strlen(key), NULL, 10);
		fclose(file);
	}
	globfree(&files);
	return total;
}

static int compare_doubles(const void *a, const void *b)
{
	double first = *(const double *)a, second = *(const double *)b;

	return (first > second) - (first < second);
}

static void summarise(const struct run *runs, uint32_t depth, uint32_t count)
{
	size_t timed = count < MAX_TIMED_RUNS ? count : MAX_TIMED_RUNS;
	int fallbacks = 0;

	if (!count)
		errx(EXIT_FAILURE, "stopped before the first run");
	for (uint32_t i = 0; i < depth; i++)
		fallbacks += npu_runner_fallback(runs[i].runner) != NULL;
	qsort(latencies, timed, sizeof(*latencies), compare_doubles);
	printf("{\"runs\": %u, \"fallbacks\": %d, \"jobs\": %llu, \"engine_seconds\": %f, ", count,
	       fallbacks, usage("npu-jobs-npu:"), (double)usage("drm-engine-npu:") * 1e-9);
	printf("\"heap_kib\": %llu, \"program_kib\": %llu, ", usage("npu-heap-charged:"),
	       usage("npu-program-charged:"));
	printf("\"p50\": %f, \"p99\": %f, \"worst\": %f}\n", latencies[timed / 2],
	       latencies[timed * 99 / 100], latencies[timed - 1]);
}

static int32_t number(const char *text)
{
	return (int32_t)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
	uint32_t depth = argc == 7 ? (uint32_t)number(argv[5]) : 0, count;
	struct run runs[MAX_DEPTH];
	struct rotation rotation;
	struct npu_plan *plan;

	if (depth < 1 || depth > MAX_DEPTH)
		errx(2, "usage: client strict|lenient ROWS WIDTH STEPS DEPTH RUNS");
	rotation = (struct rotation){ .rows = number(argv[2]),
				      .width = number(argv[3]),
				      .steps = number(argv[4]) };
	setlinebuf(stdout);
	signal(SIGTERM, stop);
	plan = rotation_plan(&rotation, strcmp(argv[1], "strict") ? 0 : NPU_PLAN_STRICT);
	for (uint32_t i = 0; i < depth; i++)
		check(npu_runner_create(plan, NULL, &runs[i].runner));
	count = keep_running(&rotation, runs, depth, (uint32_t)number(argv[6]) ?: UINT32_MAX);
	summarise(runs, depth, count);
	for (uint32_t i = 0; i < depth; i++)
		npu_runner_destroy(runs[i].runner);
	npu_plan_destroy(plan);
	return 0;
}
