/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "job.h"
#include "json.h"
#include "measure.h"
#include "npy.h"
#include "report.h"
#include "timeline.h"

#define MAX_PROMPT_BYTES (1u << 30)

enum {
	OPTION_STOP = 256,
	OPTION_TEMPERATURE,
	OPTION_TOP_K,
	OPTION_TOP_P,
	OPTION_SEED,
	OPTION_EMBEDDER,
	OPTION_PROFILE,
	OPTION_JSON,
};

struct generation {
	struct job job;
	const char *prompt_path, *embedder_path, *profile_path;
	uint32_t most_tokens; /* 0: as many as fit */
	struct npu_sampling sampling;
	int32_t *stop_tokens;
	bool has_temperature;
	bool json;

	struct npu_model *embedder;
	struct npu_generator *generator;
	const void **followed; /* by signature: the plan that the profile knows */
	struct npu_generator_info info;
	int32_t *prompt, *tokens;
	size_t prompt_count, token_count;
	const char *stop_reason;
	double load_ms, prefill_ms, decode_ms;
	uint64_t prefill_engine_ns;
};

/* NAN if the text is not a number. */
static float parse_real(const char *text)
{
	char *end;
	float value = strtof(text, &end);

	return end == text || *end ? NAN : value;
}

static uint64_t parse_seed(const struct argp_state *state, const char *text)
{
	char *end;
	uint64_t seed;

	errno = 0;
	seed = strtoull(text, &end, 10);
	if (!isdigit((uint8_t)*text) || *end || errno)
		usage_error(state, "--seed takes a whole number of up to 64 bits, not '%s'", text);
	return seed;
}

static void add_stop_tokens(const struct argp_state *state, struct generation *self, char *list)
{
	while (list) {
		const uint32_t id = parse_count(state, "--stop", strsep(&list, ","), 0, INT32_MAX);
		const size_t index = self->sampling.stop_token_count++;

		self->stop_tokens =
			must_have(reallocarray(self->stop_tokens, index + 1, sizeof(id)));
		self->stop_tokens[index] = (int32_t)id;
	}
	self->sampling.stop_tokens = self->stop_tokens;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct generation *self = state->input;
	struct npu_sampling *sampling = &self->sampling;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &self->job.inference;
		return 0;
	case 'p':
		self->prompt_path = arg;
		return 0;
	case 'n':
		self->most_tokens = parse_count(state, "--tokens", arg, 1, INT32_MAX);
		return 0;
	case OPTION_STOP:
		add_stop_tokens(state, self, arg);
		return 0;
	case OPTION_TEMPERATURE:
		sampling->temperature = parse_real(arg);
		if (!(sampling->temperature >= 0 && sampling->temperature <= FLT_MAX))
			usage_error(state, "--temperature takes a number from 0 up, not '%s'", arg);
		self->has_temperature = true;
		return 0;
	case OPTION_TOP_K:
		sampling->top_k = parse_count(state, "--top-k", arg, 1, INT32_MAX);
		return 0;
	case OPTION_TOP_P:
		sampling->top_p = parse_real(arg);
		if (!(sampling->top_p > 0 && sampling->top_p <= 1))
			usage_error(state, "--top-p takes a number above 0 and up to 1, not '%s'",
				    arg);
		return 0;
	case OPTION_SEED:
		sampling->seed = parse_seed(state, arg);
		return 0;
	case OPTION_EMBEDDER:
		self->embedder_path = arg;
		return 0;
	case OPTION_PROFILE:
		self->profile_path = arg;
		return 0;
	case OPTION_JSON:
		self->json = true;
		return 0;
	case ARGP_KEY_END:
		if (!self->prompt_path)
			usage_error(state, "give --prompt a .npy file of token ids");
		if (!self->has_temperature && (sampling->top_k || sampling->top_p > 0))
			sampling->temperature = 1;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp generate_argp = {
	.doc = "Continues a prompt with a language model, and prints each token id as it comes.",
	.parser = parse_option,
	.children = (const struct argp_child[]){ { &inference_argp, 0, "Plan:", 2 }, { 0 } },
	.options =
		(const struct argp_option[]){
			{ "prompt", 'p', "FILE", 0,
			  "token ids in a .npy file of int32 or int64; - is standard input" },
			{ "tokens", 'n', "N", 0, "the most to generate (until the cache is full)" },
			{ "stop", OPTION_STOP, "IDS", 0, "end after any of these ids, as in 0,2" },
			{ "embedder", OPTION_EMBEDDER, "MODEL", 0,
			  "turns ids into embeddings, for a model that takes those" },
			{ "profile", OPTION_PROFILE, "FILE", 0,
			  "write the runs' timeline, for Perfetto" },
			{ "json", OPTION_JSON, NULL, 0, "print one JSON object at the end" },
			{ NULL, 0, NULL, 0, "Sampling:", 1 },
			{ "temperature", OPTION_TEMPERATURE, "T", 0,
			  "0 takes the likeliest token (0, or 1 with top-k or top-p)" },
			{ "top-k", OPTION_TOP_K, "K", 0, "only the K likeliest tokens" },
			{ "top-p", OPTION_TOP_P, "P", 0,
			  "only the fewest likeliest tokens that hold this share" },
			{ "seed", OPTION_SEED, "N", 0, "the same seed gives the same tokens (0)" },
			{ 0 } },
};

static int read_prompt(struct generation *self)
{
	struct file file;
	int err;

	if (file_read(&file, self->prompt_path, MAX_PROMPT_BYTES))
		return -1;
	err = npy_read_ids(&file, &self->prompt, &self->prompt_count);
	file_release(&file);
	if (!err && !self->prompt_count)
		return fail("%s: the prompt is empty, and a model needs a token to start from",
			    self->prompt_path);
	return err;
}

/* Everything up to the first run. */
static int load(struct generation *self)
{
	struct inference *inference = &self->job.inference;
	const uint64_t start = now_ns();
	int err =
		npu_model_load_file(inference->path, &inference->model_options, &inference->model);

	if (!err && self->embedder_path)
		err = npu_model_load_file(self->embedder_path, NULL, &self->embedder);
	if (!err)
		err = npu_generator_create(inference->model,
					   &NPU_INIT(npu_generator_options,
						     .plan = &inference->plan_options,
						     .embedder = self->embedder),
					   &self->generator);
	if (!err)
		err = npu_generator_set_sampling(self->generator, &self->sampling);
	if (!err)
		err = npu_generator_append(self->generator, self->prompt, self->prompt_count);
	if (!err)
		err = npu_generator_query(self->generator, &self->info);
	self->load_ms = ms_since(start);
	return check_npu(err);
}

static struct npu_generator_signature signature_of(const struct generation *self, size_t index)
{
	struct npu_generator_signature signature = NPU_INIT(npu_generator_signature);

	npu_generator_signature_info(self->generator, index, &signature);
	return signature;
}

/* A cache that grows brings new plans. */
static void follow_plans(struct generation *self)
{
	for (size_t i = 0; self->followed && i < self->info.signature_count; i++) {
		const struct npu_generator_signature signature = signature_of(self, i);

		if (signature.plan != self->followed[i])
			timeline_follow(self->job.profile, signature.plan, signature.runner);
		self->followed[i] = signature.plan;
	}
}

static int start_profile(struct generation *self)
{
	struct job *job = &self->job;

	if (!self->profile_path)
		return 0;
	job_use_model(job, "model", job->inference.path, job->inference.model);
	job_use_file(job, "prompt", self->prompt_path);
	if (self->embedder_path)
		job_use_model(job, "embedder", self->embedder_path, self->embedder);
	if (job_check_unused(job, "--profile", self->profile_path))
		return -1;
	job->profile = timeline_create(self->profile_path);
	if (!job->profile)
		return -1;
	self->followed = allocate(self->info.signature_count, sizeof(*self->followed));
	follow_plans(self);
	return 0;
}

static uint64_t engine_ns(const struct generation *self)
{
	struct npu_generator_info info = NPU_INIT(npu_generator_info);

	npu_generator_query(self->generator, &info);
	return info.engine_ns;
}

static int generate_token(struct generation *self)
{
	int32_t *token = &self->tokens[self->token_count];
	const uint64_t start = now_ns();
	const int status = npu_generator_next(self->generator, token);

	if (status < 0)
		return status;
	if (self->token_count++) {
		self->decode_ms += ms_since(start);
	} else {
		self->prefill_ms = ms_since(start);
		self->prefill_engine_ns = engine_ns(self);
	}
	follow_plans(self);
	if (!self->json) {
		printf("%d\n", *token);
		fflush(stdout);
	}
	return status;
}

static int generate(struct generation *self)
{
	const size_t room = self->info.cache_length + 1 - self->prompt_count;
	const size_t most = self->most_tokens ?: room;
	int status = 0;

	self->tokens = allocate(room + 1, sizeof(*self->tokens));
	while (!status && self->token_count < most && !ferror(stdout))
		status = generate_token(self);
	if (status == NPU_GENERATOR_STOP)
		self->stop_reason = "stop_token";
	else if (self->token_count == self->most_tokens && !status)
		self->stop_reason = "tokens";
	else if (self->token_count == room)
		self->stop_reason = "cache_full";
	else
		self->stop_reason = "error";
	return status < 0 ? check_npu(status) : 0;
}

static double per_second(size_t tokens, double ms)
{
	return ms > 0 ? (double)tokens * 1000 / ms : 0;
}

static double engine_ms_per_token(const struct generation *self)
{
	if (self->token_count < 2)
		return 0;
	return (double)(engine_ns(self) - self->prefill_engine_ns) / 1e6 /
	       (double)(self->token_count - 1);
}

static void print_json(const struct generation *self)
{
	struct json_object *root = json_new(), *list = json_add_array(root, "tokens");

	for (size_t i = 0; i < self->token_count; i++)
		json_add_integer(list, NULL, self->tokens[i]);
	json_add_text(root, "stop_reason", self->stop_reason);
	json_add_integer(root, "cache_length", (int64_t)self->info.cache_length);
	json_add_integer(root, "prompt_tokens", (int64_t)self->prompt_count);
	json_add_real(root, "prefill_tokens_per_s",
		      per_second(self->prompt_count, self->prefill_ms));
	json_add_real(root, "decode_tokens_per_s",
		      per_second(self->token_count - 1, self->decode_ms));
	json_add_real(root, "decode_engine_ms_per_token", engine_ms_per_token(self));
	json_add_real(root, "load_ms", self->load_ms);
	json_add_integer(root, "peak_memory_kib", peak_memory_kib());
	list = json_add_array(root, "signatures");
	for (size_t i = 0; i < self->info.signature_count; i++) {
		const struct npu_generator_signature signature = signature_of(self, i);
		struct json_object *item;

		if (!signature.plan)
			continue;
		item = json_add_object(list, NULL);
		json_add_text(item, "name", signature.name);
		json_add_integer(item, "tokens", (int64_t)signature.tokens);
		json_add_integer(item, "runs", (int64_t)signature.runs);
	}
	json_print(root);
}

static void report_fallbacks(const struct generation *self)
{
	for (size_t i = 0; i < self->info.signature_count; i++) {
		const struct npu_generator_signature signature = signature_of(self, i);

		if (signature.plan)
			inference_report_plan(&self->job.inference, signature.plan,
					      signature.fallback);
	}
}

int cmd_generate(int argc, char **argv)
{
	struct generation self = {
		.sampling = NPU_INIT(npu_sampling),
		.info = NPU_INIT(npu_generator_info),
	};
	int err;

	argp_parse(&generate_argp, argc, argv, 0, NULL, &self);
	err = read_prompt(&self) || load(&self) || start_profile(&self);
	if (!err) {
		err = generate(&self);
		if (self.json)
			print_json(&self);
		report_fallbacks(&self);
		err |= job_finish_profile(&self.job);
	}
	npu_generator_destroy(self.generator);
	npu_model_destroy(self.embedder);
	job_close(&self.job);
	free(self.stop_tokens);
	free(self.prompt);
	free(self.tokens);
	free(self.followed);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
