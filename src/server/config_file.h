/* The configuration file: a YAML mapping whose values are texts or lists of texts. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `place` is "PATH:LINE". `values` has none for an empty value or list, and the visitor may replace its members. */
typedef bool (*KeyVisitor)(void *data, const char *key, char **values, const char *place, GError **error);

bool config_file_read(const char *path, KeyVisitor visit, void *data, GError **error);
