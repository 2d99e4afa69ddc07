/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <npu/npu.h>

#include "command.h"
#include "report.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "run", cmd_run, "run a model on a file, or on many" },
	{ "bench", cmd_bench, "time a model" },
	{ "generate", cmd_generate, "continue a prompt with a language model" },
	{ "plan", cmd_plan, "show where each operator runs, and why" },
	{ "verify", cmd_verify, "check a back end against the reference kernels, layer by layer" },
	{ "devices", cmd_devices, "list the accelerators, and the instruction sets of this CPU" },
	{ "doctor", cmd_doctor, "say what works on this machine, and what to do about the rest" },
	{ "top", cmd_top, "show who is using the accelerators" },
	{ "trace", cmd_trace, "record one timeline of the library, the driver and the device" },
};

static void print_help(FILE *stream)
{
	fputs("Usage: npu COMMAND [OPTION...]\n"
	      "Runs neural networks on an NPU, a GPU or the CPU.\n\n",
	      stream);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\n  --help    show this list; after a command, its options\n"
	      "  --version show the library's version\n",
	      stream);
}

/* Output that did not arrive is a failure, whichever way the program ends. */
static void check_stdout(void)
{
	if (fflush(stdout) || ferror(stdout)) {
		report("cannot write to standard output: %s", strerror(errno));
		_exit(EXIT_FAILURE);
	}
}

static int run_command(const struct command *command, int argc, char **argv)
{
	char name[32];

	/* argp takes the name in its messages from here. */
	snprintf(name, sizeof(name), "npu %s", command->name);
	argv[0] = name;
	return command->run(argc, argv);
}

int main(int argc, char **argv)
{
	argp_err_exit_status = EXIT_USAGE;
	atexit(check_stdout);

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		printf("npu %s\n", npu_version());
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[1], commands[i].name))
			return run_command(&commands[i], argc - 1, argv + 1);

	report("unknown command '%s'; 'npu --help' lists the commands", argv[1]);
	return EXIT_USAGE;
}
