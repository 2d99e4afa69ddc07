// SPDX-License-Identifier: MIT
/* What each vfio-user command does to the device. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "device.h"
#include "kernels/macros.h"
#include "util/error.h"
#include "vfio_user.h"

#define REGION_REGISTERS (VFIO_PCI_BAR0_REGION_INDEX + NPU_PCI_BAR_REGISTERS)
#define REGION_FRONT (VFIO_PCI_BAR0_REGION_INDEX + NPU_PCI_BAR_FRONT)
#define IRQ_INDEX_COUNT (VFIO_PCI_MSIX_IRQ_INDEX + 1)

static const uint64_t region_sizes[VFIO_PCI_NUM_REGIONS] = {
	[REGION_REGISTERS] = PCI_REGISTERS_SIZE,
	[REGION_FRONT] = NPU_PCI_FRONT_SIZE,
	[VFIO_PCI_CONFIG_REGION_INDEX] = PCI_CFG_SPACE_EXP_SIZE,
};

/* The client's capabilities limit only the commands of a server, and this one sends none. */
static int negotiate(struct device *device, struct vfio_user_call *call)
{
	struct vfio_user_version *version = &call->message.version;
	char *text = call->message.bytes + sizeof(*version);
	int length;

	if (version->major != VFIO_USER_MAJOR)
		return fail(-ENOTSUP, "the client speaks version %u.%u, and npud %u.%u",
			    version->major, version->minor, VFIO_USER_MAJOR, VFIO_USER_MINOR);
	if (call->size > sizeof(*version) && call->message.bytes[call->size - 1])
		return fail(-EINVAL, "the capabilities do not end with a NUL");
	version->minor = VFIO_USER_MINOR;
	length = snprintf(text, VFIO_USER_MAX_DATA,
			  "{\"capabilities\":{\"max_msg_fds\":%d,\"max_data_xfer_size\":%d}}",
			  NPU_PROTO_VECTORS, VFIO_USER_MAX_DATA);
	call->reply_size = sizeof(*version) + (size_t)length + 1;
	device->state->vfio_user.negotiated = true;
	return 0;
}

static int map_memory(struct device *device, struct vfio_user_call *call)
{
	const struct vfio_user_dma_map *map = &call->message.map;
	struct dma_mapping mapping = {
		.address = map->address,
		.size = map->size,
		.fd = -1,
		.offset = map->offset,
		.writable = map->flags & VFIO_DMA_MAP_FLAG_WRITE,
	};
	int error;

	if ((map->flags & ~VFIO_DMA_MAP_FLAG_WRITE) != VFIO_DMA_MAP_FLAG_READ)
		return fail(-EINVAL, "memory must be readable, and has flags %#x", map->flags);
	if (call->fds->count) {
		mapping.fd = call->fds->fds[0];
		call->fds->fds[0] = -1;
	}
	error = dma_add_region(device->dma, &mapping);
	if (dma_saved_fds_changed(device->dma))
		device_pack(device);
	return error;
}

static int unmap_memory(struct device *device, struct vfio_user_call *call)
{
	const struct vfio_user_dma_unmap *unmap = &call->message.unmap;
	uint64_t size = unmap->size;
	int error;

	if (unmap->flags & ~VFIO_DMA_UNMAP_FLAG_ALL)
		return fail(-ENOTSUP, "an unmap has flags %#x; npud tracks no dirty pages",
			    unmap->flags);
	if (unmap->flags & VFIO_DMA_UNMAP_FLAG_ALL) {
		if (unmap->address || size)
			return fail(-EINVAL, "an unmap of all memory names a range");
		size = UINT64_MAX;
	}
	if (dma_regions_in_use(device->dma, unmap->address, size)) {
		device_log(device, "QEMU took back memory that was in use, at %#" PRIx64,
			   unmap->address);
		device_halt(device);
		device_interrupt(device);
	}
	error = dma_remove_regions(device->dma, unmap->address, size);
	if (dma_saved_fds_changed(device->dma))
		device_pack(device);
	call->reply_size = sizeof(*unmap);
	call->reply_is_echo = true;
	return error;
}

static int describe_device(struct device *device, struct vfio_user_call *call)
{
	call->message.device = (struct vfio_user_device_info){
		.argsz = sizeof(call->message.device),
		.flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
		.region_count = VFIO_PCI_NUM_REGIONS,
		.irq_count = IRQ_INDEX_COUNT,
	};
	call->reply_size = sizeof(call->message.device);
	return 0;
}

static int describe_region(struct device *device, struct vfio_user_call *call)
{
	struct vfio_region_info *info = &call->message.region;
	uint32_t index = info->index;

	if (index >= VFIO_PCI_NUM_REGIONS)
		return fail(-EINVAL, "there is no region %u", index);
	*info = (struct vfio_region_info){
		.argsz = sizeof(*info),
		.index = index,
		.size = region_sizes[index],
	};
	if (info->size)
		info->flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
	if (index == REGION_FRONT) {
		info->flags |= VFIO_REGION_INFO_FLAG_MMAP;
		call->reply_fd = device->bar;
	}
	call->reply_size = sizeof(*info);
	return 0;
}

static int describe_irq(struct device *device, struct vfio_user_call *call)
{
	struct vfio_irq_info *info = &call->message.irq;
	uint32_t index = info->index;

	/* QEMU asks for its error interrupt in any case, and warns if that has a count of zero. */
	if (index >= IRQ_INDEX_COUNT)
		return -ENOTTY;
	*info = (struct vfio_irq_info){ .argsz = sizeof(*info), .index = index };
	if (index == VFIO_PCI_MSIX_IRQ_INDEX) {
		info->flags = VFIO_IRQ_INFO_EVENTFD;
		info->count = NPU_PROTO_VECTORS;
	}
	call->reply_size = sizeof(*info);
	return 0;
}

/* Workers write to these, so no other kind of file may pass. */
static bool is_eventfd(int fd)
{
	char path[32], target[32] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, target, sizeof(target) - 1) > 0 &&
	       !strcmp(target, "anon_inode:[eventfd]");
}

/* With no descriptors, the vectors get eventfds that nobody reads. */
static int connect_vectors(struct device *device, uint32_t start, uint32_t count,
			   struct message_fds *fds)
{
	if (fds->count && fds->count != count)
		return fail(-EINVAL, "%u vectors come with %zu descriptors", count, fds->count);
	for (size_t i = 0; i < fds->count; i++)
		if (!is_eventfd(fds->fds[i]))
			return fail(-EINVAL, "vector %zu's descriptor is no eventfd", start + i);
	while (fds->count < count) {
		int fd = device_new_eventfd();

		if (fd < 0)
			return fd;
		fds->fds[fds->count++] = fd;
	}
	for (uint32_t i = 0; i < count; i++) {
		close(device->interrupts[start + i]);
		device->interrupts[start + i] = fds->fds[i];
		fds->fds[i] = -1;
	}
	device_pack(device);
	return 0;
}

static int set_irqs(struct device *device, struct vfio_user_call *call)
{
	const struct vfio_user_irq_set *set = &call->message.irq_set;
	const uint32_t vectors = set->index == VFIO_PCI_MSIX_IRQ_INDEX ? NPU_PROTO_VECTORS : 0;

	if (set->index >= IRQ_INDEX_COUNT || set->start > vectors ||
	    set->count > vectors - set->start)
		return fail(-EINVAL, "interrupt type %u has no %u vectors from %u on", set->index,
			    set->count, set->start);
	if (set->flags == (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD))
		return connect_vectors(device, set->start, set->count, call->fds);
	if (set->flags != (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_NONE))
		return fail(-ENOTSUP, "interrupts cannot be set with flags %#x", set->flags);
	for (uint32_t i = 0; i < set->count; i++)
		eventfd_write(device->interrupts[set->start + i], 1);
	if (set->count || !vectors)
		return 0;
	/* MSI-X is off. The worker has the old eventfds, and only a reset gives it new ones. */
	device_halt(device);
	message_close_fds(call->fds);
	return connect_vectors(device, 0, vectors, call->fds);
}

static int check_access(const struct vfio_user_access *access)
{
	uint64_t size = access->region < VFIO_PCI_NUM_REGIONS ? region_sizes[access->region] : 0;

	if (access->count > VFIO_USER_MAX_DATA)
		return fail(-EINVAL, "an access has %u bytes, and the most is %d", access->count,
			    VFIO_USER_MAX_DATA);
	if (access->offset >= size || access->count > size - access->offset)
		return fail(-EINVAL, "region %u has no %u bytes at %#" PRIx64, access->region,
			    access->count, access->offset);
	return 0;
}

static int read_region(struct device *device, struct vfio_user_call *call)
{
	const struct vfio_user_access *access = &call->message.access;
	uint8_t *data = call->message.data;
	int error = check_access(access);

	if (error)
		return error;
	if (access->region == VFIO_PCI_CONFIG_REGION_INDEX)
		pci_config_read(&device->state->vfio_user.pci, access->offset, data, access->count);
	else if (access->region == REGION_FRONT)
		memcpy(data, (uint8_t *)device->header + access->offset, access->count);
	else /* the client keeps the MSI-X table, and no interrupt waits here */
		memset(data, 0, access->count);
	call->reply_size = sizeof(*access) + access->count;
	return 0;
}

static int reset_device(struct device *device, struct vfio_user_call *call)
{
	pci_config_reset(&device->state->vfio_user.pci);
	device_forget_driver(device);
	return 0;
}

static void write_config(struct device *device, struct vfio_user_call *call)
{
	const struct vfio_user_access *access = &call->message.access;
	struct pci_config *pci = &device->state->vfio_user.pci;

	if (pci_config_write(pci, access->offset, call->message.data, access->count))
		reset_device(device, call);
	else if (!pci_config_allows_dma(pci))
		device_halt(device);
}

/* As on hardware, any other write is dropped. */
static void write_register(const struct device *device, const struct vfio_user_call *call)
{
	const struct vfio_user_access *access = &call->message.access;
	uint32_t vector;

	if (access->offset != NPU_PCI_REG_DOORBELL || access->count != sizeof(vector))
		return;
	memcpy(&vector, call->message.data, sizeof(vector));
	if (vector < NPU_PROTO_VECTORS)
		eventfd_write(device->doorbells[vector], 1);
}

static int write_region(struct device *device, struct vfio_user_call *call)
{
	const struct vfio_user_access *access = &call->message.access;
	int error = check_access(access);

	if (error)
		return error;
	if (access->count != call->size - sizeof(*access))
		return fail(-EINVAL, "a write of %u bytes comes with %zu", access->count,
			    call->size - sizeof(*access));
	if (access->region == REGION_REGISTERS)
		write_register(device, call);
	else if (access->region == REGION_FRONT)
		memcpy((uint8_t *)device->header + access->offset, call->message.data,
		       access->count);
	else
		write_config(device, call);
	call->reply_size = sizeof(*access);
	call->reply_is_echo = true;
	return 0;
}

static const struct command {
	int (*obey)(struct device *device, struct vfio_user_call *call);
	size_t least_size;
	size_t most_fds;
} commands[] = {
	[VFIO_USER_VERSION] = { negotiate, sizeof(struct vfio_user_version) },
	[VFIO_USER_DMA_MAP] = { map_memory, sizeof(struct vfio_user_dma_map), .most_fds = 1 },
	[VFIO_USER_DMA_UNMAP] = { unmap_memory, sizeof(struct vfio_user_dma_unmap) },
	[VFIO_USER_DEVICE_GET_INFO] = { describe_device, sizeof(struct vfio_user_device_info) },
	[VFIO_USER_DEVICE_GET_REGION_INFO] = { describe_region, sizeof(struct vfio_region_info) },
	[VFIO_USER_DEVICE_GET_IRQ_INFO] = { describe_irq, sizeof(struct vfio_irq_info) },
	[VFIO_USER_DEVICE_SET_IRQS] = { set_irqs, sizeof(struct vfio_user_irq_set),
					.most_fds = NPU_PROTO_VECTORS },
	[VFIO_USER_REGION_READ] = { read_region, sizeof(struct vfio_user_access) },
	[VFIO_USER_REGION_WRITE] = { write_region, sizeof(struct vfio_user_access) },
	[VFIO_USER_DEVICE_RESET] = { reset_device },
};

int vfio_device_obey(struct device *device, struct vfio_user_call *call)
{
	const uint16_t number = call->message.header.command;
	const bool negotiated = device->state->vfio_user.negotiated;
	const struct command *command;

	if (negotiated == (number == VFIO_USER_VERSION))
		return fail(-EINVAL, "the version must come first, and only once");
	if (number >= ARRAY_SIZE(commands) || !commands[number].obey)
		return -ENOTTY;
	command = &commands[number];
	if (call->size < command->least_size)
		return fail(-EINVAL, "it has %zu bytes, and needs %zu", call->size,
			    command->least_size);
	if (call->fds->count > command->most_fds)
		return fail(-EINVAL, "it has %zu descriptors, and takes at most %zu",
			    call->fds->count, command->most_fds);
	return command->obey(device, call);
}
