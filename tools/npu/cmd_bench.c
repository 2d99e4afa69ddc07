/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "command.h"
#include "job.h"
#include "measure.h"
#include "report.h"
#include "workload.h"

#define MAX_ITERATIONS 100000000
#define DEFAULT_WARMUP 3
/* Without --iterations: a second's worth of runs, within these bounds. */
#define DEFAULT_MS 1000
#define MIN_TIMED_RUNS 5
#define MAX_TIMED_RUNS 100000

enum {
	OPTION_WARMUP = 256,
	OPTION_RESET,
	OPTION_LAYERS,
	OPTION_PROFILE,
	OPTION_JSON
};

struct workload_time {
	uint64_t start_ns;
	uint64_t total_ns;
	uint64_t least_ns; /* of one call */
	uint64_t calls;
};

struct bench {
	struct job job;
	uint32_t iterations;
	uint32_t warmup;
	bool reset;
	bool layers;
	bool json;
	const char *profile_path;

	double load_ms;
	double first_run_ms;
	double *run_ms; /* sorted at the end */
	size_t runs;
	double total_ms;
	struct workload_time *workloads;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct bench *bench = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &bench->job;
		return 0;
	case 'n':
		bench->iterations = parse_count(state, "--iterations", arg, 1, MAX_ITERATIONS);
		return 0;
	case OPTION_WARMUP:
		bench->warmup = parse_count(state, "--warmup", arg, 0, MAX_ITERATIONS);
		return 0;
	case OPTION_RESET:
		bench->reset = true;
		return 0;
	case OPTION_LAYERS:
		bench->layers = true;
		return 0;
	case OPTION_PROFILE:
		bench->profile_path = arg;
		return 0;
	case ARGP_KEY_END:
		if (bench->layers && bench->profile_path)
			usage_error(state, "give --layers or --profile, not both");
		return 0;
	case OPTION_JSON:
		bench->json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp bench_argp = {
	.doc = "Times a model. Without -i the inputs are made up.",
	.parser = parse_option,
	.children = job_children,
	.options =
		(const struct argp_option[]){
			{ "iterations", 'n', "N", 0, "timed runs (as many as fill a second)" },
			{ "warmup", OPTION_WARMUP, "N", 0, "runs before those (3)" },
			{ "reset", OPTION_RESET, NULL, 0,
			  "reset recurrent state before each run, untimed" },
			{ "layers", OPTION_LAYERS, NULL, 0,
			  "also give each workload's mean time and GMAC/s" },
			{ "profile", OPTION_PROFILE, "FILE", 0,
			  "write the timed runs' timeline, for Perfetto" },
			{ "json", OPTION_JSON, NULL, 0, "print one JSON object" },
			{ 0 } },
};

static void on_event(void *user, const struct npu_event *event)
{
	struct workload_time *times = user;

	if (event->type == NPU_EVENT_WORKLOAD_START) {
		times[event->workload].start_ns = event->time_ns;
	} else if (event->type == NPU_EVENT_WORKLOAD_END) {
		struct workload_time *time = &times[event->workload];
		uint64_t ns = event->time_ns - time->start_ns;

		time->total_ns += ns;
		if (!time->calls++ || ns < time->least_ns)
			time->least_ns = ns;
	}
}

static int time_run(struct bench *bench, double *ms)
{
	struct npu_runner *runner = bench->job.inference.runner;
	uint64_t start;
	int err;

	if (bench->reset && check_npu(npu_runner_reset(runner)))
		return -1;
	start = now_ns();
	err = npu_runner_run(runner);
	*ms = ms_since(start);
	if (bench->first_run_ms == 0)
		bench->first_run_ms = *ms;
	return check_npu(err);
}

static int compare_times(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static int measure(struct bench *bench)
{
	struct inference *inference = &bench->job.inference;
	size_t most = bench->iterations ? bench->iterations : MAX_TIMED_RUNS;
	uint64_t start = now_ns();
	double ms;

	if (job_load(&bench->job))
		return -1;
	bench->load_ms = ms_since(start);
	if (job_assign_named(&bench->job) < 0 || job_read_files(&bench->job))
		return -1;
	start = now_ns();
	if (job_plan(&bench->job, &bench->job.sample))
		return -1;
	bench->load_ms += ms_since(start);
	if (job_fill_inputs(&bench->job))
		return -1;
	for (uint32_t i = 0; i < bench->warmup; i++)
		if (time_run(bench, &ms))
			return -1;

	if (job_start_profile(&bench->job, bench->profile_path))
		return -1;
	if (bench->layers) {
		bench->workloads = allocate(npu_plan_workload_count(inference->plan),
					    sizeof(*bench->workloads));
		npu_runner_observe(inference->runner, on_event, bench->workloads);
	}
	bench->run_ms = allocate(most, sizeof(*bench->run_ms));
	while (bench->runs < most && (bench->iterations || bench->runs < MIN_TIMED_RUNS ||
				      bench->total_ms < DEFAULT_MS)) {
		if (time_run(bench, &ms))
			return -1;
		bench->run_ms[bench->runs++] = ms;
		bench->total_ms += ms;
	}
	qsort(bench->run_ms, bench->runs, sizeof(*bench->run_ms), compare_times);
	return 0;
}

static double median_ms(const struct bench *bench)
{
	return (bench->run_ms[(bench->runs - 1) / 2] + bench->run_ms[bench->runs / 2]) / 2;
}

/* By nearest rank. */
static double p99_ms(const struct bench *bench)
{
	return bench->run_ms[(bench->runs * 99 - 1) / 100];
}

/* Per inference, in which a loop's workloads run many times. */
static double workload_ms(const struct bench *bench, size_t index)
{
	return (double)bench->workloads[index].total_ns / NS_PER_MS / (double)bench->runs;
}

static double workload_gmacs(const struct bench *bench, size_t index)
{
	const struct workload_time *time = &bench->workloads[index];
	double work = (double)workload_get(bench->job.inference.plan, index).multiply_adds;

	return time->total_ns ? work * (double)time->calls / (double)time->total_ns : 0;
}

static void print_json(const struct bench *bench)
{
	const struct npu_plan *plan = bench->job.inference.plan;
	struct json_object *root = json_new();

	json_add_real(root, "load_ms", bench->load_ms);
	json_add_real(root, "first_run_ms", bench->first_run_ms);
	json_add_real(root, "min_ms", bench->run_ms[0]);
	json_add_real(root, "median_ms", median_ms(bench));
	json_add_real(root, "mean_ms", bench->total_ms / (double)bench->runs);
	json_add_real(root, "p99_ms", p99_ms(bench));
	json_add_integer(root, "iterations", (int64_t)bench->runs);
	json_add_integer(root, "peak_memory_kib", peak_memory_kib());
	if (bench->layers) {
		struct json_object *workloads = json_add_array(root, "workloads");

		for (size_t i = 0; i < npu_plan_workload_count(plan); i++) {
			struct json_object *workload = workload_add_json(workloads, plan, i);

			json_add_real(workload, "mean_ms", workload_ms(bench, i));
			json_add_real(workload, "min_ms",
				      (double)bench->workloads[i].least_ns / NS_PER_MS);
			json_add_real(workload, "gmac_per_s", workload_gmacs(bench, i));
		}
	}
	json_print(root);
}

static void print_layers(const struct bench *bench)
{
	struct workload_table table = workload_table_start(bench->job.inference.plan);

	printf(" %10s %6s %8s\n", "mean us", "%", "GMAC/s");
	for (size_t i = 0; i < npu_plan_workload_count(table.plan); i++) {
		double ms = workload_ms(bench, i), gmacs = workload_gmacs(bench, i);

		workload_table_row(&table, i);
		printf(" %10.2f %6.1f", ms * 1000,
		       100 * ms * (double)bench->runs / bench->total_ms);
		if (gmacs > 0)
			printf(" %8.1f", gmacs);
		putchar('\n');
	}
	putchar('\n');
}

static void print_text(const struct bench *bench)
{
	if (bench->layers)
		print_layers(bench);
	printf("%zu runs: min %.4g ms, median %.4g ms, p99 %.4g ms\n", bench->runs,
	       bench->run_ms[0], median_ms(bench), p99_ms(bench));
	printf("load %.4g ms, first run %.4g ms, peak memory %.1f MiB\n", bench->load_ms,
	       bench->first_run_ms, (double)peak_memory_kib() / 1024);
}

int cmd_bench(int argc, char **argv)
{
	struct bench bench = { .warmup = DEFAULT_WARMUP };
	int err;

	argp_parse(&bench_argp, argc, argv, 0, NULL, &bench);
	err = measure(&bench);
	err |= job_finish_profile(&bench.job);
	if (!err) {
		if (bench.json)
			print_json(&bench);
		else
			print_text(&bench);
		inference_report_fallbacks(&bench.job.inference);
	}
	free(bench.run_ms);
	free(bench.workloads);
	job_close(&bench.job);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
