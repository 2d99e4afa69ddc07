/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
#ifndef _UAPI_NPU_PROTOCOL_H_
#define _UAPI_NPU_PROTOCOL_H_

#include <linux/types.h>

/**
 * DOC: The driver-device protocol
 *
 * The device has a BAR that starts with a &struct npu_proto_front. The driver rings
 * doorbells and the device raises interrupts. Neither carries data, and a spurious
 * one is harmless.
 *
 * Commands name memory by device addresses. On a device with a heap, these are
 * offsets into the BAR, from NPU_PROTO_HEAP_OFFSET on. On one that reads system
 * memory by DMA, they go through the page tables of the command's address space.
 *
 * Neither side trusts the other: each copies a shared value once and checks the
 * copy. Reserved fields are written as zero and not read.
 */

#define NPU_PROTO_MAGIC 0x005645445f55504eULL /* "NPU_DEV" */
#define NPU_PROTO_VERSION 2

/* Engines are numbered as in enum drm_npu_engine. */
#define NPU_PROTO_ENGINES 2

/* Doorbells and interrupts have the same numbers. The last is reserved. */
#define NPU_PROTO_VECTOR_CONTROL 0
#define NPU_PROTO_VECTOR_ENGINE(engine) (1 + (engine))
#define NPU_PROTO_VECTORS 4

#define NPU_PROTO_SLOTS 32
#define NPU_PROTO_UNMAP_SLOTS 64
#define NPU_PROTO_MAX_RANGES 64
#define NPU_PROTO_MAX_SPANS 1024
#define NPU_PROTO_MAX_CAPABILITIES 4096
#define NPU_PROTO_MESSAGE_SIZE 256

/* The largest page that either side may have. */
#define NPU_PROTO_ALIGN 0x10000
#define NPU_PROTO_HEAP_OFFSET 0x1c0000

/**
 * DOC: The DMA device
 *
 * Its id is from the range that QEMU keeps for experiments. A 32-bit write of a
 * vector's number to NPU_PCI_REG_DOORBELL rings it. The BAR of registers also holds
 * the MSI-X table. The other is 64 bits wide and prefetchable.
 *
 * The space table has an entry for each address space, which points to three levels
 * of page tables with 512 entries each. An entry is a DMA address, aligned to
 * NPU_PTE_PAGE_SIZE, and flags. NPU_PTE_WRITE counts at the last level only. Space
 * zero is none: its entry holds NPU_PROTO_MAGIC, by which the device checks its DMA.
 */
#define NPU_PCI_VENDOR_ID 0x1af4
#define NPU_PCI_DEVICE_ID 0x10fa
#define NPU_PCI_BAR_REGISTERS 0
#define NPU_PCI_BAR_FRONT 2
#define NPU_PCI_FRONT_SIZE 0x200000
#define NPU_PCI_REG_DOORBELL 0

#define NPU_PROTO_SPACES 16384
#define NPU_PTE_LEVELS 3
#define NPU_PTE_INDEX_BITS 9
#define NPU_PTE_PAGE_SHIFT 12
#define NPU_PTE_PAGE_SIZE (1ULL << NPU_PTE_PAGE_SHIFT)
#define NPU_PTE_SPACE_SIZE (NPU_PTE_PAGE_SIZE << NPU_PTE_LEVELS * NPU_PTE_INDEX_BITS)
#define NPU_PTE_VALID (1ULL << 0)
#define NPU_PTE_WRITE (1ULL << 1)

/**
 * struct npu_proto_engine - What an engine is.
 * @present: One if the device has it.
 * @capabilities_size: Bytes in @capabilities.
 * @description: Text for people, padded with NULs.
 * @capabilities: What it can run, in the terms of the program format.
 */
struct npu_proto_engine {
	__le32 present;
	__le32 capabilities_size;
	char description[64];
	__u8 capabilities[NPU_PROTO_MAX_CAPABILITIES];
};

/**
 * struct npu_proto_unmap - Memory that the driver wants back.
 * @address: Its device address, aligned to NPU_PTE_PAGE_SIZE.
 * @size: Its length, likewise.
 * @space: Its address space. A heap has none.
 * @reserved: Zero.
 *
 * No unfinished command names it. The driver has cleared its page table entries, and
 * the device answers once it can no longer touch those pages or their tables. Memory
 * of a heap reads as zeros from then on.
 */
struct npu_proto_unmap {
	__le64 address;
	__le64 size;
	__le32 space;
	__le32 reserved;
};

/* In the header's life: nobody serves the device. */
#define NPU_PROTO_LIFE_ENDED (1U << 30)

/**
 * enum npu_proto_reset_status - How a reset ended.
 * @NPU_PROTO_RESET_OK: The engines run.
 * @NPU_PROTO_RESET_NO_DMA: They are stopped: the device cannot read the space table.
 */
enum npu_proto_reset_status {
	NPU_PROTO_RESET_OK = 0,
	NPU_PROTO_RESET_NO_DMA = 1,
};

/**
 * struct npu_proto_header - The device's state and controls.
 * @magic: NPU_PROTO_MAGIC.
 * @version: NPU_PROTO_VERSION. This and @magic are in the same place in every version.
 * @doorbell_id: For ivshmem, the device's peer id.
 * @life: NPU_PROTO_LIFE_ENDED, and bits that mean nothing to the driver. It can be
 *	set with no interrupt. A device that comes back clears it, and sets @stopped.
 * @stopped: Set to one, before a control interrupt, when the engines have died.
 *	They stay dead until the driver asks for a reset.
 * @reset_done: The last @reset_request that the device has carried out.
 * @reset_status: Its &enum npu_proto_reset_status.
 * @unmaps_done: How many of @unmaps the device has carried out. An interrupt follows.
 * @reserved0: Zero.
 * @memory: The size of the heap, or the most system memory that may be mapped.
 * @program_memory: The device's private memory for loaded programs, in bytes.
 * @reserved1: Zero.
 * @session: From here to @unmaps, the driver writes. This is a number of its own. A
 *	device that does not show it is not the one that the driver knew.
 * @space_table: For a DMA device, the DMA address of NPU_PROTO_SPACES entries. The
 *	device reads this field at a reset.
 * @reset_request: See below.
 * @unmaps_sent: How many of @unmaps the driver has written. A doorbell follows.
 * @reserved2: Zero.
 * @unmaps: Request N is in slot N % NPU_PROTO_UNMAP_SLOTS.
 * @engines: The engines.
 *
 * The first four fields are valid before the guest can see the device, and the
 * others once a reset is confirmed. No engine runs before the first reset.
 *
 * To reset, the driver sets each ring's first_tag, stores a new number in
 * @reset_request and rings the control doorbell. The device stops every engine, so
 * that nothing touches memory any more, and forgets all programs and translations. It
 * sets @unmaps_done to @unmaps_sent without carrying those out, and leaves the rings
 * and the heap as they are. It then clears @stopped, restarts the engines, copies the
 * number to @reset_done and raises the control interrupt.
 */
struct npu_proto_header {
	__le64 magic;
	__le32 version;
	__le32 doorbell_id;
	__le32 life;
	__le32 stopped;
	__le32 reset_done;
	__le32 reset_status;
	__le32 unmaps_done;
	__le32 reserved0;
	__le64 memory;
	__le64 program_memory;
	__le64 reserved1;

	__le64 session;
	__le64 space_table;
	__le32 reset_request;
	__le32 unmaps_sent;
	__le64 reserved2[5];
	struct npu_proto_unmap unmaps[NPU_PROTO_UNMAP_SLOTS];

	struct npu_proto_engine engines[NPU_PROTO_ENGINES];
};

/**
 * enum npu_proto_opcode - What a command does.
 * @NPU_PROTO_OP_NOP: Nothing, but it is completed like any other.
 * @NPU_PROTO_OP_LOAD: Copy a program out of range 0, then check and compile it. The
 *	other ranges hold its weights, and stay as they are until it is unloaded.
 * @NPU_PROTO_OP_UNLOAD: Forget a program. An unknown one is not an error.
 * @NPU_PROTO_OP_RUN: Run a program. An unknown one is NPU_PROTO_STATUS_BAD_PROGRAM.
 */
enum npu_proto_opcode {
	NPU_PROTO_OP_NOP = 0,
	NPU_PROTO_OP_LOAD = 1,
	NPU_PROTO_OP_UNLOAD = 2,
	NPU_PROTO_OP_RUN = 3,
};

#define NPU_PROTO_RANGE_READ (1U << 0)
#define NPU_PROTO_RANGE_WRITE (1U << 1)

/**
 * struct npu_proto_range - Memory that a command may use.
 * @address: The device address of the first byte, with any alignment.
 * @size: The length.
 * @flags: NPU_PROTO_RANGE_*. The device refuses a command that needs more.
 * @reserved: Zero.
 */
struct npu_proto_range {
	__le64 address;
	__le64 size;
	__le32 flags;
	__le32 reserved;
};

/* Record a span for each workload. */
#define NPU_PROTO_COMMAND_PROFILE (1U << 0)
/* Once half the budget is spent, end with NPU_PROTO_STATUS_PAUSED between two layers. */
#define NPU_PROTO_COMMAND_MAY_PAUSE (1U << 1)
/* Go on with the paused run that has the same queue, guid, program, state and ranges. */
#define NPU_PROTO_COMMAND_RESUME (1U << 2)

enum npu_proto_priority {
	NPU_PROTO_PRIORITY_NORMAL = 0,
	NPU_PROTO_PRIORITY_LOW = 1,
	NPU_PROTO_PRIORITY_HIGH = 2,
};

/**
 * struct npu_proto_command - Written by the driver.
 * @tag: The command's number. Stored last, with release order.
 * @opcode: An &enum npu_proto_opcode.
 * @flags: NPU_PROTO_COMMAND_*.
 * @guid: The job's GUID, or zero.
 * @program: The driver's name for a program of this engine; never zero for LOAD,
 *	UNLOAD and RUN, and never given to another program.
 * @state: For RUN, the program that holds the state which the run updates, or zero.
 * @memory_limit: The most private memory that the command may add.
 * @budget_ns: The engine time that it may take.
 * @queue: Commands with the same number run one at a time, in order. Zero is none.
 * @space: The client, and its address space. Programs belong to the one that loaded them.
 * @user: Engine time is shared equally between users, and then between their clients.
 * @priority: An &enum npu_proto_priority.
 * @slot: Where its progress, completion and spans go. No unfinished command has the same.
 * @range_count: Valid @ranges.
 * @reserved: Zero.
 * @ranges: All the memory that the command may touch.
 */
struct npu_proto_command {
	__le64 tag;
	__le32 opcode;
	__le32 flags;
	__le64 guid;
	__le64 program;
	__le64 state;
	__le64 memory_limit;
	__le64 budget_ns;
	__le64 queue;
	__le32 space;
	__le32 user;
	__le32 priority;
	__le32 slot;
	__le32 range_count;
	__le32 reserved[11];
	struct npu_proto_range ranges[NPU_PROTO_MAX_RANGES];
};

/**
 * enum npu_proto_status - How a command ended.
 * @NPU_PROTO_STATUS_OK: It succeeded.
 * @NPU_PROTO_STATUS_INVALID: It is malformed, or its ranges do not suit the program.
 * @NPU_PROTO_STATUS_BAD_PROGRAM: The program is malformed or unknown.
 * @NPU_PROTO_STATUS_UNSUPPORTED: The program needs what the engine lacks.
 * @NPU_PROTO_STATUS_OVER_LIMIT: It needs more than memory_limit.
 * @NPU_PROTO_STATUS_NO_MEMORY: The device has run out of private memory.
 * @NPU_PROTO_STATUS_FAILED: The engine failed in some other way.
 * @NPU_PROTO_STATUS_FAULT: An address is not mapped, or not for that access.
 * @NPU_PROTO_STATUS_OVER_BUDGET: It was stopped between two layers, past its budget.
 * @NPU_PROTO_STATUS_PAUSED: See NPU_PROTO_COMMAND_MAY_PAUSE.
 * @NPU_PROTO_STATUS_LOST: The state, or the paused run, is no longer there.
 */
enum npu_proto_status {
	NPU_PROTO_STATUS_OK = 0,
	NPU_PROTO_STATUS_INVALID = 1,
	NPU_PROTO_STATUS_BAD_PROGRAM = 2,
	NPU_PROTO_STATUS_UNSUPPORTED = 3,
	NPU_PROTO_STATUS_OVER_LIMIT = 4,
	NPU_PROTO_STATUS_NO_MEMORY = 5,
	NPU_PROTO_STATUS_FAILED = 6,
	NPU_PROTO_STATUS_FAULT = 7,
	NPU_PROTO_STATUS_OVER_BUDGET = 8,
	NPU_PROTO_STATUS_PAUSED = 9,
	NPU_PROTO_STATUS_LOST = 10,
};

/**
 * struct npu_proto_progress - Written by the device while a command runs.
 * @tag: The command's tag. Stored after the others are first set, and before the
 *	command touches any memory.
 * @start_ns: When the engine took it up, on a monotonic clock of the device's. The
 *	driver works out the offset to its own.
 * @engine_ns: Its engine time so far. Neither the turns of others count, nor time in
 *	which the device was frozen.
 * @reserved: Zero.
 */
struct npu_proto_progress {
	__le64 tag;
	__le64 start_ns;
	__le64 engine_ns;
	__le64 reserved;
};

/**
 * struct npu_proto_completion - Written by the device.
 * @tag: The command's tag. Stored last, with release order.
 * @status: An &enum npu_proto_status.
 * @message_size: Bytes in @message, with no NUL; less than NPU_PROTO_MESSAGE_SIZE.
 * @start_ns: As in &struct npu_proto_progress.
 * @end_ns: When it finished, on that clock.
 * @engine_ns: Its engine time.
 * @memory_used: For LOAD, the private memory that the program alone takes.
 * @shared_memory: For LOAD and UNLOAD, the private memory that the space's programs
 *	on this engine now take beside that, for the weights which they share.
 * @span_count: Spans written, at most NPU_PROTO_MAX_SPANS; later ones are dropped.
 * @reserved: Zero.
 * @message: Why the command failed, in UTF-8.
 */
struct npu_proto_completion {
	__le64 tag;
	__le32 status;
	__le32 message_size;
	__le64 start_ns;
	__le64 end_ns;
	__le64 engine_ns;
	__le64 memory_used;
	__le64 shared_memory;
	__le32 span_count;
	__le32 reserved;
	char message[NPU_PROTO_MESSAGE_SIZE];
};

/**
 * struct npu_proto_span - When one workload ran, on the completion's clock.
 * @guid: The workload's first layer, as the program names it. The device may
 *	have fused the layers that follow it, up to the next with a span.
 * @start_ns: Its start.
 * @end_ns: Its end.
 */
struct npu_proto_span {
	__le64 guid;
	__le64 start_ns;
	__le64 end_ns;
};

/**
 * struct npu_proto_ring - One engine's commands and their results.
 * @first_tag: From the driver: the first command after a reset; never zero. An engine
 *	that sees it change does no more work.
 * @ping: From the driver. An engine that wakes and finds a value other than the
 *	last that it saw copies it to @pong and raises its interrupt.
 * @reserved0: Zero.
 * @pong: From the device, like the next three.
 * @fault_tag: Before the device sets stopped: the command that crashed this engine, if
 *	it knows. Not set when the engines die of an outside cause.
 * @heartbeat: Changes at least ten times a second while the engine has commands.
 * @polling: While not zero, the engine finds new commands with no doorbell. It looks
 *	once more after clearing this, and the driver reads it after storing a tag.
 * @reserved1: Zero.
 * @commands: Command N is at N % NPU_PROTO_SLOTS.
 * @progress: By the command's slot.
 * @completions: Likewise.
 * @spans: Likewise.
 *
 * There are no shared indices. An engine keeps the tag that it expects next, from
 * @first_tag upwards, and copies each command out as soon as it finds that tag. Commands
 * of different queues take turns and finish in any order, each with an interrupt. The
 * driver reuses a slot only after it has read the completion.
 */
struct npu_proto_ring {
	__le64 first_tag;
	__le64 ping;
	__le64 reserved0[6];
	__le64 pong;
	__le64 fault_tag;
	__le64 heartbeat;
	__le64 polling;
	__le64 reserved1[4];
	struct npu_proto_command commands[NPU_PROTO_SLOTS];
	struct npu_proto_progress progress[NPU_PROTO_SLOTS];
	struct npu_proto_completion completions[NPU_PROTO_SLOTS];
	struct npu_proto_span spans[NPU_PROTO_SLOTS][NPU_PROTO_MAX_SPANS];
};

/**
 * struct npu_proto_front - The start of the BAR, up to NPU_PROTO_HEAP_OFFSET at most.
 * @header: In pages of its own, which a device can keep from its engines.
 * @reserved: Zero.
 * @rings: By engine.
 */
struct npu_proto_front {
	struct npu_proto_header header;
	__u8 reserved[NPU_PROTO_ALIGN - sizeof(struct npu_proto_header)];
	struct npu_proto_ring rings[NPU_PROTO_ENGINES];
};

#endif /* _UAPI_NPU_PROTOCOL_H_ */
