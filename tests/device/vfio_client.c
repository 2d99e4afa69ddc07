// SPDX-License-Identifier: MIT
#include "vfio_client.h"

#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "kernels/macros.h"

#define HEADER_SIZE sizeof(struct vfio_user_header)
#define PAGE NPU_PTE_PAGE_SIZE
#define ADDRESS_OF(entry) ((entry) & ~(PAGE - 1))

struct sockaddr_un vfio_server_address(const struct server *server)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/vfio-user", server->folder);
	return address;
}

pid_t vfio_server_spawn(const struct server *server, const char *const *options)
{
	const struct sockaddr_un address = vfio_server_address(server);
	const char *all[13] = { "--vfio-user", address.sun_path };

	for (size_t i = 0; options[i]; i++) {
		assert_true(3 + i < ARRAY_SIZE(all));
		all[2 + i] = options[i];
	}
	return server_spawn(server, all);
}

void vfio_server_start(struct server *server, const char *const *options)
{
	struct sockaddr_un address;

	server_prepare(server);
	address = vfio_server_address(server);
	server->pid = vfio_server_spawn(server, options);
	assert_eventually(!access(address.sun_path, F_OK));
}

static void receive_bytes(const struct vfio_client *client, void *to, size_t size,
			  struct message_fds *fds)
{
	for (size_t done = 0; done < size;) {
		ssize_t received;

		assert_true(becomes_readable(client->player.connection, PATIENCE_MS));
		received = message_receive(client->player.connection, (char *)to + done,
					   size - done, 0, fds);
		assert_true(received > 0);
		done += (size_t)received;
	}
}

uint32_t vfio_receive(struct vfio_client *client, struct vfio_user_message *message, int *fd)
{
	const struct vfio_user_header *header = &message->header;
	struct message_fds fds = {};

	receive_bytes(client, message, HEADER_SIZE, &fds);
	assert_in_range(header->size, HEADER_SIZE, sizeof(*message));
	receive_bytes(client, message->bytes, header->size - HEADER_SIZE, &fds);
	assert_int_equal(header->flags,
			 VFIO_USER_TYPE_REPLY | (header->error ? VFIO_USER_ERROR : 0));
	if (fd) {
		assert_int_equal(fds.count, 1);
		*fd = fds.fds[0];
	} else {
		message_close_fds(&fds);
	}
	return header->error;
}

void vfio_send(struct vfio_client *client, uint16_t command, struct vfio_user_message *message,
	       size_t size, const int *fds, size_t fd_count)
{
	message->header = (struct vfio_user_header){
		.id = ++client->next_id,
		.command = command,
		.size = (uint32_t)(HEADER_SIZE + size),
	};
	assert_int_equal(message_send(client->player.connection, message, message->header.size, fds,
				      fd_count),
			 0);
}

uint32_t vfio_call(struct vfio_client *client, uint16_t command, struct vfio_user_message *message,
		   size_t size, const int *fds, size_t fd_count)
{
	vfio_send(client, command, message, size, fds, fd_count);
	vfio_receive(client, message, NULL);
	assert_int_equal(message->header.id, client->next_id);
	assert_int_equal(message->header.command, command);
	return message->header.error;
}

uint32_t vfio_dma_map(struct vfio_client *client, uint64_t address, uint64_t size, int fd,
		      uint64_t offset, bool writable)
{
	struct vfio_user_message message;

	message.map = (struct vfio_user_dma_map){
		.argsz = sizeof(message.map),
		.flags = VFIO_DMA_MAP_FLAG_READ | (writable ? VFIO_DMA_MAP_FLAG_WRITE : 0),
		.offset = offset,
		.address = address,
		.size = size,
	};
	return vfio_call(client, VFIO_USER_DMA_MAP, &message, sizeof(message.map), &fd, fd >= 0);
}

uint32_t vfio_dma_unmap(struct vfio_client *client, uint64_t address, uint64_t size)
{
	struct vfio_user_message message;

	message.unmap = (struct vfio_user_dma_unmap){
		.argsz = sizeof(message.unmap),
		.address = address,
		.size = size,
	};
	return vfio_call(client, VFIO_USER_DMA_UNMAP, &message, sizeof(message.unmap), NULL, 0);
}

uint32_t vfio_read(struct vfio_client *client, uint32_t region, uint64_t offset, uint32_t size)
{
	struct vfio_user_message message = { .access = { offset, region, size } };
	uint32_t value = 0;

	assert_int_equal(
		vfio_call(client, VFIO_USER_REGION_READ, &message, sizeof(message.access), NULL, 0),
		0);
	assert_int_equal(message.header.size, HEADER_SIZE + sizeof(message.access) + size);
	memcpy(&value, message.data, size);
	return value;
}

void vfio_write(struct vfio_client *client, uint32_t region, uint64_t offset, uint32_t size,
		uint32_t value)
{
	struct vfio_user_message message = { .access = { offset, region, size } };

	memcpy(message.data, &value, size);
	assert_int_equal(vfio_call(client, VFIO_USER_REGION_WRITE, &message,
				   sizeof(message.access) + size, NULL, 0),
			 0);
}

/* A posted write, as QEMU's is. */
static void ring_by_message(const struct player *player, uint32_t vector)
{
	struct vfio_user_message message = {
		.header.command = VFIO_USER_REGION_WRITE,
		.header.size = HEADER_SIZE + sizeof(message.access) + sizeof(vector),
		.header.flags = VFIO_USER_NO_REPLY,
		.access = { NPU_PCI_REG_DOORBELL, NPU_PCI_BAR_REGISTERS, sizeof(vector) },
	};

	memcpy(message.data, &vector, sizeof(vector));
	assert_int_equal(message_send(player->connection, &message, message.header.size, NULL, 0),
			 0);
}

void vfio_open(struct vfio_client *client, const struct server *server)
{
	const struct sockaddr_un address = vfio_server_address(server);
	struct player *player = &client->player;

	*client = (struct vfio_client){ .ram_fd = -1 };
	*player = (struct player){
		.connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
		.memory_fd = -1,
		.next_tags = { 1, 1 },
		.ring_doorbell = ring_by_message,
	};
	for (int i = 0; i < NPU_PROTO_VECTORS; i++) {
		player->doorbells[i] = -1;
		player->interrupts[i] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	}
	assert_int_equal(connect(player->connection, (const void *)&address, sizeof(address)), 0);
}

static void map_front(struct vfio_client *client)
{
	struct vfio_user_message message = {
		.region = { .argsz = sizeof(message.region), .index = NPU_PCI_BAR_FRONT },
	};
	struct player *player = &client->player;

	vfio_send(client, VFIO_USER_DEVICE_GET_REGION_INFO, &message, sizeof(message.region), NULL,
		  0);
	assert_int_equal(vfio_receive(client, &message, &player->memory_fd), 0);
	assert_true(message.region.flags & VFIO_REGION_INFO_FLAG_MMAP);
	player->memory_bytes = message.region.size;
	player->memory = mmap(NULL, player->memory_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
			      player->memory_fd, (off_t)message.region.offset);
	assert_true(player->memory != MAP_FAILED);
	player->header = (void *)player->memory;
	assert_int_equal(player->header->magic, NPU_PROTO_MAGIC);
}

void vfio_attach(struct vfio_client *client, const struct server *server)
{
	struct vfio_user_message message = { .version = { VFIO_USER_MAJOR, VFIO_USER_MINOR } };

	vfio_open(client, server);
	assert_int_equal(
		vfio_call(client, VFIO_USER_VERSION, &message, sizeof(message.version), NULL, 0),
		0);
	map_front(client);
	message.irq_set = (struct vfio_user_irq_set){
		.argsz = sizeof(message.irq_set),
		.flags = VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
		.index = VFIO_PCI_MSIX_IRQ_INDEX,
		.count = NPU_PROTO_VECTORS,
	};
	assert_int_equal(vfio_call(client, VFIO_USER_DEVICE_SET_IRQS, &message,
				   sizeof(message.irq_set), client->player.interrupts,
				   NPU_PROTO_VECTORS),
			 0);
	vfio_write(client, VFIO_PCI_CONFIG_REGION_INDEX, PCI_COMMAND, 2,
		   PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
}

void vfio_create_ram(struct vfio_client *client, size_t bytes)
{
	client->ram_fd = memfd_create("guest-ram", MFD_CLOEXEC);
	assert_int_equal(ftruncate(client->ram_fd, (off_t)bytes), 0);
	client->ram = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, client->ram_fd, 0);
	assert_true(client->ram != MAP_FAILED);
	client->ram_bytes = bytes;
	client->space_table = vfio_take_pages(client, NPU_PROTO_SPACES * sizeof(__le64) / PAGE);
	*(__le64 *)vfio_ram_at(client, client->space_table) = NPU_PROTO_MAGIC;
	client->player.header->space_table = client->space_table;
}

void vfio_connect(struct vfio_client *client, const struct server *server, size_t ram_bytes)
{
	vfio_attach(client, server);
	vfio_create_ram(client, ram_bytes);
	assert_int_equal(vfio_dma_map(client, VFIO_RAM_ADDRESS, ram_bytes, client->ram_fd, 0, true),
			 0);
	player_reset(&client->player);
}

void vfio_disconnect(struct vfio_client *client)
{
	player_disconnect(&client->player);
	if (client->ram) {
		munmap(client->ram, client->ram_bytes);
		close(client->ram_fd);
	}
}

uint64_t vfio_take_pages(struct vfio_client *client, size_t count)
{
	uint64_t address = VFIO_RAM_ADDRESS + client->ram_used;

	client->ram_used += count * PAGE;
	assert_true(client->ram_used <= client->ram_bytes);
	return address;
}

void *vfio_ram_at(const struct vfio_client *client, uint64_t dma_address)
{
	assert_true(dma_address - VFIO_RAM_ADDRESS < client->ram_bytes);
	return client->ram + (dma_address - VFIO_RAM_ADDRESS);
}

__le64 *vfio_page_entry(struct vfio_client *client, uint32_t space, uint64_t address)
{
	__le64 *entry = (__le64 *)vfio_ram_at(client, client->space_table) + space;

	for (int level = NPU_PTE_LEVELS - 1; level >= 0; level--) {
		uint64_t index = address >> (NPU_PTE_PAGE_SHIFT + level * NPU_PTE_INDEX_BITS);

		if (!(*entry & NPU_PTE_VALID))
			*entry = vfio_take_pages(client, 1) | NPU_PTE_VALID;
		entry = (__le64 *)vfio_ram_at(client, ADDRESS_OF(*entry)) +
			index % (1u << NPU_PTE_INDEX_BITS);
	}
	return entry;
}

struct npu_proto_range vfio_range(struct vfio_client *client, const void *data, size_t bytes,
				  uint32_t flags)
{
	const size_t pages = ROUND_UP(bytes, PAGE) / PAGE;
	const uint64_t first = vfio_take_pages(client, pages);
	const uint64_t address = client->space_used + PAGE; /* after a page that is not mapped */

	client->space_used = address + pages * PAGE;
	for (size_t i = 0; i < pages; i++)
		*vfio_page_entry(client, VFIO_SPACE, address + i * PAGE) =
			(first + i * PAGE) | NPU_PTE_VALID | (flags & WRITE ? NPU_PTE_WRITE : 0);
	if (data)
		memcpy(vfio_ram_at(client, first), data, bytes);
	return (struct npu_proto_range){ .address = address, .size = bytes, .flags = flags };
}

void *vfio_range_data(struct vfio_client *client, struct npu_proto_range range)
{
	return vfio_ram_at(client, ADDRESS_OF(*vfio_page_entry(client, VFIO_SPACE, range.address)));
}

const struct npu_proto_completion *vfio_load(struct vfio_client *client, uint64_t name,
					     const void *data, size_t bytes)
{
	return player_call(&client->player,
			   (struct npu_proto_command){
				   .opcode = NPU_PROTO_OP_LOAD,
				   .program = name,
				   .memory_limit = UINT64_MAX,
				   .space = VFIO_SPACE,
				   .range_count = 1,
				   .ranges = { vfio_range(client, data, bytes, READ) },
			   });
}
