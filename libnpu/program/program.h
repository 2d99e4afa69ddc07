/* SPDX-License-Identifier: MIT */
/* Programs: what the npu back end sends to a device, in the format of uapi/npu_program.h. */
#ifndef PROGRAM_PROGRAM_H
#define PROGRAM_PROGRAM_H

#include <npu/plan.h>
#include <npu_program.h>

#include "graph/network.h"
#include "ops/op.h"
#include "program/decoding.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are used unconverted");
_Static_assert(NPU_PROGRAM_MAX_RANK == NPU_MAX_RANK, "shapes are copied whole");

/* A tensor on its way into a job or out of it. State has one port each way. */
struct port {
	const struct tensor *tensor;
	bool is_written;
	bool is_inner; /* a decoder's, which stays in the device and has no range */
	bool is_packed; /* it shares its range; known only to the sender */
	uint32_t range;
	size_t offset;
};

/* How a program meets its jobs' memory. The ports are in the order of the bindings. */
struct interface {
	struct port *ports;
	uint32_t port_count;
	uint32_t range_count;
	size_t range_bytes[NPU_PROGRAM_MAX_RANGES]; /* the least that each must have */
	uint64_t written_ranges; /* a bit for each */
	const struct decoding *decoding; /* optional */
};

static inline bool range_is_written(const struct interface *interface, uint32_t range)
{
	return interface->written_ranges >> range & 1;
}

/* Gives tensors ranges of their own while max_ranges allows, and packs the rest and the state. */
int interface_lay_out(struct interface *interface, const struct graph *part,
		      const struct decoding *decoding, uint32_t max_ranges, struct arena *arena);

/* For one that has a decoding, once it has its ports. */
void interface_mark_inner_ports(struct interface *interface);

/* A constant that the model's plans have in common, and that is worth leaving out of a program. */
struct shared_constant {
	const struct tensor *tensor;
	bool is_placed; /* else the program has it after all */
	struct npu_program_binding elements, scales;
};

struct weight_placer {
	int (*place)(struct weight_placer *placer, struct shared_constant *constants,
		     uint32_t count);
	uint64_t set;
};

struct program_source {
	struct graph part; /* the nodes to send */
	struct graph *const *graphs; /* the subgraphs that they name */
	struct weight_cache *weights;
	const struct npu_plan_options *options;
	struct weight_placer *placer; /* optional */
};

/* The caller frees the bytes, which are aligned as program_read() needs. */
int program_write(const struct program_source *source, const struct interface *interface,
		  void **data, size_t *bytes);

/* The ranges that a program's shared constants are in. They are read only under pins. */
struct shared_weights {
	struct weight_cache *cache;
	struct {
		uintptr_t start;
		size_t bytes;
	} ranges[NPU_PROGRAM_MAX_RANGES];
	uint32_t range_count;
};

/* False if the program names no weight set, or is malformed. */
bool program_find_weight_set(const void *data, size_t bytes, uint64_t *id);

struct parsed_program {
	struct interface interface;
	uint32_t plan_flags;
	uint64_t max_iterations;
};

/*
 * Fills an empty network, which must then be checked like a file's. It points into the data, which
 * must be private and aligned to NPU_PROGRAM_DATA_ALIGN, and into the weights, which may be NULL.
 * -ENOTSUP for what a newer writer may mean, -ENOEXEC or -EINVAL for what none can.
 */
int program_read(const void *data, size_t bytes, const struct shared_weights *weights,
		 struct network *network, struct parsed_program *program);

/* All that this library runs from a program. */
void capabilities_init(struct npu_program_capabilities *capabilities);
void capabilities_add(struct npu_program_capabilities *capabilities, const struct op *op);
bool capabilities_have(const struct npu_program_capabilities *capabilities, const struct op *op);

/* 0, or -ENOTSUP and what the engine lacks. The node's subgraphs are not looked at. */
int capabilities_check(const struct npu_program_capabilities *capabilities,
		       const struct node *node);

#endif
