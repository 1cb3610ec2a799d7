#include "engine/peers/freshness.h"

#include "base/error.h"
#include "engine/internal.h"

CatalogSource engine_catalog_source(const Engine *engine, const Address *catalog)
{
    NodeId holder = engine->holder_of[address_partition(catalog)];
    return holder == NODE_HERE ? CATALOG_HERE : holder == NODE_DOWN ? CATALOG_DOWN : CATALOG_ELSEWHERE;
}

void engine_reread_catalog(Engine *engine, const Address *catalog, void (*done)(void *data, const GError *error),
                           void *data)
{
    g_autoptr(GError) error = NULL;
    if (!engine->is_stopping) {
        knowledge_learn(engine, partitions_of(catalog), done, data);
        return;
    }
    fail(&error, PAWL_ERROR_BUSY, "the server is stopping");
    done(data, error);
}

bool engine_has_shard_down(const Engine *engine)
{
    for (unsigned partition = 0; partition < PARTITIONS; partition++) {
        if (engine->holder_of[partition] == NODE_DOWN)
            return true;
    }
    return false;
}

int64_t engine_steady_now(const Engine *engine)
{
    return engine_steady(engine);
}
