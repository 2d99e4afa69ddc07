/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include <npu/npu.h>

#include "report.h"
#include "text.h"

static report_listener_fn *current_listener;
static void *listener_user;

void report_listen(report_listener_fn *listener, void *user)
{
	current_listener = listener;
	listener_user = user;
}

void report_args(const char *format, va_list args)
{
	char message[8192];

	vsnprintf(message, sizeof(message), format, args);
	if (current_listener)
		current_listener(listener_user, message);
	fflush(stdout);
	fputs("npu: ", stderr);
	text_print(stderr, message);
	fputc('\n', stderr);
}

void report(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_args(format, args);
	va_end(args);
}

int check_npu(int result)
{
	return result < 0 ? fail("%s", npu_last_error()) : 0;
}

void *must_have(void *allocation)
{
	if (!allocation) {
		report("out of memory");
		exit(EXIT_FAILURE);
	}
	return allocation;
}

void *allocate(size_t count, size_t size)
{
	return must_have(calloc(count ? count : 1, size));
}

char *format_text(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	return must_have(length < 0 ? NULL : text);
}

void append(char *buffer, size_t size, const char *format, ...)
{
	size_t used = strlen(buffer);
	va_list args;

	va_start(args, format);
	vsnprintf(buffer + used, size - used, format, args);
	va_end(args);
}
