// SPDX-License-Identifier: MIT
#include "remote.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/runner.h"

struct server server;
struct player guest;

void remote_start_with(const char *const *options)
{
	server_start(&server, options);
	assert_true(player_connect(&guest, &server));
}

int remote_start(void **state)
{
	remote_start_with(OPTIONS("--threads", "2"));
	return 0;
}

int remote_stop(void **state)
{
	player_disconnect(&guest);
	server_stop(&server);
	return 0;
}

uint64_t remote_new_name(void)
{
	static uint64_t last;

	return ++last;
}

struct remote remote_prepare(struct net *net, const struct decoding *decoding)
{
	struct remote remote = { .net = net, .command = RUN(0, .memory_limit = NO_LIMIT) };
	const struct interface *interface = &remote.blob.interface;
	struct weight_range weights;

	if (!net->plan)
		net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 1));
	remote.blob = blob_sharing(net->plan, decoding, &weights);
	if (weights.bytes) {
		struct npu_program_header *header = remote.blob.data;

		((struct npu_program_weight_set *)(header + 1))->id = remote_new_name();
		remote.weights = player_range(&guest, weights.data, weights.bytes, READ);
	}
	free(weights.data);
	remote.command.range_count = interface->range_count;
	for (uint32_t i = 0; i < interface->range_count; i++)
		remote.command.ranges[i] =
			player_range(&guest, NULL, interface->range_bytes[i],
				     range_is_written(interface, i) ? WRITE : READ);
	return remote;
}

const struct npu_proto_completion *remote_load(struct remote *remote, uint64_t limit)
{
	const struct npu_proto_command load = {
		.opcode = NPU_PROTO_OP_LOAD,
		.program = remote_new_name(),
		.space = remote->command.space,
		.memory_limit = limit,
		.range_count = remote->weights.size ? 2 : 1,
		.ranges = { player_range(&guest, remote->blob.data, remote->blob.bytes, READ),
			    remote->weights },
	};

	remote->command.program = load.program;
	return player_await(&guest, player_send(&guest, load));
}

struct remote remote_create(struct net *net)
{
	struct remote remote = remote_prepare(net, NULL);

	assert_status(remote_load(&remote, NO_LIMIT), OK, "");
	return remote;
}

void remote_destroy(struct remote *remote)
{
	player_call(&guest, UNLOAD(remote->command.program, .space = remote->command.space));
	free(remote->blob.data);
	net_destroy(remote->net);
}

void *remote_port(const struct remote *remote, const struct port *port)
{
	return guest.memory + remote->command.ranges[port->range].address + port->offset;
}

static void *local_port(const struct remote *remote, const struct port *port)
{
	return remote->net->runner->frame->run.data[port->tensor->id];
}

void remote_fill(struct remote *remote)
{
	const struct interface *interface = &remote->blob.interface;

	fill_inputs(remote->net->plan, remote->net->runner, NULL);
	for (const struct port *port = interface->ports;
	     port < interface->ports + interface->port_count; port++)
		if (!port->is_written)
			memcpy(remote_port(remote, port), local_port(remote, port),
			       tensor_bytes(port->tensor));
}

static void assert_same_ports(const struct remote *remote, bool written)
{
	const struct interface *interface = &remote->blob.interface;

	for (const struct port *port = interface->ports;
	     port < interface->ports + interface->port_count; port++)
		if (port->is_written == written)
			assert_memory_equal(remote_port(remote, port), local_port(remote, port),
					    tensor_bytes(port->tensor));
}

void remote_compare(struct remote *remote, const struct npu_proto_completion *completion)
{
	assert_same_ports(remote, false);
	if (npu_runner_run(remote->net->runner)) {
		assert_status(completion, INVALID, "");
		return;
	}
	assert_status(completion, OK, "");
	assert_same_ports(remote, true);
}

const struct npu_proto_completion *remote_check(struct remote *remote)
{
	const struct npu_proto_completion *completion;

	remote_fill(remote);
	completion = player_call(&guest, remote->command);
	remote_compare(remote, completion);
	assert_status(completion, OK, "");
	return completion;
}
