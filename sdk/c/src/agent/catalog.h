/* The definitions that an agent is given, and how it tells the server of them. */
#pragma once

#include "agent/agent.h"

void catalog_init(Catalog *catalog);
void catalog_clear(Catalog *catalog);

/* The definition in `table` that a message's field names, or NULL. */
void *catalog_find(GHashTable *table, const msgpack_object *name);

#define CATALOG_MEMBERS 3
/* Members of the map of a `serve`. */
void catalog_pack(const Catalog *catalog, GString *out);
Request *catalog_declare_schedules(const Catalog *catalog);
