// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The module's parameters. */

#include <linux/math64.h>
#include <linux/moduleparam.h>
#include <linux/time64.h>

#include "npu_params.h"

#define NPU_MIN_TIMEOUT_MS 10
#define NPU_MAX_TIMEOUT_MS (10 * 60 * MSEC_PER_SEC)

static int npu_param_set_timeout(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, NPU_MIN_TIMEOUT_MS, NPU_MAX_TIMEOUT_MS);
}

static int npu_param_set_percent(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, 1, 100);
}

static unsigned int job_timeout_ms = 10 * MSEC_PER_SEC;
module_param_call(job_timeout_ms, npu_param_set_timeout, param_get_uint, &job_timeout_ms, 0644);
MODULE_PARM_DESC(job_timeout_ms, "A job's budget of engine time (default: 10000)");

static unsigned int load_timeout_ms = 60 * MSEC_PER_SEC;
module_param_call(load_timeout_ms, npu_param_set_timeout, param_get_uint, &load_timeout_ms, 0644);
MODULE_PARM_DESC(load_timeout_ms, "The same for loading a program (default: 60000)");

static unsigned int reset_timeout_ms = 5 * MSEC_PER_SEC;
module_param_call(reset_timeout_ms, npu_param_set_timeout, param_get_uint, &reset_timeout_ms, 0644);
MODULE_PARM_DESC(reset_timeout_ms, "How long the device has to confirm a reset (default: 5000)");

static unsigned int stall_timeout_ms = 30 * MSEC_PER_SEC;
module_param_call(stall_timeout_ms, npu_param_set_timeout, param_get_uint, &stall_timeout_ms, 0644);
MODULE_PARM_DESC(stall_timeout_ms, "How long a device with work may be silent (default: 30000)");

static unsigned int quota_percent = 50;
module_param_call(quota_percent, npu_param_set_percent, param_get_uint, &quota_percent, 0644);
MODULE_PARM_DESC(quota_percent, "The share of the device's memory for one user (default: 50)");

unsigned int npu_job_timeout_ms(void)
{
	return READ_ONCE(job_timeout_ms);
}

unsigned int npu_load_timeout_ms(void)
{
	return READ_ONCE(load_timeout_ms);
}

unsigned int npu_reset_timeout_ms(void)
{
	return READ_ONCE(reset_timeout_ms);
}

unsigned int npu_stall_timeout_ms(void)
{
	return READ_ONCE(stall_timeout_ms);
}

u64 npu_user_share(u64 total)
{
	return mul_u64_u32_div(total, READ_ONCE(quota_percent), 100);
}
