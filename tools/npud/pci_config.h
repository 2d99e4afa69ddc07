/* SPDX-License-Identifier: MIT */
/* The DMA device's configuration space. */
#ifndef NPUD_PCI_CONFIG_H
#define NPUD_PCI_CONFIG_H

#include <linux/pci_regs.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The BAR of registers has a page each for the doorbell, the MSI-X table and its pending bits. */
#define PCI_MSIX_TABLE_START 0x1000
#define PCI_MSIX_PENDING_START 0x2000
#define PCI_REGISTERS_SIZE 0x4000

/* The extended space beyond this is all zeros. */
struct pci_config {
	uint8_t bytes[PCI_CFG_SPACE_SIZE];
};

void pci_config_reset(struct pci_config *config);

/* The range lies within PCI_CFG_SPACE_EXP_SIZE. */
void pci_config_read(const struct pci_config *config, size_t offset, uint8_t *to, size_t size);
/* Likewise. Returns whether the write asks for a function level reset. */
bool pci_config_write(struct pci_config *config, size_t offset, const uint8_t *from, size_t size);

/* Bus mastering is on, and the device is not in a state of low power. */
bool pci_config_allows_dma(const struct pci_config *config);

#endif
