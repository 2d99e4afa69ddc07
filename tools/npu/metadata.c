/* SPDX-License-Identifier: MIT */
/* The metadata is a FlatBuffer in one of the model's buffers. Its files are in an appended zip. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <unzip.h>

#include "file.h"
#include "util/flatbuffer.h"
#include "labels.h"
#include "metadata.h"
#include "report.h"

/* Fields of schema.fbs. */
enum {
	MODEL_BUFFERS = 4,
	MODEL_METADATA = 6,
	MODEL_SIGNATURES = 7,
	ENTRY_NAME = 0,
	ENTRY_BUFFER = 1,
	BUFFER_DATA = 0,
	BUFFER_OFFSET = 1,
	BUFFER_SIZE = 2,
	SIGNATURE_KEY = 2,
	SIGNATURE_SUBGRAPH = 4,
};

/* Fields and values of metadata_schema.fbs. */
enum {
	METADATA_SUBGRAPHS = 3,
	SUBGRAPH_INPUTS = 2,
	SUBGRAPH_OUTPUTS = 3,
	TENSOR_PROCESS_UNITS = 4,
	TENSOR_FILES = 6,
	UNIT_TYPE = 0,
	UNIT_OPTIONS = 1,
	UNIT_TYPE_NORMALISATION = 1,
	NORMALISATION_MEAN = 0,
	NORMALISATION_STD = 1,
	FILE_NAME = 0,
	FILE_TYPE = 2,
	FILE_TYPE_AXIS_LABELS = 2,
};

#define IDENTIFIER "M001"
#define IDENTIFIER_AT 4
#define CASE_SENSITIVE 1

struct metadata {
	struct file file;
	struct flatbuffer model;
	struct flatbuffer buffer;
	struct fb_table subgraph; /* the entry point's; it has no fields if there is none */
};

static struct fb_table element(struct fb_table table, int field, size_t index)
{
	struct fb_vector vector = fb_tables(table, field);

	return index < vector.count ? fb_table_at(vector, index) : (struct fb_table){ table.file };
}

static struct fb_table find_by_name(struct fb_table table, int field, int name_field,
				    const char *name)
{
	struct fb_vector vector = fb_tables(table, field);

	for (uint32_t i = 0; i < vector.count; i++)
		if (!strcmp(fb_string(fb_table_at(vector, i), name_field), name))
			return fb_table_at(vector, i);
	return (struct fb_table){ table.file };
}

static struct fb_table find_by_type(struct fb_table table, int field, int type_field, int type)
{
	struct fb_vector vector = fb_tables(table, field);

	for (uint32_t i = 0; i < vector.count; i++)
		if (fb_int(fb_table_at(vector, i), type_field, 1, 0) == type)
			return fb_table_at(vector, i);
	return (struct fb_table){ table.file };
}

/* A large model keeps its buffers after the FlatBuffer, and names them by offset. */
static struct flatbuffer buffer_contents(struct fb_table buffer)
{
	struct fb_vector data = fb_vector(buffer, BUFFER_DATA, 1);
	uint64_t offset = fb_int(buffer, BUFFER_OFFSET, 8, 0);
	uint64_t size = fb_int(buffer, BUFFER_SIZE, 8, 0);

	if (offset <= 1)
		return (struct flatbuffer){ .data = data.data, .bytes = data.count };
	if (offset > buffer.file->bytes || size > buffer.file->bytes - offset)
		return (struct flatbuffer){ .is_damaged = true };
	return (struct flatbuffer){ .data = buffer.file->data + offset, .bytes = size };
}

static bool has_identifier(const uint8_t *data, size_t bytes, const char *identifier)
{
	return bytes >= IDENTIFIER_AT + strlen(identifier) &&
	       !memcmp(data + IDENTIFIER_AT, identifier, strlen(identifier));
}

static int metadata_open(struct metadata *metadata, const struct inference *inference)
{
	const char *signature = inference->model_options.signature;
	struct flatbuffer *buffer = &metadata->buffer;
	struct fb_table root, entry;
	size_t subgraph = 0;

	*metadata = (struct metadata){ .subgraph.file = buffer };
	if (file_read(&metadata->file, strcmp(inference->path, "-") ? inference->path : "./-",
		      NPU_MAX_FILE_BYTES))
		return -1;
	/* An ONNX file has none. */
	if (!has_identifier(metadata->file.data, metadata->file.bytes, "TFL3"))
		return 0;
	metadata->model.data = metadata->file.data;
	metadata->model.bytes = metadata->file.bytes;
	root = fb_root(&metadata->model);
	entry = find_by_name(root, MODEL_METADATA, ENTRY_NAME, "TFLITE_METADATA");
	if (!entry.fields)
		return 0;

	*buffer = buffer_contents(element(root, MODEL_BUFFERS, fb_int(entry, ENTRY_BUFFER, 4, 0)));
	if (!has_identifier(buffer->data, buffer->bytes, IDENTIFIER)) {
		buffer->is_damaged = true;
		return 0;
	}
	if (signature)
		subgraph = fb_int(find_by_name(root, MODEL_SIGNATURES, SIGNATURE_KEY, signature),
				  SIGNATURE_SUBGRAPH, 4, 0);
	metadata->subgraph = element(fb_root(buffer), METADATA_SUBGRAPHS, subgraph);
	return 0;
}

static int check_intact(const struct metadata *metadata, const char *remedy)
{
	if (metadata->model.is_damaged || metadata->buffer.is_damaged)
		return fail("%s: the metadata is damaged; give %s", metadata->file.path, remedy);
	return 0;
}

/* One number stands for all channels. */
static bool read_channels(struct fb_vector vector, float *values)
{
	if (vector.count != 1 && vector.count != IMAGE_CHANNELS)
		return false;
	for (size_t c = 0; c < IMAGE_CHANNELS; c++) {
		memcpy(&values[c], vector.data + c % vector.count * sizeof(float), sizeof(float));
		if (!isfinite(values[c]))
			return false;
	}
	return true;
}

static int read_normalisation(struct metadata *metadata, size_t input, struct normalisation *result)
{
	struct fb_table unit =
		find_by_type(element(metadata->subgraph, SUBGRAPH_INPUTS, input),
			     TENSOR_PROCESS_UNITS, UNIT_TYPE, UNIT_TYPE_NORMALISATION);
	struct fb_table options = fb_table(unit, UNIT_OPTIONS);
	struct fb_vector mean = fb_vector(options, NORMALISATION_MEAN, sizeof(float));
	struct fb_vector std = fb_vector(options, NORMALISATION_STD, sizeof(float));

	if (check_intact(metadata, "--mean and --std"))
		return -1;
	if (!unit.fields)
		return 0;
	if (!read_channels(mean, result->mean) || !read_channels(std, result->std) ||
	    !normalisation_is_valid(result))
		return fail(
			"%s: the metadata's normalisation needs one or three means, and as many deviations above zero; give --mean and --std",
			metadata->file.path);
	return 1;
}

int metadata_normalisation(const struct inference *inference, size_t input,
			   struct normalisation *normalisation)
{
	struct metadata metadata;
	int result;

	if (metadata_open(&metadata, inference))
		return -1;
	result = read_normalisation(&metadata, input, normalisation);
	file_release(&metadata.file);
	return result;
}

static int fail_member(const struct file *file, const char *name, const char *cause)
{
	return fail("%s: cannot read the labels '%s' that its metadata names: %s; give --labels",
		    file->path, name, cause);
}

static int read_member(const struct file *file, unzFile zip, const char *name, char **text)
{
	unz_file_info64 info;
	int bytes;

	if (unzLocateFile(zip, name, CASE_SENSITIVE) ||
	    unzGetCurrentFileInfo64(zip, &info, NULL, 0, NULL, 0, NULL, 0))
		return fail_member(file, name, "they are not in its archive");
	if (info.uncompressed_size > LABELS_MAX_BYTES)
		return fail_member(file, name, "they are too large");
	if (unzOpenCurrentFile(zip))
		return fail_member(file, name, "they are damaged, or compressed in an unknown way");

	*text = allocate(info.uncompressed_size + 1, 1);
	bytes = unzReadCurrentFile(zip, *text, info.uncompressed_size);
	if (unzCloseCurrentFile(zip) || bytes != (int)info.uncompressed_size) {
		free(*text);
		return fail_member(file, name, "they are damaged");
	}
	return 1;
}

static int unzip(const struct file *file, const char *name, char **text)
{
	unzFile zip = unzOpen64(file->path);
	int result;

	if (!zip)
		return fail_member(file, name, "no archive follows the model");
	result = read_member(file, zip, name, text);
	unzClose(zip);
	return result;
}

int metadata_labels(const struct inference *inference, size_t output, char **text)
{
	struct metadata metadata;
	const char *name;
	int result;

	if (metadata_open(&metadata, inference))
		return -1;
	/* Of several languages, the first is the default. */
	name = fb_string(find_by_type(element(metadata.subgraph, SUBGRAPH_OUTPUTS, output),
				      TENSOR_FILES, FILE_TYPE, FILE_TYPE_AXIS_LABELS),
			 FILE_NAME);
	result = check_intact(&metadata, "--labels");
	if (!result && *name)
		result = unzip(&metadata.file, name, text);
	file_release(&metadata.file);
	return result;
}
