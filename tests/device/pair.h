/* SPDX-License-Identifier: MIT */
/* For tests of libnpu on the real driver, as root in the guest of tests/stages/65-device. */
#ifndef DEVICE_PAIR_H
#define DEVICE_PAIR_H

#include "player.h"
#include "samples.h"

#include "backends/npu/device.h"
#include "runtime/buffers.h"

#define CONVOLUTION_BYTES 256 /* of the sample's input, and of its output */

extern const struct npu_plan_options strict, lenient, on_cpu;

/* A network under test, and a runner on the CPU that says what it must compute. */
struct pair {
	struct net *net;
	struct npu_runner *runner;
	struct npu_runner *twin;
};

struct pair pair_create(struct net *net, const struct npu_plan_options *options);
void pair_destroy(struct pair pair);

/* Gives both new inputs, and runs the twin. */
void pair_fill(struct pair pair);
void pair_compare(struct pair pair);
/* Fills, runs and compares. */
void pair_check(struct pair pair);

struct npu_workload_info workload_of(const struct net *net, size_t index);

/* What the programs of the plan's file take inside the device. */
uint64_t program_bytes_of(const struct npu_plan *plan);

/* Keeps the plan's jobs waiting behind one that takes so long. */
void hold_up(const struct npu_plan *plan, uint32_t microseconds);

/* Another client, with one job. Keep it open, so that the job is not cancelled. */
struct npu_device *queue_test_program(struct npu_test_program text);

#endif
