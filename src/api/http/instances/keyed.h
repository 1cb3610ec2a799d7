/* The instances that have a key. */
#pragma once

#include "api/http/listing.h"

/* Writes a page of them, newest first. `groups` are those of GROUP_WORKFLOW_RUNS that the other filters leave. */
bool keyed_write(Listing *listing, Store *store, const GArray *groups, GError **error);
