/* SPDX-License-Identifier: MIT */
/* Names the files that are often taken for a model that we read. */
#ifndef IMPORT_IDENTIFY_H
#define IMPORT_IDENTIFY_H

#include <stddef.h>
#include <stdint.h>

/* Fails with -ENOTSUP and says what the file is, or gives 0 if it is none of them. */
int refuse_known_format(const uint8_t *data, size_t bytes);

#endif
