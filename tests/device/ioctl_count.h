/* SPDX-License-Identifier: MIT */
#ifndef DEVICE_IOCTL_COUNT_H
#define DEVICE_IOCTL_COUNT_H

#include <stdatomic.h>

/* Calls of ioctl() from anywhere in a program that names this variable, libdrm included. */
extern atomic_ulong ioctl_count;
/* The bytes that those calls showed the device: programs, and the ranges of jobs. */
extern atomic_ulong ioctl_device_bytes;
/* The bytes of the buffers that they asked for. */
extern atomic_ulong ioctl_buffer_bytes;

#endif
