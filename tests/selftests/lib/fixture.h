/* SPDX-License-Identifier: MIT */
/* Each test starts with a client of a working device, and must leave no job or memory behind. */
#ifndef SELFTESTS_FIXTURE_H
#define SELFTESTS_FIXTURE_H

#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "jobs.h"
#include "sharing.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (5 * PATIENCE_MS / 1000)

FIXTURE(npu)
{
	int fd;
	struct queue queue;
};

FIXTURE_SETUP(npu)
{
	restore_parameters();
	revive_device();
	self->queue = new_client();
	self->fd = self->queue.fd;
}

/* The test's process has gone by now, and its files and mappings with it. */
FIXTURE_TEARDOWN_PARENT(npu)
{
	restore_parameters();
	revive_device();
	wait_for_no_leak();
}

#endif
