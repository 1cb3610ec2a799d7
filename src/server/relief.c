#include "server/relief.h"

#include <glib.h>
#include <stdbool.h>

/* It looks this often, and steps in when it finds the same absence twice. */
#define LOOK_MICROSECONDS (4 * G_TIME_SPAN_MILLISECOND)

struct Relief {
    uv_async_t *wake;
    GThread *thread;
    GMutex mutex;
    GCond has_news;
    uint64_t absences;
    bool is_absent;
    bool is_standing_in;
    bool is_asleep; /* It has stopped looking, since there have been no absences. */
    bool is_closing;
};

/* With the mutex. */
static void stand_in(Relief *relief)
{
    relief->is_standing_in = true;
    while (relief->is_absent) {
        g_mutex_unlock(&relief->mutex);
        uv_run(relief->wake->loop, UV_RUN_ONCE);
        g_mutex_lock(&relief->mutex);
    }
    relief->is_standing_in = false;
    g_cond_broadcast(&relief->has_news);
}

static void *watch(void *data)
{
    Relief *relief = data;
    g_mutex_lock(&relief->mutex);
    while (!relief->is_closing) {
        uint64_t seen = relief->absences;
        g_cond_wait_until(&relief->has_news, &relief->mutex, g_get_monotonic_time() + LOOK_MICROSECONDS);
        if (relief->absences != seen)
            continue;
        if (relief->is_absent) {
            stand_in(relief);
            continue;
        }
        for (relief->is_asleep = true; relief->is_asleep && !relief->is_closing;)
            g_cond_wait(&relief->has_news, &relief->mutex);
    }
    g_mutex_unlock(&relief->mutex);
    return NULL;
}

Relief *relief_new(uv_async_t *wake)
{
    Relief *relief = g_new0(Relief, 1);
    relief->wake = wake;
    g_mutex_init(&relief->mutex);
    g_cond_init(&relief->has_news);
    relief->thread = g_thread_new("relief", watch, relief);
    return relief;
}

void relief_free(Relief *relief)
{
    g_mutex_lock(&relief->mutex);
    relief->is_closing = true;
    g_cond_broadcast(&relief->has_news);
    g_mutex_unlock(&relief->mutex);
    g_thread_join(relief->thread);
    g_cond_clear(&relief->has_news);
    g_mutex_clear(&relief->mutex);
    g_free(relief);
}

void relief_leave(Relief *relief)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relief->mutex);
    relief->absences++;
    relief->is_absent = true;
    if (relief->is_asleep)
        g_cond_broadcast(&relief->has_news);
    relief->is_asleep = false;
}

void relief_return(Relief *relief)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relief->mutex);
    relief->is_absent = false;
    if (relief->is_standing_in)
        uv_async_send(relief->wake);
    while (relief->is_standing_in)
        g_cond_wait(&relief->has_news, &relief->mutex);
}
