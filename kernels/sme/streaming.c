// SPDX-License-Identifier: MIT
/* What a compiler would do for a function with ZA of its own, but GCC 12's runtime cannot. */
#include "kernels/sme/streaming.h"

#include <stdlib.h>

/* A caller with data in ZA points TPIDR2_EL0 to this, for whoever needs ZA to save it. */
struct lazy_save {
	char *buffer;
	uint16_t slices;
	uint16_t reserved_half;
	uint32_t reserved_word;
};

static void commit_lazy_save(void)
{
	const struct lazy_save *save;

	__asm__ volatile("mrs %0, tpidr2_el0" : "=r"(save));
	if (!save)
		return;
	/* The ABI asks for this, as a later version may have more to save. */
	if (save->reserved_half || save->reserved_word)
		abort();
	for (uint32_t slice = 0; save->buffer && slice < save->slices; slice++)
		__asm__ volatile("mov w12, %w0\n\tstr za[w12, 0], [%1]"
				 :
				 : "r"(slice), "r"(save->buffer + slice * svcntsb())
				 : "x12", "memory");
	__asm__ volatile("msr tpidr2_el0, xzr" ::: "memory");
}

/* A switch clears all vector registers, even those that a call keeps, and raises all flags. */
void run_streaming(streaming_fn function, const void *work)
{
	const uint64_t flags = __builtin_arm_rsr64("fpsr");

	commit_lazy_save();
	__asm__ volatile("mov x0, %1\n\tsmstart\n\tblr %0\n\tsmstop\n\tmsr fpsr, %2"
			 :
			 : "r"(function), "r"(work), "r"(flags)
			 : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
			   "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x30", "v0", "v1", "v2",
			   "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13",
			   "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23",
			   "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31", "cc", "memory");
}
