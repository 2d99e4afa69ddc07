// SPDX-License-Identifier: MIT
/* A search doubles or halves one size at a time, for as long as that makes the launch faster. */
#include "backends/gpu/tune.h"

#include <stdlib.h>
#include <string.h>

#include "backends/gpu/cache.h"
#include "backends/gpu/instance.h"
#include "backends/gpu/lower.h"

#define MAX_SIZE 256
/* A smaller gain may be noise. */
#define LEAST_GAIN 1.02

struct search {
	const struct lowering *start;
	union tiling best;
	cl_ulong best_ns;
	bool is_too_large; /* the last work-group tried, for its kernel */
};

/*
 * Part of every key. Stored sizes outlive changes to the kernels' text, since fits() checks them.
 * Other numbers here would make every user tune again.
 */
#define KEY_SALT                                                                                \
	0x8b98c484ce4597d6, 0x215574414bb6c752, 0x002a25334de77817, 0x0b12238b1118419a,         \
		0xf72ace6f128add1f, 0x2278aa296fbca5e3, 0x0996cbc068b7c366, 0xcae9a41ec392b400, \
		0xfe8fc030e30aa392, 0xa282cada9f34c106, 0xcac92ba7361a2e01, 0xa40134c887929eaa, \
		0x3a3f3cc392e71971, 0x3998774800c0f7af, 0x1c7ddb1e1efeae36, 0x920670804e65685b, \
		0xa8dce52ef8822b74, 0x6cc52b1262869317, 0x1ff601cdf9b8f822, 0x449a922aa408ce28, \
		0xbf3f8dfa19ccd851, 0xba89cd5b36e790ec

/* The bits of a form that release 1.0 had. */
#define RELEASED_FORM 0xff

static XXH128_hash_t key_from(const struct lowering *lowering, const char *kernel,
			      const struct window *window, uint32_t form)
{
	const uint64_t parts[] = {
		form,
		XXH3_64bits(window, sizeof(*window)),
		KEY_SALT,
		XXH3_64bits(kernel, strlen(kernel)),
	};

	return gpu_cache_key(lowering->work->gpu->device, parts, sizeof(parts));
}

static bool is_stored(XXH128_hash_t key)
{
	size_t bytes;
	void *entry = gpu_cache_read(key, &bytes);
	const bool exists = entry;

	free(entry);
	return exists;
}

/* Release 1.0 knew a layer by its own length, and not by its weights' form or its neighbours. */
static XXH128_hash_t key_of(const struct lowering *lowering, const struct tunable *tunable)
{
	const XXH128_hash_t key =
		key_from(lowering, tunable->kernel, tunable->window, tunable->form);
	const XXH128_hash_t released =
		key_from(lowering, tunable->kernel, tunable->own_window ?: tunable->window,
			 tunable->form & RELEASED_FORM);

	if (XXH128_isEqual(key, released) || is_stored(key))
		return key;
	return is_stored(released) ? released : key;
}

static bool is_usable(const struct tunable *tunable, const union tiling *tiling)
{
	for (size_t i = 0; i < TILING_SIZES; i++)
		if (!tiling->sizes[i] || tiling->sizes[i] > MAX_SIZE)
			return false;
	return tunable->fits(tunable->layer, tiling);
}

bool tiling_is_measured(const struct lowering *lowering, const struct tunable *tunable)
{
	size_t bytes;
	union tiling *stored = gpu_cache_read(key_of(lowering, tunable), &bytes);
	const bool is_measured = stored && bytes == sizeof(*stored) && is_usable(tunable, stored);

	free(stored);
	return is_measured;
}

union tiling tiling_pick(struct lowering *lowering, const struct tunable *tunable,
			 union tiling by_rule)
{
	struct tuning *tuning = lowering->tuning;
	size_t bytes = sizeof(by_rule);
	const union tiling *known;
	void *stored = NULL;

	tuning->key = key_of(lowering, tunable);
	if (!tuning->proposed)
		stored = gpu_cache_read(tuning->key, &bytes);
	known = tuning->proposed ?: stored;
	tuning->is_unmeasured = !known || bytes != sizeof(by_rule) ||
				(memcmp(known, &by_rule, bytes) != 0 && !is_usable(tunable, known));
	tuning->taken = tuning->is_unmeasured ? by_rule : *known;
	free(stored);
	return tuning->taken;
}

/* The caller releases the launch, whatever the result. */
static int lower_again(const struct lowering *start, struct tuning *tuning, struct arena *scratch,
		       struct launch *launch)
{
	struct gpu_workload work = { .gpu = start->work->gpu,
				     .launches = launch,
				     .decoding = start->work->decoding };
	struct lowering lowering = *start;

	*launch = (struct launch){};
	lowering.work = &work;
	lowering.tuning = tuning;
	lowering.scratch = scratch;
	return lower_next(&lowering);
}

static bool can_launch(struct search *search, const struct launch *launch)
{
	size_t limit;

	if (gpu_launch_group_limit(search->start->work->gpu, launch, &limit))
		return false;
	search->is_too_large = launch->group_size > limit;
	return !search->is_too_large;
}

/* Sizes that the driver cannot compile or launch just lose. */
static bool is_faster(struct search *search, union tiling tiling)
{
	const struct gpu *gpu = search->start->work->gpu;
	struct tuning tuning = { .proposed = &tiling };
	struct arena scratch = {};
	struct launch launch;
	cl_ulong ns;
	bool wins = !lower_again(search->start, &tuning, &scratch, &launch) &&
		    !tuning.is_unmeasured &&
		    !gpu_program_compile(gpu->device, launch.source, &launch.program) &&
		    can_launch(search, &launch) && !gpu_launch_time(gpu, launch, &ns) &&
		    (double)ns * LEAST_GAIN < (double)search->best_ns;

	if (wins) {
		search->best = tiling;
		search->best_ns = ns;
	}
	gpu_launch_release(&launch);
	arena_free(&scratch);
	return wins;
}

/* Returns whether it got anywhere. */
static bool climb(struct search *search, size_t size, bool doubles)
{
	for (bool has_moved = false;; has_moved = true) {
		union tiling next = search->best;

		next.sizes[size] = doubles ? next.sizes[size] * 2 : next.sizes[size] / 2;
		if (!is_faster(search, next))
			return has_moved;
	}
}

static int tune_launch(struct launch *launch, const struct lowering *start)
{
	struct search search = { .start = start, .best_ns = UINT64_MAX };
	struct tuning tuning = {};
	int err;

	/* An earlier layer may have had the same shape. */
	gpu_launch_release(launch);
	err = lower_again(start, &tuning, start->scratch, launch);
	if (err || !tuning.is_unmeasured)
		return err;
	/* If its group is too large, the workload is lowered again, and comes back here. */
	if (!is_faster(&search, tuning.taken))
		return search.is_too_large ?
			       0 :
			       fail_within(-EIO, "cannot tune kernel %s", launch->kernel);
	for (size_t size = 0; size < TILING_SIZES; size++)
		if (!climb(&search, size, true))
			climb(&search, size, false);
	if (gpu_cache_write(tuning.key, &search.best, sizeof(search.best)))
		gpu_note_cache_failure(start->work);
	gpu_launch_release(launch);
	return lower_again(start, &(struct tuning){ .proposed = &search.best }, start->scratch,
			   launch);
}

int gpu_tune(struct gpu_workload *work)
{
	size_t total = 0, done = 0;
	int err = 0;

	for (uint32_t i = 0; i < work->launch_count; i++)
		total += !!work->launches[i].untuned;
	for (uint32_t i = 0; !err && i < work->launch_count; i++) {
		const struct launch before = work->launches[i];

		if (!before.untuned)
			continue;
		gpu_report_progress(work->gpu, done++, total);
		err = tune_launch(&work->launches[i], before.untuned);
		/* They have their slots already. */
		memcpy(work->launches[i].operands, before.operands, sizeof(before.operands));
		work->launches[i].position = before.position;
	}
	gpu_report_progress(work->gpu, total, total);
	return err;
}
