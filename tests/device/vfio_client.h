/* SPDX-License-Identifier: MIT */
/* Plays QEMU's vfio-user client, and a driver with page tables. */
#ifndef DEVICE_VFIO_CLIENT_H
#define DEVICE_VFIO_CLIENT_H

#include "player.h"
#include "tools/npud/vfio_user.h"

/* Where the guest's RAM is, to the device. */
#define VFIO_RAM_ADDRESS UINT64_C(0x100000000)
/* The address space of vfio_range() and vfio_load(). Commands must name it. */
#define VFIO_SPACE 1

struct vfio_client {
	struct player player; /* all of its functions work, but for ranges and loads */
	uint16_t next_id;
	int ram_fd;
	uint8_t *ram;
	size_t ram_bytes;
	size_t ram_used;
	uint64_t space_table;
	uint64_t space_used;
};

/* Like server_spawn() and server_start(), with a socket for vfio-user beside the other. */
pid_t vfio_server_spawn(const struct server *server, const char *const *options);
void vfio_server_start(struct server *server, const char *const *options);
struct sockaddr_un vfio_server_address(const struct server *server);

/* Only connects. */
void vfio_open(struct vfio_client *client, const struct server *server);
/* Also agrees on a version, maps the BAR, sets the interrupts and turns bus mastering on. */
void vfio_attach(struct vfio_client *client, const struct server *server);
/* Makes RAM with a space table, and does not tell the device. */
void vfio_create_ram(struct vfio_client *client, size_t bytes);
/* All of the above. Then the device is given the RAM as one region, and is reset. */
void vfio_connect(struct vfio_client *client, const struct server *server, size_t ram_bytes);
void vfio_disconnect(struct vfio_client *client);

/* Fills in the header. @size is that of the rest. */
void vfio_send(struct vfio_client *client, uint16_t command, struct vfio_user_message *message,
	       size_t size, const int *fds, size_t fd_count);
/* These return the reply's error number. A reply replaces the message, and fills in @fd. */
uint32_t vfio_receive(struct vfio_client *client, struct vfio_user_message *message, int *fd);
uint32_t vfio_call(struct vfio_client *client, uint16_t command, struct vfio_user_message *message,
		   size_t size, const int *fds, size_t fd_count);
uint32_t vfio_dma_map(struct vfio_client *client, uint64_t address, uint64_t size, int fd,
		      uint64_t offset, bool writable);
uint32_t vfio_dma_unmap(struct vfio_client *client, uint64_t address, uint64_t size);

/* Up to four bytes. */
uint32_t vfio_read(struct vfio_client *client, uint32_t region, uint64_t offset, uint32_t size);
void vfio_write(struct vfio_client *client, uint32_t region, uint64_t offset, uint32_t size,
		uint32_t value);

/* Returns the DMA address of zeroed pages that nothing uses yet. */
uint64_t vfio_take_pages(struct vfio_client *client, size_t count);
void *vfio_ram_at(const struct vfio_client *client, uint64_t dma_address);
/* The last level's entry for a device address. Makes the tables that lead to it. */
__le64 *vfio_page_entry(struct vfio_client *client, uint32_t space, uint64_t address);

/* New pages in VFIO_SPACE, filled from data unless that is NULL. */
struct npu_proto_range vfio_range(struct vfio_client *client, const void *data, size_t bytes,
				  uint32_t flags);
/* The bytes of such a range. */
void *vfio_range_data(struct vfio_client *client, struct npu_proto_range range);
const struct npu_proto_completion *vfio_load(struct vfio_client *client, uint64_t name,
					     const void *data, size_t bytes);

#endif
