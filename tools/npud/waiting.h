/* SPDX-License-Identifier: MIT */
/* All the ways in which an engine's threads wait. The ring fuzzer has its own, in made-up time. */
#ifndef NPUD_WAITING_H
#define NPUD_WAITING_H

#include <stdatomic.h>
#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* Of a longer silence, the rest is taken for time in which the device was frozen. */
#define LONGEST_AWAKE_STEP (200 * MILLISECOND)

uint64_t device_clock_ns(void);
void device_sleep(uint64_t ns);

/* May return for no reason. */
void wait_while_equal(atomic_uint *word, unsigned int value);
void store_and_wake(atomic_uint *word, unsigned int value);

#endif
