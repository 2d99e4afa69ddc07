/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_RESET_H
#define NPU_RESET_H

#include <linux/types.h>

struct npu_device;

int npu_reset_init(struct npu_device *npu);
int npu_reset_device(struct npu_device *npu);
const char *npu_reset_explain(int error);
void npu_reset_conclude(struct npu_device *npu, int error);
void npu_reset_enable(struct npu_device *npu);
void npu_reset_disable(struct npu_device *npu);

void npu_reset_suspend(struct npu_device *npu);
void npu_reset_resume(struct npu_device *npu);

#endif
