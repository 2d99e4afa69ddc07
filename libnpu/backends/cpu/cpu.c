// SPDX-License-Identifier: MIT
#include "backends/cpu/cpu.h"

#include <string.h>

#include "kernels/macros.h"

/* Below this the work ends before a second thread has fetched its share of the data. */
#define THREADED_CYCLES 16000
/* Further threads add little to the cost of the first. */
#define THREAD_MIN_CYCLES 3000
/*
 * More tasks than threads even out the cores, but one that moves leaves its data behind. The more
 * threads would wait for a slow one, the smaller a task is worth moving.
 */
#define SPARE_TASK_CYCLES(threads) MAX(120000 / (threads), 10000)
#define TASKS_PER_THREAD(threads) MIN(2 * (threads), 8)
/* What each thread does between two checkpoints within a layer. */
#define ROUND_CYCLES 32000000

#define CPU_LAYER(name) extern const struct cpu_layer name##_layer;
#include "backends/cpu/layers.h"
#undef CPU_LAYER

#define CPU_LAYER(name) &name##_layer,
static const struct cpu_layer *const layers[] = {
#include "backends/cpu/layers.h"
	NULL
};

struct cpu_workload {
	struct cpu cpu;
	const struct cpu_layer *layer; /* NULL for a plain loop */
	const void *data;
	struct workload plain; /* the ref back end's, which runs that loop */
};

size_t cpu_threads_worth(const struct cpu *cpu, uint64_t cycles)
{
	return cycles < THREADED_CYCLES ? 1 : MIN(cycles / THREAD_MIN_CYCLES, cpu->threads);
}

size_t cpu_tasks_per_thread(const struct cpu *cpu, uint64_t cycles)
{
	return CLAMP(cycles / SPARE_TASK_CYCLES(cpu->threads), 1, TASKS_PER_THREAD(cpu->threads));
}

size_t cpu_round_count(const struct cpu *cpu, uint64_t cycles)
{
	return cpu->config->has_checkpoints ? MAX(cycles / ROUND_CYCLES, 1) : 1;
}

size_t cpu_task_count(const struct cpu *cpu, uint64_t cycles, size_t most)
{
	const size_t threads = MIN(cpu_threads_worth(cpu, cycles), most);

	if (threads < 2)
		return 1;
	scheduler_start(cpu->scheduler);
	return MIN(threads * cpu_tasks_per_thread(cpu, cycles / threads), most);
}

size_t cpu_long_task_count(const struct cpu *cpu, uint64_t cycles, size_t most)
{
	const size_t count = cpu_task_count(cpu, cycles, most);
	const size_t rounds = cpu_round_count(cpu, cycles / cpu->threads);

	return rounds > 1 ? MIN(count * rounds, most) : count;
}

struct round {
	const struct task_list *list;
	size_t first;
};

static void begin_round(void *opaque, uint32_t worker)
{
	const struct task_list *list = ((const struct round *)opaque)->list;

	if (list->begin)
		list->begin(list->context, worker);
}

static void run_in_round(void *opaque, size_t task, uint32_t worker)
{
	const struct round *round = opaque;

	round->list->run(round->list->context, round->first + task, worker);
}

static int run_rounds(const struct cpu *cpu, const struct run *run, const struct task_list *list,
		      size_t rounds)
{
	const size_t step = ROUND_UP(DIV_ROUND_UP(list->count, rounds), list->workers);

	for (struct round round = { .list = list }; round.first < list->count;
	     round.first += step) {
		int err = round.first ? run_checkpoint(run) : 0;

		if (err)
			return err;
		scheduler_run_list(
			cpu->scheduler,
			&(struct task_list){ .run = run_in_round,
					     .context = &round,
					     .count = MIN(step, list->count - round.first),
					     .workers = list->workers,
					     .begin = begin_round });
	}
	return 0;
}

int cpu_run_tasks(const struct cpu *cpu, const struct run *run, struct task_list *list,
		  uint64_t cycles)
{
	if (run->checkpoint && cpu_round_count(cpu, cycles) > 1)
		return run_rounds(cpu, run, list, cpu_round_count(cpu, cycles));
	list->next_reads = cpu->next_reads;
	scheduler_run_list(cpu->scheduler, list);
	return 0;
}

const char *npu_isa_name(size_t index)
{
	for (enum isa isa = 0; isa < ISA_COUNT; isa++)
		if (isa_has(isa_detect(), isa) && !index--)
			return isa_name(isa);
	return NULL;
}

static int limit_isas(const char *highest, isa_set *isas)
{
	for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
		if (!strcmp(highest, isa_name(isa))) {
			*isas &= (2u << isa) - 1;
			return 0;
		}
	}
	error_set("unknown instruction set \"%s\"; this architecture has %s", highest, isa_name(0));
	for (enum isa isa = 1; isa < ISA_COUNT; isa++)
		error_set("%s, %s", npu_last_error(), isa_name(isa));
	return -EINVAL;
}

static struct cpu_memo *create_memo(const struct backend_config *config)
{
	struct cpu_memo *memo = arena_new(config->arena, struct cpu_memo, 1);

	if (!memo)
		return NULL;
	for (uint32_t g = 0; g < config->graph_count; g++) {
		for (uint32_t i = 0; config->graphs[g] && i < config->graphs[g]->node_count; i++) {
			const struct node *node = config->graphs[g]->nodes[i];

			if (node->output_count)
				memo->node_count = MAX(memo->node_count, node->outputs[0]->id + 1);
			if (node->op->multiply_adds && node_has_weights_at(node, 1))
				memo->constant_bytes += tensor_bytes(node->inputs[1]);
		}
	}
	memo->nodes = arena_new(config->arena, struct node_memo, memo->node_count + 1);
	return memo->nodes ? memo : NULL;
}

struct node_memo *cpu_node_memo(const struct cpu *cpu, const struct node *node)
{
	struct node_memo *memo;

	if (node->outputs[0]->id >= cpu->memo->node_count)
		return NULL;
	memo = &cpu->memo->nodes[node->outputs[0]->id];
	if (memo->node != node)
		*memo = (struct node_memo){ .node = node };
	return memo;
}

static int cpu_open(const struct backend_config *config, void **context)
{
	struct cpu *cpu = arena_new(config->arena, struct cpu, 1);
	int ret;

	if (!cpu)
		return -ENOMEM;
	ret = backend_ref.open(config, &cpu->reference);
	if (ret)
		return ret;
	cpu->memo = create_memo(config);
	if (!cpu->memo)
		return -ENOMEM;
	cpu->config = config;
	cpu->isas = ISAS_ALL;
	cpu->threads = scheduler_threads(config->scheduler);
	cpu->fp16 = config->options->flags & NPU_PLAN_FP16;
	if (!cpu->fp16)
		cpu->isas &= ~ISAS_HALF_PRECISION;
	cpu->scheduler = config->scheduler;
	cpu->weights = config->weights;
	cpu->avoids_packing = config->avoids_packing;
	cpu->arena = config->arena;
	*context = cpu;
	ret = config->options->isa ? limit_isas(config->options->isa, &cpu->isas) : 0;
	if (!ret)
		cpu->isas = isa_enable(cpu->isas, config->options->isa);
	return ret;
}

bool node_has_empty_tensor(const struct node *node)
{
	for (uint32_t i = 0; i < node->output_count; i++)
		if (!tensor_elements(node->outputs[i]))
			return true;
	for (uint32_t i = 0; i < MIN(node->input_count, node->op->min_inputs); i++)
		if (node->inputs[i] && !tensor_elements(node->inputs[i]))
			return true;
	return false;
}

const struct cpu_layer *cpu_find_layer(const struct cpu *cpu, const struct node *node)
{
	const struct cpu_layer *const *layer = layers;
	struct node_memo *memo;

	if (!node->output_count)
		return NULL;
	memo = cpu_node_memo(cpu, node);
	if (memo && memo->layer)
		return memo->layer;
	if (node_has_empty_tensor(node))
		return NULL;
	while (*layer && !(*layer)->supports(cpu, node))
		layer++;
	if (memo)
		memo->layer = *layer;
	return *layer;
}

/*
 * Light operators with no layer run their plain loops here, and the kernel's name says so. Those
 * that multiply would be many times slower, so they go on to ref with a reason.
 */
static int cpu_validate(void *context, const struct node *node)
{
	if (!node->op->multiply_adds || node_has_empty_tensor(node))
		return 0;
	error_set("no vector kernel for this %s", node_operator_name(node));
	return cpu_find_layer(context, node) ? 0 : -ENOTSUP;
}

static uint32_t cpu_fuse(void *context, struct node *const *nodes, uint32_t count)
{
	const struct cpu_layer *layer = cpu_find_layer(context, nodes[0]);

	return layer && layer->fuse ? layer->fuse(context, nodes, count) : 1;
}

static int create_plain_loop(struct cpu_workload *self, struct workload *workload)
{
	int err;

	self->plain = *workload;
	err = backend_ref.create(self->cpu.reference, &self->plain);
	workload->kernel = "plain_loop";
	workload->scratch_bytes = self->plain.scratch_bytes;
	return err;
}

/* Workloads are created in the order in which they run. */
static int announce_reads(const struct cpu *cpu, const struct cpu_workload *self)
{
	struct cpu_workload *before = cpu->memo->latest;
	struct prefetch_list *lists;

	if (cpu->threads == 1 || !before || !self->layer->list_reads)
		return 0;
	lists = arena_new(cpu->arena, struct prefetch_list, cpu->threads);
	if (!lists)
		return -ENOMEM;
	for (uint32_t worker = 0; worker < cpu->threads; worker++)
		self->layer->list_reads(self->data, worker, &lists[worker]);
	before->cpu.next_reads = lists;
	return 0;
}

static int cpu_create(void *context, struct workload *workload)
{
	const struct cpu *cpu = context;
	struct cpu_workload *self = arena_new(cpu->arena, struct cpu_workload, 1);
	struct cpu_memo *memo = cpu->memo;
	int err;

	if (!self)
		return -ENOMEM;
	self->cpu = *cpu;
	self->layer = cpu_find_layer(cpu, workload->nodes[0]);
	workload->private = self;
	if (!self->layer)
		return create_plain_loop(self, workload);
	err = self->layer->pins_weights ? 0 : workload_pin_weights(cpu->weights, workload);
	if (!err)
		err = self->layer->create(cpu, workload, &self->data);
	if (!err)
		err = announce_reads(cpu, self);
	if (err)
		return err;
	memo->latest = self;
	memo->worker_bytes = MAX(memo->worker_bytes,
				 ROUND_DOWN(workload->scratch_bytes / cpu->threads, CACHE_LINE));
	return 0;
}

/* All go together, and the plan may then create others. */
static void cpu_destroy(void *context, struct workload *workload)
{
	const struct cpu *cpu = context;

	cpu->memo->latest = NULL;
	cpu->memo->worker_bytes = 0;
}

static int cpu_execute(const struct workload *workload, const struct run *run, void *state)
{
	const struct cpu_workload *self = workload->private;

	if (!self->layer)
		return backend_ref.execute(&self->plain, run, NULL);
	return self->layer->execute(&self->cpu, self->data, run);
}

const struct backend backend_cpu = {
	.name = "cpu",
	.takes_fused_layers = true,
	.open = cpu_open,
	.validate = cpu_validate,
	.fuse = cpu_fuse,
	.create = cpu_create,
	.destroy = cpu_destroy,
	.execute = cpu_execute,
};
