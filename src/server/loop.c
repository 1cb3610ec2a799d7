#include "server/loop.h"

#include <poll.h>
#include <sched.h>

#define AWAKE_MICROSECONDS 200
/* Each wait in vain doubles the sleeps before the next, up to this. */
#define DOZES_MAX 256U

void loop_init(Loop *loop)
{
    uv_loop_init(&loop->uv);
    uv_async_init(&loop->uv, &loop->wake, NULL);
}

void loop_run(Loop *loop, Engine *engine)
{
    Relief *relief = relief_new(&loop->wake);
    loop->engine = engine;
    engine_tune_batches(engine, true);
    while (!loop->is_over || loop->kept != NULL) {
        StoreThread *kept = g_steal_pointer(&loop->kept);
        if (kept == NULL) {
            uv_run(&loop->uv, UV_RUN_ONCE);
            continue;
        }
        relief_leave(relief);
        store_thread_run_kept(kept);
        relief_return(relief);
    }
    engine_tune_batches(engine, false);
    relief_free(relief);
}

void loop_end(Loop *loop)
{
    loop->is_over = true;
    uv_stop(&loop->uv);
}

/* Returns whether an event has come. */
static bool stay_awake(const Loop *loop)
{
    struct pollfd events = {.fd = uv_backend_fd(&loop->uv), .events = POLLIN};
    int64_t end = g_get_monotonic_time() + AWAKE_MICROSECONDS;
    while (poll(&events, 1, 0) == 0) {
        if (g_get_monotonic_time() >= end)
            return false;
        sched_yield();
    }
    return true;
}

void loop_prepare_to_sleep(Loop *loop, bool has_more)
{
    StoreThread *kept = engine_take_kept_jobs(loop->engine);
    if (kept != NULL) {
        loop->kept = kept;
        uv_stop(&loop->uv);
        return;
    }
    uint64_t writes = engine_count_writes(loop->engine);
    /* With more going on, the core is better left to others. */
    bool has_served_one = writes == loop->writes + 1 && !has_more;
    loop->writes = writes;
    if (has_served_one && loop->dozes > 0) {
        loop->dozes--;
    } else if (has_served_one) {
        loop->patience = stay_awake(loop) ? 0 : MIN(2 * loop->patience + 1, DOZES_MAX);
        loop->dozes = loop->patience / 2;
    }
}
