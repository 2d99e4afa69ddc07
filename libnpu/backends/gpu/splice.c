// SPDX-License-Identifier: MIT
/*
 * Makes one kernel of the parts of a chain or a relay. Each part's text keeps its names: macros
 * give the functions and types the part's number, and all its macros end with it.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/codegen.h"

/* Two groups then fit a compute unit, so one can load its weights while the other computes. */
#define RELAY_REGISTERS 128

/* Parts may share memory, so no pointer is restricted. */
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

static void print_part(FILE *file, const char *source, uint32_t number)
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

/* Names a buffer by the first operand that has it. */
static void print_operand(FILE *file, const struct launch *parts,
			  const struct launch_operand *operand)
{
	if (operand->cell) {
		fprintf(file, "(global void *)(room + %u), ", operand->cell);
		return;
	}
	for (const struct launch *part = parts;; part++) {
		for (uint32_t i = 0; i < part->operand_count; i++) {
			if (have_one_buffer(&part->operands[i], operand)) {
				fprintf(file, "memory_%td_%u, ", part - parts, i);
				return;
			}
		}
	}
}

/* Each with a comma after it, in the order of set_arguments(). */
static void print_parameters(FILE *file, const struct launch *part, uint32_t number)
{
	for (uint32_t i = 0; i < part->operand_count; i++)
		if (!part->operands[i].is_implied)
			fprintf(file, "global void *memory_%u_%u, ", number, i);
	if (part->constants)
		fprintf(file, "global const void *constants_%u, ", number);
	if (part->number_count)
		fprintf(file, "struct numbers_%u numbers_%u, ", number, number);
}

static void print_arguments(FILE *file, const struct launch *parts, uint32_t number)
{
	const struct launch *part = &parts[number];

	for (uint32_t i = 0; i < part->operand_count; i++)
		print_operand(file, parts, &part->operands[i]);
	if (part->constants)
		fprintf(file, "constants_%u, ", number);
	if (part->number_count)
		fprintf(file, "numbers_%u, ", number);
}

static bool needs_barrier(const struct launch *parts, uint32_t since, uint32_t link)
{
	for (uint32_t i = since; i < link; i++)
		if (gpu_link_depends_on(&parts[link], &parts[i]))
			return true;
	return false;
}

/* Its groups start at that one of the launch. */
static void print_strand(FILE *file, const struct launch *whole, uint32_t first, size_t start)
{
	const struct launch *parts = whole->parts;

	fputs("uint start = 0;\n", file);
	for (uint32_t i = first, since_barrier = first; i < whole->part_count; i++) {
		if (parts[i].strand != first)
			continue;
		if (needs_barrier(parts, since_barrier, i)) {
			fputs("barrier(CLK_GLOBAL_MEM_FENCE);\n", file);
			since_barrier = i;
		}
		fprintf(file, "start = run_link_%u(", i);
		print_arguments(file, parts, i);
		fprintf(file, "GROUP - %zu, %zu, start);\n", start, parts[first].groups);
	}
}

static void print_locals(FILE *file, const struct launch *relay)
{
	fputs("local union {\n", file);
	for (uint32_t i = 0; i < relay->part_count; i++)
		if (!relay->parts[i].link_items)
			fprintf(file, "struct locals_%u of_%u;\n", i, i);
	fputs("} locals;\nstruct turn turn;\n", file);
}

/* For the leg that has this part. */
static void print_turn(FILE *file, const struct launch *relay, uint32_t part)
{
	size_t starts[MAX_LEGS + 1] = {};
	uint32_t legs = 0, leg = 0, counter;

	for (uint32_t i = 0; i < relay->part_count; i++) {
		if (starts_leg(relay->parts, i)) {
			legs++;
			starts[legs] = starts[legs - 1];
		}
		starts[legs] += relay->parts[i].groups;
		if (i == part)
			leg = legs - 1;
	}
	counter = (legs - 1) * MAX_LEGS + leg;
	fprintf(file,
		"turn = (struct turn){ .group = GROUP - %zu, .groups = %zu, .is_first = %d, "
		".is_last = %d, .counter = (global uint *)(room + %u), "
		".earlier_counter = (global uint *)(room + %u) };\n",
		starts[leg], starts[leg + 1] - starts[leg], !leg, leg + 1 == legs,
		counter * COUNTER_BYTES, (counter - 1) * COUNTER_BYTES);
}

static void print_turn_taken(FILE *file, const struct launch *relay, uint32_t part, size_t start)
{
	print_turn(file, relay, part);
	if (relay->parts[part].link_items) {
		fputs("await_turn(turn);\n", file);
		print_strand(file, relay, part, start);
	} else {
		fprintf(file, "run_group_%u(", part);
		print_arguments(file, relay->parts, part);
		fprintf(file, "&locals.of_%u, turn);\n", part);
	}
}

static void print_branches(FILE *file, const struct launch *whole)
{
	size_t start = 0;

	for (uint32_t i = 0; i < whole->part_count; start += whole->parts[i++].groups) {
		if (whole->parts[i].strand != i)
			continue;
		if (i)
			fputs("else ", file);
		if (start + whole->parts[i].groups < whole->groups)
			fprintf(file, "if (GROUP < %zu) ", start + whole->parts[i].groups);
		fputs("{\n", file);
		if (whole->is_relay)
			print_turn_taken(file, whole, i, start);
		else
			print_strand(file, whole, i, start);
		fputs("}\n", file);
	}
}

static void print_kernel(FILE *file, const struct launch *whole)
{
	/* NVIDIA's compiler ignores its limit on registers if it knows the size of a group. */
	fputs(whole->is_relay ?
		      "kernel void relay(" :
		      "kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void chain(",
	      file);
	for (uint32_t i = 0; i < whole->part_count; i++)
		print_parameters(file, &whole->parts[i], i);
	if (whole->is_relay) {
		fputs("global char *room)\n{\n", file);
		print_locals(file, whole);
	} else {
		fseek(file, -(long)strlen(", "), SEEK_CUR);
		fputs(")\n{\n", file);
	}
	print_branches(file, whole);
	fputs(whole->is_relay ? "end_turn(turn);\n}\n" : "}\n", file);
}

const char *gpu_splice_parts(const struct gpu_traits *traits, const struct launch *whole,
			     struct arena *scratch)
{
	const char *source = NULL;
	char *text = NULL;
	size_t length;
	FILE *file = open_memstream(&text, &length);

	if (!file)
		return NULL;
	if (whole->is_relay && traits->limits_registers)
		fprintf(file, OPTIONS_LINE " -cl-nv-maxrregcount=%d\n", RELAY_REGISTERS);
	fprintf(file, "#define GROUP_SIZE %zu\n%s%s%s%s", whole->group_size, opencl_common,
		instructions_of(traits), whole->is_relay ? opencl_turn : "", as_links);
	for (uint32_t i = 0; i < whole->part_count; i++)
		print_part(file, whole->parts[i].part_source, i);
	print_kernel(file, whole);
	if (!(ferror(file) | fclose(file)))
		source = arena_copy(scratch, text, length + 1);
	free(text);
	return source;
}
