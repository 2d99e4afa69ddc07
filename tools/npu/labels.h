/* SPDX-License-Identifier: MIT */
/* The names of a classifier's classes. */
#ifndef CLI_LABELS_H
#define CLI_LABELS_H

#include <stdbool.h>
#include <stddef.h>

#define LABELS_MAX_BYTES (64u << 20)

/* What a model shows of its classes. */
struct classes {
	size_t count; /* 0 if its outputs hold only their numbers: the list then gives the count */
	bool skip_background; /* class 0 is the first after the background */
};

struct labels {
	char *text;
	const char **names; /* one per class; NULL where a numbered list leaves one out */
	size_t count;
};

/* Reads one label a line, in the order of the classes or each after its class's number. */
int labels_read(struct labels *labels, const char *path, struct classes classes);

/* Takes over the text of the labels in a model's file, which are in the order of the classes. */
int labels_take(struct labels *labels, char *text, const char *model_path, struct classes classes);

/* NULL if the class has none. */
const char *labels_name(const struct labels *labels, size_t index);
void labels_release(struct labels *labels);

#endif
