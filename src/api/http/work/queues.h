/* What the routes about queues share. */
#pragma once

#include "api/http/listing.h"

/* A listing with the namespace's `catalog`. The parameter "task" or "workflow" gives its `name` and `policy_kind`. */
Listing *queue_listing_new(Exchange *exchange, bool (*write)(Listing *listing, Store *store, GError **error));
/* The member "limits": a policy as it is in force. `policy` may be NULL. */
void put_limits(GString *out, const Catalog *catalog, const Policy *policy);
/* The object of that name and, unless it is NULL, that type in one of a report's arrays. NULL if there is none. */
const json_t *report_find(const json_t *report, const char *array, const char *type, const Text *name);
