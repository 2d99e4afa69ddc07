// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The transport for QEMU's ivshmem-doorbell device. */

#include <linux/io.h>
#include <linux/pci.h>
#include <linux/pgtable.h>
#include <linux/sizes.h>

#include "npu_ivshmem.h"
#include "npu_memory.h"
#include "npu_pci_device.h"
#include "npu_probe.h"

#define IVSHMEM_BAR_REGISTERS 0
#define IVSHMEM_BAR_MEMORY 2
#define IVSHMEM_REG_DOORBELL 0x0c
#define IVSHMEM_DOORBELL_PEER_SHIFT 16

static int npu_ivshmem_map_memory(struct pci_dev *pdev, struct npu_pci_device *pci)
{
	struct npu_transport *transport = &pci->transport;

	/* This BAR is the host's RAM, so it can be cached. */
	transport->physical = pci_resource_start(pdev, IVSHMEM_BAR_MEMORY);
	transport->size = pci_resource_len(pdev, IVSHMEM_BAR_MEMORY);
	if (!devm_request_mem_region(&pdev->dev, transport->physical, transport->size,
				     KBUILD_MODNAME))
		return -EBUSY;
	transport->bar =
		devm_memremap(&pdev->dev, transport->physical, transport->size, MEMREMAP_WB);
	transport->front = (struct npu_proto_front __force __iomem *)transport->bar;
	return PTR_ERR_OR_ZERO(transport->bar);
}

/*
 * Where the MTRRs say uncached, x86 silently answers a request for write-back with an uncached
 * mapping, and gives the same type to every user mapping of those pages.
 */
bool npu_ivshmem_is_write_back(const struct npu_pci_device *pci)
{
#ifdef CONFIG_X86
	unsigned int level;
	pte_t *entry = lookup_address((unsigned long)pci->transport.bar, &level);

	return !(pte_flags(ptep_get(entry)) & (_PAGE_PCD | _PAGE_PWT));
#else
	return true;
#endif
}

/* The BAR takes the window of each bridge above it along, so no other device may use those. */
static bool npu_ivshmem_can_move(struct pci_dev *pdev)
{
	struct resource *inner = &pdev->resource[IVSHMEM_BAR_MEMORY];
	struct pci_dev *bridge;

	for (bridge = pci_upstream_bridge(pdev); bridge; bridge = pci_upstream_bridge(bridge)) {
		struct resource *window = &bridge->resource[PCI_BRIDGE_PREF_MEM_WINDOW];

		if (!(window->flags & IORESOURCE_MEM_64) || window->child != inner ||
		    inner->sibling)
			return false;
		inner = window;
	}
	return true;
}

/* The PCI core, unlike firmware, puts a 64-bit resource above 4 GiB whenever there is room. */
static int npu_ivshmem_reassign(struct pci_dev *pdev)
{
	struct pci_dev *bridge, *top = NULL;

	pci_release_resource(pdev, IVSHMEM_BAR_MEMORY);
	for (bridge = pci_upstream_bridge(pdev); bridge; bridge = pci_upstream_bridge(bridge)) {
		pci_release_resource(bridge, PCI_BRIDGE_PREF_MEM_WINDOW);
		top = bridge;
	}
	if (!top)
		return pci_assign_resource(pdev, IVSHMEM_BAR_MEMORY);

	/* This places all that is below the bridge, but programs no other that is enabled. */
	pci_assign_unassigned_bridge_resources(top);
	for (bridge = pci_upstream_bridge(pdev); bridge != top;
	     bridge = pci_upstream_bridge(bridge))
		pci_assign_unassigned_bridge_resources(bridge);
	return pdev->resource[IVSHMEM_BAR_MEMORY].parent ? 0 : -ENOSPC;
}

/* A PC's firmware makes the PCI hole below 4 GiB uncached, and puts the BAR there if it fits. */
static int npu_ivshmem_leave_pci_hole(struct pci_dev *pdev, struct npu_pci_device *pci)
{
	struct npu_transport *transport = &pci->transport;
	int ret;

	if ((u64)transport->physical >= SZ_4G || !npu_ivshmem_can_move(pdev))
		return 0;

	devm_memunmap(&pdev->dev, transport->bar);
	devm_release_mem_region(&pdev->dev, transport->physical, transport->size);
	ret = npu_ivshmem_reassign(pdev);
	if (ret)
		return dev_err_probe(&pdev->dev, ret, "device memory has found no new address\n");
	return npu_ivshmem_map_memory(pdev, pci);
}

int npu_ivshmem_connect(struct pci_dev *pdev, struct npu_pci_device *pci)
{
	void __iomem *registers;
	u32 peer;
	int ret;

	pci->transport.name = "ivshmem";
	pci->transport.memory = &npu_heap_memory;
	ret = npu_ivshmem_map_memory(pdev, pci);
	if (ret)
		return ret;

	/* Every ivshmem device has the same PCI id, whatever it is used for. */
	if (pci->transport.size <= NPU_PROTO_HEAP_OFFSET || !npu_detect(&pci->transport))
		return -ENODEV;

	if (!npu_ivshmem_is_write_back(pci)) {
		ret = npu_ivshmem_leave_pci_hole(pdev, pci);
		if (ret)
			return ret;
	}
	if (!npu_ivshmem_is_write_back(pci))
		dev_warn(&pdev->dev, "device memory at %pa is uncached, so tensors will be slow\n",
			 &pci->transport.physical);

	registers = pcim_iomap_region(pdev, IVSHMEM_BAR_REGISTERS, KBUILD_MODNAME);
	if (IS_ERR(registers))
		return PTR_ERR(registers);
	peer = readl(&pci->transport.front->header.doorbell_id);
	if (peer > U16_MAX)
		return dev_err_probe(&pdev->dev, -EPROTO, "bad peer id %u\n", peer);
	pci->doorbell = registers + IVSHMEM_REG_DOORBELL;
	pci->doorbell_bits = peer << IVSHMEM_DOORBELL_PEER_SHIFT;
	return 0;
}
