/* SPDX-License-Identifier: MIT */
/* Shorthands for writing JSON with json-c. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <stdint.h>

#include <json-c/json_object.h>

/* Each adds to an object under a key, or with a NULL key to an array. */
struct json_object *json_add_object(struct json_object *parent, const char *key);
struct json_object *json_add_array(struct json_object *parent, const char *key);
void json_add_text(struct json_object *parent, const char *key, const char *text);
void json_add_integer(struct json_object *parent, const char *key, int64_t value);
void json_add_unsigned(struct json_object *parent, const char *key, uint64_t value);
/* JSON has no infinity and no NaN: they become null. A real has the digits of a float. */
void json_add_real(struct json_object *parent, const char *key, double value);
void json_add_double(struct json_object *parent, const char *key, double value);

/* As a hexadecimal string, since many readers keep only 53 bits of a number. */
void json_add_guid(struct json_object *parent, const char *key, uint64_t guid);

struct json_object *json_new(void);

/* Each writes to standard output and frees. */
void json_print(struct json_object *root);
void json_print_line(struct json_object *root);

#endif
