// SPDX-License-Identifier: MIT
#include "kernels/neon/core.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/auxv.h>

#include "kernels/macros.h"

#define IMPLEMENTER_AND_PART 0xff00fff0

enum kind {
	KIND_UNKNOWN,
	KIND_IN_ORDER,
	KIND_OUT_OF_ORDER,
};

/* Linux traps the read, which takes longer than a small product. */
static enum kind read_kind(void)
{
	static const uint32_t in_order[] = {
		0x4100d030, 0x4100d040, 0x4100d050, /* Cortex-A53, A35 and A55 */
		0x4100d460, 0x4100d800, /* Cortex-A510 and A520 */
		0x51008010, 0x51008030, 0x51008050, /* Kryo Silver */
	};
	uint64_t identity = 0;

	if (getauxval(AT_HWCAP) & HWCAP_CPUID)
		__asm__ volatile("mrs %0, midr_el1" : "=r"(identity));
	for (size_t i = 0; i < ARRAY_SIZE(in_order); i++)
		if ((identity & IMPLEMENTER_AND_PART) == in_order[i])
			return KIND_IN_ORDER;
	return KIND_OUT_OF_ORDER;
}

bool core_is_in_order(void)
{
	static _Atomic uint8_t kinds[CPU_SETSIZE];
	const int cpu = sched_getcpu();
	enum kind kind;

	if (cpu < 0 || cpu >= CPU_SETSIZE)
		return false;
	kind = atomic_load_explicit(&kinds[cpu], memory_order_relaxed);
	if (kind != KIND_UNKNOWN)
		return kind == KIND_IN_ORDER;
	kind = read_kind();
	if (sched_getcpu() == cpu)
		kinds[cpu] = (uint8_t)kind;
	return kind == KIND_IN_ORDER;
}
