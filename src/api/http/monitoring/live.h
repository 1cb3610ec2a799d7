/* Server-sent events that say when a namespace has changed. They carry no data, so a slow reader costs nothing. */
#pragma once

#include "engine/engine.h"

#include <uv.h>

typedef struct Live Live;

Live *live_new(uv_loop_t *loop, Engine *engine);
/* Streams end as soon as they are next read. */
void live_stop(Live *live);
/* No stream may be left. It is gone once the loop has run again. */
void live_close(Live *live);
