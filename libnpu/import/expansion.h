/* SPDX-License-Identifier: MIT */
/* Imports one of TFLite's operators as others of ours, which compute just the same. */
#ifndef IMPORT_EXPANSION_H
#define IMPORT_EXPANSION_H

#include "import/import.h"
#include "kernels/macros.h"

/* Once a step has failed, the later ones do nothing and give NULL, so err is checked at the end. */
struct expansion {
	struct importer *importer;
	const struct source_operator *source;
	const struct imported_operator *from;
	int err;
};

/* For the arguments below: a list and its length. */
#define LISTED(type, ...) (type[]){ __VA_ARGS__ }, ARRAY_SIZE(((type[]){ __VA_ARGS__ }))
#define OPERANDS(...) LISTED(struct tensor *, __VA_ARGS__)
#define PARAMS(...) LISTED(struct npu_param, __VA_ARGS__)
#define NO_PARAMS NULL, 0

/* The operator has that many outputs, at most max_inputs, and each input whose bit is set. */
int expansion_check(const struct expansion *expansion, uint32_t needed_inputs, uint32_t max_inputs,
		    uint32_t outputs);

/* NULL if it is left out. */
struct tensor *expansion_input(const struct expansion *expansion, uint32_t index);

/* What the option of that name came to, or else one with the given value and no list. */
struct npu_param expansion_param(const struct expansion *expansion, const char *name,
				 double absent);

struct tensor *expansion_tensor(struct expansion *expansion, const struct tensor *like);

/* A constant vector of int32. */
struct tensor *expansion_ints(struct expansion *expansion, const int32_t *values, size_t count);

/* A tensor for an operator to write, with the type and scale of like. */
struct tensor *expansion_temporary(struct expansion *expansion, const struct tensor *like);
struct tensor *expansion_temporary_of(struct expansion *expansion, enum npu_type type);

/*
 * For a float layer's weights, which may be NULL. Old converters stored symmetric ones as uint8,
 * and TFLite reads their bytes as int8.
 */
struct tensor *expansion_signed_weights(struct expansion *expansion, struct tensor *weights);

/* Adds an operator and gives its one output. If out is NULL, that is like input 0. */
struct tensor *expansion_add(struct expansion *expansion, const char *name, struct tensor *out,
			     struct tensor *const *inputs, size_t input_count,
			     const struct npu_param *params, size_t param_count);

void expansion_add_with_outputs(struct expansion *expansion, const char *name,
				struct tensor *const *outputs, size_t output_count,
				struct tensor *const *inputs, size_t input_count,
				const struct npu_param *params, size_t param_count);

/* For the schema's rows. */
int expand_add_n(struct expansion *expansion);
int expand_basic_lstm(struct expansion *expansion);
int expand_bidirectional_lstm(struct expansion *expansion);
int expand_bidirectional_rnn(struct expansion *expansion);
int expand_densify(struct expansion *expansion);
int expand_lstm(struct expansion *expansion);
int expand_reduce_window(struct expansion *expansion);
int expand_rnn(struct expansion *expansion);
int expand_sequence_lstm(struct expansion *expansion);
int expand_sequence_rnn(struct expansion *expansion);
int expand_stablehlo_binary(struct expansion *expansion);
int expand_svdf(struct expansion *expansion);
int expand_transpose_conv_bias(struct expansion *expansion);

#endif
