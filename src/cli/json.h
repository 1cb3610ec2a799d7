/* Builds and reads JSON as text, so that users' values stay as they were written. */
#pragma once

#include "base/fragment.h"

#include <stdint.h>

/* A copy of a JSON object that body_add can extend, and the way back. */
GString *body_from(Fragment object);
Fragment body_fragment(const GString *body);

/* Adds a member to a JSON object, unless the value is NULL. */
void body_add_json(GString *body, const char *name, const char *json);
void body_add_text(GString *body, const char *name, const char *text);

/* Adds an element to a JSON array. */
void array_add(GString *array, Fragment element);

/* `path` is as for fragment_get. A member that is absent or null is false, 0, no text, and does not exist. */
bool member_is_true(Fragment object, const char *path);
int64_t member_integer(Fragment object, const char *path);
bool member_is_text(Fragment object, const char *path, const char *text);
bool member_exists(Fragment object, const char *path);
