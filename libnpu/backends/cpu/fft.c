// SPDX-License-Identifier: MIT
/* RFFT2D of single rows, as a spectrogram has them. */
#include "kernels/simd/fft.h"

#include "backends/cpu/split.h"
#include "ops/geometry.h"

/* This bounds the table of roots, which the plan's limit on memory does not count. */
#define MAX_WIDTH 65536

/* An item is a row. */
struct spectra {
	struct split split;
	const struct fft_kernels *kernels;
	struct fft fft;
	size_t in_stride; /* the other rows of a plane are cut off */
};

static void fft_work(const void *layer, const struct part *part)
{
	const struct spectra *self = layer;

	for (size_t row = part->first; row < part->end; row++)
		self->kernels->transform(
			&self->fft, (const float *)part->in + row * self->in_stride,
			(float *)part->out + row * (self->fft.width + 2), part->scratch);
}

static size_t width_of(const struct node *node)
{
	return (size_t)operand_at(node->inputs[1], 1);
}

static bool fft_supports(const struct cpu *cpu, const struct node *node)
{
	return node->op->code == OP_RFFT2D && operand_at(node->inputs[1], 0) == 1 &&
	       width_of(node) >= fft_kernels_portable.min_width && width_of(node) <= MAX_WIDTH;
}

/* A row that is too short for the widest vectors suits narrower ones. */
static const struct fft_kernels *pick_kernels(isa_set isas, size_t width)
{
	while (SIMD_PICK(fft_kernels, isas)->min_width > width)
		isas = isa_without_highest(isas);
	return SIMD_PICK(fft_kernels, isas);
}

static int make_roots(void *user, struct arena *arena, const void **entry)
{
	const struct spectra *self = user;
	float *roots = arena_alloc(arena, fft_roots_bytes(self->fft.width), 1);

	if (!roots)
		return -ENOMEM;
	self->kernels->make_roots(roots, self->fft.width);
	*entry = roots;
	return 0;
}

static int fft_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	const struct npu_shape *in = &node->inputs[0]->shape;
	const size_t width = width_of(node);
	struct spectra *self = arena_new(cpu->arena, struct spectra, 1);
	struct weight_key key;
	const void *roots;
	int err;

	if (!self)
		return -ENOMEM;
	self->kernels = pick_kernels(cpu->isas, width);
	self->fft = (struct fft){ .given = tensor_channels(node->inputs[0]), .width = width };
	weight_key_init(&key, self->kernels);
	weight_key_add(&key, width);
	err = weight_cache_use(cpu->weights, &key, cpu->arena, make_roots, self, &roots);
	if (err)
		return err;
	self->fft.roots = roots;
	self->in_stride = shape_span(in, in->rank - 2, in->rank);
	self->split.work = fft_work;
	self->split.items = shape_span(in, 0, in->rank - 2);
	self->split.cycles = self->split.items * width * 2;
	self->split.scratch_bytes = fft_scratch_bytes(width);
	workload->kernel = self->kernels->name;
	return split_finish(&self->split, cpu, workload, layer);
}

const struct cpu_layer fft_layer = {
	.supports = fft_supports,
	.create = fft_create,
	.execute = split_execute,
};
