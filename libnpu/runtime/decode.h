/* SPDX-License-Identifier: MIT */
/* What comes before and after a run of a plan that has a decoding. */
#ifndef RUNTIME_DECODE_H
#define RUNTIME_DECODE_H

#include "runtime/frame.h"

/* Takes the memory that a first step would. */
int decode_reserve(struct frame *frame);

/* Checks the request. Unless a device does so, it binds the caches and fills the inputs. */
int decode_begin(struct frame *frame, struct decoding_step *step);

/* After a run that succeeded: keeps the new rows, and answers. */
void decode_end(struct frame *frame, struct decoding_step *step);

/* Into an input of int32, int64 or bool. */
void frame_store_integer(const struct frame *frame, uint32_t input, size_t index, int32_t value);

#endif
