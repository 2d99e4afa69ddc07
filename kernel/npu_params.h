/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_PARAMS_H
#define NPU_PARAMS_H

#include <linux/types.h>

/* These may change at any time. */
unsigned int npu_job_timeout_ms(void);
unsigned int npu_load_timeout_ms(void);
unsigned int npu_reset_timeout_ms(void);
unsigned int npu_stall_timeout_ms(void);
u64 npu_user_share(u64 total);

#endif
