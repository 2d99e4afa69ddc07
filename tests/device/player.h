/* SPDX-License-Identifier: MIT */
/* Starts an npud in a folder of its own, and plays QEMU and the driver against it. */
#ifndef DEVICE_PLAYER_H
#define DEVICE_PLAYER_H

#include <npu_protocol.h>
#include <npu_test_program.h>
#include <sys/types.h>
#include <sys/un.h>
#include <unistd.h>

#include "support/support.h"

#define READ NPU_PROTO_RANGE_READ
#define WRITE NPU_PROTO_RANGE_WRITE

/* How long a test waits for what must happen, and for what must not. */
#define PATIENCE_MS 20000
#define SILENCE_MS 50

#define TEST_PROGRAM(...) ((struct npu_test_program){ NPU_TEST_MAGIC, __VA_ARGS__ })
#define RUN(name, ...) \
	((struct npu_proto_command){ .opcode = NPU_PROTO_OP_RUN, .program = name, __VA_ARGS__ })
#define UNLOAD(name, ...) \
	((struct npu_proto_command){ .opcode = NPU_PROTO_OP_UNLOAD, .program = name, __VA_ARGS__ })
#define NOP(...) ((struct npu_proto_command){ .opcode = NPU_PROTO_OP_NOP, __VA_ARGS__ })

#define OPTIONS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct server {
	pid_t pid;
	char folder[32];
	struct sockaddr_un address;
};

struct player {
	int connection;
	int memory_fd;
	uint8_t *memory;
	size_t memory_bytes;
	struct npu_proto_header *header;
	int doorbells[NPU_PROTO_VECTORS];
	int interrupts[NPU_PROTO_VECTORS];
	void (*ring_doorbell)(const struct player *player, uint32_t vector);
	uint32_t engine; /* the one that commands go to */
	uint64_t next_tags[NPU_PROTO_ENGINES];
	uint64_t slot_tags[NPU_PROTO_ENGINES][NPU_PROTO_SLOTS]; /* of the last command in each */
	uint64_t heap_used;
};

void server_prepare(struct server *server);
pid_t server_spawn(const struct server *server, const char *const *options);
/* Both of the above, and waits until it listens. */
void server_start(struct server *server, const char *const *options);
void server_stop(struct server *server);

/* Skips the test on a kernel that does not list children. */
pid_t first_child(pid_t parent);
/* The exit status, or 128 and the signal. */
int wait_for_exit(pid_t pid);
bool becomes_readable(int fd, int milliseconds);

/* False if the server turns the guest away. Else the device has been reset once. */
bool player_connect(struct player *player, const struct server *server);
void player_disconnect(struct player *player);

void player_request_reset(struct player *player);
void player_reset(struct player *player);
struct npu_proto_ring *player_ring(const struct player *player);
void player_kick(const struct player *player);

/* Takes the interrupt, if it comes in time. */
bool player_interrupted(const struct player *player, uint32_t vector, int milliseconds);

/* New room in the heap; filled from data unless that is NULL. */
struct npu_proto_range player_range(struct player *player, const void *data, size_t bytes,
				    uint32_t flags);

/*
 * Returns the tag. A slot of zero stands for a free one, and a budget of zero for no end. Like the
 * driver, it leaves out the doorbell while the engine polls.
 */
uint64_t player_send(struct player *player, struct npu_proto_command command);
/* These two give NULL if the command has not come so far. */
const struct npu_proto_progress *player_progress(const struct player *player, uint64_t tag);
const struct npu_proto_completion *player_completion(const struct player *player, uint64_t tag);
const struct npu_proto_completion *player_await(const struct player *player, uint64_t tag);
/* Sends and awaits, and takes the command's interrupt. */
const struct npu_proto_completion *player_call(struct player *player,
					       struct npu_proto_command command);
const struct npu_proto_completion *player_load(struct player *player, uint64_t name,
					       const void *data, size_t bytes, uint64_t limit);

/* For what comes with no interrupt. */
#define assert_eventually(condition)                     \
	for (int waited = 0; !(condition); usleep(1000)) \
	assert_true(waited++ < PATIENCE_MS)

#define assert_status(completion, name, text) \
	check_status(completion, NPU_PROTO_STATUS_##name, text, __FILE__, __LINE__)
void check_status(const struct npu_proto_completion *completion, uint32_t status, const char *text,
		  const char *file, int line);

#endif
