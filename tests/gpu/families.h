/* SPDX-License-Identifier: MIT */
/* The families of cases of gpu_kernels, and what they share. */
#ifndef TESTS_GPU_FAMILIES_H
#define TESTS_GPU_FAMILIES_H

#include "backends/gpu/device.h"
#include "support/sweep.h"

extern struct gpu_device *device;
extern struct gpu_traits own_traits;
extern bool is_simulated;
extern char kernels_of_last_check[128];
extern uint32_t launches_of_last_check;

/* Gives the device the case's traits, and returns the case's type. */
enum npu_type start_case(long number);
int32_t random_size(int32_t most);

/* These compare with ref, check the kernels' names unless that is NULL, and destroy the net. */
void check(struct net *net, int output, const char *kernel);
void check_with(struct net *net, uint32_t flags, const char *kernel);

/* transformers.c */
void narrow_weights(long number);
void projections(long number);
void rounded_copies(long number);
void infinite_factors(long number);
void few_rows(long number);
void rounded_rows(long number);
void attention(long number);
void unused_cache(long number);
void relays(long number);
void norms(long number);

/* corpus.c */
void int16_layers(long number);
void lstms(long number);
void detections(long number);

/* indices.c */
void cache_step(long number);
void lookups(long number);
void large_tables(long number);
void masks(long number);
void long_reductions(long number);

#endif
