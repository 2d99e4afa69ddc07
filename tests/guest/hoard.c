// SPDX-License-Identifier: MIT
/*
 * hoard PLANS MIB takes that much in buffers, or as much as it is given, through several plans,
 * each of which opens the device anew. It writes to them on SIGUSR1, and ends on SIGTERM. It prints
 * a JSON line when it holds them, and when it has written.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "rotation.h"

#define MAX_PLANS 8
#define MAX_BUFFERS 1024
#define PIECES 16

static struct npu_buffer *buffers[MAX_BUFFERS];
static size_t buffer_count;

/* Returns the bytes taken. Each plan is asked for ever smaller pieces, until it gives no page. */
static size_t take(struct npu_plan *plan, size_t wanted)
{
	size_t taken = 0;

	for (size_t piece = wanted / PIECES; piece >= (size_t)getpagesize(); piece /= 2)
		while (taken + piece <= wanted && buffer_count < MAX_BUFFERS &&
		       !npu_buffer_create(plan, piece, &buffers[buffer_count])) {
			buffer_count++;
			taken += piece;
		}
	return taken;
}

static void touch(struct npu_buffer *buffer)
{
	char *data = npu_buffer_data(buffer);

	for (size_t at = 0; at < npu_buffer_bytes(buffer); at += (size_t)getpagesize())
		data[at] = 1;
}

int main(int argc, char **argv)
{
	const struct rotation tiny = { .rows = 1, .width = 16 };
	long plan_count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	struct npu_plan *plans[MAX_PLANS];
	size_t wanted, held = 0;
	sigset_t signals;

	if (plan_count < 1 || plan_count > MAX_PLANS)
		errx(2, "usage: hoard PLANS MIB");
	wanted = strtoul(argv[2], NULL, 10) << 20;
	setlinebuf(stdout);
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (long i = 0; i < plan_count; i++)
		plans[i] = rotation_plan(&tiny, NPU_PLAN_STRICT);
	for (long i = 0; i < plan_count; i++)
		held += take(plans[i], wanted - held);
	printf("{\"held\": %zu}\n", held);
	while (sigwaitinfo(&signals, NULL) == SIGUSR1) {
		for (size_t i = 0; i < buffer_count; i++)
			touch(buffers[i]);
		printf("{\"touched\": %zu}\n", held);
	}
	return 0;
}
