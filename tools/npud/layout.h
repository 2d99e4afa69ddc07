/* SPDX-License-Identifier: MIT */
/* The front of the BAR. The guest can change any of it, so npud never reads back what it wrote. */
#ifndef NPUD_LAYOUT_H
#define NPUD_LAYOUT_H

#include "config.h"
#include "kernels/macros.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "shared fields are used unconverted");
_Static_assert(sizeof(struct npu_proto_front) <= NPU_PROTO_HEAP_OFFSET, "the heap comes after");

/* For single fields of device memory. */
#define load_shared(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define store_shared(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

/* The driver's doorbells go to this ivshmem peer. */
#define DEVICE_PEER 0

/* Writes every field that the device owns and that only its options change. */
void layout_describe(struct npu_proto_header *header, const struct config *config, bool has_heap);

#endif
