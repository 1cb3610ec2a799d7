#include "engine/crew.h"

#include <glib.h>
#include <stdatomic.h>

/* A thread takes tens of microseconds to wake and to warm its caches, so it is called only for this much work. */
#define SHARE_MICROSECONDS 250.0
/* The latest list's part in the mean time of an item. */
#define RECENT_WEIGHT 0.25

struct Crew {
    GThreadPool *pool; /* NULL if the caller is alone. */
    unsigned helpers;
    double item_microseconds;
};

/* It is counted, since a helper may come when all is done. */
typedef struct {
    void (*work)(void *data, size_t index);
    void *data;
    size_t count;
    atomic_size_t next;
    GMutex mutex;
    GCond has_ended;
    size_t done;
} Shift;

static void shift_clear(void *data)
{
    Shift *shift = data;
    g_cond_clear(&shift->has_ended);
    g_mutex_clear(&shift->mutex);
}

/* Returns how many items it has done. */
static size_t take_items(Shift *shift)
{
    size_t done = 0;
    for (size_t index; (index = atomic_fetch_add(&shift->next, 1)) < shift->count; done++)
        shift->work(shift->data, index);
    return done;
}

static void help(void *data, G_GNUC_UNUSED void *unused)
{
    Shift *shift = data;
    size_t done = take_items(shift);
    g_mutex_lock(&shift->mutex);
    shift->done += done;
    g_cond_signal(&shift->has_ended);
    g_mutex_unlock(&shift->mutex);
    g_atomic_rc_box_release_full(shift, shift_clear);
}

Crew *crew_new(unsigned threads)
{
    Crew *crew = g_new0(Crew, 1);
    if (threads > 1) {
        crew->helpers = threads - 1;
        crew->pool = g_thread_pool_new(help, NULL, (int)crew->helpers, FALSE, NULL);
    }
    return crew;
}

void crew_free(Crew *crew)
{
    if (crew->pool != NULL)
        g_thread_pool_free(crew->pool, FALSE, TRUE);
    g_free(crew);
}

void crew_run(Crew *crew, void (*work)(void *data, size_t index), void *data, size_t count)
{
    if (crew->pool == NULL || count < 2) {
        for (size_t index = 0; index < count; index++)
            work(data, index);
        return;
    }
    Shift *shift = g_atomic_rc_box_new(Shift);
    *shift = (Shift){.work = work, .data = data, .count = count};
    g_mutex_init(&shift->mutex);
    g_cond_init(&shift->has_ended);
    size_t shares = MIN((size_t)(crew->item_microseconds * (double)count / SHARE_MICROSECONDS), count);
    for (size_t helper = 1; helper < shares && helper <= crew->helpers; helper++)
        g_thread_pool_push(crew->pool, g_atomic_rc_box_acquire(shift), NULL);

    int64_t start = g_get_monotonic_time();
    size_t done = take_items(shift);
    double spent = (double)(g_get_monotonic_time() - start);
    if (done > 0)
        crew->item_microseconds += RECENT_WEIGHT * (spent / (double)done - crew->item_microseconds);

    g_mutex_lock(&shift->mutex);
    while (shift->done + done < count)
        g_cond_wait(&shift->has_ended, &shift->mutex);
    g_mutex_unlock(&shift->mutex);
    g_atomic_rc_box_release_full(shift, shift_clear);
}
