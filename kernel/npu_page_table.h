/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_PAGE_TABLE_H
#define NPU_PAGE_TABLE_H

#include <linux/xarray.h>

struct device;
struct sg_table;

/**
 * struct npu_page_table - The tables of one address space. It has no lock of its own.
 * @dev: The device that reads them.
 * @root: The entry that points to the top one.
 * @tables: All of them, by level and address. They stay until npu_page_table_fini().
 */
struct npu_page_table {
	struct device *dev;
	__le64 *root;
	struct xarray tables;
};

void npu_page_table_init(struct npu_page_table *page_table, struct device *dev, __le64 *root);
void npu_page_table_fini(struct npu_page_table *page_table, bool stopped);
int npu_page_table_reserve(struct npu_page_table *page_table, u64 address, u64 size);
void npu_page_table_map(struct npu_page_table *page_table, u64 address, u64 size,
			struct sg_table *sgt, bool writable);
void npu_page_table_clear(struct npu_page_table *page_table, u64 address, u64 size);

#endif
