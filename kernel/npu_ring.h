/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_RING_H
#define NPU_RING_H

#include <linux/types.h>

#include <npu_protocol.h>

struct npu_job;
struct npu_program;

/**
 * struct npu_command - The driver's own record of a command in a slot.
 * @opcode: What was asked.
 * @job: For whom, or NULL for an unload.
 * @program: Of which program, or NULL.
 * @memory_limit: The private memory that it may add.
 * @budget_ns: Its engine time.
 * @tag: Its number, once it is written.
 * @profiled: Spans were asked for.
 * @sent_ns: When it was written.
 * @age_ns: For an unload, what &npu_job.age_ns is for a job.
 * @overdue: The watchdog wants it stopped.
 */
struct npu_command {
	enum npu_proto_opcode opcode;
	struct npu_job *job;
	struct npu_program *program;
	u64 memory_limit;
	u64 budget_ns;

	u64 tag;
	bool profiled;
	u64 sent_ns;
	u64 age_ns;
	bool overdue;
};

/**
 * struct npu_result - A completion, or a command's progress, that has been checked.
 * @error: Zero or a negative errno.
 * @message: Why, fit to be printed.
 * @memory_used: What the device says that a loaded program takes.
 * @shared_memory: And what its client's weights take.
 * @start_ns: When the command started, on our clock; zero for a bad completion.
 * @end_ns: When it finished, likewise.
 * @engine_ns: How much of that time it had the engine.
 */
struct npu_result {
	int error;
	char message[NPU_PROTO_MESSAGE_SIZE];
	u64 memory_used;
	u64 shared_memory;
	u64 start_ns;
	u64 end_ns;
	u64 engine_ns;
};

/**
 * struct npu_ring - The driver's end of a ring. It has no lock of its own.
 * @shared: The ring in the BAR.
 * @tail: The tag of the next command to be written.
 * @busy: A bit for each slot that has a command.
 * @commands: What is in each slot.
 * @clock_offset: The best guess at our clock minus the device's.
 */
struct npu_ring {
	struct npu_proto_ring __iomem *shared;
	u64 tail;
	unsigned long busy;
	struct npu_command commands[NPU_PROTO_SLOTS];
	u64 clock_offset;
};

/* Declares the variable "slot" for the loop's body. */
#define npu_for_each_command(ring)                                                               \
	for (unsigned int slot = 0;                                                              \
	     slot = find_next_bit(&(ring)->busy, NPU_PROTO_SLOTS, slot), slot < NPU_PROTO_SLOTS; \
	     slot++)

void npu_ring_init(struct npu_ring *ring, struct npu_proto_ring __iomem *shared);
void npu_ring_prepare_reset(struct npu_ring *ring);

unsigned int npu_ring_write(struct npu_ring *ring, const struct npu_command *command);
bool npu_ring_needs_doorbell(const struct npu_ring *ring);

bool npu_ring_has_completed(const struct npu_ring *ring, unsigned int slot);
void npu_ring_read(struct npu_ring *ring, unsigned int slot, struct npu_result *result);
bool npu_ring_has_started(const struct npu_ring *ring, unsigned int slot);
u64 npu_ring_engine_ns(const struct npu_ring *ring, unsigned int slot);
void npu_ring_read_progress(struct npu_ring *ring, unsigned int slot, struct npu_result *result);
bool npu_ring_has_crashed(const struct npu_ring *ring, unsigned int slot);

void npu_copy_text(char *to, const char __iomem *from, size_t length);

#endif
