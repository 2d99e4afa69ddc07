/* SPDX-License-Identifier: MIT */
/* Messages for the user. A function of this program that fails has said why, and returns -1. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <stdarg.h>
#include <stdio.h>

/* One line on standard error, safe for a terminal whatever the arguments hold. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));
void report_args(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

/* From now on, the listener gets each message before it is printed. NULL ends that. */
typedef void report_listener_fn(void *user, const char *message);
void report_listen(report_listener_fn *listener, void *user);

/* In place of -1 where the fault is not that of one input file, so that no other is tried. */
#define FAILED_FOR_ALL (-2)

#define fail(...) (report(__VA_ARGS__), -1)

/* Takes what a libnpu call returned, and reports it if it is an error. */
int check_npu(int result);

/* Passes an allocation on, or ends the program if it failed. */
void *must_have(void *allocation) __attribute__((returns_nonnull));

/* Zeroed memory for count items, of which there may be none. */
void *allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull));

/* A new string, to be freed. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Adds to the string in a buffer, as far as it fits. */
void append(char *buffer, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
