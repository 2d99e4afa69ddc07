// SPDX-License-Identifier: MIT
/* npu top: who uses the device, from the driver's entries in /proc/PID/fdinfo. */
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "command.h"
#include "json.h"
#include "report.h"
#include "text.h"

enum {
	OPTION_JSON = 256,
	OPTION_INTERVAL,
	OPTION_ITERATIONS,
};

static const char *const engines[] = { "npu", "gpu" };

#define ENGINES ARRAY_SIZE(engines)

struct settings {
	bool json;
	uint32_t interval_ms;
	uint32_t iterations; /* zero: until interrupted */
};

/* An open device file. Several processes and descriptors may share one. */
struct client {
	bool is_npu;
	uint64_t id;
	long pid;
	unsigned int uid; /* the real one, by which quotas and turns go */
	char command[64];
	char device[64];
	uint64_t busy_ns[ENGINES];
	uint64_t jobs[ENGINES];
	uint64_t buffer_bytes;
	uint64_t program_bytes;
	/* Since the sample before. */
	double busy_percent[ENGINES];
	double jobs_per_second[ENGINES];
};

struct sample {
	struct client *clients;
	size_t count;
	double seconds;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct settings *settings = state->input;

	switch (key) {
	case OPTION_JSON:
		settings->json = true;
		return 0;
	case OPTION_INTERVAL:
		settings->interval_ms = parse_count(state, "--interval", arg, 1, 3600 * 1000);
		return 0;
	case OPTION_ITERATIONS:
		settings->iterations = parse_count(state, "--iterations", arg, 1, UINT32_MAX);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp top_argp = {
	.doc = "Shows each client's share of the device's engines, and its memory. Only root sees other users' clients.",
	.parser = parse_option,
	.options =
		(const struct argp_option[]){
			{ "interval", OPTION_INTERVAL, "MS", 0, "time between reports (1000)" },
			{ "iterations", OPTION_ITERATIONS, "N", 0, "stop after N reports" },
			{ "json", OPTION_JSON, NULL, 0, "print a JSON object for each report" },
			{ 0 } },
};

/* A number with the units that DRM's usage statistics allow. */
static uint64_t parse_amount(const char *text)
{
	char *unit;
	uint64_t value = strtoull(text, &unit, 10);

	return strstr(unit, "MiB") ? value << 20 : strstr(unit, "KiB") ? value << 10 : value;
}

static bool is_engine_key(const char *key, const char *prefix, size_t engine)
{
	return !strncmp(key, prefix, strlen(prefix)) &&
	       !strcmp(key + strlen(prefix), engines[engine]);
}

static void take_field(struct client *client, const char *key, const char *value)
{
	if (!strcmp(key, "drm-driver"))
		client->is_npu = !strcmp(value, "npu");
	else if (!strcmp(key, "drm-client-id"))
		client->id = parse_amount(value);
	else if (!strcmp(key, "drm-pdev"))
		snprintf(client->device, sizeof(client->device), "%s", value);
	else if (!strcmp(key, "drm-total-memory"))
		client->buffer_bytes = parse_amount(value);
	else if (!strcmp(key, "npu-program-charged"))
		client->program_bytes = parse_amount(value);
	for (size_t i = 0; i < ENGINES; i++) {
		if (is_engine_key(key, "drm-engine-", i))
			client->busy_ns[i] = parse_amount(value);
		else if (is_engine_key(key, "npu-jobs-", i))
			client->jobs[i] = parse_amount(value);
	}
}

static void read_owner(struct client *client)
{
	char path[64], line[256];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%ld/status", client->pid);
	file = fopen(path, "re");
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		sscanf(line, "Name: %63[^\n]", client->command);
		if (!strncmp(line, "Uid:", strlen("Uid:")))
			client->uid = (unsigned int)parse_amount(line + strlen("Uid:"));
	}
	fclose(file);
}

/* The link is /proc/PID/fd/N. The process may end at any moment, and then has no client. */
static bool read_client(const char *link, struct client *client)
{
	char target[32] = "", path[64], line[256], key[64], value[64];
	FILE *file;

	if (readlink(link, target, sizeof(target) - 1) < 0 ||
	    (!strstr(target, "/dev/accel/") && !strstr(target, "/dev/dri/")))
		return false;
	*client = (struct client){ .pid = strtol(link + strlen("/proc/"), NULL, 10) };
	snprintf(path, sizeof(path), "/proc/%ld/fdinfo%s", client->pid, strrchr(link, '/'));
	file = fopen(path, "re");
	if (!file)
		return false;
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "%63[^:]: %63[^\n]", key, value) == 2)
			take_field(client, key, value);
	fclose(file);
	read_owner(client);
	return client->is_npu;
}

static const struct client *find_client(const struct sample *sample, const struct client *like)
{
	for (size_t i = 0; i < sample->count; i++)
		if (sample->clients[i].id == like->id &&
		    !strcmp(sample->clients[i].device, like->device))
			return &sample->clients[i];
	return NULL;
}

static struct sample take_sample(void)
{
	struct sample sample = { 0 };
	struct timespec now;
	struct client client;
	glob_t links = { 0 };

	glob("/proc/[0-9]*/fd/*", 0, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		if (!read_client(links.gl_pathv[i], &client) || find_client(&sample, &client))
			continue;
		sample.clients =
			must_have(reallocarray(sample.clients, sample.count + 1, sizeof(client)));
		sample.clients[sample.count++] = client;
	}
	globfree(&links);
	clock_gettime(CLOCK_MONOTONIC, &now);
	sample.seconds = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
	return sample;
}

static int compare_busiest_first(const void *a, const void *b)
{
	const struct client *first = a, *second = b;
	double lead = 0;

	for (size_t i = 0; i < ENGINES; i++)
		lead += first->busy_percent[i] - second->busy_percent[i];
	if (lead != 0)
		return lead > 0 ? -1 : 1;
	return (first->id > second->id) - (first->id < second->id);
}

static void work_out_rates(struct sample *now, const struct sample *before)
{
	static const struct client newborn;
	double seconds = now->seconds - before->seconds;

	for (size_t i = 0; i < now->count; i++) {
		struct client *client = &now->clients[i];
		const struct client *old = find_client(before, client) ?: &newborn;

		for (size_t k = 0; k < ENGINES; k++) {
			/* A job's time arrives when it ends, and may belong to earlier intervals.
			 */
			double percent =
				(double)(client->busy_ns[k] - old->busy_ns[k]) * 1e-7 / seconds;

			client->busy_percent[k] = percent < 100 ? percent : 100;
			client->jobs_per_second[k] =
				(double)(client->jobs[k] - old->jobs[k]) / seconds;
		}
	}
	if (now->count)
		qsort(now->clients, now->count, sizeof(*now->clients), compare_busiest_first);
}

static void print_table(const struct sample *sample)
{
	printf("%7s %6s %-12s", "PID", "UID", "DEVICE");
	for (size_t k = 0; k < ENGINES; k++)
		printf(" %5s%% %8s", engines[k], "JOBS/S");
	printf(" %11s %11s  COMMAND\n", "BUFFERS", "PROGRAMS");
	for (size_t i = 0; i < sample->count; i++) {
		const struct client *client = &sample->clients[i];

		printf("%7ld %6u %-12s", client->pid, client->uid, client->device);
		for (size_t k = 0; k < ENGINES; k++)
			printf(" %6.1f %8.1f", client->busy_percent[k], client->jobs_per_second[k]);
		printf(" %7.1f MiB %7.1f MiB  ", (double)client->buffer_bytes / (1 << 20),
		       (double)client->program_bytes / (1 << 20));
		text_print(stdout, client->command);
		putchar('\n');
	}
	if (!sample->count)
		puts("(no client has the device open)");
}

static void print_json(const struct sample *sample)
{
	struct json_object *root = json_new(), *clients = json_add_array(root, "clients");

	for (size_t i = 0; i < sample->count; i++) {
		const struct client *client = &sample->clients[i];
		struct json_object *object = json_add_object(clients, NULL), *list;

		json_add_integer(object, "id", (int64_t)client->id);
		json_add_integer(object, "pid", client->pid);
		json_add_integer(object, "uid", client->uid);
		json_add_text(object, "command", client->command);
		json_add_text(object, "device", client->device);
		json_add_integer(object, "buffer_bytes", (int64_t)client->buffer_bytes);
		json_add_integer(object, "program_bytes", (int64_t)client->program_bytes);
		list = json_add_object(object, "engines");
		for (size_t k = 0; k < ENGINES; k++) {
			struct json_object *engine = json_add_object(list, engines[k]);

			json_add_real(engine, "busy_percent", client->busy_percent[k]);
			json_add_real(engine, "jobs_per_second", client->jobs_per_second[k]);
			json_add_integer(engine, "busy_ns", (int64_t)client->busy_ns[k]);
			json_add_integer(engine, "jobs", (int64_t)client->jobs[k]);
		}
	}
	json_print(root);
}

int cmd_top(int argc, char **argv)
{
	struct settings settings = { .interval_ms = 1000 };
	struct sample before, now;

	argp_parse(&top_argp, argc, argv, 0, NULL, &settings);
	before = take_sample();
	for (uint32_t i = 0; !settings.iterations || i < settings.iterations; i++) {
		usleep(settings.interval_ms * 1000);
		now = take_sample();
		work_out_rates(&now, &before);
		if (!settings.json && !settings.iterations && isatty(STDOUT_FILENO))
			fputs("\033[H\033[2J", stdout);
		(settings.json ? print_json : print_table)(&now);
		free(before.clients);
		before = now;
		if (fflush(stdout))
			break;
	}
	free(before.clients);
	return EXIT_SUCCESS;
}
