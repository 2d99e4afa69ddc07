// SPDX-License-Identifier: MIT
/* A benchmark of what the driver adds to the transport, and of what a priority is worth. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/client.h"

#define ROUND_TRIPS 3000
#define FLOODS 20
#define FLOOD_CLIENTS 4
#define FLOOD_JOBS_EACH 12
#define FLOOD_JOB_US 5000

struct flood {
	struct queue queues[FLOOD_CLIENTS];
	uint32_t programs[FLOOD_CLIENTS];
};

static int compare(const void *a, const void *b)
{
	const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;

	return (first > second) - (first < second);
}

static double median_us(int64_t *times)
{
	const size_t middle = ROUND_TRIPS / 2;

	qsort(times, ROUND_TRIPS, sizeof(*times), compare);
	return (double)times[middle] / 1000;
}

static void time_round_trips(struct queue queue)
{
	static int64_t bare[ROUND_TRIPS], job[ROUND_TRIPS];
	const int ping = open_path(DEBUGFS "npu_ping", O_WRONLY);
	double bare_us, job_us;

	for (int i = 0; i < ROUND_TRIPS; i++) {
		const int64_t start = now_ns();
		int64_t middle;

		must(write(ping, "", 1) == 1);
		middle = now_ns();
		must(!try_wait(queue, .seqno = submit(queue), .deadline_ns = INT64_MAX));
		job[i] = now_ns() - middle;
		bare[i] = middle - start;
	}
	bare_us = median_us(bare);
	job_us = median_us(job);
	printf("Medians of %d interleaved round trips:\n", ROUND_TRIPS);
	printf("  doorbell and interrupt   %8.1f us\n", bare_us);
	printf("  empty job                %8.1f us, %.2f times as long (target: 3)\n", job_us,
	       job_us / bare_us);
}

static struct flood create_flood(void)
{
	struct flood flood;

	for (int i = 0; i < FLOOD_CLIENTS; i++) {
		flood.queues[i] = new_client();
		flood.programs[i] = load(flood.queues[i], .delay_us = FLOOD_JOB_US);
	}
	return flood;
}

/* Fills the queues, submits one job, and counts those that ended while it waited. */
static unsigned int jobs_ahead_in_flood(const struct flood *flood, struct queue queue,
					uint32_t program)
{
	uint64_t seqnos[FLOOD_JOBS_EACH][FLOOD_CLIENTS], seqno, queued_ns, started_ns;
	unsigned int ahead = 0;

	for (int job = 0; job < FLOOD_JOBS_EACH; job++)
		for (int i = 0; i < FLOOD_CLIENTS; i++)
			seqnos[job][i] = submit(flood->queues[i], .program = flood->programs[i]);
	seqno = submit(queue, .program = program);
	queued_ns = now_ns();
	started_ns = wait_for(queue, seqno).start_ns;
	must(started_ns);

	for (int job = 0; job < FLOOD_JOBS_EACH; job++) {
		for (int i = 0; i < FLOOD_CLIENTS; i++) {
			const uint64_t end_ns = wait_for(flood->queues[i], seqnos[job][i]).end_ns;

			must(end_ns);
			ahead += end_ns > queued_ns && end_ns <= started_ns;
		}
	}
	return ahead;
}

static unsigned int most_jobs_ahead(const struct flood *flood, struct queue queue)
{
	const uint32_t program = load(queue);
	unsigned int most = 0;

	for (int i = 0; i < FLOODS; i++) {
		const unsigned int ahead = jobs_ahead_in_flood(flood, queue, program);

		if (ahead > most)
			most = ahead;
	}
	return most;
}

int main(void)
{
	const struct queue normal = new_client();
	const struct queue high = create_queue(normal.fd, DRM_NPU_PRIORITY_HIGH);
	const struct flood flood = create_flood();

	printf("Emulated: these are the times of QEMU and npud, not of any hardware.\n");
	time_round_trips(normal);
	printf("Most jobs that ran first, in %d floods of %d jobs from %d other clients:\n", FLOODS,
	       FLOOD_CLIENTS * FLOOD_JOBS_EACH, FLOOD_CLIENTS);
	printf("  normal priority          %8u\n", most_jobs_ahead(&flood, normal));
	printf("  high priority            %8u\n", most_jobs_ahead(&flood, high));
	return 0;
}
