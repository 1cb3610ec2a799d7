/* Between Jansson's values and the text that is stored. */
#pragma once

#include "base/text.h"

#include <pawl.h>

/* The largest integer that every language's JSON reads exactly. */
#define SAFE_INTEGER_MAX INT64_C(9007199254740991)

/* Names a value in errors: {"the input", "Charge"}. */
typedef struct {
    const char *part;
    const char *owner;
} Subject;

/* Consumes `value`. pawl_none() gives no text, and NULL is refused. */
bool encode(json_t *value, Subject subject, Text **text, pawl_error **error);
/* For a value of the library's own, where NULL means that there is none. */
static inline json_t *or_none(json_t *value)
{
    return value != NULL ? value : pawl_none();
}

/* No value gives json_null(). */
json_t *decode(const Text *text, Subject subject, pawl_error **error);
/* The same for the input of a task or a workflow. */
json_t *decode_input(const Text *text, const char *job, pawl_error **error);
