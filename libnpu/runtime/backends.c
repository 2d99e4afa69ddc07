// SPDX-License-Identifier: MIT
/* The back-end list: parsing it, and opening its entries. */
#include <string.h>

#include "kernels/macros.h"
#include "runtime/plan.h"

#define DEFAULT_LIST "npu,cpu"

static const struct {
	const char *name;
	const struct backend *backend;
} backends[] = {
	{ .name = "npu", .backend = &backend_npu },
	{ .name = "gpu", .backend = &backend_gpu },
	{ .name = "cpu", .backend = &backend_cpu },
	{ .name = "ref", .backend = &backend_ref },
};

static bool is_listed(const struct npu_plan *plan, const char *name)
{
	for (uint32_t i = 0; i < plan->candidate_count; i++)
		if (!strcmp(plan->candidates[i].name, name))
			return true;
	return false;
}

static int add_candidate(struct npu_plan *plan, const char *name)
{
	size_t length = strcspn(name, ":"), i = 0;

	while (i < ARRAY_SIZE(backends) &&
	       (strlen(backends[i].name) != length || memcmp(backends[i].name, name, length) != 0))
		i++;
	if (i == ARRAY_SIZE(backends))
		return fail(-EINVAL, "unknown back end '%s'; there are npu, gpu, cpu and ref",
			    name);
	if (is_listed(plan, name))
		return 0;
	if (plan->candidate_count == MAX_CANDIDATES)
		return fail(-E2BIG, "the list has more than %d back ends", MAX_CANDIDATES);
	plan->candidates[plan->candidate_count++] = (struct candidate){
		.name = name,
		.backend = backends[i].backend,
		.config = { .options = &plan->options,
			    .variant = name[length] ? name + length + 1 : NULL,
			    .arena = &plan->network.arena },
	};
	return 0;
}

int plan_parse_backends(struct npu_plan *plan)
{
	char *list = arena_printf(&plan->network.arena, "%s,cpu,ref",
				  plan->options.backends ?: DEFAULT_LIST);
	int err = list ? 0 : -ENOMEM;

	while (!err && list) {
		list += strspn(list, " ");
		err = add_candidate(plan, strsep(&list, ","));
	}
	return err;
}

int plan_rule_out(struct npu_plan *plan, struct candidate *candidate, int err)
{
	if (plan->options.flags & NPU_PLAN_STRICT && candidate == plan->candidates)
		return fail_within(err, "back end %s", candidate->name);
	candidate->absence = arena_printf(&plan->network.arena, "%s", npu_last_error());
	return candidate->absence ? 0 : -ENOMEM;
}

static const struct candidate *same_in_root(const struct npu_plan *plan,
					    const struct candidate *candidate)
{
	for (uint32_t i = 0; plan->root && i < plan->root->candidate_count; i++)
		if (!strcmp(plan->root->candidates[i].name, candidate->name))
			return &plan->root->candidates[i];
	return NULL;
}

static int open_candidate(struct npu_plan *plan, struct candidate *candidate)
{
	const struct candidate *first = same_in_root(plan, candidate);
	const struct backend *backend = candidate->backend;
	int err = 0;

	if (first && !first->is_open) {
		candidate->absence = first->absence;
		return 0;
	}
	candidate->config.root_context = first ? first->context : NULL;
	candidate->config.avoids_packing = first || plan->model->is_one_of_many;
	candidate->config.has_checkpoints = plan->model->is_program;
	candidate->config.decoding = plan->decoding;
	candidate->config.scheduler = plan->scheduler;
	candidate->config.weights = plan->network.weights;
	candidate->config.graphs = plan->network.graphs;
	candidate->config.graph_count = plan->network.graph_count;
	if (backend->open)
		err = backend->open(&candidate->config, &candidate->context);
	candidate->is_open = !err;
	if (err == -ENODEV)
		return plan_rule_out(plan, candidate, err);
	return err ? fail_within(err, "back end %s", candidate->name) : 0;
}

int plan_open_backends(struct npu_plan *plan)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < plan->candidate_count; i++)
		err = open_candidate(plan, &plan->candidates[i]);
	return err;
}

void plan_close_backends(struct npu_plan *plan)
{
	for (uint32_t i = 0; i < plan->candidate_count; i++) {
		const struct candidate *candidate = &plan->candidates[i];

		if (candidate->is_open && candidate->backend->close)
			candidate->backend->close(candidate->context);
	}
}
