/* SPDX-License-Identifier: MIT */
/* A network on npud, with a runner on this side that says what it must compute. */
#ifndef DEVICE_REMOTE_H
#define DEVICE_REMOTE_H

#include "player.h"
#include "samples.h"

#define NO_LIMIT UINT64_MAX

extern struct server server;
extern struct player guest;

struct remote {
	struct net *net;
	struct blob blob;
	struct npu_proto_range weights; /* empty if it has none */
	struct npu_proto_command command;
};

void remote_start_with(const char *const *options);
/* For cmocka. */
int remote_start(void **state);
int remote_stop(void **state);

#define WITH_GUEST(test) cmocka_unit_test_setup_teardown(test, remote_start, remote_stop)

uint64_t remote_new_name(void);

/* Its weights are in a range and a set of their own. The decoding may be NULL. */
struct remote remote_prepare(struct net *net, const struct decoding *decoding);
/* It gets a new name. */
const struct npu_proto_completion *remote_load(struct remote *remote, uint64_t limit);
struct remote remote_create(struct net *net);
void remote_destroy(struct remote *remote);

void *remote_port(const struct remote *remote, const struct port *port);

/* Gives the local runner new inputs, and the job those and its state. */
void remote_fill(struct remote *remote);
/* Runs the local runner, and compares. Both sides may refuse the inputs. */
void remote_compare(struct remote *remote, const struct npu_proto_completion *completion);
/* One inference on each side, which must succeed. */
const struct npu_proto_completion *remote_check(struct remote *remote);

#endif
