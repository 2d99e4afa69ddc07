/* SPDX-License-Identifier: MIT */
/* Shows findings on their photo. */
#ifndef CLI_DRAW_H
#define CLI_DRAW_H

#include "findings.h"
#include "labels.h"

/* The photo is upright, and at its full size. */
void draw_findings(struct image *photo, const struct frame *frame, const struct findings *findings,
		   const struct labels *labels);

#endif
