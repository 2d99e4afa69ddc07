/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_PCI_DEVICE_H
#define NPU_PCI_DEVICE_H

#include "npu_transport.h"

struct npu_device;
struct pci_dev;
struct pci_saved_state;

/**
 * struct npu_pci_device - What the transports on PCI have in common.
 * @transport: For the rest of the driver.
 * @pdev: The bus's device.
 * @doorbell: The register that takes a vector's number.
 * @doorbell_bits: What else it needs in the same word.
 * @config: The configuration space as the probe left it.
 * @npu: The device, once it is up.
 */
struct npu_pci_device {
	struct npu_transport transport;
	struct pci_dev *pdev;
	void __iomem *doorbell;
	u32 doorbell_bits;
	struct pci_saved_state *config;
	struct npu_device *npu;
};

#endif
