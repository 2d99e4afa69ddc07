// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A client's accounts, which last as long as anything is charged to them. */

#include <linux/slab.h>

#include "npu_client.h"

static void npu_client_release(struct kref *ref)
{
	struct npu_client *client = container_of(ref, struct npu_client, ref);
	struct npu_device *npu = client->device;

	if (npu->memory->close)
		npu->memory->close(client);
	npu_quota_close(npu->quota, &client->account);
	kfree(client);
}

void npu_client_put(struct npu_client *client)
{
	kref_put(&client->ref, npu_client_release);
}

/* Makes the accounts for a file that the current process is opening. */
struct npu_client *npu_client_create(struct npu_device *npu, u64 id)
{
	struct npu_client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!client)
		return ERR_PTR(-ENOMEM);
	ret = npu_quota_open(npu->quota, &client->account);
	if (ret) {
		kfree(client);
		return ERR_PTR(ret);
	}

	kref_init(&client->ref);
	client->device = npu;
	client->id = id;
	client->pid = task_tgid_nr(current);
	get_task_comm(client->comm, current);
	xa_init_flags(&client->contexts, XA_FLAGS_ALLOC1);
	return client;
}
