// SPDX-License-Identifier: MIT
/*
 * Which launches become one. A chain runs several small kernels, its links. Those that need each
 * other's results are a strand, which is one group with barriers. A relay has legs, which are
 * chains or larger kernels. Each leg has its own groups, which wait until those of the leg before
 * have ended.
 */
#include "backends/gpu/codegen.h"

/* What a group gets through in less time than a launch takes. */
#define MAX_LINK_ITEMS 2048
#define LONE_LINK_GROUPS 4
#define MAX_PARTS 24
/* Every device takes that much. */
#define MAX_ARGUMENT_BYTES 1024
/* For each compute unit. With more, a kernel gains by having only its own registers. */
#define MAX_LEG_GROUPS 4

static bool is_small_link(const struct launch *launch)
{
	return launch->link_items && launch->link_items <= MAX_LINK_ITEMS;
}

static bool is_leg(const struct gpu_traits *traits, const struct launch *launch, size_t group_size)
{
	return traits->has_relays && launch->part_source && !launch->link_items &&
	       launch->group_size == group_size &&
	       launch->groups <= (size_t)MAX_LEG_GROUPS * traits->compute_units;
}

/* A relay starts at each, so that equal layers have the same. */
static bool is_attention(const struct launch *launch)
{
	return launch->node->op->code == OP_ATTENTION;
}

/* The first operand, from that part on, with the same buffer; it may be the same. */
static const struct launch_operand *first_with_buffer(const struct launch *part,
						      const struct launch_operand *operand)
{
	for (;; part++)
		for (uint32_t i = 0; i < part->operand_count; i++)
			if (have_one_buffer(&part->operands[i], operand))
				return &part->operands[i];
}

/* At most, since some operands may get cells. */
static size_t argument_bytes(const struct launch *first, const struct launch *part)
{
	size_t buffers = !!part->constants;

	for (uint32_t i = 0; i < part->operand_count; i++)
		buffers += first_with_buffer(first, &part->operands[i]) == &part->operands[i];
	return buffers * sizeof(cl_ulong) +
	       ROUND_UP(part->number_count * sizeof(int32_t), sizeof(cl_ulong));
}

static uint32_t count_parts(const struct gpu_workload *work, const struct launch *first,
			    const struct launch *end)
{
	const size_t group_size = gpu_group_size_at(work, first->position);
	size_t bytes = sizeof(cl_ulong); /* for the room */
	uint32_t count = 0, legs = 0;

	for (const struct launch *part = first; part < end && count < MAX_PARTS; part++, count++) {
		if (!is_small_link(part) && !is_leg(&work->gpu->device->traits, part, group_size))
			break;
		bytes += argument_bytes(first, part);
		legs += starts_leg(first, count);
		if (bytes > MAX_ARGUMENT_BYTES || legs > MAX_LEGS || (count && is_attention(part)))
			break;
	}
	return count;
}

bool gpu_link_depends_on(const struct launch *link, const struct launch *earlier)
{
	for (uint32_t i = 0; i < link->operand_count; i++)
		for (uint32_t k = 0; k < earlier->operand_count; k++)
			if (link->operands[i].tensor == earlier->operands[k].tensor &&
			    (link->operands[i].is_written || earlier->operands[k].is_written))
				return true;
	return false;
}

static void merge_strands(struct launch *parts, uint32_t count, uint32_t a, uint32_t b)
{
	for (uint32_t i = 0; i < count; i++)
		if (parts[i].strand == MAX(a, b))
			parts[i].strand = MIN(a, b);
}

/* No strand's groups follow from a length, so that a new length finds the same kernel. */
static void find_strands(struct launch *parts, uint32_t count)
{
	for (uint32_t i = 0, leg_start = 0; i < count; i++) {
		leg_start = starts_leg(parts, i) ? i : leg_start;
		parts[i].strand = i;
		for (uint32_t k = leg_start; k < i; k++)
			if (gpu_link_depends_on(&parts[i], &parts[k]))
				merge_strands(parts, i + 1, parts[i].strand, parts[k].strand);
	}
	for (uint32_t i = 0; i < count; i++) {
		if (parts[i].strand != i) {
			parts[i].groups = 0;
			parts[parts[i].strand].groups = 1;
		} else if (parts[i].link_items) {
			parts[i].groups = LONE_LINK_GROUPS;
		}
	}
}

static void count_uses(uint32_t *uses, const struct launch_operand *operands, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		uses[operands[i].tensor->id]++;
}

/* By tensor id, how many operands of the workload it is; NULL if there is no memory. */
static uint32_t *all_uses(const struct gpu_workload *work, const struct workload *workload,
			  struct arena *scratch)
{
	uint32_t *uses = arena_new(scratch, uint32_t, work->report.tensor->id + 1);

	if (!uses)
		return NULL;
	count_uses(uses, work->inputs, workload->input_count);
	count_uses(uses, work->outputs, workload->output_count);
	count_uses(uses, &work->report, 1);
	for (uint32_t i = 0; i < work->launch_count; i++)
		count_uses(uses, work->launches[i].operands, work->launches[i].operand_count);
	return uses;
}

static bool suits_cell(const struct launch *whole, const struct launch_operand *operand,
		       const uint32_t *uses)
{
	uint32_t inside = 0;

	for (const struct launch *part = whole->parts; part < whole->parts + whole->part_count;
	     part++)
		for (uint32_t i = 0; i < part->operand_count; i++)
			inside += part->operands[i].tensor == operand->tensor;
	return whole->is_relay && operand->bytes <= CELL_BYTES &&
	       inside == uses[operand->tensor->id];
}

/* Gives the bytes of room that the launch needs, if it is a relay. */
static uint32_t spare_arguments(const struct launch *whole, const uint32_t *uses)
{
	uint32_t end = COUNTERS_BYTES;

	for (struct launch *part = whole->parts; part < whole->parts + whole->part_count; part++) {
		for (uint32_t i = 0; i < part->operand_count; i++) {
			struct launch_operand *operand = &part->operands[i];
			const struct launch_operand *first =
				first_with_buffer(whole->parts, operand);

			if (first == operand && suits_cell(whole, operand, uses)) {
				operand->cell = end;
				end += CELL_BYTES;
			}
			operand->cell = first->cell;
			operand->is_implied = operand->cell || first != operand;
		}
	}
	return end;
}

static int join_parts(struct gpu_workload *work, const struct launch *first, uint32_t count,
		      const uint32_t *uses, struct arena *scratch, struct launch *made)
{
	struct launch whole = {
		.node = first->node,
		.group_size = gpu_group_size_at(work, first->position),
		.position = first->position,
		.parts = arena_copy(work->gpu->config->arena, first, count * sizeof(*first)),
		.part_count = count,
	};
	size_t room;

	if (!whole.parts)
		return fail_no_memory();
	find_strands(whole.parts, count);
	for (uint32_t i = 0; i < count; i++) {
		whole.groups += whole.parts[i].groups;
		whole.is_relay |= !first[i].link_items;
	}
	room = spare_arguments(&whole, uses);
	if (whole.is_relay)
		work->relay_bytes = MAX(work->relay_bytes, room);
	whole.kernel = whole.is_relay ? "relay" : "chain";
	whole.source = gpu_splice_parts(&work->gpu->device->traits, &whole, scratch);
	if (!whole.source)
		return fail_no_memory();
	*made = whole;
	return 0;
}

/* Where kernels are not specialised, a launch is cheap and a compile is not. */
int gpu_chain_launches(struct gpu_workload *work, const struct workload *workload,
		       struct arena *scratch)
{
	struct launch *kept = work->launches, *end = kept + work->launch_count;
	const uint32_t *uses;
	int err = 0;

	if (!work->gpu->device->traits.specialises)
		return 0;
	uses = all_uses(work, workload, scratch);
	if (!uses)
		return fail_no_memory();
	for (struct launch *next = work->launches; next < end; kept++) {
		const uint32_t count = err ? 0 : count_parts(work, next, end);

		if (count > 1)
			err = join_parts(work, next, count, uses, scratch, kept);
		if (count > 1 && !err)
			next += count;
		else
			*kept = *next++;
	}
	work->launch_count = (uint32_t)(kept - work->launches);
	return err;
}
