/* SPDX-License-Identifier: MIT */
/* Small networks, and the programs that the npu back end would make of them. */
#ifndef DEVICE_SAMPLES_H
#define DEVICE_SAMPLES_H

#include "support/support.h"

#undef fail /* cmocka's, which libnpu's replaces */
#include "program/program.h"

/* int8: a padded convolution, a residual sum and a reshape. */
struct net *sample_convolution(void);
/* float32, with two state tensors. */
struct net *sample_lstm(void);
/* Picks from a table of SAMPLE_TABLE_ROWS with SAMPLE_INDICES int32 indices, its only input. */
struct net *sample_gather(void);
/* int4 in blocks: a table of SAMPLE_TABLE_ROWS embeddings, which are a layer's weights too. */
struct net *sample_embedding(void);
/* A WHILE that adds 0, 1 and so on, up to its int32 input, to a variable that starts at 100. */
struct net *sample_loop(void);
/* More inputs and outputs than a job has ranges. */
struct net *sample_wide(void);
/* A short program with an intermediate tensor of this size. */
struct net *sample_hungry(int32_t mebibytes);

/* float32: so many rows through one layer, whose weights are a square of that side. */
struct net *sample_dense(int32_t rows, int32_t side);
/*
 * The logits of SAMPLE_TABLE_ROWS tokens, from a cache of SAMPLE_CAPACITY rows that holds each
 * position's embedding. sample_decoding says what its ports are.
 */
struct net *sample_decoder(void);
extern const struct decoding sample_decoding;

#define SAMPLE_CAPACITY 6
#define SAMPLE_ROW_BYTES (4 * sizeof(float))
#define SAMPLE_TABLE_ROWS 8
#define SAMPLE_INDICES 256

extern struct net *(*const samples[6])(void);

#define AFTER(fd) (&NPU_INIT(npu_submit_options, .flags = NPU_SUBMIT_IN_FENCE, .in_fence = (fd)))

struct blob {
	void *data;
	size_t bytes;
	struct interface interface;
};

/* The whole plan as one program. The interface lives as long as the plan. Free the data. */
struct blob blob_of_plan(struct npu_plan *plan);

struct weight_range {
	struct weight_placer placer;
	struct weight_cache *cache;
	char *data;
	size_t bytes;
};

/* The same with its weights in one range, which may be empty. Free that range's data too. */
struct blob blob_sharing(struct npu_plan *plan, const struct decoding *decoding,
			 struct weight_range *weights);

/* Gives both runners the same random inputs. */
void fill_inputs(struct npu_plan *plan, struct npu_runner *runner, struct npu_runner *twin);
void assert_same_outputs(struct npu_plan *plan, struct npu_runner *runner, struct npu_runner *twin);

#endif
