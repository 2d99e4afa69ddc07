/* SPDX-License-Identifier: MIT */
/*
 * Reads float arithmetic as a formula of a few variables. A fusion then asks what the formula
 * computes, and not how it is written.
 */
#ifndef PASSES_FORMULA_H
#define PASSES_FORMULA_H

#include "passes/access.h"

#define MAX_TERMS 64
#define MAX_VARIABLES 6
#define MAX_SOURCES 32

struct term {
	struct access access;
	const struct node *node; /* NULL for a constant or a variable */
	uint32_t operands[2]; /* earlier terms */
	int32_t variable; /* -1 if it is none */
	float constant;
};

struct variable {
	const struct access *access;

	/* For formula_means(): it is weight times that argument, or else that one's inverse. */
	uint32_t argument;
	double weight;
	bool is_inverse;
};

struct formula_rules {
	const struct tensor *stops[2]; /* that are variables, whatever computes them */
	bool stops_at_shared; /* so are all that have other readers */
	bool has_functions; /* without this it is a rational function */
};

/* It points into itself. */
struct formula {
	struct formula_rules rules;
	struct term terms[MAX_TERMS]; /* the last is the result */
	struct variable variables[MAX_VARIABLES];
	uint32_t term_count, variable_count;
};

/* False if it is too large. */
bool formula_read(struct formula *formula, const struct access *result, struct formula_rules rules);

double formula_at(const struct formula *formula, const double *variables);

/*
 * Whether a rational formula is that function of MAX_VARIABLES arguments. Those that no variable
 * stands for have their defaults.
 */
bool formula_means(const struct formula *formula, double (*function)(const double *arguments),
		   const double defaults[MAX_VARIABLES]);

/* Tensors that a formula of this one could have as variables, nearest first. Gives their count. */
uint32_t formula_sources(struct tensor *result, struct tensor *sources[MAX_SOURCES]);

/* Whether a source must be a variable. No later one can then be the formula's only variable. */
bool formula_ends_at(const struct tensor *source);

/* For patterns: its result is floats, is not empty and is not clamped. */
bool node_is_plain_float(const struct node *node);

#endif
