/* For a catalog of which it is not safe to have an old edition, or none. */
#pragma once

#include "engine/engine.h"

typedef enum {
    CATALOG_HERE,
    CATALOG_ELSEWHERE, /* On another node, or between two. */
    CATALOG_DOWN,
} CatalogSource;

CatalogSource engine_catalog_source(const Engine *engine, const Address *catalog);
/* Without an error, this node then has all that was committed before the call. */
void engine_reread_catalog(Engine *engine, const Address *catalog, void (*done)(void *data, const GError *error),
                           void *data);
/* Whether a change would now miss the copy on some shard. */
bool engine_has_shard_down(const Engine *engine);
/* Whether its record, or a copy, has been found damaged. */
bool engine_has_lost_catalog(const Engine *engine, const Text *space);
int64_t engine_steady_now(const Engine *engine);
