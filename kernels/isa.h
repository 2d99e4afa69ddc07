/* SPDX-License-Identifier: MIT */
/* Instruction sets: which this CPU has, and which build of a kernel serves each. */
#ifndef KERNELS_ISA_H
#define KERNELS_ISA_H

#include <stdbool.h>
#include <stdint.h>

/* Lowest first. A CPU may lack one and have a later one. */
enum isa {
	ISA_PORTABLE,
#ifdef __x86_64__
	ISA_AVX2, /* with FMA and F16C */
	ISA_AVXVNNI,
	ISA_AVX512, /* F, BW, DQ, VL and VNNI */
	ISA_AMX, /* INT8 and BF16, with AVX-512 */
#else
	ISA_NEON,
	ISA_FP16, /* used only where the plan allows half precision */
	ISA_DOTPROD,
	ISA_SVE, /* with vectors longer than NEON's */
	ISA_I8MM,
	ISA_SME2, /* if the build had a compiler for it */
#endif
	ISA_COUNT,
};

/* Bit K stands for instruction set K. */
typedef uint32_t isa_set;

static inline bool isa_has(isa_set set, enum isa isa)
{
	return set >> isa & 1;
}

/* The set must not be empty. */
static inline isa_set isa_without_highest(isa_set set)
{
	return set ^ 1u << (31 - __builtin_clz(set));
}

/* Those that give up precision. */
#ifdef __x86_64__
#define ISAS_HALF_PRECISION 0u
#else
#define ISAS_HALF_PRECISION (1u << ISA_FP16)
#endif

/* For the SME2 entries of a list of kernels. */
#ifdef NPU_HAS_SME2
#define IF_SME2(entries) entries
#else
#define IF_SME2(entries)
#endif

#define ISAS_ALL ((1u << ISA_COUNT) - 1)

/* Those that the processor and the kernel have. */
isa_set isa_detect(void);

/*
 * Which of the wanted ones can be used. AMX takes Linux's permission, which the whole process gets
 * and after which sigaltstack() refuses small stacks. So it is asked for only with may_ask.
 */
isa_set isa_enable(isa_set wanted, bool may_ask);
const char *isa_name(enum isa isa);

/*
 * Each file in simd/ is compiled once for each vector width, and names what it exports with
 * SIMD_SYMBOL(). Its header declares all builds with SIMD_DECLARE(), and SIMD_PICK() gives the
 * address of the best one for a set.
 */
#ifdef __x86_64__
#define SIMD_DECLARE(type, name) extern const type name##_portable, name##_avx2, name##_avx512
#define SIMD_PICK(name, set)                         \
	(isa_has(set, ISA_AVX512) ? &name##_avx512 : \
	 isa_has(set, ISA_AVX2)	  ? &name##_avx2 :   \
				    &name##_portable)
#else
#define SIMD_DECLARE(type, name) extern const type name##_portable, name##_neon
#define SIMD_PICK(name, set) (isa_has(set, ISA_NEON) ? &name##_neon : &name##_portable)
#endif

#endif
