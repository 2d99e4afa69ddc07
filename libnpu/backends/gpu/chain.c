// SPDX-License-Identifier: MIT
/*
 * A chain is one group that runs several small kernels, its links, with a barrier where one needs
 * what another has written. Each link's text keeps its names: macros give the functions and types
 * the link's number, and all its macros end with it.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/codegen.h"

/* What a group gets through in less time than a launch takes. */
#define MAX_LINK_ITEMS 2048
#define MAX_LINKS 24
/* Every device takes that much. */
#define MAX_ARGUMENT_BYTES 1024

/* Links may share memory, so no pointer is restricted. */
static const char as_links[] = "#undef KERNEL\n"
			       "#define KERNEL(name) INLINE void link_item(PARAMETERS, uint item)\n"
			       "#undef ITEM\n"
			       "#define ITEM item\n";

struct name {
	const char *start;
	int length;
};

static bool is_in_name(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static struct name name_at(const char *start)
{
	struct name name = { .start = start };

	while (is_in_name(start[name.length]))
		name.length++;
	return name;
}

static struct name name_before(const char *end)
{
	while (is_in_name(end[-1]))
		end--;
	return name_at(end);
}

static bool starts_with(const char *line, const char *start)
{
	return !strncmp(line, start, strlen(start));
}

/* The function or type that a line declares; empty if there is none. */
static struct name declared_name(const char *line)
{
	if (starts_with(line, "INLINE "))
		return name_before(strchr(line, '('));
	if (starts_with(line, "typedef "))
		return name_before(strchr(line, '\n') - 1);
	if (starts_with(line, "struct "))
		return name_at(line + strlen("struct "));
	if (starts_with(line, "KERNEL("))
		return name_at("link_item");
	return name_at("");
}

static void print_link(FILE *file, const char *source, uint32_t number)
{
	for (const char *line = source; *line; line = strchr(line, '\n') + 1) {
		const struct name name = declared_name(line);

		if (name.length)
			fprintf(file, "#define %.*s %.*s_%u\n", name.length, name.start,
				name.length, name.start, number);
	}
	fputs(source, file);
	for (const char *line = source; *line; line = strchr(line, '\n') + 1) {
		const struct name name = starts_with(line, "#define ") ?
						 name_at(line + strlen("#define ")) :
						 declared_name(line);

		if (name.length)
			fprintf(file, "#undef %.*s\n", name.length, name.start);
	}
}

/* Each with a comma after it, in the order of set_arguments(). */
static void print_arguments(FILE *file, const struct launch *link, uint32_t number, bool declares)
{
	for (uint32_t i = 0; i < link->operand_count + !!link->constants; i++)
		fprintf(file, "%smemory_%u_%u, ", declares ? "global void *" : "", number, i);
	if (link->number_count && declares)
		fprintf(file, "struct numbers_%u ", number);
	if (link->number_count)
		fprintf(file, "numbers_%u, ", number);
}

static bool depends_on(const struct launch *link, const struct launch *earlier)
{
	for (uint32_t i = 0; i < link->operand_count; i++)
		for (uint32_t k = 0; k < earlier->operand_count; k++)
			if (link->operands[i].tensor == earlier->operands[k].tensor &&
			    (link->operands[i].is_written || earlier->operands[k].is_written))
				return true;
	return false;
}

static void print_kernel(FILE *file, const struct launch *links, uint32_t count)
{
	fputs("kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void chain(", file);
	for (uint32_t i = 0; i < count; i++)
		print_arguments(file, &links[i], i, true);
	fseek(file, -(long)strlen(", "), SEEK_CUR);
	fputs(")\n{\nuint start = 0;\n", file);
	for (uint32_t i = 0, since_barrier = 0; i < count; i++) {
		for (uint32_t k = since_barrier; k < i; k++) {
			if (depends_on(&links[i], &links[k])) {
				fputs("barrier(CLK_GLOBAL_MEM_FENCE);\n", file);
				since_barrier = i;
				break;
			}
		}
		fprintf(file, "start = run_link_%u(", i);
		print_arguments(file, &links[i], i, false);
		fputs("start);\n", file);
	}
	fputs("}\n", file);
}

static const char *chain_source(const struct gpu_traits *traits, const struct launch *chain,
				struct arena *scratch)
{
	const char *source = NULL;
	char *text = NULL;
	size_t length;
	FILE *file = open_memstream(&text, &length);

	if (!file)
		return NULL;
	fprintf(file, "#define GROUP_SIZE %zu\n%s%s%s", chain->group_size, opencl_common,
		instructions_of(traits), as_links);
	for (uint32_t i = 0; i < chain->link_count; i++)
		print_link(file, chain->links[i].link_source, i);
	print_kernel(file, chain->links, chain->link_count);
	if (!(ferror(file) | fclose(file)))
		source = arena_copy(scratch, text, length + 1);
	free(text);
	return source;
}

static uint32_t count_links(const struct launch *first, const struct launch *end)
{
	size_t bytes = 0;
	uint32_t count = 0;

	for (const struct launch *link = first; link < end && count < MAX_LINKS; link++, count++) {
		bytes += (link->operand_count + !!link->constants) * sizeof(cl_ulong) +
			 ROUND_UP(link->number_count * sizeof(int32_t), sizeof(cl_ulong));
		if (!link->link_source || link->link_items > MAX_LINK_ITEMS ||
		    bytes > MAX_ARGUMENT_BYTES)
			break;
	}
	return count;
}

static int make_chain(const struct gpu_workload *work, const struct launch *first, uint32_t count,
		      struct arena *scratch, struct launch *made)
{
	struct launch chain = {
		.kernel = "chain",
		.node = first->node,
		.groups = 1,
		.group_size = gpu_group_size_at(work, first->position),
		.position = first->position,
		.links = arena_copy(work->gpu->config->arena, first, count * sizeof(*first)),
		.link_count = count,
	};

	chain.source =
		chain.links ? chain_source(&work->gpu->device->traits, &chain, scratch) : NULL;
	if (!chain.source)
		return fail_no_memory();
	*made = chain;
	return 0;
}

/* Where kernels are not specialised, a launch is cheap and a compile is not. */
int gpu_chain_launches(struct gpu_workload *work, struct arena *scratch)
{
	struct launch *kept = work->launches, *end = kept + work->launch_count;
	int err = 0;

	if (!work->gpu->device->traits.specialises)
		return 0;
	for (struct launch *next = work->launches; next < end; kept++) {
		const uint32_t count = err ? 0 : count_links(next, end);

		if (count > 1)
			err = make_chain(work, next, count, scratch, kept);
		if (count > 1 && !err)
			next += count;
		else
			*kept = *next++;
	}
	work->launch_count = (uint32_t)(kept - work->launches);
	return err;
}
