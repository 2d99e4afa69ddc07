// SPDX-License-Identifier: MIT
#include "config.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/macros.h"
#include "program/program.h"
#include "sched/cpus.h"

#define EXIT_USAGE 2
#define MAX_MEMORY_MIB (1 << 20)

const struct engine_kind engine_kinds[NPU_PROTO_ENGINES] = {
	{ .name = "npu", .backends = "cpu" },
	{ .name = "gpu", .backends = "gpu", .uses_opencl = true },
};

static const char usage[] =
	"usage: npud [--socket PATH] [--vfio-user PATH] [OPTION]...\n"
	"Gives each QEMU that connects an NPU of its own.\n"
	"\n"
	"  --socket PATH         listen here for ivshmem-doorbell devices\n"
	"  --vfio-user PATH      listen here for vfio-user-pci devices\n"
	"  --group NAME          let this group connect, beside the owner\n"
	"  --max-guests N        guests at a time (16)\n"
	"  --memory MIB          device memory for each guest, a power of two (8192)\n"
	"  --program-memory MIB  host memory for each guest's loaded programs (8192)\n"
	"  --engines LIST        among npu and gpu (npu)\n"
	"  --threads N           threads for each engine (the host's usable cores)\n"
	"  --isa NAME            the highest instruction set to use (the CPU's best)\n"
	"  --operators LIST      offer only these, such as CONV_2D,ADD (all)\n"
	"  --types LIST          compute only in these, such as int8 (all)\n"
	"  --fault-injection     let guests crash and hang the device; for tests only\n"
	"  --help\n";

static const struct option options[] = {
	{ "socket", required_argument, NULL, 's' },
	{ "vfio-user", required_argument, NULL, 'v' },
	{ "group", required_argument, NULL, 'g' },
	{ "max-guests", required_argument, NULL, 'n' },
	{ "memory", required_argument, NULL, 'm' },
	{ "program-memory", required_argument, NULL, 'p' },
	{ "engines", required_argument, NULL, 'e' },
	{ "threads", required_argument, NULL, 't' },
	{ "isa", required_argument, NULL, 'i' },
	{ "operators", required_argument, NULL, 'o' },
	{ "types", required_argument, NULL, 'y' },
	{ "fault-injection", no_argument, NULL, 'f' },
	{ "help", no_argument, NULL, 'h' },
	{ "worker", required_argument, NULL, 'w' }, /* a supervisor's: the MiB of heap, or zero */
	{},
};

static uint32_t parse_number(const char *option, const char *text, uint32_t least, uint32_t most)
{
	char *end;
	long long value = strtoll(text, &end, 10);

	if (end == text || *end || value < least || value > most)
		errx(EXIT_USAGE, "--%s takes a number from %u to %u, not '%s'", option, least, most,
		     text);
	return (uint32_t)value;
}

static const char *parse_path(const char *option, const char *path)
{
	if (!*path)
		errx(EXIT_USAGE, "--%s takes the path of a socket", option);
	return path;
}

static gid_t parse_group(const char *name)
{
	const struct group *group = getgrnam(name);

	if (!group)
		errx(EXIT_USAGE, "--group: there is no group '%s'", name);
	return group->gr_gid;
}

static bool add_engine(struct config *config, const char *name)
{
	for (uint32_t i = 0; i < NPU_PROTO_ENGINES; i++) {
		if (engine_kinds[i].name && !strcmp(name, engine_kinds[i].name)) {
			config->engines |= 1u << i;
			return true;
		}
	}
	return false;
}

static bool add_operator(struct config *config, const char *name)
{
	const struct op *op = op_by_name(name);

	if (op)
		capabilities_add(&config->capabilities, op);
	return op;
}

static bool add_type(struct config *config, const char *name)
{
	for (enum npu_type type = NPU_TYPE_FLOAT32; npu_type_name(type); type++) {
		if (!strcmp(name, npu_type_name(type))) {
			config->capabilities.types |= 1u << type;
			return true;
		}
	}
	return false;
}

static const char *parse_isa(const char *name)
{
	for (size_t i = 0; npu_isa_name(i); i++)
		if (!strcmp(name, npu_isa_name(i)))
			return name;
	errx(EXIT_USAGE, "--isa: this CPU has no '%s'; `npu devices` lists what it has", name);
}

/* The argument stays whole, because workers are started with the same ones. */
static void parse_list(struct config *config, const char *option, const char *list,
		       bool (*add)(struct config *config, const char *name))
{
	char *copy = strdup(list), *rest = copy;

	if (!copy)
		err(EXIT_FAILURE, "--%s", option);
	while (rest) {
		const char *name = strsep(&rest, ",");

		if (!add(config, name))
			errx(EXIT_USAGE, "--%s: '%s' is not known", option, name);
	}
	free(copy);
}

static void parse_option(struct config *config, int key, const char *name)
{
	switch (key) {
	case 's':
		config->sockets[TRANSPORT_IVSHMEM] = parse_path(name, optarg);
		break;
	case 'v':
		config->sockets[TRANSPORT_VFIO_USER] = parse_path(name, optarg);
		break;
	case 'g':
		config->group = parse_group(optarg);
		break;
	case 'n':
		config->max_guests = parse_number(name, optarg, 1, MAX_GUESTS);
		break;
	case 'm':
		config->memory = parse_number(name, optarg, 2, MAX_MEMORY_MIB) * MIB;
		if (config->memory & (config->memory - 1))
			errx(EXIT_USAGE, "--memory is a PCI BAR, so it must be a power of two");
		break;
	case 'p':
		config->program_memory = parse_number(name, optarg, 1, MAX_MEMORY_MIB) * MIB;
		break;
	case 'e':
		config->engines = 0;
		parse_list(config, name, optarg, add_engine);
		break;
	case 't':
		config->threads = parse_number(name, optarg, 1, NPU_MAX_THREADS);
		break;
	case 'i':
		config->isa = parse_isa(optarg);
		break;
	case 'o':
		memset(config->capabilities.operators, 0, sizeof(config->capabilities.operators));
		parse_list(config, name, optarg, add_operator);
		break;
	case 'y':
		config->capabilities.types = 0;
		parse_list(config, name, optarg, add_type);
		break;
	case 'f':
		config->fault_injection = true;
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	default:
		errx(EXIT_USAGE, "try --help");
	}
}

void config_parse(struct config *config, int argc, char **argv)
{
	uint64_t heap = 0;
	int key, index = 0;

	*config = (struct config){
		.argv = argv,
		.group = NO_GROUP,
		.max_guests = 16,
		.memory = 8192 * MIB,
		.program_memory = 8192 * MIB,
		.engines = 1,
	};
	capabilities_init(&config->capabilities);
	while ((key = getopt_long(argc, argv, "+", options, &index)) != -1) {
		if (key == 'w') {
			config->is_worker = true;
			heap = parse_number(options[index].name, optarg, 0, MAX_MEMORY_MIB) * MIB;
		} else {
			parse_option(config, key, options[index].name);
		}
	}
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'; try --help", argv[optind]);
	if (!config->sockets[TRANSPORT_IVSHMEM] && !config->sockets[TRANSPORT_VFIO_USER])
		errx(EXIT_USAGE, "--socket or --vfio-user is required; try --help");
	if (!config->threads)
		config->threads = MIN(cpus_available(), NPU_MAX_THREADS);
	/* A guest that was taken over keeps the BAR that it has, whatever --memory is now. */
	if (heap) {
		config->has_heap = true;
		config->memory = heap;
	}
}
