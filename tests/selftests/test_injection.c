// SPDX-License-Identifier: MIT
/* Each allocation and each copy from or to user memory fails in turn, in every ioctl. */
#include "lib/fixture.h"

#define FAIL_NTH "/proc/thread-self/fail-nth"

/* A new client with one of everything. */
struct scene {
	struct queue queue;
	struct buffer own, foreign;
	uint32_t program, timeline, binary;
	uint64_t job;
	int udmabuf, own_dma_buf, fence;
};

/* All that a failed call must leave as it was. */
struct traces {
	uint64_t seqno, charged;
	int64_t descriptor, timeline, next_context;
};

static struct scene create_scene(int fence)
{
	struct scene it = { .queue = new_client(), .fence = fence };
	const int fd = it.queue.fd, imported = create_udmabuf(PAGE, 0), exporter = open_device();
	uint32_t handle;

	it.own = (struct buffer){ create_bo(fd, PAGE), PAGE };
	it.foreign.size = PAGE;
	must(!try_import(fd, imported, &it.foreign.handle));
	/* dma_buf_vmap() itself warns if the exporter fails, so the first mapping is made here. */
	it.udmabuf = create_udmabuf(PAGE, 0);
	must(!try_import(exporter, it.udmabuf, &handle));
	it.own_dma_buf = export_bo(exporter, create_bo(exporter, PAGE), DRM_RDWR);
	it.timeline = create_syncobj(fd);
	it.binary = create_syncobj(fd);
	it.program = load(it.queue, .span_count = 2);
	it.job = submit(it.queue, .program = it.program, .flags = DRM_NPU_SUBMIT_PROFILE,
			.out_syncs = SYNCS({ it.binary }));
	must(!finish(it.queue, it.job));
	return it;
}

static struct traces find_traces(const struct scene *it)
{
	return (struct traces){
		context_info(it->queue).submitted_seqno,
		memory_info(it->queue.fd).heap_charged,
		next_descriptor(),
		try_syncobj_wait(it->queue.fd, it->timeline, 1, 0),
		try_query(it->queue.fd, .type = DRM_NPU_QUERY_CONTEXT,
			  .index = it->queue.context + 1),
	};
}

static bool has_traces(const struct scene *it, struct traces expected)
{
	const struct traces found = find_traces(it);

	return !memcmp(&found, &expected, sizeof(found));
}

enum call {
	QUERY,
	BO_CREATE,
	MMAP_OFFSET,
	CPU_ACCESS,
	CONTEXT_CREATE,
	CONTEXT_DESTROY,
	LOAD,
	UNLOAD,
	SUBMIT,
	WAIT,
	EXPORT,
	IMPORT_OWN,
	IMPORT_FOREIGN,
	OPEN,
	CALLS,
};

static int make_call(enum call call, const struct scene *it, const char *path)
{
	const int fd = it->queue.fd;
	struct drm_npu_span spans[16] = {};
	char message[DRM_NPU_MESSAGE_SIZE] = "";
	uint32_t handle;

	switch (call) {
	case QUERY:
		return try_query(fd, .size = sizeof(spans), .pointer = POINTER(spans));
	case BO_CREATE:
		return try_bo_create(fd, .size = PAGE);
	case MMAP_OFFSET:
		return try_mmap_offset(fd, .handle = it->own.handle);
	case CPU_ACCESS:
		return try_cpu_access(fd, .handle = it->own.handle, .flags = DRM_NPU_ACCESS_WRITE);
	case CONTEXT_CREATE:
		return try_context_create(fd);
	case CONTEXT_DESTROY:
		return try_destroy(it->queue);
	case LOAD:
		return try_load(it->queue, BYTES_OF(PROGRAM()), .weights = RANGES(READS(it->own)),
				.out_syncs = SYNCS({ it->timeline, 0, 1 }));
	case UNLOAD:
		return try_unload(it->queue, .program = it->program);
	case SUBMIT:
		return try_submit(it->queue, .program = it->program, .state = it->program,
				  .in_fence_fd = it->fence,
				  .flags = DRM_NPU_SUBMIT_FENCE_FD_IN |
					   DRM_NPU_SUBMIT_FENCE_FD_OUT | DRM_NPU_SUBMIT_PROFILE,
				  .ranges = RANGES(READS(it->own), WRITES(it->foreign)),
				  .in_syncs = SYNCS({ it->binary }),
				  .out_syncs = SYNCS({ it->binary }, { it->timeline, 0, 1 }));
	case WAIT:
		return try_wait(it->queue, .seqno = it->job, .message = POINTER(message),
				.spans = ARRAY(spans, 2));
	case EXPORT:
		return try_drm(fd, PRIME_HANDLE_TO_FD, prime_handle, .handle = it->own.handle);
	case IMPORT_OWN:
		return try_import(fd, it->own_dma_buf, &handle);
	case IMPORT_FOREIGN:
		return try_import(fd, it->udmabuf, &handle);
	default:
		return open(path, O_RDWR) < 0 ? -errno : 0;
	}
}

/* Returns whether the call got as far as its nth chance to fail. */
static bool call_with_fault(enum call call, const struct scene *it, int nth, int *error)
{
	const int control = open(FAIL_NTH, O_RDWR);
	char text[16] = "", path[32];
	bool struck;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", it->queue.fd);
	must(dprintf(control, "%d", nth) > 0);
	*error = make_call(call, it, path);
	/* The fault may strike these instead. */
	struck = pread(control, text, sizeof(text) - 1, 0) > 0 && text[0] == '0';
	wait_until(write(control, "0", 1) == 1);
	close(control);
	return struck;
}

/* Returns how many times the call failed. */
static int fail_everywhere(enum call call)
{
	int failures = 0;

	for (int nth = 1;; nth++) {
		const int first_fd = next_descriptor();
		const struct gate gate = close_gate();
		const struct scene it = create_scene(gate.fence);
		const struct traces before = find_traces(&it);
		int error;
		const bool struck = call_with_fault(call, &it, nth, &error);

		must(!error || (struck && (error == -ENOMEM || error == -EFAULT)));
		failures += !!error;
		/* The DRM core's last step, writing the argument back, can fail with EFAULT. */
		if (error == -ENOMEM)
			wait_until(has_traces(&it, before));
		open_gate(gate);
		closefrom(first_fd);
		if (!struck)
			return failures;
	}
}

TEST_F(npu, every_call_fails_cleanly_at_every_step)
{
	if (access(FAIL_NTH, F_OK) || access("/sys/kernel/debug/failslab", F_OK))
		SKIP(return, "this kernel has no fault injection");

	ASSERT_EQ(0, write_text("/sys/kernel/debug/failslab/ignore-gfp-wait", "N"));
	ASSERT_EQ(0, write_text("/sys/kernel/debug/failslab/verbose", "0"));
	ASSERT_EQ(0, write_text("/sys/kernel/debug/fail_usercopy/verbose", "0"));
	ASSERT_EQ(0, write_text("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N"));
	ASSERT_EQ(0, write_text("/sys/kernel/debug/fail_page_alloc/verbose", "0"));
	for (enum call call = 0; call < CALLS; call++) {
		const int failures = fail_everywhere(call);

		TH_LOG("call %d failed in %d places", call, failures);
		EXPECT_LT(0, failures);
	}
	EXPECT_TRUE(computes(self->queue));
}

TEST_HARNESS_MAIN
