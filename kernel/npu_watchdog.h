/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_WATCHDOG_H
#define NPU_WATCHDOG_H

#include <linux/types.h>

/* How often a scheduler whose job has not finished calls npu_watchdog_check(). */
#define NPU_WATCHDOG_TICK_MS 250

struct npu_device;
struct npu_engine;
struct seq_buf;

void npu_watchdog_check(struct npu_engine *engine);
bool npu_watchdog_wants_reset(struct npu_engine *engine);
void npu_watchdog_judge(struct npu_device *npu, bool replaced);
void npu_watchdog_describe(struct npu_engine *engine, struct seq_buf *text);

#endif
