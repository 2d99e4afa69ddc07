/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_MMU_H
#define NPU_MMU_H

#include <linux/types.h>

struct npu_client;
struct npu_device;
struct npu_mapping;

/* The functions of &struct npu_memory_ops that have these names. */
int npu_mmu_init(struct npu_device *npu);
void npu_mmu_detach(struct npu_device *npu, bool stopped);
void npu_mmu_fini(struct npu_device *npu);
void npu_mmu_close(struct npu_client *client);
int npu_mmu_map(struct npu_mapping *mapping);
void npu_mmu_unmap(struct npu_mapping *mapping);

#endif
