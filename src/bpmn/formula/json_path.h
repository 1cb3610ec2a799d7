/* The usual part of JSONPath, as docs/expressions.md lists it. */
#pragma once

#include "base/fragment.h"
#include "base/text.h"

/* The JSON that the path leads to, which is an array if it could lead to several places. A path that is malformed, or
 * leads to one place that is not there, sets PAWL_ERROR_PROCESS. It adds to `work` the bytes that it went through. */
Text *json_path_find(Fragment document, const char *path, size_t *work, GError **error);
