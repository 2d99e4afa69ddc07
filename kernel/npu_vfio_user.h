/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_VFIO_USER_H
#define NPU_VFIO_USER_H

struct npu_pci_device;
struct pci_dev;

int npu_vfio_user_connect(struct pci_dev *pdev, struct npu_pci_device *pci);

#endif
