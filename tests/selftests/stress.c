// SPDX-License-Identifier: MIT
/* Clients check every result while they, their buffers, the device and its driver are taken away.
 */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "lib/jobs.h"
#include "lib/sharing.h"

#define CLIENTS 16
#define USERS 4
#define BATCH 16
#define SLICE 16

/* A client is killed at each step. A long run has longer steps, not more of them. */
#define MIN_JOBS_PER_STEP 250
#define MAX_STEPS 1000

static struct {
	atomic_long right, unplugged, lost_states, closed_buffers;
	atomic_bool over;
} * totals;

static int engines;

enum {
	LEFT,
	RIGHT,
	SUM,
	BUFFERS
};

struct client {
	struct queue queue;
	uint32_t add, count, state;
	uint8_t counted;
	int64_t deadline_ns;
	/* Each has a slice for every job of a batch. */
	struct buffer buffers[BUFFERS];
};

static bool one_in(long chances)
{
	return random() % chances == 0;
}

/* Any call can meet an unbind, and nothing else may go wrong. */
static bool is_plugged(int error)
{
	errno = -error;
	must(!error || error == -ENODEV);
	return !error;
}

static bool map_buffer(int fd, uint64_t offset, struct buffer *buffer)
{
	void *data = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	if (data == MAP_FAILED)
		return is_plugged(-errno);
	buffer->data = data;
	return true;
}

static bool add_buffer(int fd, struct buffer *buffer)
{
	struct drm_npu_bo_create create = { .size = PAGE };
	struct drm_npu_bo_mmap_offset where = {};

	if (one_in(4)) {
		const int dma_buf = create_udmabuf(PAGE, 0);
		const bool added = is_plugged(try_import(fd, dma_buf, &buffer->handle)) &&
				   map_buffer(dma_buf, 0, buffer);

		close(dma_buf);
		return added;
	}
	if (!is_plugged(try_ioctl(fd, DRM_IOCTL_NPU_BO_CREATE, &create)))
		return false;
	buffer->handle = where.handle = create.handle;
	if (!is_plugged(try_ioctl(fd, DRM_IOCTL_NPU_BO_MMAP_OFFSET, &where)) ||
	    !map_buffer(fd, where.offset, buffer))
		return false;
	must(is_filled((struct buffer){ .size = BATCH * SLICE, .data = buffer->data }, 0));
	return true;
}

static void unmap_buffer(struct buffer *buffer)
{
	if (buffer->data)
		munmap(buffer->data, PAGE);
	buffer->data = NULL;
}

static bool replace_buffer(int fd, struct buffer *buffer)
{
	unmap_buffer(buffer);
	totals->closed_buffers++;
	return is_plugged(try_gem_close(fd, buffer->handle)) && add_buffer(fd, buffer);
}

static bool add_program(struct queue queue, enum npu_test_operation operation, uint32_t *handle)
{
	struct drm_npu_program_load args = { queue.context,
					     BYTES_OF(PROGRAM(.operation = operation)) };
	const int error = try_ioctl(queue.fd, DRM_IOCTL_NPU_PROGRAM_LOAD, &args);

	*handle = args.program;
	return is_plugged(error);
}

static bool connect_client(struct client *client)
{
	struct drm_npu_context_create context = { .engine = random() % engines };
	int fd;

	wait_until((fd = try_open_device()) >= 0);
	if (!is_plugged(try_ioctl(fd, DRM_IOCTL_NPU_CONTEXT_CREATE, &context)))
		return false;
	client->queue = (struct queue){ fd, context.context };
	for (size_t i = 0; i < BUFFERS; i++)
		if (!add_buffer(fd, &client->buffers[i]))
			return false;
	return add_program(client->queue, NPU_TEST_ADD, &client->add) &&
	       add_program(client->queue, NPU_TEST_COUNT, &client->count) &&
	       add_program(client->queue, NPU_TEST_NOTHING, &client->state);
}

/* Returns the job's status, or the error of the wait. */
static int wait_for_status(const struct client *client, const struct drm_npu_submit *job)
{
	struct drm_npu_wait args = { client->queue.context, .seqno = job->seqno,
				     .deadline_ns = client->deadline_ns };
	int error;

	if (job->flags & DRM_NPU_SUBMIT_FENCE_FD_OUT) {
		error = finish_fence(job->out_fence_fd);
		close(job->out_fence_fd);
		return error;
	}
	error = try_ioctl(client->queue.fd, DRM_IOCTL_NPU_WAIT, &args);
	return error ? error : args.status;
}

static bool submit_slice(const struct client *client, size_t at, uint8_t sum[SLICE],
			 struct drm_npu_submit *job)
{
	const struct buffer *buffers = client->buffers;

	*job = (struct drm_npu_submit){
		.context = client->queue.context,
		.program = client->add,
		.flags = one_in(16) ? DRM_NPU_SUBMIT_FENCE_FD_OUT : 0,
		.ranges = RANGES({ buffers[LEFT].handle, DRM_NPU_RANGE_READ, at, SLICE },
				 { buffers[RIGHT].handle, DRM_NPU_RANGE_READ, at, SLICE },
				 { buffers[SUM].handle, DRM_NPU_RANGE_WRITE, at, SLICE }),
	};
	for (size_t i = 0; i < SLICE; i++) {
		const long bits = random();

		buffers[LEFT].data[at + i] = (uint8_t)bits;
		buffers[RIGHT].data[at + i] = (uint8_t)(bits >> 8);
		sum[i] = (uint8_t)(bits + (bits >> 8));
	}
	return is_plugged(try_ioctl(client->queue.fd, DRM_IOCTL_NPU_SUBMIT, job));
}

static bool run_batch(struct client *client)
{
	const size_t wanted = 1 + random() % BATCH;
	const int fd = client->queue.fd;
	struct drm_npu_submit jobs[BATCH];
	uint8_t sums[BATCH][SLICE];
	size_t count = 0;
	bool plugged;

	while (count < wanted && submit_slice(client, count * SLICE, sums[count], &jobs[count]))
		count++;
	plugged = count == wanted;
	/* An operand goes while the jobs still need it. */
	if (plugged && one_in(12))
		plugged = replace_buffer(fd, &client->buffers[random() % SUM]);

	/* The last comes first, so that the client sleeps only once. */
	while (count--) {
		if (is_plugged(wait_for_status(client, &jobs[count]))) {
			must(!memcmp(client->buffers[SUM].data + count * SLICE, sums[count],
				     SLICE));
			totals->right++;
		} else {
			totals->unplugged++;
		}
	}
	return plugged && (!one_in(24) || replace_buffer(fd, &client->buffers[SUM]));
}

/* State has the right count, or is reported lost. */
static bool check_state(struct client *client)
{
	const struct buffer *sum = &client->buffers[SUM];
	struct drm_npu_submit job = {
		.context = client->queue.context,
		.program = client->count,
		.state = client->state,
		.ranges = RANGES({ sum->handle, DRM_NPU_RANGE_WRITE, 0, 1 }),
	};
	int error = try_ioctl(client->queue.fd, DRM_IOCTL_NPU_SUBMIT, &job);

	if (!error)
		error = wait_for_status(client, &job);
	if (error == -ENODATA) {
		totals->lost_states++;
		client->counted = 0;
		return is_plugged(try_unload(client->queue, .program = client->state)) &&
		       add_program(client->queue, NPU_TEST_NOTHING, &client->state);
	}
	if (!is_plugged(error))
		return false;
	must(sum->data[0] == ++client->counted);
	totals->right++;
	return true;
}

static uid_t user_id(long number)
{
	return NOBODY - number;
}

static pid_t start_client(void)
{
	const unsigned int seed = random();
	const pid_t child = fork();

	must(child >= 0);
	if (child)
		return child;

	srandom(seed);
	must(!setreuid(user_id(random() % USERS), 0));
	while (!totals->over) {
		const int first_fd = next_descriptor();
		struct client client = {};
		bool plugged = connect_client(&client);

		while (plugged && !totals->over) {
			client.deadline_ns = patient_deadline();
			plugged = one_in(8) ? check_state(&client) : run_batch(&client);
		}
		for (size_t i = 0; i < BUFFERS; i++)
			unmap_buffer(&client.buffers[i]);
		closefrom(first_fd);
	}
	_exit(0);
}

static void replace_client(pid_t *client)
{
	int status;

	must(!kill(*client, SIGKILL) && waitpid(*client, &status, 0) == *client);
	must(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	*client = start_client();
}

static void kill_worker(struct queue queue)
{
	const uint32_t resets = device_info(queue.fd).reset_count;

	must(!run(queue, .program = load(queue, .fault = NPU_TEST_FAULT_KILL_WORKER,
					 .fault_argument = random() % 5000)));
	wait_until(device_info(queue.fd).reset_count > resets);
}

static void freeze_worker(struct queue queue)
{
	must(!run(queue, .program = load(queue, .fault = NPU_TEST_FAULT_FREEZE,
					 .fault_argument = random() % SHORT_MS)));
}

static void restart_npud(struct queue queue)
{
	const struct buffer buffer = create_buffer(queue.fd, PAGE, 1);

	must(finish(queue, submit_once(queue, buffer, NPU_TEST_FAULT_RESTART)) == -EIO);
	must(buffer.data[0] <= 2);
	destroy_buffer(queue.fd, buffer);
}

static void rebind_driver(struct queue queue)
{
	rebind();
	must(try_submit(queue) == -ENODEV);
}

/* No two come at the same step, so no job is interrupted often enough to be given up. */
static struct disturbance {
	const char *name;
	void (*strike)(struct queue queue);
	long first_step, period, count;
} disturbances[] = {
	{ .name = "worker kills", .strike = kill_worker, .first_step = 0, .period = 8 },
	{ .name = "freezes", .strike = freeze_worker, .first_step = 2, .period = 8 },
	{ .name = "npud restarts", .strike = restart_npud, .first_step = 3, .period = 20 },
	{ .name = "unbinds", .strike = rebind_driver, .first_step = 5, .period = 20 },
};

static void disturb(long step)
{
	for (size_t i = 0; i < COUNT_OF(disturbances); i++) {
		struct disturbance *it = &disturbances[i];
		struct queue queue;

		if (step % it->period != it->first_step)
			continue;
		queue = new_client();
		it->strike(queue);
		it->count++;
		close(queue.fd);
	}
}

static void wait_for_jobs(long count)
{
	/* No client ends by itself, except by failing. */
	for (long seen = totals->right; seen < count; seen = totals->right) {
		usleep(50000);
		wait_until(totals->right > seen);
		must(!waitpid(-1, NULL, WNOHANG));
	}
}

static void end_clients(const pid_t *clients)
{
	int status;

	totals->over = true;
	for (int i = 0; i < CLIENTS; i++) {
		wait_until(waitpid(clients[i], &status, WNOHANG) == clients[i]);
		must(!status);
	}
	wait_for_no_leak();
	for (int i = 0; i < USERS; i++) {
		const int fd = open_device_as(user_id(i));

		wait_until(!memory_info(fd).user_heap_charged &&
			   !memory_info(fd).user_program_charged);
	}
}

int main(int argc, char **argv)
{
	const long jobs = argc > 1 ? strtol(argv[1], NULL, 10) : 100000;
	const long jobs_per_step = MAX(MIN_JOBS_PER_STEP, jobs / MAX_STEPS);
	const long steps = jobs / jobs_per_step;
	const int fd = open_device();
	pid_t clients[CLIENTS];

	must(jobs > 0);
	engines = __builtin_popcount(device_info(fd).engine_mask);
	close(fd);
	totals = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(totals != MAP_FAILED);
	setlinebuf(stdout);
	restore_parameters();
	for (int i = 0; i < CLIENTS; i++)
		clients[i] = start_client();

	for (long step = 0; step < steps; step++) {
		wait_for_jobs(MAX(step * jobs_per_step, totals->right + jobs_per_step / 2));
		replace_client(&clients[random() % CLIENTS]);
		disturb(step);
		if (step % 100 == 99)
			printf("%ld jobs so far\n", (long)totals->right);
	}
	wait_for_jobs(MAX(jobs, totals->right + jobs_per_step / 2));
	end_clients(clients);

	printf("%d clients: %ld jobs right, %ld ended by an unbind, none wrong or stuck\n", CLIENTS,
	       (long)totals->right, (long)totals->unplugged);
	printf("%ld buffers closed, %ld states lost, %ld client kills",
	       (long)totals->closed_buffers, (long)totals->lost_states, steps);
	for (size_t i = 0; i < COUNT_OF(disturbances); i++)
		printf(", %ld %s", disturbances[i].count, disturbances[i].name);
	printf("\n");
	return 0;
}
