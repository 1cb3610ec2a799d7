/* Threads that run blocking work for an event loop. They begin as they are needed, and wake one another only while
 * work is waiting, so that a batch of short jobs costs one switch of threads. */
#pragma once

#include <glib.h>
#include <pawl.h>
#include <uv.h>

typedef struct Pool Pool;

/* `run` gets each link's data on a thread. `bell` rings when there is something for pool_take_done. */
Pool *pool_new(size_t thread_limit, void (*run)(void *job), uv_async_t *bell, pawl_error **error);
/* Waits for the jobs that there are, and leaves those that were not taken in `done`. */
void pool_free(Pool *pool, GQueue *done);

/* Empties `jobs`. */
void pool_add(Pool *pool, GQueue *jobs);
GQueue pool_take_done(Pool *pool);
