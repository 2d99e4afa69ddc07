// SPDX-License-Identifier: MIT
#include "ioctl_count.h"

#include <drm/npu_accel.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

atomic_ulong ioctl_count, ioctl_device_bytes, ioctl_buffer_bytes;

static void count_ranges(const struct drm_npu_submit *submit)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how an ioctl holds a pointer */
	const struct drm_npu_range *ranges = (const void *)(uintptr_t)submit->ranges.pointer;

	for (uint32_t i = 0; i < submit->ranges.count; i++)
		ioctl_device_bytes += ranges[i].size;
}

__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	void *argument;

	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);
	ioctl_count++;
	if (request == DRM_IOCTL_NPU_SUBMIT)
		count_ranges(argument);
	if (request == DRM_IOCTL_NPU_PROGRAM_LOAD)
		ioctl_device_bytes += ((const struct drm_npu_program_load *)argument)->size;
	if (request == DRM_IOCTL_NPU_BO_CREATE)
		ioctl_buffer_bytes += ((const struct drm_npu_bo_create *)argument)->size;
	return (int)syscall(SYS_ioctl, fd, request, argument);
}
