/* Each namespace's catalog, in memory. They are read before any record is stepped, and then follow commits. */
#pragma once

#include "bpmn/catalog/catalog.h"
#include "engine/engine.h"

/* Never NULL, even for a NULL `space`, and borrowed until the engine's next turn. */
Catalog *engine_catalog(Engine *engine, const Text *space);
