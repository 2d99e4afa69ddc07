/* SPDX-License-Identifier: MIT */
/* TFLite's is a FlatBuffer in one of the model's buffers. Its files are in an appended zip. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "file.h"
#include "util/flatbuffer.h"
#include "labels.h"
#include "metadata.h"
#include "report.h"
#include "zip.h"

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
	TENSOR_CONTENT = 3,
	TENSOR_PROCESS_UNITS = 4,
	TENSOR_FILES = 6,
	CONTENT_TYPE = 0,
	CONTENT_PROPERTIES = 1,
	CONTENT_TYPE_AUDIO = 4,
	AUDIO_SAMPLE_RATE = 0,
	AUDIO_CHANNELS = 1,
	UNIT_TYPE = 0,
	UNIT_OPTIONS = 1,
	UNIT_TYPE_NORMALISATION = 1,
	NORMALISATION_MEAN = 0,
	NORMALISATION_STD = 1,
	FILE_NAME = 0,
	FILE_TYPE = 2,
	FILE_TYPE_AXIS_LABELS = 2,
	FILE_TYPE_VALUE_LABELS = 3,
};

#define IDENTIFIER "M001"
#define IDENTIFIER_AT 4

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

const char *metadata_property(const struct inference *inference, const char *key)
{
	struct npu_model_info info = NPU_INIT(npu_model_info);

	npu_model_query(inference->model, &info);
	for (size_t i = 0; i < info.property_count; i++)
		if (!strcmp(info.properties[i].key, key))
			return info.properties[i].value;
	return NULL;
}

int metadata_audio(const struct inference *inference, size_t input, struct audio_format *format)
{
	const char *rate = metadata_property(inference, "sample_rate");
	struct metadata metadata;
	struct fb_table content;
	int err;

	if (metadata_open(&metadata, inference))
		return -1;
	if (rate)
		format->rate = strtoul(rate, NULL, 10);
	content = fb_table(element(metadata.subgraph, SUBGRAPH_INPUTS, input), TENSOR_CONTENT);
	if (fb_int(content, CONTENT_TYPE, 1, 0) == CONTENT_TYPE_AUDIO) {
		struct fb_table audio = fb_table(content, CONTENT_PROPERTIES);

		format->rate = fb_int(audio, AUDIO_SAMPLE_RATE, 4, 0);
		format->channels = fb_int(audio, AUDIO_CHANNELS, 4, 0);
	}
	err = check_intact(&metadata, "the samples as an .npy file");
	file_release(&metadata.file);
	return err;
}

static int unzip(const struct file *file, const char *name, char **text)
{
	const char *cause = "missing: no archive follows the model";
	unzFile zip = zip_open(file);
	struct file member = { 0 };

	if (zip) {
		cause = zip_read(zip, name, LABELS_MAX_BYTES, &member);
		unzClose(zip);
	}
	if (cause)
		return fail(
			"%s: the list of labels '%s' that its metadata names is %s; give --labels",
			file->path, name, cause);
	*text = (char *)member.data;
	return 1;
}

/* Of several languages, the first is the default. */
static const char *labels_file(const struct metadata *metadata, size_t output)
{
	struct fb_table tensor = element(metadata->subgraph, SUBGRAPH_OUTPUTS, output);
	struct fb_table file = find_by_type(tensor, TENSOR_FILES, FILE_TYPE, FILE_TYPE_AXIS_LABELS);

	if (!file.fields)
		file = find_by_type(tensor, TENSOR_FILES, FILE_TYPE, FILE_TYPE_VALUE_LABELS);
	return fb_string(file, FILE_NAME);
}

/* A line for each string in a Python dictionary such as {0: 'person', 1: "cat's toy"}. */
static char *quoted_strings(const char *dictionary)
{
	char *text = allocate(strlen(dictionary) + 1, 1), *end = text, quote = 0;

	for (const char *at = dictionary; *at; at++) {
		if (!quote) {
			quote = strchr("'\"", *at) ? *at : 0;
		} else if (*at == quote) {
			quote = 0;
			*end++ = '\n';
		} else {
			at += at[0] == '\\' && (at[1] == quote || at[1] == '\\');
			*end++ = *at;
		}
	}
	return text;
}

int metadata_labels(const struct inference *inference, size_t output, char **text)
{
	const char *name = metadata_property(inference, "names");
	struct metadata metadata;
	int result;

	if (name && !strncmp(name, "{0:", 3)) {
		*text = quoted_strings(name);
		return 1;
	}
	if (metadata_open(&metadata, inference))
		return -1;
	name = labels_file(&metadata, output);
	result = check_intact(&metadata, "--labels");
	if (!result && *name)
		result = unzip(&metadata.file, name, text);
	file_release(&metadata.file);
	return result;
}
