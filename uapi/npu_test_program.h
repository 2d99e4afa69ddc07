/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
#ifndef _UAPI_NPU_TEST_PROGRAM_H_
#define _UAPI_NPU_TEST_PROGRAM_H_

#include <linux/types.h>

/**
 * DOC: Test programs
 *
 * Tiny programs with which a guest tests the driver and makes the device
 * misbehave. Every engine of `npud --fault-injection` runs them; otherwise they
 * are refused like any malformed program. They are not a stable interface.
 */

#define NPU_TEST_MAGIC 0x005453455455504eULL /* "NPUTEST" */

/**
 * enum npu_test_operation - What a job computes. Ranges of the wrong number, of
 *	unequal sizes or without the needed flags are NPU_PROTO_STATUS_INVALID.
 * @NPU_TEST_NOTHING: Takes any ranges and touches none.
 * @NPU_TEST_COPY: Range 1 becomes range 0, as by memmove().
 * @NPU_TEST_ADD: Each byte of range 2 becomes the sum of those of ranges 0 and 1.
 * @NPU_TEST_ECHO: Sets the first byte of range 1 to one, waits in layers until the first
 *	byte of range 0 is not zero, and then copies. It ends only if no range is a copy.
 * @NPU_TEST_COUNT: Adds one to a counter in the job's state, which is any test program,
 *	and fills range 0 with its low byte.
 * @NPU_TEST_WEIGHTS: Range 0 becomes the first range of weights, as the load read it. The
 *	load reports that range's size as its memory_used, if the program claims less.
 * @NPU_TEST_STRAY: Takes one readable range, and reads the byte that is fault_argument pages
 *	past its start, whatever its size. An address that is not mapped is a fault.
 */
enum npu_test_operation {
	NPU_TEST_NOTHING = 0,
	NPU_TEST_COPY = 1,
	NPU_TEST_ADD = 2,
	NPU_TEST_ECHO = 3,
	NPU_TEST_COUNT = 4,
	NPU_TEST_WEIGHTS = 5,
	NPU_TEST_STRAY = 6,
};

/**
 * enum npu_test_fault - What goes wrong after the operation.
 * @NPU_TEST_FAULT_NONE: Nothing.
 * @NPU_TEST_FAULT_FAIL: Complete with NPU_PROTO_STATUS_FAILED and the message
 *	NPU_TEST_FAIL_MESSAGE.
 * @NPU_TEST_FAULT_HANG: Stay in one layer for ever. Other queues go on beside it.
 * @NPU_TEST_FAULT_CRASH: Die as a wild pointer would, with fault_tag set.
 * @NPU_TEST_FAULT_DIE: Die without completing and without setting fault_tag.
 * @NPU_TEST_FAULT_KILL_WORKER: Complete and carry on. After the argument's number
 *	of microseconds, at least one, the worker is killed wherever it is, without
 *	fault_tag.
 * @NPU_TEST_FAULT_KILL_DEVICE: All of npud dies at once, telling the guest nothing.
 * @NPU_TEST_FAULT_IGNORE_RESET: Hang, and ignore the next reset request, and the argument's
 *	number of those after it.
 * @NPU_TEST_FAULT_LOSE_COMPLETION: Write no completion, and carry on.
 * @NPU_TEST_FAULT_LOSE_INTERRUPT: Complete without an interrupt.
 * @NPU_TEST_FAULT_DOUBLE_COMPLETION: Complete, then write the same completion to
 *	the next slot as well and raise the interrupt again.
 * @NPU_TEST_FAULT_CORRUPT_COMPLETION: Complete, but with the 32-bit word whose byte
 *	offset in &struct npu_proto_completion is the argument replaced by the value.
 * @NPU_TEST_FAULT_FREEZE: The worker is silent for the argument's number of milliseconds,
 *	as if stopped by a signal, and then completes.
 * @NPU_TEST_FAULT_RESTART: npud starts anew and takes over its guests. No completion.
 */
enum npu_test_fault {
	NPU_TEST_FAULT_NONE = 0,
	NPU_TEST_FAULT_FAIL = 1,
	NPU_TEST_FAULT_HANG = 2,
	NPU_TEST_FAULT_CRASH = 3,
	NPU_TEST_FAULT_DIE = 4,
	NPU_TEST_FAULT_KILL_WORKER = 5,
	NPU_TEST_FAULT_KILL_DEVICE = 6,
	NPU_TEST_FAULT_IGNORE_RESET = 7,
	NPU_TEST_FAULT_LOSE_COMPLETION = 8,
	NPU_TEST_FAULT_LOSE_INTERRUPT = 9,
	NPU_TEST_FAULT_DOUBLE_COMPLETION = 10,
	NPU_TEST_FAULT_CORRUPT_COMPLETION = 11,
	NPU_TEST_FAULT_FREEZE = 12,
	NPU_TEST_FAULT_RESTART = 13,
};

#define NPU_TEST_FAIL_MESSAGE "injected\nfailure"

/* The delay and the fault strike when the program is loaded, not when it runs. */
#define NPU_TEST_AT_LOAD (1U << 0)

/**
 * struct npu_test_program - A whole test program. Bytes after it are ignored.
 * @magic: NPU_TEST_MAGIC.
 * @operation: An &enum npu_test_operation.
 * @flags: NPU_TEST_AT_LOAD or zero.
 * @delay_us: The engine time that it sleeps before the operation, in layers of at most
 *	a millisecond. U32_MAX is an endless loop.
 * @span_count: Spans that a profiled job reports, with GUIDs 1, 2, 3 and so on,
 *	which divide its time evenly.
 * @fault: An &enum npu_test_fault.
 * @fault_argument: See @fault.
 * @fault_value: See @fault.
 * @reserved: Zero.
 * @memory_used: The private memory that the load claims to take, without taking it.
 */
struct npu_test_program {
	__le64 magic;
	__le32 operation;
	__le32 flags;
	__le32 delay_us;
	__le32 span_count;
	__le32 fault;
	__le32 fault_argument;
	__le32 fault_value;
	__le32 reserved;
	__le64 memory_used;
};

#endif /* _UAPI_NPU_TEST_PROGRAM_H_ */
