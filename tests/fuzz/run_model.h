/* SPDX-License-Identifier: MIT */
#ifndef FUZZ_RUN_MODEL_H
#define FUZZ_RUN_MODEL_H

#include <stddef.h>
#include <stdint.h>

void run_model(const uint8_t *data, size_t bytes);

#endif
