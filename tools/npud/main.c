// SPDX-License-Identifier: MIT
#include <err.h>
#include <npu/base.h>
#include <signal.h>
#include <stdlib.h>

#include "npud.h"
#include "sandbox.h"

int main(int argc, char **argv)
{
	struct config config;

	config_parse(&config, argc, argv);
	signal(SIGPIPE, SIG_IGN);
	if (config.is_worker)
		return worker_main(&config);
	if (sandbox_check(&config))
		errx(EXIT_FAILURE, "%s", npu_last_error());
	return server_main(&config);
}
