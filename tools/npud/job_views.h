/* SPDX-License-Identifier: MIT */
/* A worker's mappings of the guest's pages, kept from job to job until the guest unmaps them. */
#ifndef NPUD_JOB_VIEWS_H
#define NPUD_JOB_VIEWS_H

#include "dma_channel.h"

struct job_view;

/* Before any other thread starts. Without it there are no views. */
int job_views_init(void);

/*
 * Holds a view of the pages that a range lies in. Returns -EFAULT with a message, or -ENOTSUP if
 * the range must be copied. One that is cached needs no system call.
 */
int job_view_get(uint32_t space, uint64_t address, uint64_t size, struct job_view **result);
void job_view_put(struct job_view *view);

void *job_view_data(const struct job_view *view, uint64_t address);
int job_view_check_write(const struct job_view *view, uint64_t address, uint64_t size);

/* Gives back the pages of every view that overlaps it. Holders are left with no access. */
void job_views_revoke(const struct npu_proto_unmap *unmap);

#endif
