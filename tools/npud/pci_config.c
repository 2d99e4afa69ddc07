// SPDX-License-Identifier: MIT
#include "pci_config.h"

#include <npu_protocol.h>
#include <string.h>

#include "kernels/macros.h"

#define CLASS_PROCESSING_ACCELERATOR 0x1200

/* Where the capabilities are. */
#define POWER 0x40
#define MSIX 0x50
#define EXPRESS 0x60

#define POWER_VERSION 3
#define EXPRESS_VERSION 2
#define BAR(index) (PCI_BASE_ADDRESS_0 + 4 * (index))

struct field {
	uint8_t offset;
	uint8_t size;
	uint32_t value;
	uint32_t writable;
};

/* clang-format off */
static const struct field fields[] = {
	{ PCI_VENDOR_ID, 2, NPU_PCI_VENDOR_ID },
	{ PCI_DEVICE_ID, 2, NPU_PCI_DEVICE_ID },
	{ PCI_COMMAND, 2, .writable = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_PARITY |
				      PCI_COMMAND_SERR | PCI_COMMAND_INTX_DISABLE },
	{ PCI_STATUS, 2, PCI_STATUS_CAP_LIST },
	{ PCI_REVISION_ID, 1, 1 },
	{ PCI_CLASS_DEVICE, 2, CLASS_PROCESSING_ACCELERATOR },
	{ PCI_CACHE_LINE_SIZE, 1, .writable = UINT8_MAX },
	{ BAR(NPU_PCI_BAR_REGISTERS), 4, .writable = ~(PCI_REGISTERS_SIZE - 1u) },
	{ BAR(NPU_PCI_BAR_FRONT), 4, PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH,
	  .writable = ~(NPU_PCI_FRONT_SIZE - 1u) },
	{ BAR(NPU_PCI_BAR_FRONT + 1), 4, .writable = UINT32_MAX },
	{ PCI_SUBSYSTEM_VENDOR_ID, 2, NPU_PCI_VENDOR_ID },
	{ PCI_SUBSYSTEM_ID, 2, NPU_PCI_DEVICE_ID },
	{ PCI_CAPABILITY_LIST, 1, POWER },
	{ PCI_INTERRUPT_LINE, 1, .writable = UINT8_MAX },

	{ POWER + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_PM },
	{ POWER + PCI_CAP_LIST_NEXT, 1, MSIX },
	{ POWER + PCI_PM_PMC, 2, POWER_VERSION },
	{ POWER + PCI_PM_CTRL, 2, PCI_PM_CTRL_NO_SOFT_RESET, .writable = PCI_PM_CTRL_STATE_MASK },

	{ MSIX + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_MSIX },
	{ MSIX + PCI_CAP_LIST_NEXT, 1, EXPRESS },
	{ MSIX + PCI_MSIX_FLAGS, 2, NPU_PROTO_VECTORS - 1,
	  .writable = PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL },
	{ MSIX + PCI_MSIX_TABLE, 4, PCI_MSIX_TABLE_START | NPU_PCI_BAR_REGISTERS },
	{ MSIX + PCI_MSIX_PBA, 4, PCI_MSIX_PENDING_START | NPU_PCI_BAR_REGISTERS },

	{ EXPRESS + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_EXP },
	{ EXPRESS + PCI_EXP_FLAGS, 2, EXPRESS_VERSION | PCI_EXP_TYPE_ENDPOINT << 4 },
	{ EXPRESS + PCI_EXP_DEVCAP, 4, PCI_EXP_DEVCAP_RBER | PCI_EXP_DEVCAP_FLR },
	{ EXPRESS + PCI_EXP_DEVCTL, 2, PCI_EXP_DEVCTL_READRQ_512B,
	  .writable = PCI_EXP_DEVCTL_CERE | PCI_EXP_DEVCTL_NFERE | PCI_EXP_DEVCTL_FERE |
		      PCI_EXP_DEVCTL_URRE | PCI_EXP_DEVCTL_PAYLOAD | PCI_EXP_DEVCTL_READRQ },
	{ EXPRESS + PCI_EXP_LNKCAP, 4, PCI_EXP_LNKCAP_SLS_2_5GB | PCI_EXP_LNKSTA_NLW_X1 },
	{ EXPRESS + PCI_EXP_LNKCTL, 2, .writable = PCI_EXP_LNKCTL_CCC | PCI_EXP_LNKCTL_ES },
	{ EXPRESS + PCI_EXP_LNKSTA, 2, PCI_EXP_LNKSTA_CLS_2_5GB | PCI_EXP_LNKSTA_NLW_X1 },
};
/* clang-format on */

void pci_config_reset(struct pci_config *config)
{
	*config = (struct pci_config){};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		memcpy(config->bytes + fields[i].offset, &fields[i].value, fields[i].size);
}

void pci_config_read(const struct pci_config *config, size_t offset, uint8_t *to, size_t size)
{
	memset(to, 0, size);
	if (offset < sizeof(config->bytes))
		memcpy(to, config->bytes + offset, MIN(size, sizeof(config->bytes) - offset));
}

static uint8_t writable_bits(size_t offset)
{
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++)
		if (offset >= field->offset && offset - field->offset < field->size)
			return (uint8_t)(field->writable >> 8 * (offset - field->offset));
	return 0;
}

bool pci_config_write(struct pci_config *config, size_t offset, const uint8_t *from, size_t size)
{
	const size_t reset_byte = EXPRESS + PCI_EXP_DEVCTL + 1;

	for (size_t at = offset; at < MIN(offset + size, sizeof(config->bytes)); at++) {
		uint8_t mask = writable_bits(at);

		config->bytes[at] = (config->bytes[at] & ~mask) | (from[at - offset] & mask);
	}
	return reset_byte >= offset && reset_byte - offset < size &&
	       from[reset_byte - offset] & PCI_EXP_DEVCTL_BCR_FLR >> 8;
}

bool pci_config_allows_dma(const struct pci_config *config)
{
	return config->bytes[PCI_COMMAND] & PCI_COMMAND_MASTER &&
	       !(config->bytes[POWER + PCI_PM_CTRL] & PCI_PM_CTRL_STATE_MASK);
}
