// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The transport for the DMA device, which npud serves to QEMU's vfio-user-pci. */

#include <linux/dma-mapping.h>
#include <linux/io.h>
#include <linux/pci.h>

#include "npu_memory.h"
#include "npu_pci_device.h"
#include "npu_probe.h"
#include "npu_vfio_user.h"

int npu_vfio_user_connect(struct pci_dev *pdev, struct npu_pci_device *pci)
{
	const resource_size_t start = pci_resource_start(pdev, NPU_PCI_BAR_FRONT);
	void __iomem *registers;
	void *front;
	int ret;

	pci->transport.name = "vfio-user";
	pci->transport.memory = &npu_shmem_memory;
	/* Others may use this id too. */
	if (pci_resource_len(pdev, NPU_PCI_BAR_FRONT) != NPU_PCI_FRONT_SIZE)
		return -ENODEV;

	/* This BAR is the host's RAM, and on Arm is coherent only if we cache it as the host does.
	 */
	if (!devm_request_mem_region(&pdev->dev, start, NPU_PCI_FRONT_SIZE, KBUILD_MODNAME))
		return -EBUSY;
	front = devm_memremap(&pdev->dev, start, NPU_PCI_FRONT_SIZE, MEMREMAP_WB);
	if (IS_ERR(front))
		return PTR_ERR(front);
	pci->transport.front = (struct npu_proto_front __force __iomem *)front;
	if (!npu_detect(&pci->transport))
		return -ENODEV;

	registers = pcim_iomap_region(pdev, NPU_PCI_BAR_REGISTERS, KBUILD_MODNAME);
	if (IS_ERR(registers))
		return PTR_ERR(registers);
	pci->doorbell = registers + NPU_PCI_REG_DOORBELL;

	ret = dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
	if (ret)
		return ret;
	dma_set_max_seg_size(&pdev->dev, UINT_MAX & PAGE_MASK);
	return 0;
}
