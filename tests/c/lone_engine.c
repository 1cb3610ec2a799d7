#include "lone_engine.h"

#include "engine/cluster.h"
#include "scratch_store.h"

static int64_t read_clock(void *lone)
{
    return ((LoneEngine *)lone)->now;
}

static void draw_random(void *lone, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)g_rand_int(((LoneEngine *)lone)->dice);
}

void lone_engine_start(LoneEngine *lone, int64_t now, const WorkerOps *ops, int64_t lease)
{
    lone->url = scratch_store_create();
    faulty_store_open(&lone->store, lone->url);
    lone->dice = g_rand_new_with_seed(1);
    lone->now = now;
    lone->name = text_from("name");
    lone->engine = engine_new(&(EngineHost){lone, read_clock, read_clock, draw_random, NULL, DAY, 1, NULL, DAY, 1});
    engine_serve(lone->engine, engine_add_lane(lone->engine, &lone->store.store, 1), ALL_PARTITIONS);
    engine_begin(lone->engine);
    lone->worker = worker_new(lone->engine, ops, lone, lone->name, lone->name, lease);
    worker_serve_task(lone->worker, lone->name, NULL);
    worker_start(lone->worker);
}

void lone_engine_stop(LoneEngine *lone)
{
    worker_close(lone->worker);
    engine_stop(lone->engine);
    while (!engine_is_idle(lone->engine))
        engine_turn(lone->engine);
    engine_free(lone->engine);
    scratch_store_destroy(lone->url);
    g_rand_free(lone->dice);
    text_unref(lone->name);
    g_free(lone->url);
}
