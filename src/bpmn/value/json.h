/* The scalars of JSON text, read and written without a tree. */
#pragma once

#include "base/fragment.h"
#include "base/text.h"

/* Sets PAWL_ERROR_INVALID unless the text is one well-formed JSON value. */
bool json_text_check(const Text *text, GError **error);
/* A well-formed string, decoded. NULL for another kind of value. */
Text *json_text_decode(Fragment string);
/* The last member of that name, or an absent one. */
Fragment json_text_member(Fragment object, const char *name);

void json_append_string(GString *out, const char *string, size_t size);
void json_append_text(GString *out, const Text *text);
void json_append_whole(GString *out, int64_t number);
void json_append_base64(GString *out, const Text *bytes);
/* Well-formed JSON, without the white space between its tokens. */
void json_append_compact(GString *out, Fragment json);
/* As Java prints a double, with the fewest digits that read back the same: 5.0, 1.0E10, NaN. */
void append_double(GString *out, double number);

/* Digits with an optional sign, and nothing else, that fit in 64 bits. */
bool parse_whole(Fragment digits, int64_t *number);
/* As Java reads a double. */
bool parse_double(const char *text, double *number);
/* NULL if it is not base64. */
Text *parse_base64(const Text *text);

static inline Fragment fragment_of(const Text *text)
{
    return (Fragment){text_string(text), text_size(text)};
}

/* The first character of a value, which tells its kind, or NUL for one that is absent. */
static inline char fragment_kind(Fragment value)
{
    return value.size == 0 ? '\0' : value.text[0];
}
