// SPDX-License-Identifier: MIT
#include "device.h"

#include <err.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "layout.h"
#include "util/error.h"

#define LOG_LINES_PER_MINUTE 10

/* A parcel's contents. The first two are the same in every format. */
enum parcel_fd {
	PARCEL_BAR,
	PARCEL_INTERRUPTS, /* the control interrupt comes first */
	PARCEL_DOORBELLS = PARCEL_INTERRUPTS + NPU_PROTO_VECTORS,
	PARCEL_CONNECTION = PARCEL_DOORBELLS + NPU_PROTO_VECTORS,
	PARCEL_STATE,
	PARCEL_DMA, /* and all that follow */
};

_Static_assert(PARCEL_DMA + DMA_MAX_SAVED_FDS < MESSAGE_MAX_FDS, "a parcel is one message");

static const struct parcel_label our_label = {
	.format = DEVICE_PARCEL_FORMAT,
	.protocol = NPU_PROTO_VERSION,
	.state_size = sizeof(struct device_state),
	.life_offset = offsetof(struct npu_proto_header, life),
};

static const struct transport *const transports[TRANSPORT_COUNT] = {
	[TRANSPORT_IVSHMEM] = &ivshmem_transport,
	[TRANSPORT_VFIO_USER] = &vfio_user_transport,
};

void device_log(struct device *device, const char *format, ...)
{
	time_t minute = time(NULL) / 60;
	char text[ERROR_MAX];
	va_list arguments;

	if (minute != device->log_minute) {
		device->log_minute = minute;
		device->log_lines = 0;
	}
	if (device->log_lines == LOG_LINES_PER_MINUTE)
		return;
	device->log_lines++;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (device->state)
		warnx("guest %d: %s", device->state->pid, text);
	else
		warnx("a guest: %s", text);
}

/* Where the device keeps one of those before PARCEL_DMA. */
static int *descriptor(struct device *device, int place)
{
	if (place == PARCEL_BAR)
		return &device->bar;
	if (place < PARCEL_DOORBELLS)
		return &device->interrupts[place - PARCEL_INTERRUPTS];
	if (place < PARCEL_CONNECTION)
		return &device->doorbells[place - PARCEL_DOORBELLS];
	return place == PARCEL_CONNECTION ? &device->connection : &device->state_file;
}

void device_pack(struct device *device)
{
	struct message_fds contents;
	int error;

	for (int i = 0; i < PARCEL_DMA; i++)
		contents.fds[i] = *descriptor(device, i);
	contents.count = PARCEL_DMA + dma_saved_fds(device->dma, contents.fds + PARCEL_DMA);
	error = parcel_pack(&device->parcel, &our_label, &contents);
	device->is_packed = !error;
	if (error)
		device_log(device, "its device will not survive a restart: %s", strerror(-error));
}

static void init(struct device *device, const struct config *config, struct parcel parcel)
{
	*device = (struct device){ .config = *config, .parcel = parcel, .worker.notes = -1 };
	for (int i = 0; i < PARCEL_DMA; i++)
		*descriptor(device, i) = -1;
}

static void set_transport(struct device *device, enum transport_kind kind)
{
	device->transport = transports[kind];
	device->config.has_heap = device->transport->has_heap;
}

int device_new_eventfd(void)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	return fd < 0 ? fail(-errno, "eventfd: %m") : fd;
}

/* Nobody can take its pages from under a mapping. */
static int create_file(const char *name, uint64_t size, int *fd)
{
	*fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (*fd < 0 || ftruncate(*fd, (off_t)size) ||
	    fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return fail(-errno, "cannot create its memory: %m");
	return 0;
}

static void *map_file(int fd, size_t size)
{
	void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (address != MAP_FAILED)
		return address;
	error_set("cannot map its memory: %m");
	return NULL;
}

static int map_files(struct device *device)
{
	device->state = map_file(device->state_file, sizeof(*device->state));
	device->header = map_file(device->bar, NPU_PCI_FRONT_SIZE);
	return device->state && device->header ? 0 : -ENOMEM;
}

static void describe(struct device *device)
{
	layout_describe(device->header, &device->config, device->config.has_heap);
	store_shared(device->header->reset_done, device->state->reset_done);
	store_shared(device->header->unmaps_done, device->state->unmaps_done);
}

static int create_dma(struct device *device, const int *saved_fds, size_t saved_count)
{
	const struct dma_options options = {
		.config = &device->config,
		.bar = device->bar,
		.has_heap = device->config.has_heap,
		.guest = device->state->pid,
		.saved_fds = saved_fds,
		.saved_count = saved_count,
	};

	return dma_create(&options, &device->dma);
}

static int create_descriptors(struct device *device)
{
	uint64_t size = device->config.has_heap ? device->config.memory : NPU_PCI_FRONT_SIZE;
	int error;

	for (int i = PARCEL_INTERRUPTS; i < PARCEL_CONNECTION; i++) {
		int fd = device_new_eventfd();

		if (fd < 0)
			return fd;
		*descriptor(device, i) = fd;
	}
	error = create_file("npud-state", sizeof(*device->state), &device->state_file);
	if (error)
		return error;
	return create_file("npud", size, &device->bar);
}

int device_create(struct device *device, const struct config *config, enum transport_kind transport,
		  int connection, struct parcel parcel)
{
	struct ucred peer = {};
	int error;

	init(device, config, parcel);
	device->connection = connection;
	set_transport(device, transport);
	error = create_descriptors(device);
	if (error)
		return error;
	error = map_files(device);
	if (error)
		return error;
	getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	device->state->transport = transport;
	device->state->pid = peer.pid;
	describe(device);
	error = create_dma(device, NULL, 0);
	if (error)
		return error;
	error = device->transport->begin(device);
	if (error)
		return error;
	device_pack(device);
	return 0;
}

static int adopt(struct device *device, const struct parcel_label *label,
		 struct message_fds *contents)
{
	const size_t count = contents->count;
	struct stat bar;
	int error;

	if (memcmp(label, &our_label, sizeof(our_label)) != 0 || count < PARCEL_DMA)
		return fail(-EPROTO,
			    "its device was saved in format %u for protocol %u, and this npud has "
			    "format %u for protocol %u; restart its QEMU",
			    label->format, label->protocol, our_label.format, our_label.protocol);
	for (int i = 0; i < PARCEL_DMA; i++)
		*descriptor(device, i) = contents->fds[i];
	error = map_files(device);
	if (!error && fstat(device->bar, &bar))
		error = fail(-errno, "fstat: %m");
	if (error)
		return error;
	set_transport(device, device->state->transport);
	if (device->config.has_heap)
		device->config.memory = (uint64_t)bar.st_size;
	contents->count = PARCEL_DMA;
	return create_dma(device, contents->fds + PARCEL_DMA, count - PARCEL_DMA);
}

/* Works on a parcel of any format. */
static void report_end(const struct parcel_label *label, const struct message_fds *contents)
{
	const uint32_t life = NPU_PROTO_LIFE_ENDED;

	if (contents->count > PARCEL_INTERRUPTS &&
	    pwrite(contents->fds[PARCEL_BAR], &life, sizeof(life), label->life_offset) > 0)
		eventfd_write(contents->fds[PARCEL_INTERRUPTS], 1);
}

int device_take_over(struct device *device, const struct config *config, int parcel_holder)
{
	struct message_fds contents;
	struct parcel_label label;
	int error;

	init(device, config, (struct parcel){ .holder = parcel_holder, .sender = -1 });
	error = parcel_open(&device->parcel, &label, &contents);
	if (error)
		return fail(error, "its device was not saved: %s", strerror(-error));
	error = adopt(device, &label, &contents);
	if (error) {
		report_end(&label, &contents);
		for (int i = 0; i < PARCEL_DMA; i++)
			*descriptor(device, i) = -1;
		message_close_fds(&contents);
		return error;
	}
	device->is_packed = true;
	describe(device);
	device_halt(device);
	return 0;
}

void device_close(struct device *device)
{
	worker_process_stop(&device->worker);
	if (device->dma)
		dma_destroy(device->dma);
	if (device->header)
		munmap(device->header, NPU_PCI_FRONT_SIZE);
	if (device->state)
		munmap(device->state, sizeof(*device->state));
	for (int i = 0; i < PARCEL_DMA; i++)
		if (*descriptor(device, i) >= 0)
			close(*descriptor(device, i));
	message_close_fds(&device->received);
	close(device->parcel.holder);
	if (device->parcel.sender >= 0)
		close(device->parcel.sender);
}

int device_halt(struct device *device)
{
	int status = worker_process_stop(&device->worker);

	dma_worker_stopped(device->dma);
	store_shared(device->header->stopped, 1);
	return status;
}

void device_skip_unmaps(struct device *device)
{
	device->unmap_begun = false;
	device->state->unmaps_done = load_shared(device->header->unmaps_sent);
	store_shared(device->header->unmaps_done, device->state->unmaps_done);
}

void device_forget_driver(struct device *device)
{
	device_halt(device);
	device_skip_unmaps(device);
	describe(device);
	store_shared(device->header->reset_request, device->state->reset_done);
	store_shared(device->header->space_table, 0);
	store_shared(device->header->session, 0);
}

void device_interrupt(const struct device *device)
{
	eventfd_write(device->interrupts[NPU_PROTO_VECTOR_CONTROL], 1);
}
