/* A request's JSON object. Users' values are kept as they were written, which a parsed tree could not do.
 * After the first bad member, `error` is set and every read gives nothing. */
#pragma once

#include "api/input.h"
#include "base/fragment.h"

typedef struct {
    GArray *members;
    GError **error;
} Body;

/* A body without the byte order mark that it may begin with. */
Fragment body_without_mark(const char *bytes, size_t size);
/* `names` lists the members that are allowed, with spaces between. No bytes count as an empty object. */
bool body_parse(Body *body, const char *bytes, size_t size, const char *names, GError **error);
void body_clear(Body *body);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Body, body_clear)

/* Null counts as absent, except to body_value. */
bool body_has(const Body *body, const char *name);
void body_require(const Body *body, const char *name);
/* The body keeps it. */
const json_t *body_json(const Body *body, const char *name);
Text *body_text(const Body *body, const char *name, InputCheck check);
/* A string, or an integer as it was written. */
Text *body_key(const Body *body, const char *name);
Text *body_value(const Body *body, const char *name);
Text *body_attributes(const Body *body, const char *name);
double body_number(const Body *body, const char *name, double least, double most, double otherwise);
int64_t body_integer(const Body *body, const char *name, int64_t least, int64_t most, int64_t otherwise);
/* One before 1970 counts as 1, since 0 is none. */
int64_t body_time(const Body *body, const char *name);
bool body_flag(const Body *body, const char *name);
/* An array of Text that is not empty. */
GPtrArray *body_names(const Body *body, const char *name);
/* An object inside the body. */
void body_nested(const Body *body, const char *name, const char *names, Body *nested);

bool is_listed(const char *names, const char *name, size_t size);
