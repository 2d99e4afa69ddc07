/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "file.h"
#include "labels.h"
#include "report.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define MAX_CLASS_NUMBER (1u << 20)

struct lines {
	char **text;
	size_t count;
};

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((uint8_t)end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

/* Lists copied from web pages have them. */
static void replace_no_break_spaces(char *text)
{
	char *end = text;

	while (*text) {
		bool found = !strncmp(text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));

		*end++ = found ? ' ' : *text;
		text += found ? strlen(NO_BREAK_SPACE) : 1;
	}
	*end = '\0';
}

/* Splits at LF, CRLF or CR. */
static struct lines split_lines(char *text)
{
	struct lines lines = { allocate(strlen(text), sizeof(char *)), 0 };

	while (*text) {
		char *end = text + strcspn(text, "\r\n");
		char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');

		*end = '\0';
		lines.text[lines.count++] = trim(text);
		text = next;
	}
	return lines;
}

/* A blank line can be a class without a name, so this goes by how many classes there are. */
static void drop_spare_blanks(struct lines *lines, size_t classes)
{
	size_t kept = 0;

	while (lines->count > classes && !*lines->text[lines->count - 1])
		lines->count--;
	if (lines->count == classes)
		return;
	for (size_t i = 0; i < lines->count; i++)
		if (*lines->text[i])
			lines->text[kept++] = lines->text[i];
	lines->count = kept;
}

/* The label of a line such as "7 cat", "7: cat" or "7,cat", or NULL if it has no number. */
static const char *split_number(const char *line, size_t *number)
{
	char *end;
	size_t gap;

	if (!isdigit((uint8_t)*line))
		return NULL;
	*number = strtoul(line, &end, 10);
	gap = end[0] == '.' && end[1] == ' ';
	gap += strspn(end + gap, " \t:,;");
	return gap && end[gap] ? end + gap : NULL;
}

static bool place_numbered(const char **names, const struct lines *lines, size_t classes,
			   size_t first)
{
	memset(names, 0, classes * sizeof(*names));
	for (size_t i = 0; i < lines->count; i++) {
		size_t number = 0;
		const char *name = split_number(lines->text[i], &number);

		if (!*lines->text[i])
			continue;
		if (!name || number - first >= classes || names[number - first])
			return false;
		names[number - first] = name;
	}
	return lines->count > 0;
}

/* One slip in a numbered list would otherwise make all its numbers part of the labels. */
static int check_not_numbered(const struct lines *lines, const char *path)
{
	size_t numbered = 0, slip = 0, number;

	for (size_t i = 0; i < lines->count; i++) {
		if (split_number(lines->text[i], &number) && number == i)
			numbered++;
		else
			slip = i;
	}
	if (numbered > lines->count / 2)
		return fail("%s: most labels are numbered, but '%s' does not start with %zu", path,
			    lines->text[slip], slip);
	return 0;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* "7: cat" and "7,cat" set the number apart. "7 euro", "7:30" and "7,000 yen" do not. */
static bool is_set_apart(const char *line)
{
	const char *end = line + strspn(line, "0123456789");

	end += strspn(end, " ");
	return *end == '\t' || (*end && strchr(":,;.", *end) && !isdigit((uint8_t)end[1]));
}

static bool sets_numbers_apart(const struct lines *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		if (*lines->text[i] && !is_set_apart(lines->text[i]))
			return false;
	return true;
}

/* Where most labels would be alike without their numbers, those are amounts: "10 euro". */
static bool has_amounts(const struct lines *lines)
{
	const char **names;
	size_t count = 0, alike = 0, number;

	if (sets_numbers_apart(lines))
		return false;
	names = allocate(lines->count, sizeof(*names));
	for (size_t i = 0; i < lines->count; i++) {
		const char *name = split_number(lines->text[i], &number);

		if (name)
			names[count++] = name;
	}
	qsort(names, count, sizeof(*names), compare_names);
	for (size_t i = 0; i < count; i++)
		alike += (i > 0 && !strcmp(names[i], names[i - 1])) ||
			 (i + 1 < count && !strcmp(names[i], names[i + 1]));
	free(names);
	return alike > count / 2;
}

/* "2 cents" above "1 euro" can be read in two ways, which name the classes differently. */
static int check_not_ambiguous(const struct lines *lines, const char *path)
{
	size_t number;

	if (sets_numbers_apart(lines))
		return 0;
	for (size_t i = 0; i < lines->count; i++)
		if (split_number(lines->text[i], &number) && number != i + 1)
			return fail(
				"%s: in '%s', %zu may be the class's number or part of its label; start each line with the class's number and a colon",
				path, lines->text[i], number);
	return 0;
}

static int place_labels(const char **names, const struct lines *lines, const char *path,
			size_t classes)
{
	bool may_be_numbered = !has_amounts(lines);

	if (may_be_numbered && place_numbered(names, lines, classes, 0))
		return 0;
	if (lines->count != classes)
		return fail(
			"%s: %zu labels for %zu classes; give one a line, or each after a different number below %zu",
			path, lines->count, classes, classes);
	/* Only a complete list shows that it counts from 1. */
	if (may_be_numbered && place_numbered(names, lines, classes, 1))
		return check_not_ambiguous(lines, path);
	memcpy(names, lines->text, classes * sizeof(*names));
	return may_be_numbered ? check_not_numbered(lines, path) : 0;
}

static char *read_text(const char *path)
{
	struct file file;
	char *text = NULL;

	if (file_read(&file, path, LABELS_MAX_BYTES))
		return NULL;
	if (memchr(file.data, '\0', file.bytes))
		report("%s: not UTF-8 text; save the labels as UTF-8", path);
	else
		text = must_have(strndup((const char *)file.data, file.bytes));
	file_release(&file);
	return text;
}

static bool is_background(const char *name)
{
	static const char *const names[] = { "???", "background", "__background__",
					     "_background_" };

	for (size_t i = 0; name && i < ARRAY_SIZE(names); i++)
		if (!strcasecmp(name, names[i]))
			return true;
	return false;
}

/* A name after one blank line each time. */
static bool is_double_spaced(const struct lines *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		if ((*lines->text[i] == '\0') != i % 2)
			return false;
	return true;
}

/*
 * With no count to check it against, a blank line may or may not stand for a class. So the list
 * ends there, and the classes after it get no name rather than a wrong one.
 */
static size_t count_plain(struct lines *lines, const char *path)
{
	size_t count = 0;

	while (lines->count && !*lines->text[lines->count - 1])
		lines->count--;
	if (is_double_spaced(lines))
		return (lines->count + 1) / 2;
	while (count < lines->count && *lines->text[count])
		count++;
	if (count < lines->count)
		report("note: %s: line %zu is blank, so the labels end there", path, count + 1);
	lines->count = count;
	return count;
}

/* How many classes a list is for. */
static size_t count_classes(struct lines *lines, const char *path)
{
	size_t lowest = SIZE_MAX, highest = 0, count = 0, number = 0;

	for (size_t i = 0; i < lines->count; i++) {
		if (!*lines->text[i])
			continue;
		if (!split_number(lines->text[i], &number) || number >= MAX_CLASS_NUMBER)
			return count_plain(lines, path);
		lowest = number < lowest ? number : lowest;
		highest = number > highest ? number : highest;
		count++;
	}
	if (!count || has_amounts(lines))
		return count_plain(lines, path);
	if (!lowest || highest == count)
		return highest + !lowest;
	report("%s: the numbers start at %zu, and may count from 0 or from 1; give class 0 a line",
	       path, lowest);
	return 0;
}

static int take_text(struct labels *labels, struct lines *lines, char *text, const char *path,
		     size_t classes)
{
	labels->text = text;
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	replace_no_break_spaces(text);
	*lines = split_lines(text);
	labels->count = classes ?: count_classes(lines, path);
	if (!labels->count)
		return fail("%s: no labels could be read", path);
	labels->names = allocate(labels->count, sizeof(*labels->names));
	drop_spare_blanks(lines, labels->count);
	return 0;
}

static void skip_background(struct labels *labels, struct classes classes)
{
	if (classes.skip_background && is_background(labels->names[0]))
		memmove(labels->names, labels->names + 1, --labels->count * sizeof(*labels->names));
}

int labels_read(struct labels *labels, const char *path, struct classes classes)
{
	char *text = read_text(path);
	struct lines lines;
	int err;

	if (!text)
		return -1;
	err = take_text(labels, &lines, text, path, classes.count) ?:
		      place_labels(labels->names, &lines, path, labels->count);
	if (!err)
		skip_background(labels, classes);
	free(lines.text);
	return err;
}

int labels_take(struct labels *labels, char *text, const char *model_path, struct classes classes)
{
	struct lines lines;
	int err = take_text(labels, &lines, text, model_path, classes.count);

	if (!err && lines.count != labels->count)
		err = fail("%s: its metadata has %zu labels for %zu classes; give --labels",
			   model_path, lines.count, labels->count);
	if (!err) {
		memcpy(labels->names, lines.text, labels->count * sizeof(*labels->names));
		skip_background(labels, classes);
	}
	free(lines.text);
	return err;
}

const char *labels_name(const struct labels *labels, size_t index)
{
	return index < labels->count && labels->names[index] && *labels->names[index] ?
		       labels->names[index] :
		       NULL;
}

void labels_release(struct labels *labels)
{
	free(labels->names);
	free(labels->text);
	*labels = (struct labels){ 0 };
}
