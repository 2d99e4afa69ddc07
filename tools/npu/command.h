/* SPDX-License-Identifier: MIT */
/* The commands. Each parses its own arguments and returns the exit status. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <argp.h>
#include <stdint.h>

#define EXIT_USAGE 2

#define MIB_SHIFT 20
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

int cmd_bench(int argc, char **argv);
int cmd_devices(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_generate(int argc, char **argv);
int cmd_plan(int argc, char **argv);
int cmd_run(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_trace(int argc, char **argv);
int cmd_verify(int argc, char **argv);

/* Says what is wrong with the command line, and exits. */
_Noreturn void usage_error(const struct argp_state *state, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* An option's value as a whole number from min to max. */
uint32_t parse_count(const struct argp_state *state, const char *option, const char *text,
		     uint32_t min, uint32_t max);

/* A whole number above 0 with an optional K, M, G or T, or NPU_NO_LIMIT for "none". */
uint64_t parse_limit(const struct argp_state *state, const char *option, const char *text);

/* The position of an option's value among choices, which end with NULL. */
int parse_choice(const struct argp_state *state, const char *option, const char *text,
		 const char *const *choices);

#endif
