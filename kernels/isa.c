// SPDX-License-Identifier: MIT
#include "kernels/isa.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Headers before Linux 5.16 lack the first three, and none has the last. */
#define ARCH_GET_XCOMP_SUPP 0x1021
#define ARCH_GET_XCOMP_PERM 0x1022
#define ARCH_REQ_XCOMP_PERM 0x1023
#define XFEATURE_XTILEDATA 18

static const char *const names[ISA_COUNT] = { "portable", "avx2", "avxvnni", "avx512", "amx" };

static bool has_avx_vnni(void)
{
#ifdef NPU_AVXVNNI_AS_EVEX
	return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
#else
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && eax >> 4 & 1;
#endif
}

static bool lists_tiles(int question)
{
	uint64_t features = 0;

	return !syscall(SYS_arch_prctl, question, &features) && features >> XFEATURE_XTILEDATA & 1;
}

static bool has_f16c(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_F16C;
}

/* Its int8 and bfloat16 products, and AVX-512's conversion to bfloat16. */
static bool has_amx(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && edx >> 25 & edx >> 22 & 1 &&
	       __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && eax >> 5 & 1 &&
	       lists_tiles(ARCH_GET_XCOMP_SUPP);
}

isa_set isa_detect(void)
{
	/* A hypervisor takes tens of microseconds to answer CPUID. */
	static _Atomic isa_set known;
	isa_set set = 1u << ISA_PORTABLE;

	if (known)
		return known;
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c()) {
		set |= 1u << ISA_AVX2;
		if (has_avx_vnni())
			set |= 1u << ISA_AVXVNNI;
		if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
		    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni"))
			set |= 1u << ISA_AVX512;
		if (isa_has(set, ISA_AVX512) && has_amx())
			set |= 1u << ISA_AMX;
	}
	known = set;
	return set;
}

/* Linux refuses if a thread's signal stack is too small for the tiles. */
static bool may_use_tiles(bool may_ask)
{
	static _Atomic bool is_granted;

	if (is_granted)
		return true;
	if (may_ask)
		syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA);
	if (lists_tiles(ARCH_GET_XCOMP_PERM))
		is_granted = true;
	return is_granted;
}

isa_set isa_enable(isa_set wanted, bool may_ask)
{
	const isa_set set = isa_detect() & wanted;

	return isa_has(set, ISA_AMX) && !may_use_tiles(may_ask) ? set & ~(1u << ISA_AMX) : set;
}
#else
#include <sys/auxv.h>

#define NEON_BYTES 16

/* Headers before Linux 6.3 lack it. */
#ifndef HWCAP2_SME2
#define HWCAP2_SME2 (1ul << 37)
#endif

static const char *const names[ISA_COUNT] = { "portable", "neon", "fp16", "dotprod",
					      "sve",	  "i8mm", "sme2" };

/* At NEON's length, SVE has the same pipes and needs more loads. */
static bool has_long_sve(void)
{
	uint64_t bytes = 0;

	if (getauxval(AT_HWCAP) & HWCAP_SVE)
		__asm__ volatile(".arch_extension sve\n\tcntb %0" : "=r"(bytes));
	return bytes > NEON_BYTES;
}

isa_set isa_detect(void)
{
	isa_set set = 1u << ISA_PORTABLE | 1u << ISA_NEON;

	if (getauxval(AT_HWCAP) & HWCAP_ASIMDHP)
		set |= 1u << ISA_FP16;
	/* The SVE and i8mm kernels use the dot product too. */
	if (!(getauxval(AT_HWCAP) & HWCAP_ASIMDDP))
		return set;
	set |= 1u << ISA_DOTPROD;
	if (has_long_sve())
		set |= 1u << ISA_SVE;
	if (getauxval(AT_HWCAP2) & HWCAP2_I8MM)
		set |= 1u << ISA_I8MM;
#ifdef NPU_HAS_SME2
	if (getauxval(AT_HWCAP2) & HWCAP2_SME2)
		set |= 1u << ISA_SME2;
#endif
	return set;
}

isa_set isa_enable(isa_set wanted, bool may_ask)
{
	return isa_detect() & wanted;
}
#endif

const char *isa_name(enum isa isa)
{
	return names[isa];
}
