/* Runs the event loop so that one step after another needs few wake-ups, which can cost more than the step: its thread
 * does brief loads and commits itself, and stays awake for a moment while answers have been coming at once. */
#pragma once

#include "engine/engine.h"
#include "server/relief.h"

#include <uv.h>

typedef struct {
    uv_loop_t uv;
    uv_async_t wake; /* Any thread may send it. */
    Engine *engine;
    StoreThread *kept;
    bool is_over;
    uint64_t writes;   /* The engine's, at the latest sleep. */
    unsigned dozes;    /* Sleeps that are left before it next tries to stay awake. */
    unsigned patience; /* How many there were. */
} Loop;

void loop_init(Loop *loop);
/* Until loop_end. */
void loop_run(Loop *loop, Engine *engine);
void loop_end(Loop *loop);
/* Call it last before each sleep of the loop. */
void loop_prepare_to_sleep(Loop *loop, bool has_more);
