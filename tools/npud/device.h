/* SPDX-License-Identifier: MIT */
/* One guest's device, as its supervisor holds it. Errors are negative, with the message set. */
#ifndef NPUD_DEVICE_H
#define NPUD_DEVICE_H

#include <time.h>

#include "dma.h"
#include "parcel.h"
#include "transport.h"
#include "vfio_user.h"
#include "worker_process.h"

/* Add one whenever a parcel's descriptors, or what any of its files hold, change their meaning. */
#define DEVICE_PARCEL_FORMAT 1

/* In a file of the parcel, so that it outlives the supervisor. */
struct device_state {
	enum transport_kind transport;
	pid_t pid; /* QEMU's, for the log */
	uint32_t reset_done;
	uint32_t unmaps_done;
	struct vfio_user_state vfio_user;
};

struct device {
	struct config config; /* with this guest's own size of heap */
	const struct transport *transport;
	struct parcel parcel;
	bool is_packed;

	int connection;
	struct message_fds received; /* with a message that is not yet whole */
	int state_file;
	struct device_state *state;
	int bar;
	struct npu_proto_header *header; /* the start of NPU_PCI_FRONT_SIZE bytes */
	int doorbells[NPU_PROTO_VECTORS];
	int interrupts[NPU_PROTO_VECTORS];

	struct dma *dma;
	bool unmap_begun;
	struct worker_process worker;

	time_t log_minute;
	uint32_t log_lines;
};

/* Both take the descriptors that they are given, and need device_close() even after an error. */
int device_create(struct device *device, const struct config *config, enum transport_kind transport,
		  int connection, struct parcel parcel);
/* The engines are stopped. If it cannot be taken over, the guest learns that the device ended. */
int device_take_over(struct device *device, const struct config *config, int parcel_holder);
/* The device lives on in the parcel, unless that has been emptied. */
void device_close(struct device *device);

/* Brings the parcel up to date, after any of the descriptors has changed. */
void device_pack(struct device *device);

/* Stops the engines, and shows the driver that. Returns the worker's wait status. */
int device_halt(struct device *device);
/* A reset by the machine. */
void device_forget_driver(struct device *device);
/* Counts all of the driver's unmaps as done, once no worker runs. */
void device_skip_unmaps(struct device *device);
/* Raises the control interrupt. */
void device_interrupt(const struct device *device);

int device_new_eventfd(void);

/* A guest can cause lines as often as it likes, so only a few of each minute's are written. */
void device_log(struct device *device, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
