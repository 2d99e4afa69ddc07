// SPDX-License-Identifier: MIT
/*
 * seeds FOLDER [MODEL]... writes the programs of the samples and the models, for fuzzing. Each is
 * followed by its weights, if it does not hold them.
 */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/macros.h"
#include "samples.h"

#include "runtime/plan.h"

static void write_file(const char *folder, const void *program, size_t program_bytes,
		       const struct weight_range *weights)
{
	static unsigned int number;
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%u.program", folder, number++);
	file = fopen(path, "wb");
	if (!file || !fwrite(program, program_bytes, 1, file) ||
	    (weights->bytes && !fwrite(weights->data, weights->bytes, 1, file)) || fclose(file))
		err(EXIT_FAILURE, "%s", path);
}

static void write_program(struct npu_plan *plan, const struct decoding *decoding, bool shares,
			  const char *folder)
{
	struct weight_range weights = {};
	struct blob blob = shares ? blob_sharing(plan, decoding, &weights) : blob_of_plan(plan);

	write_file(folder, blob.data, blob.bytes, &weights);
	free(blob.data);
	free(weights.data);
}

static void write_sample(struct net *net, const struct decoding *decoding, bool shares,
			 const char *folder)
{
	net_plan(net, NULL);
	write_program(net->plan, decoding, shares, folder);
	net_destroy(net);
}

/* Its logits stand in for a cache's output, which is then not written in place. */
static struct decoding decoding_with_copies(void)
{
	static const struct npu_program_cache cache = { .input = 3,
							.output = 1,
							.heads = 2,
							.row_size = sizeof(float),
							.start = sizeof(float) };
	struct decoding decoding = sample_decoding;

	decoding.ports.logits = 0;
	decoding.caches = &cache;
	return decoding;
}

int main(int argc, char **argv)
{
	const struct npu_state_program state = { .magic = NPU_STATE_MAGIC, .size = 100 };
	const struct decoding with_copies = decoding_with_copies();

	if (argc < 2)
		errx(2, "usage: seeds FOLDER [MODEL]...");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(samples); i++)
		write_sample(samples[i / 2](), NULL, i % 2, argv[1]);
	write_sample(sample_decoder(), &sample_decoding, true, argv[1]);
	write_sample(sample_decoder(), &with_copies, true, argv[1]);
	write_file(argv[1], &state, sizeof(state), &(struct weight_range){});
	for (int i = 2; i < argc; i++) {
		struct net *net = net_create();

		if (!npu_model_load_file(argv[i], NULL, &net->model) && !net_try_plan(net, NULL) &&
		    !net->plan->network.deferred)
			write_program(net->plan, NULL, i % 2, argv[1]);
		net_destroy(net);
	}
	return 0;
}
