/* SPDX-License-Identifier: MIT */
/* An OpenCL device, with the one context that all plans of the process share. */
#ifndef BACKENDS_GPU_DEVICE_H
#define BACKENDS_GPU_DEVICE_H

#include <stdbool.h>

#include "backends/gpu/opencl.h"

/* Every kernel can be written for a work-group this small. */
#define MIN_GROUP_SIZE 32
/* The threads that use tensor cores together. */
#define WARP 32

/* What multiplies four bytes by four. */
enum gpu_dot {
	GPU_DOT_NONE,
	GPU_DOT_PTX, /* NVIDIA's dp4a */
	GPU_DOT_KHRONOS,
	GPU_DOT_ARM,
};

/* What decides the kernels' source. */
struct gpu_traits {
	enum gpu_dot dot;
	bool has_mma; /* NVIDIA's tensor cores */
	/* Groups start in the order of their numbers, and one may wait for what earlier ones write.
	 */
	bool has_relays;
	bool limits_registers; /* its compiler takes -cl-nv-maxrregcount */
	bool has_wgmma; /* those of Hopper, which read local memory while the threads go on */
	bool divides_exactly;
	/* A kernel is compiled for each layer's numbers, which pays where launches are short. */
	bool specialises;
	uint32_t compute_units;
	uint32_t group_size; /* a power of two, from 32 to 256 */
	size_t local_bytes; /* that a kernel for tensor cores may have */
};

struct gpu_device {
	cl_device_id id;
	cl_context context;
	char name[256], platform[256], driver_version[256];
	char options[128]; /* for the compiler */
	bool is_cpu;
	bool has_own_memory;
	uint64_t memory_bytes, largest_buffer;
	struct gpu_traits traits;
};

/* Asks the driver, for a device whose id, platform and kind are known. */
struct gpu_traits gpu_device_traits(const struct gpu_device *device);

/* The device with its context; -ENODEV and why if that cannot be had. */
int gpu_device_open(size_t index, struct gpu_device **device);

#endif
