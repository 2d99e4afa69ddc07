// SPDX-License-Identifier: MIT
/* Decides where a workload's tensors are in a job. */
#include <stdlib.h>

#include "kernels/macros.h"
#include "program/program.h"

/* One each way. */
#define PACKED_RANGES 2

static void add_ports(struct interface *interface, struct tensor *const *tensors, uint32_t count,
		      bool is_written)
{
	for (uint32_t i = 0; i < count; i++)
		if (!tensors[i]->is_state)
			interface->ports[interface->port_count++] =
				(struct port){ .tensor = tensors[i], .is_written = is_written };
}

static int compare_ports(const void *a, const void *b)
{
	const struct port *first = a, *second = b;

	if (first->tensor != second->tensor)
		return first->tensor->id < second->tensor->id ? -1 : 1;
	return first->is_written - second->is_written;
}

static void add_state_ports(struct interface *interface, const struct graph *part)
{
	struct port *first = interface->ports + interface->port_count, *next = first;

	for (uint32_t i = 0; i < part->input_count; i++) {
		if (part->inputs[i]->is_state) {
			*next++ = (struct port){ .tensor = part->inputs[i] };
			*next++ = (struct port){ .tensor = part->inputs[i], .is_written = true };
		}
	}
	/* The program has its tensors in the order of their ids. */
	qsort(first, (size_t)(next - first), sizeof(*first), compare_ports);
	interface->port_count += (uint32_t)(next - first);
}

static void assign_ranges(struct interface *interface, uint32_t max_ranges)
{
	uint32_t packed[PACKED_RANGES] = { UINT32_MAX, UINT32_MAX }, own_count = 0;

	for (uint32_t i = 0; i < interface->port_count; i++) {
		struct port *port = &interface->ports[i];
		size_t bytes = tensor_bytes(port->tensor);

		if (port->is_inner)
			continue;
		port->is_packed =
			port->tensor->is_state || !bytes || own_count + PACKED_RANGES >= max_ranges;
		if (port->is_packed) {
			if (packed[port->is_written] == UINT32_MAX)
				packed[port->is_written] = interface->range_count++;
			port->range = packed[port->is_written];
		} else {
			port->range = interface->range_count++;
			own_count++;
		}
		port->offset = ROUND_UP(interface->range_bytes[port->range], CACHE_LINE);
		/* The driver takes no empty range. */
		interface->range_bytes[port->range] = MAX(port->offset + bytes, 1);
		interface->written_ranges |= (uint64_t)port->is_written << port->range;
	}
}

void interface_mark_inner_ports(struct interface *interface)
{
	const struct decoding *decoding = interface->decoding;
	const uint32_t inputs[] = { decoding->ports.ids, decoding->ports.positions,
				    decoding->ports.mask };
	struct port *ports = interface->ports;

	for (uint32_t i = 0; i < interface->port_count; i++)
		ports[i].is_inner = ports[i].is_written && !ports[i].tensor->is_state;
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		if (inputs[i] != NO_PORT)
			ports[inputs[i]].is_inner = true;
	for (uint32_t i = 0; i < decoding->ports.cache_count; i++)
		ports[decoding->caches[i].input].is_inner = true;
}

int interface_lay_out(struct interface *interface, const struct graph *part,
		      const struct decoding *decoding, uint32_t max_ranges, struct arena *arena)
{
	size_t most = (size_t)part->input_count * 2 + part->output_count;

	*interface = (struct interface){ .ports = arena_new(arena, struct port, most),
					 .decoding = decoding };
	if (!interface->ports)
		return -ENOMEM;
	add_ports(interface, part->inputs, part->input_count, false);
	add_ports(interface, part->outputs, part->output_count, true);
	add_state_ports(interface, part);
	max_ranges = MIN(max_ranges, NPU_PROGRAM_MAX_RANGES);
	if (decoding) {
		interface_mark_inner_ports(interface);
		max_ranges -= DECODING_RANGES;
	}
	assign_ranges(interface, max_ranges);
	return 0;
}
