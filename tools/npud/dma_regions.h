/* SPDX-License-Identifier: MIT */
/* The DMA addresses that QEMU lets the device reach, and the files that hold their bytes. */
#ifndef NPUD_DMA_REGIONS_H
#define NPUD_DMA_REGIONS_H

#include "dma.h"

/* Behind a virtual IOMMU, each page can be one. */
#define DMA_REGION_CAPACITY (UINT32_C(1) << 24)

/* All of it is aligned to NPU_PTE_PAGE_SIZE. */
struct dma_region {
	uint64_t address;
	uint64_t size; /* zero if the entry is free */
	uint64_t offset;
	uint16_t file;
	uint16_t writable;
	union {
		uint32_t users; /* views of the worker's */
		uint32_t next_free;
	};
};

struct ram_file {
	uint8_t *data; /* NULL if the entry is free */
	uint64_t size;
	int fd;
	bool writable;
	/* For a worker's read-only pages; -1 if the file cannot be mapped page by page. */
	int read_only_fd;
	uint32_t region_count;
	uint64_t serial; /* not that of any earlier file, nor zero */
};

struct dma_regions {
	int fd;
	struct region_table *table; /* in that file, which a successor gets */
	void *tree;
	uint32_t count;
	uint32_t limit;
	uint32_t first_free;
	struct ram_file files[DMA_MAX_FILES];
	uint64_t changes; /* to the files */
};

/* Starts from the saved descriptors, or empty if there are none. */
int dma_regions_init(struct dma_regions *regions, uint32_t limit, const int *saved_fds,
		     size_t saved_count);
void dma_regions_destroy(struct dma_regions *regions);
size_t dma_regions_save(const struct dma_regions *regions, int fds[DMA_MAX_SAVED_FDS]);

int dma_regions_add(struct dma_regions *regions, const struct dma_mapping *mapping);
/* The range is widened to whole pages. */
int dma_regions_remove(struct dma_regions *regions, uint64_t address, uint64_t size);
bool dma_regions_have_users(const struct dma_regions *regions, uint64_t address, uint64_t size);
struct dma_region *dma_regions_find(const struct dma_regions *regions, uint64_t address);

static inline uint64_t dma_region_offset(const struct dma_region *region, uint64_t address)
{
	return region->offset + (address - region->address);
}

static inline uint8_t *dma_region_data(const struct dma_regions *regions,
				       const struct dma_region *region, uint64_t address)
{
	return regions->files[region->file].data + dma_region_offset(region, address);
}

/* The last byte of a range that is not empty, or the last that there is. */
static inline uint64_t last_address(uint64_t address, uint64_t size)
{
	return size - 1 > UINT64_MAX - address ? UINT64_MAX : address + (size - 1);
}

#endif
