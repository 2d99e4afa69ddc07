// SPDX-License-Identifier: MIT
#include "summary.h"

#include <drm/npu_accel.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "chrome.h"
#include "text.h"

struct queue {
	struct key key;
	struct event first;
	uint64_t jobs;
	uint64_t wait_ns;
	uint64_t longest_wait_ns;
	uint64_t device_ns;
};

struct ranking {
	const struct unit **units;
	size_t count;
};

const char *engine_name(uint32_t engine)
{
	return engine == DRM_NPU_ENGINE_NPU ? "npu" :
	       engine == DRM_NPU_ENGINE_GPU ? "gpu" :
					      "other";
}

void summary_add_inference(struct summary *summary, const struct event *start,
			   const uint64_t ns[PHASES])
{
	summary->inferences++;
	for (int phase = 0; phase < PHASES; phase++)
		summary->ns[phase] += ns[phase];
	if (ns[PHASE_TOTAL] >= summary->slowest_ns[PHASE_TOTAL]) {
		memcpy(summary->slowest_ns, ns, sizeof(summary->slowest_ns));
		summary->slowest = *start;
	}
}

void summary_add_job(struct summary *summary, const struct event *submit, const uint64_t ns[PHASES])
{
	struct queue *queue = map_get(&summary->queues, KEY(submit->fence.context), sizeof(*queue));

	summary->jobs++;
	if (!queue->jobs++)
		queue->first = *submit;
	queue->wait_ns += ns[PHASE_QUEUE];
	queue->longest_wait_ns = MAX(queue->longest_wait_ns, ns[PHASE_QUEUE]);
	queue->device_ns += ns[PHASE_DEVICE];
}

void summary_add_run(struct unit *unit, uint64_t ns)
{
	unit->runs++;
	unit->total_ns += ns;
	unit->longest_ns = MAX(unit->longest_ns, ns);
}

static double mean_us(uint64_t ns, uint64_t count)
{
	return (double)ns / 1e3 / (double)count;
}

static double share(const struct summary *summary, uint64_t ns)
{
	return 100.0 * (double)ns / (double)MAX(summary->ns[PHASE_TOTAL], 1);
}

static void print_phases(const struct summary *summary, FILE *out)
{
	static const char *const names[PHASES] = { "library", "queue", "device", "completion",
						   "total" };

	fprintf(out, "\n%-10s %6s %11s %11s\n", "time in", "share", "mean us", "slowest us");
	for (int phase = 0; phase < PHASES; phase++)
		if (summary->ns[phase])
			fprintf(out, "%-10s %5.1f%% %11.1f %11.1f\n", names[phase],
				share(summary, summary->ns[phase]),
				mean_us(summary->ns[phase], summary->inferences),
				mean_us(summary->slowest_ns[phase], 1));
	fprintf(out, "The slowest inference is " GUID ", of process %u.\n",
		(uint64_t)summary->slowest.guid, summary->slowest.pid);
}

static void rank_unit(void *item, void *user)
{
	const struct unit *unit = item;
	struct ranking *ranking = user;

	if (unit->runs)
		list_append(ranking->units, ranking->count, unit);
}

static int slowest_first(const void *left, const void *right)
{
	const struct unit *const *a = left, *const *b = right;

	return ((*a)->total_ns < (*b)->total_ns) - ((*a)->total_ns > (*b)->total_ns);
}

static void print_column(FILE *out, int width, const char *text)
{
	char *printable = text_printable(text);

	fprintf(out, "  %-*s", width, printable);
	free(printable);
}

static void print_layers(const struct summary *summary, const struct names *names, size_t top,
			 FILE *out)
{
	struct ranking ranking = { 0 };
	int width = sizeof("operators") - 1;

	map_visit(&names->units, rank_unit, &ranking);
	if (!ranking.count)
		return;
	qsort(ranking.units, ranking.count, sizeof(*ranking.units), slowest_first);
	top = MIN(top, ranking.count);
	for (size_t i = 0; i < top; i++)
		width = MAX(width, (int)strlen(ranking.units[i]->operators));

	fprintf(out, "\nSlowest layers:\n%6s %11s %11s %7s  %-7s  %-*s  %s\n", "share", "mean us",
		"longest us", "pid", "on", width, "operators", "first layer");
	for (size_t i = 0; i < top; i++) {
		const struct unit *unit = ranking.units[i];

		fprintf(out, "%5.1f%% %11.1f %11.1f %7u", share(summary, unit->total_ns),
			mean_us(unit->total_ns, unit->runs), mean_us(unit->longest_ns, 1),
			unit->pid);
		print_column(out, 7, unit->place);
		print_column(out, width, unit->operators);
		print_column(out, 0, shorten_name(unit->first_layer).text);
		fputc('\n', out);
	}
	free(ranking.units);
}

static void print_queue(void *item, void *out)
{
	const struct queue *queue = item;

	fprintf(out, "%7u %7" PRIu64 " %13.1f %16.1f %15.1f  %-6s", queue->first.pid, queue->jobs,
		mean_us(queue->wait_ns, queue->jobs), mean_us(queue->longest_wait_ns, 1),
		mean_us(queue->device_ns, queue->jobs), engine_name(queue->first.engine));
	print_column(out, 0, queue->first.comm);
	fputc('\n', out);
}

static void print_count(FILE *out, const char *what, uint64_t count)
{
	if (count)
		fprintf(out, ", %s: %" PRIu64, what, count);
}

void summary_print(const struct summary *summary, const struct names *names, size_t top, FILE *out)
{
	fprintf(out, "Inferences: %" PRIu64 ", jobs: %" PRIu64, summary->inferences, summary->jobs);
	print_count(out, "paused", summary->paused);
	print_count(out, "failed", summary->failed);
	print_count(out, "unfinished", summary->unfinished);
	print_count(out, "device resets", summary->resets);
	print_count(out, "moved to the CPU", summary->fallbacks);
	fprintf(out, ", lost events: %" PRIu64 "\n", summary->lost);
	if (summary->inferences) {
		print_phases(summary, out);
		print_layers(summary, names, top, out);
	}
	if (summary->jobs) {
		fprintf(out, "\nQueues:\n%7s %7s %13s %16s %15s  %-6s  %s\n", "pid", "jobs",
			"mean wait us", "longest wait us", "mean device us", "engine", "thread");
		map_visit(&summary->queues, print_queue, out);
	}
}

void summary_free(struct summary *summary)
{
	map_free(&summary->queues, free);
}
