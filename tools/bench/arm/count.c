// SPDX-License-Identifier: MIT
/*
 * A plugin for qemu-aarch64 that counts the instructions of a program with one busy thread.
 * At each getppid() and at the exit, it writes to the file named by out=PATH a line for each block
 * that ran since the last time: mark number, instructions, 8-bit dot products, address.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define GUEST_GETPPID 173
#define INLINE_ADD_U64 0

/* Version 4 of QEMU's plugin interface. Debian does not package its header. */
struct qemu_plugin_tb;
struct qemu_plugin_insn;
struct qemu_plugin_scoreboard;
struct counter {
	struct qemu_plugin_scoreboard *board;
	size_t offset;
};
typedef void (*syscall_fn)(uint64_t id, unsigned int cpu, int64_t number, int64_t result);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
					   void (*)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_inline_per_vcpu(struct qemu_plugin_tb *tb, int op,
						       struct counter to, uint64_t amount);
struct qemu_plugin_scoreboard *qemu_plugin_scoreboard_new(size_t bytes);
uint64_t qemu_plugin_u64_sum(struct counter counter);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, syscall_fn callback);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *tb);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *tb, size_t index);
size_t qemu_plugin_insn_data(const struct qemu_plugin_insn *insn, void *to, size_t bytes);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *tb);

EXPORT int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
EXPORT int qemu_plugin_version = 4;

struct block {
	struct block *next;
	struct counter runs;
	uint64_t address, instructions, dots, reported_runs;
};

static struct block *blocks;
static FILE *out;

/* NEON's SDOT, UDOT, USDOT, SUDOT and the three MMLA, and SME's SMOPA and its kin: they show that a
 * peer found the core. */
static int is_dot(uint32_t word)
{
	return (word & 0x9fe0f400) == 0x0e809400 || (word & 0x9fc0f400) == 0x0f80e000 ||
	       (word & 0xbf40f400) == 0x0f00f000 || (word & 0xdfe0f400) == 0x4e80a400 ||
	       (word & 0xfec0000c) == 0xa0800000;
}

static void translate(uint64_t id, struct qemu_plugin_tb *tb)
{
	struct block *block = calloc(1, sizeof(*block));

	if (!block)
		abort();
	block->address = qemu_plugin_tb_vaddr(tb);
	block->instructions = qemu_plugin_tb_n_insns(tb);
	for (size_t i = 0; i < block->instructions; i++) {
		uint32_t word;

		qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, i), &word, sizeof(word));
		block->dots += (uint64_t)is_dot(word);
	}
	block->next = blocks;
	blocks = block;
	block->runs.board = qemu_plugin_scoreboard_new(sizeof(uint64_t));
	qemu_plugin_register_vcpu_tb_exec_inline_per_vcpu(tb, INLINE_ADD_U64, block->runs, 1);
}

static void mark(uint64_t id, void *data)
{
	static unsigned int number;

	for (struct block *block = blocks; block; block = block->next) {
		const uint64_t runs = qemu_plugin_u64_sum(block->runs) - block->reported_runs;

		if (runs)
			fprintf(out, "%u %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", number,
				runs * block->instructions, runs * block->dots, block->address);
		block->reported_runs += runs;
	}
	number++;
	fflush(out);
}

static void after_syscall(uint64_t id, unsigned int cpu, int64_t number, int64_t result)
{
	if (number == GUEST_GETPPID)
		mark(id, NULL);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc == 1 && !strncmp(argv[0], "out=", strlen("out=")))
		out = fopen(argv[0] + strlen("out="), "w");
	if (!out) {
		fputs("count: needs out=PATH, with a path that can be written\n", stderr);
		return 1;
	}
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	qemu_plugin_register_vcpu_syscall_ret_cb(id, after_syscall);
	qemu_plugin_register_atexit_cb(id, mark, NULL);
	return 0;
}
