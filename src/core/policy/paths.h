/* Paths into JSON, written as in a search: names with dots between them, and in double quotes if they are no words.
 * Digits also choose an element of a list, and "." is the value itself. */
#pragma once

#include "base/fragment.h"
#include "base/text.h"

/* How many bytes at `text` are letters, marks, digits, _, $ and hyphens: a name that needs no quotes. */
size_t path_word_size(const char *text);

/* `path` is UTF-8. The error is only the cause. */
bool path_check(const Text *path, GError **error);

/* These take a path that has been checked. The first takes one name off `*path`, or gives NULL if it has none. */
char *path_take_name(const char **path);
/* It sees through the tagged forms of docs/values.md. In a call it tries the data, the first argument, and then the
 * list of arguments. */
Fragment path_follow(Fragment input, const char *path);

/* The tagged form `shared` in `whole` that a `ref` with that id stands for. It may be absent. */
Fragment path_find_shared(Fragment whole, Fragment id);
