// SPDX-License-Identifier: MIT
/* Carries out one guest's resets and unmaps, and watches its connection and its worker. */
#include "supervisor.h"

#include <linux/futex.h>
#include <npu/base.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device.h"
#include "layout.h"
#include "process.h"
#include "util/error.h"

_Static_assert(NPU_PROTO_LIFE_ENDED == FUTEX_OWNER_DIED, "the kernel ends the device's life");

#define LAST_MESSAGES 8
#define LAST_MESSAGE_MS 50

struct supervisor {
	struct device device;
	int guest_table;
	int signals;
	uint32_t reset_taken; /* the last request that was begun, or ignored */
	bool reset_is_ignored;
	uint32_t resets_to_ignore;
};

enum event {
	EVENT_DMA,
	EVENT_NOTE = EVENT_DMA + DMA_POLL_FDS,
	EVENT_CONNECTION,
	EVENT_DOORBELL,
	EVENT_SIGNAL,
	EVENT_COUNT,
};

/* Makes the header's life a robust futex of this process, which the kernel marks at any death. */
static void begin_life(struct device *device)
{
	static struct robust_list_head head;
	static struct robust_list entry = { .next = &head.list };

	head.list.next = &entry;
	head.futex_offset = (long)((uintptr_t)&device->header->life - (uintptr_t)&entry);
	if (syscall(SYS_set_robust_list, &head, sizeof(head)))
		device_log(device, "it will not learn at once if npud is killed: %s",
			   strerror(errno));
	store_shared(device->header->life, (uint32_t)getpid());
}

static void answer_reset(struct supervisor *supervisor, enum npu_proto_reset_status status)
{
	struct device *device = &supervisor->device;

	device->state->reset_done = supervisor->reset_taken;
	store_shared(device->header->stopped, status != NPU_PROTO_RESET_OK);
	store_shared(device->header->reset_status, status);
	store_shared(device->header->reset_done, supervisor->reset_taken);
	device_interrupt(device);
}

static int start_worker(struct supervisor *supervisor)
{
	struct device *device = &supervisor->device;
	int fds[WORKER_FD_END] = {
		[WORKER_FD_MEMORY] = device->bar,
		[WORKER_FD_GUEST_TABLE] = supervisor->guest_table,
	};
	int error = dma_prepare_worker(device->dma, fds + WORKER_FD_DMA);

	if (error)
		return error;
	for (int i = 0; i < NPU_PROTO_ENGINES; i++) {
		fds[WORKER_FD_DOORBELLS + i] = device->doorbells[NPU_PROTO_VECTOR_ENGINE(i)];
		fds[WORKER_FD_INTERRUPTS + i] = device->interrupts[NPU_PROTO_VECTOR_ENGINE(i)];
	}
	return worker_process_start(&device->worker, &device->config, fds);
}

static bool prepare_dma(struct device *device)
{
	const struct transport *transport = device->transport;
	const char *obstacle = transport->dma_obstacle ? transport->dma_obstacle(device) : NULL;

	if (obstacle) {
		device_log(device, "the device cannot start: %s", obstacle);
		return false;
	}
	if (dma_reset(device->dma, load_shared(device->header->space_table))) {
		device_log(device,
			   "the device cannot start: %s. QEMU must share the guest's RAM: "
			   "-object memory-backend-memfd,id=ram,size=SIZE,share=on "
			   "-machine memory-backend=ram",
			   npu_last_error());
		return false;
	}
	return true;
}

/* The answer follows when the new worker is ready. QEMU's messages are served meanwhile. */
static void take_reset_request(struct supervisor *supervisor)
{
	struct device *device = &supervisor->device;
	const uint32_t request = load_shared(device->header->reset_request);
	const bool is_starting = device->worker.notes >= 0 && !device->worker.is_ready;

	if (request == device->state->reset_done)
		return;
	/* Unmaps ring the same doorbell. */
	if (request == supervisor->reset_taken && (is_starting || supervisor->reset_is_ignored))
		return;
	supervisor->reset_taken = request;
	supervisor->reset_is_ignored = supervisor->resets_to_ignore;
	if (supervisor->reset_is_ignored) {
		supervisor->resets_to_ignore--;
		return;
	}
	device_halt(device);
	device_skip_unmaps(device);
	layout_describe(device->header, &device->config, device->config.has_heap);
	if (!prepare_dma(device)) {
		answer_reset(supervisor, NPU_PROTO_RESET_NO_DMA);
	} else if (start_worker(supervisor)) {
		device_log(device, "its worker did not start: %s", npu_last_error());
		device_halt(device);
	}
}

/* One at a time, and at most a ring of them, whatever count the guest has written. */
static void serve_unmaps(struct device *device)
{
	const uint32_t sent = load_shared(device->header->unmaps_sent);
	uint32_t done = device->state->unmaps_done;

	while (!dma_unmap_is_pending(device->dma)) {
		const volatile struct npu_proto_unmap *slots = device->header->unmaps;
		struct npu_proto_unmap request;

		done += device->unmap_begun;
		device->unmap_begun = done != sent && sent - done <= NPU_PROTO_UNMAP_SLOTS;
		if (!device->unmap_begun)
			break;
		request = slots[done % NPU_PROTO_UNMAP_SLOTS];
		dma_begin_unmap(device->dma, &request);
	}
	if (done == device->state->unmaps_done)
		return;
	device->state->unmaps_done = done;
	store_shared(device->header->unmaps_done, done);
	device_interrupt(device);
}

static void report_death(struct device *device)
{
	const bool was_ready = device->worker.is_ready;
	const int status = device_halt(device);
	const int cause = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;

	if (!was_ready) {
		device_log(device, "its worker did not start");
		return;
	}
	device_interrupt(device);
	if (!device->config.fault_injection)
		device_log(device, "its worker died: %s",
			   cause > 0 ? strsignal(cause) : "it exited");
}

/* Returns false for a note that the worker may not send. */
static bool obey_note(struct supervisor *supervisor, uint8_t note)
{
	struct device *device = &supervisor->device;

	if (!device->worker.is_ready) {
		if (note != NOTE_READY)
			return false;
		device->worker.is_ready = true;
		dma_worker_started(device->dma, device->worker.pid);
		answer_reset(supervisor, NPU_PROTO_RESET_OK);
		return true;
	}
	if (!device->config.fault_injection)
		return false;
	if (note == NOTE_IGNORE_RESET)
		supervisor->resets_to_ignore++;
	else if (note == NOTE_KILL_DEVICE)
		kill(getppid(), SIGKILL);
	else if (note == NOTE_RESTART)
		kill(getppid(), SIGUSR2);
	return true;
}

static void serve_worker(struct supervisor *supervisor, const struct pollfd *events)
{
	struct device *device = &supervisor->device;
	uint8_t notes[256];
	ssize_t count;
	int error;

	error = dma_handle(device->dma, events + EVENT_DMA);
	if (error) {
		if (error != -EPIPE)
			device_log(device, "its worker is stopped: %s", npu_last_error());
		report_death(device);
		return;
	}
	if (!events[EVENT_NOTE].revents)
		return;
	count = read(device->worker.notes, notes, sizeof(notes));
	if (count <= 0)
		report_death(device);
	for (ssize_t i = 0; i < count; i++) {
		if (!obey_note(supervisor, notes[i])) {
			report_death(device);
			return;
		}
	}
}

/* Returns the signal that ends the supervisor, or the error that ends the connection. */
static int serve(struct supervisor *supervisor)
{
	struct device *device = &supervisor->device;
	const int doorbell = device->doorbells[NPU_PROTO_VECTOR_CONTROL];
	const struct transport *transport = device->transport;
	int outcome = transport->serve(device); /* a predecessor may have left input */

	while (!outcome || outcome == SIGCHLD) {
		struct pollfd events[EVENT_COUNT] = {
			[EVENT_NOTE] = { .fd = device->worker.notes, .events = POLLIN },
			[EVENT_CONNECTION] = { .fd = device->connection, .events = POLLIN },
			[EVENT_DOORBELL] = { .fd = doorbell, .events = POLLIN },
			[EVENT_SIGNAL] = { .fd = supervisor->signals, .events = POLLIN },
		};

		dma_poll_fds(device->dma, events + EVENT_DMA);
		if (poll(events, EVENT_COUNT, transport->tick ? TRANSPORT_TICK_MS : -1) < 0)
			continue;
		if (transport->tick)
			transport->tick(device);
		/* First, as what follows may replace the worker. */
		serve_worker(supervisor, events);
		outcome = events[EVENT_CONNECTION].revents ? transport->serve(device) : 0;
		if (outcome)
			break;
		if (events[EVENT_DOORBELL].revents) {
			eventfd_read(doorbell, &(eventfd_t){ 0 });
			take_reset_request(supervisor);
		}
		if (events[EVENT_DOORBELL].revents || device->unmap_begun)
			serve_unmaps(device);
		if (events[EVENT_SIGNAL].revents)
			outcome = take_signal(supervisor->signals);
	}
	return outcome;
}

/* A doorbell may have been on its way. Whoever closes the connection must find none unread. */
static void answer_last_messages(struct device *device)
{
	struct pollfd input = { .fd = device->connection, .events = POLLIN };

	for (int i = 0; i < LAST_MESSAGES && poll(&input, 1, LAST_MESSAGE_MS) > 0; i++)
		if (device->transport->serve(device))
			break;
}

/* Takes the result of serve(), or an error from before it. */
static int finish(struct device *device, int outcome)
{
	const bool guest_waits = outcome > 0 && device->is_packed;
	const bool has_successor = guest_waits && (outcome == SIGUSR1 || outcome == SIGUSR2);

	if (outcome < 0 && outcome != -EPIPE)
		device_log(device, "%s", npu_last_error());
	if (device->dma) {
		device_halt(device);
		store_shared(device->header->life, has_successor ? 0 : NPU_PROTO_LIFE_ENDED);
		if (!has_successor)
			device_interrupt(device);
	}
	if (guest_waits && !has_successor)
		answer_last_messages(device);
	if (!guest_waits) {
		parcel_hang_up(device->parcel.holder);
		message_hang_up(device->connection);
		parcel_empty(&device->parcel);
	}
	device_close(device);
	return guest_waits ? EXIT_GUEST_WAITS : EXIT_SUCCESS;
}

static void init(struct supervisor *supervisor, int guest_table)
{
	prctl(PR_SET_NAME, "npud-supervisor");
	*supervisor = (struct supervisor){ .guest_table = guest_table, .signals = catch_signals() };
}

int supervise_new_guest(const struct config *config, int guest_table, enum transport_kind transport,
			int connection, struct parcel parcel)
{
	struct supervisor supervisor;
	struct device *device = &supervisor.device;
	int error;

	init(&supervisor, guest_table);
	error = device_create(device, config, transport, connection, parcel);
	if (error)
		return finish(device, error);
	begin_life(device);
	return finish(device, serve(&supervisor));
}

int supervise_saved_guest(const struct config *config, int guest_table, int parcel_holder)
{
	struct supervisor supervisor;
	struct device *device = &supervisor.device;
	int error;

	init(&supervisor, guest_table);
	error = device_take_over(device, config, parcel_holder);
	if (error)
		return finish(device, error);
	begin_life(device);
	device_interrupt(device);
	/* The predecessor may have taken a doorbell, and not answered it. */
	eventfd_write(device->doorbells[NPU_PROTO_VECTOR_CONTROL], 1);
	return finish(device, serve(&supervisor));
}
