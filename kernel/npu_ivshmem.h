/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_IVSHMEM_H
#define NPU_IVSHMEM_H

#include <linux/types.h>

#define IVSHMEM_DEVICE_ID 0x1110

struct npu_pci_device;
struct pci_dev;

int npu_ivshmem_connect(struct pci_dev *pdev, struct npu_pci_device *pci);
bool npu_ivshmem_is_write_back(const struct npu_pci_device *pci);

#endif
