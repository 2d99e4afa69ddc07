// SPDX-License-Identifier: MIT
/* Has nanopb decode a file. Its callbacks let the bytes of tensors stay where they are. */
#include "import/onnx/proto.h"

#include <pb_decode.h>
#include <string.h>

#include "import/onnx/fields.h"
#include "util/error.h"

/* A subgraph lies in an attribute of a node of a graph, and an input's dimension is four deep. */
#define MAX_DEPTH (3 * (NPU_MAX_NESTING + 1) + 5)

struct onnx_decoder {
	struct arena *arena;
	const uint8_t *file;
	size_t file_bytes;
	uint32_t depth, parts;
	int err; /* if it is not nanopb's */
};

/* Any REPEATED(). */
struct list {
	char *at;
	uint32_t count;
};

static bool decode_field(pb_istream_t *stream, pb_ostream_t *unused, const pb_field_iter_t *field);

#define DECLARE(name)                           \
	typedef struct onnx_##name onnx_##name; \
	extern const pb_msgdesc_t onnx_##name##_msg;
ONNX_MESSAGES(DECLARE)

#define BIND(name) PB_BIND(onnx_##name, onnx_##name, 2)
ONNX_MESSAGES(BIND)

static size_t message_bytes(const pb_msgdesc_t *descriptor)
{
#define ROW(name) { &onnx_##name##_msg, sizeof(onnx_##name) },
	static const struct {
		const pb_msgdesc_t *descriptor;
		size_t bytes;
	} sizes[] = { ONNX_MESSAGES(ROW) };
	size_t i = 0;

	while (sizes[i].descriptor != descriptor)
		i++;
	return sizes[i].bytes;
}

static bool stop(struct onnx_decoder *decoder, int err)
{
	decoder->err = err;
	return false;
}

static bool store(struct onnx_decoder *decoder, const pb_field_iter_t *field, const void *value,
		  size_t bytes)
{
	struct list list;

	if (PB_HTYPE(field->type) != PB_HTYPE_REPEATED) {
		memcpy(field->pData, value, bytes);
		return true;
	}
	memcpy(&list, field->pData, sizeof(list));
	if (list.count == INT32_MAX)
		return stop(decoder, fail(-E2BIG, "a list has over 2^31 elements"));
	list.at = arena_grow(decoder->arena, list.at, list.count, bytes);
	if (!list.at)
		return stop(decoder, -ENOMEM);
	memcpy(list.at + bytes * list.count++, value, bytes);
	memcpy(field->pData, &list, sizeof(list));
	return true;
}

static void *new_part(struct onnx_decoder *decoder, size_t bytes)
{
	void *part;

	if (++decoder->parts > ONNX_MAX_PARTS) {
		decoder->err =
			fail(-E2BIG, "the file has more than the limit of %d messages and strings",
			     ONNX_MAX_PARTS);
		return NULL;
	}
	part = arena_alloc(decoder->arena, bytes, 1);
	if (!part)
		decoder->err = -ENOMEM;
	return part;
}

static bool decode_string(struct onnx_decoder *decoder, pb_istream_t *stream,
			  const pb_field_iter_t *field)
{
	const size_t length = stream->bytes_left;
	char *text = new_part(decoder, length + 1);

	if (!text || !pb_read(stream, (pb_byte_t *)text, length))
		return false;
	return store(decoder, field, &text, sizeof(text));
}

static bool decode_message(struct onnx_decoder *decoder, pb_istream_t *stream,
			   const pb_field_iter_t *field)
{
	struct onnx_decoder **message = new_part(decoder, message_bytes(field->submsg_desc));

	if (!message)
		return false;
	if (++decoder->depth > MAX_DEPTH)
		return stop(decoder, fail(-E2BIG, "subgraphs nest deeper than the limit of %d",
					  NPU_MAX_NESTING));
	*message = decoder;
	if (!pb_decode_ex(stream, field->submsg_desc, message, PB_DECODE_NOINIT))
		return false;
	decoder->depth--;
	return store(decoder, field, &message, sizeof(message));
}

static bool refer_to_bytes(struct onnx_decoder *decoder, pb_istream_t *stream,
			   const pb_field_iter_t *field)
{
	const struct onnx_bytes bytes = { .data = stream->state, .count = stream->bytes_left };

	/* A number in their place comes in a buffer of nanopb's. */
	if ((uintptr_t)bytes.data - (uintptr_t)decoder->file > decoder->file_bytes)
		PB_RETURN_ERROR(stream, "wrong wire type");
	return pb_read(stream, NULL, bytes.count) && store(decoder, field, &bytes, sizeof(bytes));
}

/* nanopb calls this again while a packed list has more. */
static bool decode_field(pb_istream_t *stream, pb_ostream_t *unused, const pb_field_iter_t *field)
{
	struct onnx_decoder *decoder = *(struct onnx_decoder **)field->message;
	uint64_t number;

	switch (PB_LTYPE(field->type)) {
	case PB_LTYPE_STRING:
		return decode_string(decoder, stream, field);
	case PB_LTYPE_BYTES:
		return refer_to_bytes(decoder, stream, field);
	case PB_LTYPE_SUBMESSAGE:
		return decode_message(decoder, stream, field);
	}
	if (!stream->bytes_left)
		return true;
	if (PB_LTYPE(field->type) == PB_LTYPE_FIXED32)
		return pb_decode_fixed32(stream, &number) && store(decoder, field, &number, 4);
	if (PB_LTYPE(field->type) == PB_LTYPE_FIXED64)
		return pb_decode_fixed64(stream, &number) && store(decoder, field, &number, 8);
	return pb_decode_varint(stream, &number) && store(decoder, field, &number, 8);
}

int onnx_decode(const uint8_t *data, size_t bytes, struct arena *arena, struct onnx_model *model)
{
	struct onnx_decoder decoder = { .arena = arena, .file = data, .file_bytes = bytes };
	pb_istream_t stream = pb_istream_from_buffer(data, bytes);
	bool is_decoded;

	*model = (struct onnx_model){ .decoder = &decoder };
	is_decoded = pb_decode_ex(&stream, &onnx_model_msg, model, PB_DECODE_NOINIT);
	model->decoder = NULL;
	if (decoder.err)
		return decoder.err;
	if (!is_decoded)
		return fail(-EINVAL, "the ONNX file is truncated or damaged: %s",
			    PB_GET_ERROR(&stream));
	return 0;
}

struct onnx_attribute *onnx_find_attribute(struct onnx_attributes attributes, const char *name)
{
	for (uint32_t i = 0; i < attributes.count; i++)
		if (!strcmp(text_or_empty(attributes.at[i]->name), name))
			return attributes.at[i];
	return NULL;
}
