/* SPDX-License-Identifier: MIT */
/* What the convolution kernels share. */
#ifndef KERNELS_SME_CONV_H
#define KERNELS_SME_CONV_H

#include "kernels/conv.h"
#include "kernels/sme/tiles.h"

/* Channels whose weights are packed together, whatever the vector length. */
#define PANEL (LONGEST_VECTOR / WORD)

/*
 * Costs are estimates, for a unit of 512 bits that another core also uses. This one is for the two
 * switches of mode, and for handing the data over.
 */
#define CALL_CYCLES 400

/* Copies, which the stores cannot alias. */
struct conv_work {
	struct conv_layer layer;
	struct conv_call call;
};

#endif
