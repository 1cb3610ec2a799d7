/* The checks that all text from users passes, whichever API brings it. Errors name `what`. */
#pragma once

#include "base/address.h"

#include <jansson.h>

#define JSON_READ_FLAGS (JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)

/* 100 years. */
#define START_DELAY_MAX ((int64_t)36525 * 24 * 3600 * 1000)

/* Makes a Text of checked bytes, or returns NULL with an error. */
typedef Text *(*InputCheck)(const char *what, const char *bytes, size_t size, GError **error);

Text *input_name(const char *what, const char *bytes, size_t size, GError **error);
/* A name that can also stand in a list with commas. */
Text *input_queue(const char *what, const char *bytes, size_t size, GError **error);
Text *input_key(const char *what, const char *bytes, size_t size, GError **error);
Text *input_command_id(const char *what, const char *bytes, size_t size, GError **error);
/* JSON text. */
Text *input_value(const char *what, const char *bytes, size_t size, GError **error);
/* JSON text that changes an instance's attributes. */
Text *input_attributes(const char *what, const char *bytes, size_t size, GError **error);
#define REASON_BYTES_MAX 1000
#define REASON_JSON_BYTES_MAX (6 * REASON_BYTES_MAX + 2)
/* Why something is cancelled. Gives it as a JSON string. */
Text *input_reason(const char *what, const char *bytes, size_t size, GError **error);
/* These two mend and shorten what they are given: an error's report is never refused. */
Text *input_message(const char *what, const char *bytes, size_t size, GError **error);
Text *input_stack(const char *what, const char *bytes, size_t size, GError **error);

/* `choices` ends with NULL. */
bool input_choice(const char *what, const Text *value, const char *const *choices, GError **error);
/* Adds to the queues that a worker serves, unless there is an error already. */
void input_add_queue(GPtrArray *queues, const char *bytes, size_t size, GError **error);
bool input_value_size(const char *what, size_t size, GError **error);
/* What is not an id names no instance, so the error is PAWL_ERROR_NOT_FOUND. */
bool input_id(const char *bytes, size_t size, InstanceId *id, GError **error);
bool input_check_json(const char *what, const char *bytes, size_t size, GError **error);
/* Parses JSON text, or returns NULL with an error. */
json_t *input_json(const char *what, const char *bytes, size_t size, GError **error);
/* The start of users' bytes, fit to be quoted in an error. */
char *input_excerpt(const char *bytes, size_t size);
