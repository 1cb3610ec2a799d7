#include "engine/store_thread.h"

#include "base/containers.h"
#include "base/log.h"
#include "base/memory.h"

#include <stdatomic.h>

/* After this long with no job, the store does the work that it has put off. */
#define REST_AFTER_MICROSECONDS (250 * G_TIME_SPAN_MILLISECOND)

struct StoreThread {
    Store *store;
    void (*wake)(void *context);
    void *context;
    GThread *thread;
    GQueue posted;
    size_t unfinished;
    atomic_bool is_failing;

    GMutex mutex;
    GCond has_news;
    GQueue waiting;
    GQueue finished;
    GQueue kept;     /* Only their runner touches them. */
    bool is_in_use;  /* The store is, by the thread or for the jobs that are kept. */
    bool is_untidy;  /* A kept job has left work that is urgent. */
    int64_t rest_at; /* 0 once it has rested. */
    bool is_closing;
};

static void move_all(GQueue *from, GQueue *to)
{
    for (GList *link; (link = g_queue_pop_head_link(from)) != NULL;)
        g_queue_push_tail_link(to, link);
}

void store_thread_note_write(StoreThread *thread, const GError *error)
{
    if (atomic_exchange(&thread->is_failing, error != NULL) != (error != NULL))
        log_event(error != NULL ? LOG_ERROR : LOG_INFO, error != NULL ? "store.failed" : "store.recovered", NULL, "%s",
                  error != NULL ? error->message : "the store takes writes again");
}

static bool tidy(StoreThread *thread, bool idle)
{
    g_autoptr(GError) error = NULL;
    if (idle)
        memory_begin_giving_back();
    bool is_well = thread->store->ops->tidy(thread->store, idle, &error);
    if (idle)
        memory_end_giving_back();
    if (idle || !is_well)
        store_thread_note_write(thread, error);
    return is_well;
}

static void run(StoreThread *thread, Job *job)
{
    thread->store->focus = job->focus;
    job->run(job, thread->store);
}

static void put_off_rest(StoreThread *thread)
{
    thread->rest_at = g_get_monotonic_time() + REST_AFTER_MICROSECONDS;
}

static bool has_work(const StoreThread *thread)
{
    return thread->waiting.length > 0 || thread->is_untidy;
}

/* With the mutex. Returns false when it is time to rest, or to end. */
static bool await_work(StoreThread *thread)
{
    while (thread->is_in_use || !(has_work(thread) || thread->is_closing)) {
        if (thread->is_in_use)
            put_off_rest(thread);
        if (thread->rest_at == 0)
            g_cond_wait(&thread->has_news, &thread->mutex);
        else if (g_get_monotonic_time() < thread->rest_at)
            g_cond_wait_until(&thread->has_news, &thread->mutex, thread->rest_at);
        else
            break;
    }
    return has_work(thread);
}

static void *work(void *data)
{
    StoreThread *thread = data;
    g_mutex_lock(&thread->mutex);
    for (bool is_closing = false; !is_closing;) {
        bool is_idle = !await_work(thread);
        Job *job = queue_take(&thread->waiting);
        is_closing = thread->is_closing && is_idle;
        thread->is_in_use = true;
        thread->is_untidy = false;
        g_mutex_unlock(&thread->mutex);
        if (job != NULL) {
            run(thread, job);
            g_mutex_lock(&thread->mutex);
            g_queue_push_tail_link(&thread->finished, &job->link);
            g_mutex_unlock(&thread->mutex);
            thread->wake(thread->context);
        }
        bool has_rested = tidy(thread, is_idle) && is_idle;
        g_mutex_lock(&thread->mutex);
        thread->is_in_use = false;
        if (has_rested)
            thread->rest_at = 0;
        else
            put_off_rest(thread);
    }
    g_mutex_unlock(&thread->mutex);
    return NULL;
}

StoreThread *store_thread_new(Store *store, void (*wake)(void *context), void *context)
{
    StoreThread *thread = g_new0(StoreThread, 1);
    thread->store = store;
    thread->wake = wake;
    thread->context = context;
    g_mutex_init(&thread->mutex);
    g_cond_init(&thread->has_news);
    put_off_rest(thread);
    if (wake != NULL)
        thread->thread = g_thread_new("store", work, thread);
    return thread;
}

void store_thread_free(StoreThread *thread)
{
    g_assert(thread->unfinished == 0);
    if (thread->thread != NULL) {
        g_mutex_lock(&thread->mutex);
        thread->is_closing = true;
        g_cond_signal(&thread->has_news);
        g_mutex_unlock(&thread->mutex);
        g_thread_join(thread->thread);
    }
    thread->store->ops->close(thread->store);
    g_cond_clear(&thread->has_news);
    g_mutex_clear(&thread->mutex);
    g_free(thread);
}

void store_thread_post(StoreThread *thread, Job *job, PartitionSet focus)
{
    job->focus = focus;
    job->link = (GList){.data = job};
    g_queue_push_tail_link(&thread->posted, &job->link);
    thread->unfinished++;
}

void store_thread_kick(StoreThread *thread)
{
    if (thread->posted.length == 0)
        return;
    g_mutex_lock(&thread->mutex);
    move_all(&thread->posted, &thread->waiting);
    g_mutex_unlock(&thread->mutex);
    g_cond_signal(&thread->has_news);
}

bool store_thread_keep(StoreThread *thread)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->mutex);
    if (thread->is_in_use || has_work(thread) || thread->store->ops->needs_tidying == NULL)
        return false;
    thread->is_in_use = true;
    move_all(&thread->posted, &thread->kept);
    return true;
}

void store_thread_run_kept(StoreThread *thread)
{
    FOR_EACH_LINK (link, &thread->kept)
        run(thread, link->data);
    bool is_untidy = thread->store->ops->needs_tidying(thread->store);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->mutex);
    move_all(&thread->kept, &thread->finished);
    thread->is_in_use = false;
    thread->is_untidy = is_untidy;
    if (has_work(thread) || thread->rest_at == 0)
        g_cond_signal(&thread->has_news);
    put_off_rest(thread);
}

bool store_thread_collect(StoreThread *thread)
{
    if (thread->unfinished == 0)
        return false;
    GQueue finished = G_QUEUE_INIT;
    g_mutex_lock(&thread->mutex);
    move_all(thread->thread != NULL ? &thread->finished : &thread->waiting, &finished);
    g_mutex_unlock(&thread->mutex);
    bool has_any = finished.length > 0;
    for (Job *job; (job = queue_take(&finished)) != NULL;) {
        if (thread->thread == NULL) {
            run(thread, job);
            tidy(thread, false);
        }
        thread->unfinished--;
        job->done(job);
    }
    return has_any;
}

size_t store_thread_unfinished(const StoreThread *thread)
{
    return thread->unfinished;
}

bool store_thread_is_wanted(StoreThread *thread)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->mutex);
    return thread->waiting.length > 0;
}

bool store_thread_is_failing(const StoreThread *thread)
{
    return atomic_load(&thread->is_failing);
}
