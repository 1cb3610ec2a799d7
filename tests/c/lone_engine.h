/* The real engine with one worker, on a clock that the test moves, over a store that fails when it is told to. */
#pragma once

#include "engine/work/workers.h"
#include "faulty_store.h"

#define DAY (24 * HOUR)

typedef struct {
    char *url;
    FaultyStore store;
    Engine *engine;
    Worker *worker;
    GRand *dice;
    int64_t now;
    Text *name; /* Of the namespace, the worker and its task. */
} LoneEngine;

/* `ops` get `lone` as their context. The worker begins with no credit. */
void lone_engine_start(LoneEngine *lone, int64_t now, const WorkerOps *ops, int64_t lease);
void lone_engine_stop(LoneEngine *lone);
