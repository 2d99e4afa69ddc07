// SPDX-License-Identifier: MIT
/*
 * A chain whose first stage is dynamic-range: each image is rounded to int16, on a grid of its own.
 * On one of bytes it would err as much as in LiteRT, and so for some inputs more.
 */
#include <math.h>

#include "backends/cpu/conv/chain.h"

#define BYTE_STEPS 254
/* The grid has this many times more, as far as Winograd's sums of four leave room. */
#define MOST_FINER 32
#define FINEST_DEPTH 512
/* Its reciprocal is still finite. */
#define LEAST_STEP 1e-37f
#define MOST_TASKS 64

struct survey {
	const struct chain *chain;
	const float *in;
	size_t elements, tasks;
	struct float_params ranges[MOST_TASKS];
};

static void survey_part(void *data, size_t task, uint32_t worker)
{
	struct survey *survey = data;
	const size_t first = share_start(survey->elements, task, survey->tasks);
	const size_t end = share_start(survey->elements, task + 1, survey->tasks);

	survey->ranges[task] = survey->chain->pointwise->range(survey->in + first, end - first);
}

static float grid_steps(const struct stage *stage)
{
	size_t finer = MOST_FINER;

	while (finer > 1 && finer * stage->product.depth > (size_t)MOST_FINER * FINEST_DEPTH)
		finer /= 2;
	return (float)(BYTE_STEPS * finer);
}

/* NaN or an infinity makes the step NaN, and so every output of the image. */
static void choose_grid(const struct survey *survey, struct stage *stage)
{
	const float steps = grid_steps(stage);
	float min = 0, max = 0, step;
	bool is_finite = true;

	for (size_t task = 0; task < survey->tasks; task++) {
		is_finite &=
			isfinite(survey->ranges[task].min) && isfinite(survey->ranges[task].max);
		min = MIN(min, survey->ranges[task].min);
		max = MAX(max, survey->ranges[task].max);
	}
	step = is_finite ? MAX(max / steps - min / steps, LEAST_STEP) : NAN;
	stage->inverse_step = 1 / step;
	stage->rescale.step = step;
}

int chain_run_rounded(const struct cpu *cpu, const struct chain *chain, const float *in, float *out,
		      const struct run *run)
{
	const size_t elements = window_input_elements(&chain->stages[0].window);
	const size_t images = tensor_elements(chain->stages[0].product.in) / elements;
	struct chain own = *chain;
	struct survey survey;
	int err = 0;

	survey.chain = chain;
	survey.elements = elements;
	survey.tasks = chain->survey_tasks;
	for (size_t image = 0; !err && image < images; image++) {
		survey.in = in + image * elements;
		scheduler_run(cpu->scheduler, survey_part, &survey, survey.tasks);
		choose_grid(&survey, own.stages);
		err = chain_run(cpu, &own, survey.in,
				out + image * (tensor_elements(chain->output) / images), run);
	}
	return err;
}

size_t chain_survey_tasks(const struct cpu *cpu, const struct chain *chain)
{
	return cpu_task_count(cpu, cycles_to_move(window_input_elements(&chain->stages[0].window)),
			      MOST_TASKS);
}
