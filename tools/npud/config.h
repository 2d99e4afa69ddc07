/* SPDX-License-Identifier: MIT */
/* What the operator asked for, and the engines that there are to ask for. */
#ifndef NPUD_CONFIG_H
#define NPUD_CONFIG_H

#include <npu_program.h>
#include <npu_protocol.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define MIB (UINT64_C(1) << 20)
#define MAX_GUESTS 4096
#define NO_GROUP ((gid_t)-1)

struct engine_kind {
	const char *name;
	const char *backends; /* the libnpu back ends that run its programs */
	bool uses_opencl;
};

/* By engine number; the name is NULL for one that is reserved. */
extern const struct engine_kind engine_kinds[NPU_PROTO_ENGINES];

enum transport_kind {
	TRANSPORT_IVSHMEM,
	TRANSPORT_VFIO_USER,
	TRANSPORT_COUNT,
};

struct config {
	char **argv;
	const char *sockets[TRANSPORT_COUNT]; /* NULL for one that is not served */
	gid_t group;
	uint32_t max_guests;
	uint64_t memory; /* this and the rest are for each guest */
	uint64_t program_memory;
	uint32_t engines; /* a bit for each number */
	uint32_t threads;
	const char *isa;
	struct npu_program_capabilities capabilities;
	bool fault_injection;
	bool is_worker;
	bool has_heap; /* in a supervisor or worker: buffers are in the BAR, not in RAM */
};

/* Exits after --help or wrong usage. */
void config_parse(struct config *config, int argc, char **argv);

static inline bool config_has_engine(const struct config *config, uint32_t engine)
{
	return config->engines & (1u << engine);
}

#endif
