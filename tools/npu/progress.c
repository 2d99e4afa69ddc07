/* SPDX-License-Identifier: MIT */
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "progress.h"

#define BAR_COLUMNS 30
/* In a narrower terminal the line would wrap, and could not be cleared. */
#define MIN_COLUMNS (BAR_COLUMNS + 24)

static bool is_shown;

void progress_show(size_t done, size_t total)
{
	static const char full[BAR_COLUMNS + 1] = "##############################";
	struct winsize size;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size))
		return;
	if (size.ws_col && size.ws_col < MIN_COLUMNS)
		fprintf(stderr, "\r%zu of %zu", done, total);
	else
		fprintf(stderr, "\r[%-*.*s] %zu of %zu", BAR_COLUMNS,
			(int)(done * BAR_COLUMNS / total), full, done, total);
	is_shown = true;
}

void progress_hide(void)
{
	if (is_shown)
		fputs("\r\033[K", stderr);
	is_shown = false;
}
