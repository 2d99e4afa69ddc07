/* SPDX-License-Identifier: MIT */
/*
 * A model that runs for as long as it is told to, and whose results an emulated CPU checks cheaply.
 * Each step of its loop is a dense product that rotates every row by one place and adds one, so a
 * step that is lost or repeated shows.
 */
#ifndef GUEST_ROTATION_H
#define GUEST_ROTATION_H

#include <npu/npu.h>

struct rotation {
	int32_t rows;
	int32_t width; /* the weights are width * width floats */
	int32_t steps;
};

/* Ends the program with libnpu's message if the result is negative; else gives it. */
int check(int result);

struct npu_plan *rotation_plan(const struct rotation *rotation, uint32_t flags);
void rotation_fill(const struct rotation *rotation, struct npu_runner *runner, uint32_t seed);

/* Ends the program if the output is not that of this seed. */
void rotation_check(const struct rotation *rotation, struct npu_runner *runner, uint32_t seed);

#endif
