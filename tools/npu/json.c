/* SPDX-License-Identifier: MIT */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "json.h"
#include "report.h"
#include "text.h"

/* NULL is json-c's null. */
static void insert(struct json_object *parent, const char *key, struct json_object *value)
{
	int failed = key ? json_object_object_add(parent, key, value) :
			   json_object_array_add(parent, value);

	must_have(failed ? NULL : parent);
}

static struct json_object *add(struct json_object *parent, const char *key,
			       struct json_object *value)
{
	insert(parent, key, must_have(value));
	return value;
}

struct json_object *json_add_object(struct json_object *parent, const char *key)
{
	return add(parent, key, json_object_new_object());
}

struct json_object *json_add_array(struct json_object *parent, const char *key)
{
	return add(parent, key, json_object_new_array());
}

void json_add_text(struct json_object *parent, const char *key, const char *text)
{
	char *valid = text_valid_utf8(text);

	add(parent, key, json_object_new_string(valid));
	free(valid);
}

void json_add_integer(struct json_object *parent, const char *key, int64_t value)
{
	add(parent, key, json_object_new_int64(value));
}

void json_add_unsigned(struct json_object *parent, const char *key, uint64_t value)
{
	add(parent, key, json_object_new_uint64(value));
}

static void add_digits(struct json_object *parent, const char *key, double value, int digits)
{
	char text[32];

	if (!isfinite(value)) {
		insert(parent, key, NULL);
		return;
	}
	snprintf(text, sizeof(text), "%.*g", digits, value);
	add(parent, key, json_object_new_double_s(value, text));
}

void json_add_real(struct json_object *parent, const char *key, double value)
{
	add_digits(parent, key, value, FLT_DECIMAL_DIG);
}

void json_add_double(struct json_object *parent, const char *key, double value)
{
	add_digits(parent, key, value, DBL_DECIMAL_DIG);
}

void json_add_guid(struct json_object *parent, const char *key, uint64_t guid)
{
	char text[32];

	snprintf(text, sizeof(text), "0x%016" PRIx64, guid);
	json_add_text(parent, key, text);
}

struct json_object *json_new(void)
{
	return must_have(json_object_new_object());
}

/* json-c escapes only the controls below a space. Others also steer terminals or split lines. */
static void put_escaped(const char *text)
{
	const char *unwritten = text;

	for (size_t length; *text; text += length) {
		uint32_t code;

		length = utf8_decode(text, &code) ?: 1;
		if (code < ' ' || !is_control(code))
			continue;
		printf("%.*s\\u%04x", (int)(text - unwritten), unwritten, code);
		unwritten = text + length;
	}
	puts(unwritten);
}

static void print(struct json_object *root, int style)
{
	style |= JSON_C_TO_STRING_NOSLASHESCAPE;
	put_escaped(must_have((char *)json_object_to_json_string_ext(root, style)));
	json_object_put(root);
}

void json_print(struct json_object *root)
{
	print(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

void json_print_line(struct json_object *root)
{
	print(root, JSON_C_TO_STRING_PLAIN);
	fflush(stdout);
}
