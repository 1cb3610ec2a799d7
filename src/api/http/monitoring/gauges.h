/* The metrics that are read from the store: instances, incidents, backlogs. */
#pragma once

#include "access/caller.h"
#include "store/store.h"

/* It blocks, like a query, and covers the store's focus and the namespaces that the caller sees. */
bool put_stored_metrics(GString *out, Store *store, const Caller *caller, int64_t now, GError **error);
