// SPDX-License-Identifier: MIT
#include "server_log.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

static int log_file = -1, real_stderr;

void server_log_begin(void)
{
	if (log_file >= 0)
		close(log_file);
	log_file = memfd_create("log", MFD_CLOEXEC);
	assert_int_equal(fcntl(log_file, F_SETFL, O_APPEND), 0);
	real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(log_file, STDERR_FILENO);
}

void server_log_end(void)
{
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
}

bool server_log_has(const char *text)
{
	char log[16384] = "";

	assert_true(pread(log_file, log, sizeof(log) - 1, 0) >= 0);
	return strstr(log, text);
}
