/* Each namespace's catalog, in memory. They are read before any record is stepped, and then follow commits. */
#pragma once

#include "bpmn/catalog/catalog.h"
#include "engine/engine.h"

/* Never NULL, even for a NULL `space`, and borrowed until the engine's next turn. */
Catalog *engine_catalog(Engine *engine, const Text *space);
/* Fails with PAWL_ERROR_STORAGE while the catalogs cannot be read, and so may be out of date. */
bool engine_check_catalogs(const Engine *engine, GError **error);
