// SPDX-License-Identifier: MIT
/* Random numbers, each a hash of a key and its place. */
#include <math.h>
#include <sys/random.h>
#include <xxhash.h>

#include "ops/geometry.h"

struct noise_params {
	struct param_list shape;
	int32_t is_normal, has_seed;
	float seed;
};

static const struct param noise_params[] = {
	PARAM(noise_params, shape, LIST, 0),
	PARAM(noise_params, is_normal, BOOL, 0),
	PARAM(noise_params, has_seed, BOOL, 0),
	PARAM(noise_params, seed, FLOAT, 0),
	{},
};

static int noise_infer(struct node *node)
{
	const struct param_list *dims = &((const struct noise_params *)node->params)->shape;
	struct tensor *out = node->outputs[0];
	int err = check_type(out, TYPE_BIT(FLOAT32));

	out->shape.rank = 0;
	for (int32_t i = 0; !err && i < dims->count; i++)
		err = shape_append(&out->shape, dims->values[i]);
	return err;
}

/* In [0, 1). */
static float unit_of(uint64_t bits)
{
	return (float)(bits & 0xffffff) * 0x1p-24f;
}

static int noise_run(const struct op_call *call)
{
	const struct noise_params *params = call->node->params;
	const uint64_t count = tensor_elements(call->node->outputs[0]);
	uint64_t key = XXH3_64bits(&params->seed, sizeof(params->seed));
	float *out = call->out[0];

	if (!params->has_seed && getrandom(&key, sizeof(key), 0) != sizeof(key))
		return fail(-EIO, "the system gave no random seed");
	for (uint64_t i = 0; i < count; i++) {
		const uint64_t bits = XXH3_64bits_withSeed(&i, sizeof(i), key);

		out[i] = unit_of(bits);
		/* Box and Muller's transform. */
		if (params->is_normal)
			out[i] = sqrtf(-2 * logf(1 - out[i])) *
				 cosf(2 * (float)M_PI * unit_of(bits >> 32));
	}
	return 0;
}

static const struct op rows[] = {
	{ OP_NAMED(NOISE), OP_INPUTS(0, 0), OP_PARAMS(noise_params, noise_params),
	  .flags = OP_STATEFUL, .infer = noise_infer, .run = noise_run,
	  .note = "Not in TFLite. float32 numbers, uniform in [0, 1) or standard normal. With a seed, every run gives the same." },
};

OP_FAMILY(noise, rows);
