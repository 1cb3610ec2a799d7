/* SQL's LIKE. */
#pragma once

#include "base/text.h"

/* % is any run of characters, _ is one, and a backslash makes the next one plain. Sets `error`, unless that is set
 * already, if it would take too long. */
bool like_matches(const Text *pattern, const Text *text, GError **error);
