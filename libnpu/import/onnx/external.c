// SPDX-License-Identifier: MIT
/* Finds the bytes of tensors that lie in other files, and keeps a model to its own folder. */
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "graph/weight_cache.h"
#include "import/identify.h"
#include "import/onnx/reader.h"
#include "util/file_image.h"

static const char *entry_value(const struct onnx_tensor *message, const char *key)
{
	for (uint32_t i = 0; i < message->external_data.count; i++)
		if (!strcmp(text_or_empty(message->external_data.at[i]->key), key))
			return text_or_empty(message->external_data.at[i]->value);
	return NULL;
}

/* It leaves the number alone if there is no such entry. */
static int read_number(const struct onnx_tensor *message, const char *key, uint64_t *number)
{
	const char *text = entry_value(message, key);
	char *end;

	if (!text)
		return 0;
	*number = strtoull(text, &end, 10);
	if (*text < '0' || *text > '9' || *end)
		return fail(-EINVAL, "its external %s is '%.40s', which is no number", key, text);
	return 0;
}

static bool climbs(const char *location)
{
	for (const char *part = location; *part; part += strspn(part, "/")) {
		const size_t length = strcspn(part, "/");

		if (length == 2 && !strncmp(part, "..", 2))
			return true;
		part += length;
	}
	return false;
}

static bool lies_in(const char *path, const char *folder)
{
	const size_t length = strcmp(folder, "/") ? strlen(folder) : 0;

	return !strncmp(path, folder, length) && path[length] == '/';
}

static int fail_errno(const char *path)
{
	const int code = errno;

	return fail(-code, "%s: %s", path, strerror(code));
}

/*
 * A link may lead elsewhere in the model's folder, or to where the model's own file really is: in a
 * Hugging Face cache both are links into one folder of blobs.
 */
static int resolve(struct onnx_reader *reader, const char *location, char real[PATH_MAX])
{
	char *given = arena_printf(&reader->arena, "%s", reader->source->path);
	char folder[PATH_MAX], model[PATH_MAX];
	const char *path;

	if (!given)
		return -ENOMEM;
	if (!realpath(reader->source->path, model) || !realpath(dirname(given), folder))
		return fail_errno(reader->source->path);
	path = arena_printf(&reader->arena, "%s/%s", folder, location);
	if (!path)
		return -ENOMEM;
	if (!realpath(path, real))
		return fail_errno(path);
	if (!lies_in(real, folder) && !lies_in(real, dirname(model)))
		return fail(-EACCES, "'%s' is a link that leads out of the model's folder",
			    location);
	return 0;
}

static int list_file(struct onnx_reader *reader, const char *real)
{
	struct npu_model_info *about = reader->about;
	const char **files = (const char **)about->external_files;
	int err = arena_append(&reader->network->arena, files, about->external_file_count, real);

	about->external_files = files;
	return err;
}

static int read_file(struct onnx_reader *reader, const char *real, struct file_image **image)
{
	const char *name = arena_printf(&reader->network->arena, "%s", real);
	int err;

	if (!name || list_file(reader, name))
		return -ENOMEM;
	err = weight_cache_read_file(reader->network->weights, real, image);
	if (err)
		return fail_within(err, "%s", real);
	reader->file_bytes += (*image)->bytes;
	return name_table_add(&reader->external_files, &reader->arena, name, *image);
}

/* The table has each file under its real path, and under each location, which is never absolute. */
static int find_file(struct onnx_reader *reader, const char *location, struct file_image **image)
{
	char real[PATH_MAX];
	int err;

	if (location[0] == '/' || climbs(location))
		return fail(-EACCES, "its external data '%.200s' is not inside the model's folder",
			    location);
	*image = name_table_find(&reader->external_files, location);
	if (*image)
		return 0;
	err = resolve(reader, location, real);
	if (err)
		return err;
	*image = name_table_find(&reader->external_files, real);
	err = *image ? 0 : read_file(reader, real, image);
	if (err)
		return err;
	return name_table_add(&reader->external_files, &reader->arena, location, *image);
}

int read_external_data(struct onnx_reader *reader, const struct onnx_tensor *message, size_t bytes,
		       const uint8_t **data)
{
	const char *location = entry_value(message, "location");
	uint64_t offset = 0, length = bytes;
	struct file_image *image;
	int err;

	if (!location || !*location)
		return fail(-EINVAL, "its external data has no location");
	if (!reader->source->path)
		return fail(-ENOTSUP, "its data is in '%.200s', so load the model from its file",
			    location);
	err = read_number(message, "offset", &offset);
	if (err)
		return err;
	err = read_number(message, "length", &length);
	if (err)
		return err;
	if (length != bytes)
		return fail(-EINVAL, "it needs %zu bytes, and has %" PRIu64, bytes, length);
	err = find_file(reader, location, &image);
	if (err)
		return err;
	if (offset > image->bytes || bytes > image->bytes - offset) {
		err = refuse_known_format(image->data, image->bytes);
		if (err)
			return fail_within(err, "%s", location);
		return fail(-EINVAL,
			    "'%s' is truncated: it has %zu bytes, and %zu are needed at %" PRIu64,
			    location, image->bytes, bytes, offset);
	}
	*data = image->data + offset;
	return 0;
}
