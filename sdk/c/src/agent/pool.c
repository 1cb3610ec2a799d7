#include "agent/pool.h"

#include "system.h"

struct Pool {
    void (*run)(void *job);
    uv_async_t *bell;
    size_t thread_limit;

    pthread_mutex_t lock;
    pthread_cond_t work;
    GArray *threads;
    size_t sleeping;
    bool is_waking; /* A thread is on its way to the queue, and will wake the next if it leaves anything there. */
    bool is_closing;
    GQueue waiting;
    GQueue done;
};

static void *serve(void *data);

/* Under the lock. If no thread can be made, those that there are get to the work in time. */
static void wake_one(Pool *pool, pawl_error **error)
{
    pthread_t thread;
    if (pool->is_waking)
        return;
    if (pool->sleeping > 0) {
        pool->is_waking = true;
        pthread_cond_signal(&pool->work);
    } else if (!pool->is_closing && pool->threads->len < pool->thread_limit &&
               thread_start(&thread, serve, pool, error)) {
        pool->is_waking = true;
        g_array_append_val(pool->threads, thread);
    }
}

static void *serve(void *data)
{
    Pool *pool = data;
    pthread_mutex_lock(&pool->lock);
    pool->is_waking = false;
    while (pool->waiting.length > 0 || !pool->is_closing) {
        GList *link = g_queue_pop_head_link(&pool->waiting);
        if (link == NULL) {
            pool->sleeping++;
            pthread_cond_wait(&pool->work, &pool->lock);
            pool->sleeping--;
            pool->is_waking = false;
            continue;
        }
        if (pool->waiting.length > 0)
            wake_one(pool, NULL);
        pthread_mutex_unlock(&pool->lock);
        pool->run(link->data);
        pthread_mutex_lock(&pool->lock);
        g_queue_push_tail_link(&pool->done, link);
        if (pool->done.length == 1) {
            pthread_mutex_unlock(&pool->lock);
            uv_async_send(pool->bell);
            pthread_mutex_lock(&pool->lock);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

Pool *pool_new(size_t thread_limit, void (*run)(void *job), uv_async_t *bell, pawl_error **error)
{
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){
        .run = run,
        .bell = bell,
        .thread_limit = thread_limit,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .work = PTHREAD_COND_INITIALIZER,
        .threads = g_array_new(FALSE, FALSE, sizeof(pthread_t)),
    };
    pthread_mutex_lock(&pool->lock);
    wake_one(pool, error);
    bool has_thread = pool->threads->len > 0;
    pthread_mutex_unlock(&pool->lock);
    if (!has_thread)
        pool_free(g_steal_pointer(&pool), &(GQueue){0});
    return pool;
}

void pool_free(Pool *pool, GQueue *done)
{
    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->threads->len; i++)
        pthread_join(g_array_index(pool->threads, pthread_t, i), NULL);
    *done = pool->done;
    g_array_unref(pool->threads);
    g_free(pool);
}

void pool_add(Pool *pool, GQueue *jobs)
{
    pthread_mutex_lock(&pool->lock);
    for (GList *link; (link = g_queue_pop_head_link(jobs)) != NULL;)
        g_queue_push_tail_link(&pool->waiting, link);
    wake_one(pool, NULL);
    pthread_mutex_unlock(&pool->lock);
}

GQueue pool_take_done(Pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    GQueue done = pool->done;
    g_queue_init(&pool->done);
    pthread_mutex_unlock(&pool->lock);
    return done;
}
