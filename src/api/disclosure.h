/* What a caller may be told of an error. */
#pragma once

#include "access/caller.h"

/* Its message without secrets. A store's own words name hosts and files, so they are only for tokens that are for all
 * namespaces. `caller` may be NULL. */
char *disclose_error(const Caller *caller, const GError *error);
