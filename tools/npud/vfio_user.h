/* SPDX-License-Identifier: MIT */
/* The vfio-user server: vfio_user.c cuts the stream into messages, and vfio_device.c obeys them. */
#ifndef NPUD_VFIO_USER_H
#define NPUD_VFIO_USER_H

#include "message.h"
#include "pci_config.h"
#include "vfio_user_protocol.h"

/* Enough for all of the configuration space at once. */
#define VFIO_USER_MAX_DATA 4096

/* QEMU waits 5 seconds for a reply, unless it is told otherwise. */
#define VFIO_USER_STALL_MS 4000

struct device;

struct vfio_user_message {
	struct vfio_user_header header;
	union {
		struct vfio_user_version version;
		struct vfio_user_dma_map map;
		struct vfio_user_dma_unmap unmap;
		struct vfio_user_device_info device;
		struct vfio_region_info region;
		struct vfio_irq_info irq;
		struct vfio_user_irq_set irq_set;
		struct {
			struct vfio_user_access access;
			uint8_t data[VFIO_USER_MAX_DATA];
		};
		char bytes[sizeof(struct vfio_user_access) + VFIO_USER_MAX_DATA];
	};
};

/* What a successor must know of the connection. */
struct vfio_user_state {
	bool negotiated;
	struct pci_config pci;
	uint64_t awake_ns; /* when a supervisor last ran */
	uint64_t position; /* in the stream, after the last message that was taken */
	uint64_t late_position; /* the client may have given up on what lies before */
	/* Bytes that have been received and not yet obeyed. */
	uint32_t input_start;
	uint32_t input_end;
	uint8_t input[sizeof(struct vfio_user_message)];
};

/* A command, which is turned into its reply in place. */
struct vfio_user_call {
	struct vfio_user_message message;
	size_t size; /* after the header */
	struct message_fds *fds; /* one that the device keeps is replaced by -1 */
	size_t reply_size;
	bool reply_is_echo; /* so it tells the client nothing */
	int reply_fd; /* lent, or -1 */
};

/* An error is for the reply. */
int vfio_device_obey(struct device *device, struct vfio_user_call *call);

#endif
