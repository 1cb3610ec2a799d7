/* What a virtual clock must know before it jumps. It needs an engine with one store and no thread for it. */
#pragma once

#include "engine/work/workers.h"

typedef struct {
    /* Nothing that an agent, a worker or the engine could do now is left undone. Otherwise the rest is not set. */
    bool is_quiet;
    bool has_incidents;
    int64_t next_due; /* Or TIME_MAX. */
} Outlook;

/* Call it before each turn. */
void engine_prepare_outlook(Engine *engine);
/* Call it right after one. `resting` is an array of AttemptId: running tasks that only wait for time to pass. */
Outlook engine_outlook(Engine *engine, const GArray *resting);

/* Calls `read` with the store before it returns. */
void engine_read_now(Engine *engine, void (*read)(Store *store, void *data), void *data);
