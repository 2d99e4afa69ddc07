// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Files in debugfs: the driver's state, and a ping to time the transport with. */

#include <linux/debugfs.h>
#include <linux/seq_buf.h>
#include <linux/seq_file.h>

#include <drm/drm_drv.h>

#include "npu_debugfs.h"
#include "npu_device.h"
#include "npu_engine.h"
#include "npu_quota.h"
#include "npu_watchdog.h"

static int npu_state_show(struct seq_file *file, void *unused)
{
	struct npu_device *npu = file->private;
	struct seq_buf text;
	char *buffer;
	size_t room;

	seq_printf(file, "state: %s\n", READ_ONCE(npu->error) ? "wedged" : "running");
	seq_printf(file, "resets: %d\n", atomic_read(&npu->reset_count));
	seq_printf(file, "live_jobs: %d\n", atomic_read(&npu->live_jobs));
	seq_printf(file, "heap_size: %llu\n", npu->quota->total.memory);
	seq_printf(file, "heap_used: %llu\n", READ_ONCE(npu->quota->usage.memory));

	room = seq_get_buf(file, &buffer);
	seq_buf_init(&text, buffer, room);
	npu_for_each_engine(npu)
		npu_watchdog_describe(engine, &text);
	/* After an overflow, seq_file calls again with more room. */
	seq_commit(file, seq_buf_has_overflowed(&text) ? -1 : seq_buf_used(&text));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(npu_state);

/* Each write, whatever it holds, makes one round trip to the first engine. */
static ssize_t npu_ping_write(struct file *file, const char __user *data, size_t size, loff_t *pos)
{
	struct npu_device *npu = file->private_data;
	int cookie, ret;

	if (!drm_dev_enter(&npu->drm, &cookie))
		return -ENODEV;
	ret = npu_engine_ping(npu_engine_next(npu, 0));
	drm_dev_exit(cookie);
	return ret ?: size;
}

static const struct file_operations npu_ping_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = npu_ping_write,
};

/* The DRM core removes the folder when the device is unregistered. */
void npu_debugfs_init(struct npu_device *npu)
{
	debugfs_create_file("npu_state", 0400, npu->drm.debugfs_root, npu, &npu_state_fops);
	debugfs_create_file("npu_ping", 0200, npu->drm.debugfs_root, npu, &npu_ping_fops);
}
