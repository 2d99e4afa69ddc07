/* SPDX-License-Identifier: MIT */
/* OpenCL 1.2, loaded at run time so that libnpu works without it. */
#ifndef BACKENDS_GPU_OPENCL_H
#define BACKENDS_GPU_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>

/* clang-format off */
#define OPENCL_FUNCTIONS(X) \
	X(BuildProgram) X(CreateBuffer) X(CreateCommandQueue) X(CreateContext) X(CreateKernel) \
	X(CreateProgramWithBinary) X(CreateProgramWithSource) X(EnqueueFillBuffer) \
	X(EnqueueCopyBuffer) X(EnqueueCopyBufferRect) \
	X(EnqueueMapBuffer) X(EnqueueNDRangeKernel) X(EnqueueReadBuffer) \
	X(EnqueueUnmapMemObject) X(EnqueueWriteBuffer) X(Finish) X(GetDeviceIDs) \
	X(GetDeviceInfo) X(GetEventProfilingInfo) X(GetKernelWorkGroupInfo) X(GetPlatformIDs) \
	X(GetPlatformInfo) X(GetProgramBuildInfo) X(GetProgramInfo) X(ReleaseCommandQueue) \
	X(ReleaseEvent) X(ReleaseKernel) X(ReleaseMemObject) X(ReleaseProgram) X(SetKernelArg)
/* clang-format on */

#define OPENCL_MEMBER(name) __typeof__(cl##name) *name;

/* opencl.Finish is clFinish. */
extern struct opencl {
	OPENCL_FUNCTIONS(OPENCL_MEMBER)
} opencl;

/* Fills the table, or gives -ENODEV. It is called once. */
int opencl_load(void);

/* Drivers do not survive fork(): if an ancestor loaded OpenCL, none of it may be called. */
bool opencl_is_inherited(void);
/* -ECHILD and why, if so. */
int opencl_check_owner(void);

/* 0 for CL_SUCCESS; else -ENOMEM or -EIO, with a message that starts with the action. */
int opencl_check(cl_int status, const char *action);

#endif
