// SPDX-License-Identifier: MIT
/* A runner's tensors, in host memory that a card with memory of its own reaches without a copy. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/gpu/gpu.h"
#include "kernels/macros.h"
#include "util/fork.h"
#include "util/memory.h"

struct pinned {
	cl_command_queue queue;
	cl_mem buffer;
	void *mapping;
	void *pages; /* within the mapping */
	size_t bytes;

	struct fork_handler at_fork;
	void *snapshot;
	bool is_copy; /* of a parent's */
	bool is_lost;
};

/* A driver shares such pages with a child, or leaves them out of it. */
static void copy_for_child(void *object, enum fork_phase phase)
{
	struct pinned *pinned = object;

	if (pinned->is_copy)
		return;
	if (!fork_unshare(phase, pinned->pages, pinned->bytes, &pinned->snapshot))
		pinned->is_lost = true;
	if (phase == FORK_CHILD)
		pinned->is_copy = true;
}

int gpu_host_alloc(void *context, size_t bytes, void **memory, void **data)
{
	const struct gpu_device *device = ((struct gpu *)context)->device;
	size_t page = (size_t)getpagesize(), mapped = ROUND_UP(bytes, page) + page;
	struct pinned *pinned;

	if (!device->has_own_memory || opencl_is_inherited())
		return fail(-ENOTSUP, "ordinary memory serves as well");
	if (memory_charge(mapped))
		return -ENOMEM;
	pinned = calloc(1, sizeof(*pinned));
	if (!pinned)
		return fail_no_memory();
	pinned->queue = opencl.CreateCommandQueue(device->context, device->id, 0, NULL);
	pinned->buffer =
		opencl.CreateBuffer(device->context, CL_MEM_ALLOC_HOST_PTR, mapped, NULL, NULL);
	if (pinned->queue && pinned->buffer)
		pinned->mapping = opencl.EnqueueMapBuffer(pinned->queue, pinned->buffer, CL_TRUE,
							  CL_MAP_READ | CL_MAP_WRITE, 0, mapped, 0,
							  NULL, NULL, NULL);
	if (!pinned->mapping) {
		gpu_host_free(pinned);
		return fail(-ENOMEM, "cannot pin %zu bytes", bytes);
	}
	pinned->pages = (void *)ROUND_UP((uintptr_t)pinned->mapping, page);
	pinned->bytes = mapped - page;
	*data = memset(pinned->pages, 0, pinned->bytes);
	*memory = pinned;
	fork_handler_add(&pinned->at_fork, copy_for_child, pinned);
	return 0;
}

static void unpin(const struct pinned *pinned)
{
	if (pinned->mapping) {
		opencl.EnqueueUnmapMemObject(pinned->queue, pinned->buffer, pinned->mapping, 0,
					     NULL, NULL);
		opencl.Finish(pinned->queue);
	}
	if (pinned->buffer)
		opencl.ReleaseMemObject(pinned->buffer);
	if (pinned->queue)
		opencl.ReleaseCommandQueue(pinned->queue);
}

void gpu_host_free(void *memory)
{
	struct pinned *pinned = memory;

	fork_handler_remove(&pinned->at_fork);
	/* The range is the driver's to unmap, even in a child. */
	if (pinned->is_copy)
		madvise(pinned->pages, pinned->bytes, MADV_DONTNEED);
	else
		unpin(pinned);
	free(pinned);
}

/* The GPU reaches it only through transfers, and a run that fails waits for those. */
int gpu_host_evacuate(void *memory)
{
	if (((struct pinned *)memory)->is_lost)
		return fail(-ENOMEM, "there was no memory to copy this runner's tensors at fork()");
	return 0;
}
