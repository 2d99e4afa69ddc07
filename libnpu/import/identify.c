// SPDX-License-Identifier: MIT
#include "import/identify.h"

#include <stdbool.h>
#include <string.h>

#include "kernels/macros.h"
#include "util/error.h"

/* Holds the name of a zip archive's first member. */
#define HEAD_BYTES 320

#define MAGIC(at, text) .offset = (at), .magic = (text), .magic_bytes = sizeof(text) - 1

struct format {
	const char *name;
	size_t offset;
	const char *magic;
	size_t magic_bytes;
	/* Text that must be in the head too. */
	const char *mark;
};

/* The first that matches counts. */
static const struct format formats[] = {
	/* What comes before TFLite's identifier is an offset, which may look like anything. */
	{ .name = NULL, MAGIC(4, "TFL3") },
	{ .name = "a GGUF file", MAGIC(0, "GGUF") },
	/* The upper half of the header's length, and the start of its JSON. */
	{ .name = "a safetensors file", MAGIC(4, "\0\0\0\0{") },
	{ .name = "a PyTorch file", MAGIC(0, "PK\3\4"), .mark = "/data.pkl" },
	{ .name = "a PyTorch file", MAGIC(0, "PK\3\4"), .mark = "/data/0FB" },
	{ .name = "a PyTorch file", MAGIC(2, "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19") },
	{ .name = "a Python pickle", MAGIC(0, "\x80\4\x95") },
	{ .name = "a Python pickle", MAGIC(0, "\x80\5\x95") },
	{ .name = "a .litertlm bundle", MAGIC(0, "LITERTLM") },
	{ .name = "a Git LFS pointer", MAGIC(0, "version https://git-lfs.github.com/spec/") },
	{ .name = "an ONNX Runtime .ort file", MAGIC(4, "ORTM") },
	{ .name = "an HDF5 (Keras) file", MAGIC(0, "\x89HDF\r\n\x1a\n") },
	{ .name = "a Keras archive", MAGIC(0, "PK\3\4"), .mark = "keras_version" },
	{ .name = "a zip archive", MAGIC(0, "PK\3\4") },
	{ .name = "a gzip file", MAGIC(0, "\x1f\x8b\x08") },
};

static bool matches(const struct format *format, const uint8_t *head, size_t bytes)
{
	if (bytes < format->offset + format->magic_bytes)
		return false;
	if (memcmp(head + format->offset, format->magic, format->magic_bytes) != 0)
		return false;
	return !format->mark || memmem(head, bytes, format->mark, strlen(format->mark));
}

static bool is_html(const uint8_t *head, size_t bytes)
{
	char text[HEAD_BYTES + 1] = { 0 };
	const char *start = memcpy(text, head, bytes);

	start += strspn(start, " \t\r\n");
	return !strncasecmp(start, "<!doctype html", 14) || !strncasecmp(start, "<html", 5);
}

static const char *identify(const uint8_t *head, size_t bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (matches(&formats[i], head, bytes))
			return formats[i].name;
	return bytes && is_html(head, bytes) ? "an HTML page" : NULL;
}

int refuse_known_format(const uint8_t *data, size_t bytes)
{
	const char *name = identify(data, MIN(bytes, (size_t)HEAD_BYTES));

	if (!name)
		return 0;
	return fail(
		-ENOTSUP,
		"this is %s, not a TFLite or ONNX model: see Documentation/models.md, Converting",
		name);
}
