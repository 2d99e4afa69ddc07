// SPDX-License-Identifier: MIT
#include "emulate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/opencl.h"
#include "kernels/opencl/sources.h"
#include "support/support.h"

extern const char emulation[], emulation_mma[];

#define EMBED(name)                                                                  \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" TEST_FOLDER "/" #name \
		".cl\"\n.byte 0\n.popsection")

EMBED(emulation);
EMBED(emulation_mma);

static __typeof__(clCreateProgramWithSource) *create_really;
static bool ptx_is_real, lacks_int128;

static void replace(char **source, const char *old, const char *first, const char *second)
{
	char *before = *source, *at = strstr(before, old);

	assert_non_null(at);
	assert_true(asprintf(source, "%.*s%s%s%s", (int)(at - before), before, first, second,
			     at + strlen(old)) > 0);
	free(before);
}

static void append(char **source, const char *old, const char *more)
{
	replace(source, old, old, more);
}

static cl_program create_emulating(cl_context context, cl_uint count, const char **texts,
				   const size_t *lengths, cl_int *status)
{
	char *source = strdup(texts[0]);
	bool uses_mma = strstr(source, "#define ROW_TILES ");
	char start[32];
	cl_program program;

	append(&source, "", emulation);
	/* The optimiser makes one 128-bit integer of eight halves. */
	if (lacks_int128 && strstr(source, "ushort lanes[8]"))
		append(&source, "", "#pragma clang optimize off\n");
	if (!ptx_is_real && strstr(source, opencl_ptx))
		replace(&source, opencl_ptx, opencl_portable, uses_mma ? emulation_mma : "");
	if (!ptx_is_real && uses_mma) {
		const char *kernel = strstr(source, "\nKERNEL(");

		snprintf(start, sizeof(start), "%.*s", (int)strcspn(kernel, "{") + 1, kernel);
		append(&source, "#define PARAMETERS ", "local uint2 *fragments, ");
		append(&source, "#define ARGUMENTS ", "fragments, ");
		append(&source, start, "local uint2 fragments[3 * GROUP_SIZE];");
	}
	program = create_really(context, 1, (const char **)&source, NULL, status);
	free(source);
	return program;
}

void emulate_fast_paths(bool has_ptx, bool is_oclgrind)
{
	ptx_is_real = has_ptx;
	lacks_int128 = is_oclgrind;
	create_really = opencl.CreateProgramWithSource;
	opencl.CreateProgramWithSource = create_emulating;
}
