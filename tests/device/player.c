// SPDX-License-Identifier: MIT
#include "player.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/macros.h"

void server_prepare(struct server *server)
{
	*server =
		(struct server){ .folder = "/tmp/npud-test-XXXXXX", .address.sun_family = AF_UNIX };
	assert_non_null(mkdtemp(server->folder));
	snprintf(server->address.sun_path, sizeof(server->address.sun_path), "%s/socket",
		 server->folder);
}

pid_t server_spawn(const struct server *server, const char *const *options)
{
	const char *argv[16] = { NPUD, "--socket", server->address.sun_path };
	pid_t pid;

	for (size_t i = 0; options[i]; i++)
		argv[3 + i] = options[i];
	pid = fork();
	assert_true(pid >= 0);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		execv(argv[0], (char **)argv);
		_exit(127);
	}
	return pid;
}

void server_start(struct server *server, const char *const *options)
{
	server_prepare(server);
	server->pid = server_spawn(server, options);
	assert_eventually(!access(server->address.sun_path, F_OK));
}

pid_t first_child(pid_t parent)
{
	char text[64];
	FILE *file;

	snprintf(text, sizeof(text), "/proc/%d/task/%d/children", parent, parent);
	file = fopen(text, "re");
	if (!file)
		skip();
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	return (pid_t)strtol(text, NULL, 10);
}

int wait_for_exit(pid_t pid)
{
	int status;

	assert_int_equal(waitpid(pid, &status, 0), pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void server_stop(struct server *server)
{
	kill(server->pid, SIGTERM);
	assert_int_equal(wait_for_exit(server->pid), 0);
	assert_int_equal(rmdir(server->folder), 0); /* so it left nothing behind */
}

bool becomes_readable(int fd, int milliseconds)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, milliseconds) == 1;
}

/* Returns the message's number, or INT64_MIN at the end of the stream. */
static int64_t receive(int connection, int *fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	int64_t number = INT64_MIN;
	struct iovec data = { &number, sizeof(number) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };

	assert_true(becomes_readable(connection, PATIENCE_MS));
	assert_true(recvmsg(connection, &message, MSG_CMSG_CLOEXEC) >= 0);
	assert_int_equal(message.msg_controllen > 0, fd != NULL);
	if (fd)
		memcpy(fd, CMSG_DATA((struct cmsghdr *)control), sizeof(*fd));
	return number;
}

static void ring_by_eventfd(const struct player *player, uint32_t vector)
{
	eventfd_write(player->doorbells[vector], 1);
}

bool player_connect(struct player *player, const struct server *server)
{
	int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int64_t self;

	*player = (struct player){
		.connection = connection,
		.ring_doorbell = ring_by_eventfd,
		.next_tags = { 1, 1 },
	};
	if (connect(connection, (const void *)&server->address, sizeof(server->address)) ||
	    receive(connection, NULL)) {
		close(connection);
		return false;
	}
	self = receive(connection, NULL);
	assert_int_equal(receive(connection, &player->memory_fd), -1);
	player->memory_bytes = (size_t)lseek(player->memory_fd, 0, SEEK_END);
	player->memory = mmap(NULL, player->memory_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
			      player->memory_fd, 0);
	assert_true(player->memory != MAP_FAILED);
	player->header = (void *)player->memory;
	assert_int_equal(player->header->magic, NPU_PROTO_MAGIC);
	for (int i = 0; i < NPU_PROTO_VECTORS; i++)
		assert_int_equal(receive(connection, &player->doorbells[i]),
				 player->header->doorbell_id);
	for (int i = 0; i < NPU_PROTO_VECTORS; i++)
		assert_int_equal(receive(connection, &player->interrupts[i]), self);
	player_reset(player);
	return true;
}

void player_disconnect(struct player *player)
{
	close(player->connection);
	close(player->memory_fd);
	munmap(player->memory, player->memory_bytes);
	for (int i = 0; i < NPU_PROTO_VECTORS; i++) {
		close(player->doorbells[i]);
		close(player->interrupts[i]);
	}
}

bool player_interrupted(const struct player *player, uint32_t vector, int milliseconds)
{
	eventfd_t count;

	return becomes_readable(player->interrupts[vector], milliseconds) &&
	       !eventfd_read(player->interrupts[vector], &count);
}

static struct npu_proto_ring *ring_of(const struct player *player, uint32_t engine)
{
	return &((struct npu_proto_front *)player->memory)->rings[engine];
}

struct npu_proto_ring *player_ring(const struct player *player)
{
	return ring_of(player, player->engine);
}

void player_request_reset(struct player *player)
{
	for (uint32_t i = 0; i < NPU_PROTO_ENGINES; i++)
		ring_of(player, i)->first_tag = player->next_tags[i];
	memset(player->slot_tags, 0, sizeof(player->slot_tags));
	__atomic_add_fetch(&player->header->reset_request, 1, __ATOMIC_RELEASE);
	player->ring_doorbell(player, NPU_PROTO_VECTOR_CONTROL);
}

void player_reset(struct player *player)
{
	player_request_reset(player);
	do
		assert_true(player_interrupted(player, NPU_PROTO_VECTOR_CONTROL, PATIENCE_MS));
	while (player->header->reset_done != player->header->reset_request);
	assert_false(player->header->stopped);
}

void player_kick(const struct player *player)
{
	player->ring_doorbell(player, NPU_PROTO_VECTOR_ENGINE(player->engine));
}

struct npu_proto_range player_range(struct player *player, const void *data, size_t bytes,
				    uint32_t flags)
{
	uint64_t offset = NPU_PROTO_HEAP_OFFSET + player->heap_used;

	player->heap_used += ROUND_UP(bytes, CACHE_LINE) + CACHE_LINE;
	assert_true(NPU_PROTO_HEAP_OFFSET + player->heap_used <= player->memory_bytes);
	if (data)
		memcpy(player->memory + offset, data, bytes);
	return (struct npu_proto_range){ offset, bytes, flags };
}

/* In rotation, so that a completion can be read for a good while. */
static uint32_t free_slot(const struct player *player, uint64_t tag)
{
	for (uint64_t i = tag; i < tag + NPU_PROTO_SLOTS; i++) {
		uint64_t last = player->slot_tags[player->engine][i % NPU_PROTO_SLOTS];

		if (!last || player_completion(player, last))
			return i % NPU_PROTO_SLOTS;
	}
	fail_msg("no slot is free");
	return 0;
}

uint64_t player_send(struct player *player, struct npu_proto_command command)
{
	struct npu_proto_ring *ring = player_ring(player);
	uint64_t tag = player->next_tags[player->engine]++;
	struct npu_proto_command *shared = &ring->commands[tag % NPU_PROTO_SLOTS];

	if (!command.slot)
		command.slot = free_slot(player, tag);
	if (!command.budget_ns)
		command.budget_ns = UINT64_MAX;
	player->slot_tags[player->engine][command.slot % NPU_PROTO_SLOTS] = tag;
	*shared = command;
	__atomic_store_n(&shared->tag, tag, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&ring->polling, __ATOMIC_SEQ_CST))
		player_kick(player);
	return tag;
}

const struct npu_proto_progress *player_progress(const struct player *player, uint64_t tag)
{
	const struct npu_proto_progress *slots = player_ring(player)->progress;

	for (uint32_t i = 0; i < NPU_PROTO_SLOTS; i++)
		if (__atomic_load_n(&slots[i].tag, __ATOMIC_ACQUIRE) == tag)
			return &slots[i];
	return NULL;
}

const struct npu_proto_completion *player_completion(const struct player *player, uint64_t tag)
{
	const struct npu_proto_completion *slots = player_ring(player)->completions;

	for (uint32_t i = 0; i < NPU_PROTO_SLOTS; i++)
		if (__atomic_load_n(&slots[i].tag, __ATOMIC_ACQUIRE) == tag)
			return &slots[i];
	return NULL;
}

static void await_interrupt(const struct player *player)
{
	assert_true(
		player_interrupted(player, NPU_PROTO_VECTOR_ENGINE(player->engine), PATIENCE_MS));
}

const struct npu_proto_completion *player_await(const struct player *player, uint64_t tag)
{
	const struct npu_proto_completion *completion;

	while (!(completion = player_completion(player, tag)))
		await_interrupt(player);
	return completion;
}

const struct npu_proto_completion *player_call(struct player *player,
					       struct npu_proto_command command)
{
	uint64_t tag = player_send(player, command);

	await_interrupt(player);
	return player_await(player, tag);
}

const struct npu_proto_completion *player_load(struct player *player, uint64_t name,
					       const void *data, size_t bytes, uint64_t limit)
{
	return player_call(player, (struct npu_proto_command){
					   .opcode = NPU_PROTO_OP_LOAD,
					   .program = name,
					   .memory_limit = limit,
					   .range_count = 1,
					   .ranges = { player_range(player, data, bytes, READ) },
				   });
}

void check_status(const struct npu_proto_completion *completion, uint32_t status, const char *text,
		  const char *file, int line)
{
	if (completion->status == status && strstr(completion->message, text) &&
	    completion->message_size == strlen(completion->message))
		return;
	print_error("status %u \"%s\", not %u with \"%s\"\n", completion->status,
		    completion->message, status, text);
	_fail(file, line);
}
