/* Takes the place of src/engine/store_thread.c. Jobs run in order, as events, and each takes time on its way to the
 * store and back. So the engine goes on stepping while a commit is under way, as it does beside a real thread. */
#include "node.h"

#define REST_AFTER 250

struct StoreThread {
    Store *store;
    Server *node;
    GQueue posted;
    GQueue waiting;
    GQueue finished;
    Job *running;
    size_t unfinished;
    bool is_failing;
    int64_t rest_at;
    bool will_rest;
};

static void go_on(StoreThread *thread);

static bool tidy(StoreThread *thread, bool idle)
{
    g_autoptr(GError) error = NULL;
    bool is_well = thread->store->ops->tidy(thread->store, idle, &error);
    if (idle || !is_well)
        store_thread_note_write(thread, error);
    return is_well;
}

static void rest(void *data)
{
    StoreThread *thread = data;
    thread->will_rest = thread->running == NULL && (world.now < thread->rest_at || !tidy(thread, true));
    if (thread->will_rest)
        node_after(thread->node, world.now < thread->rest_at ? thread->rest_at - world.now : REST_AFTER, rest, thread);
}

static void finish_job(void *data)
{
    StoreThread *thread = data;
    g_queue_push_tail_link(&thread->finished, &thread->running->link);
    thread->running = NULL;
    /* A busy store folds its journal between any two jobs. */
    tidy(thread, world.is_stormy && one_in(30));
    thread->rest_at = world.now + REST_AFTER;
    if (!thread->will_rest)
        node_after(thread->node, REST_AFTER, rest, thread);
    thread->will_rest = true;
    go_on(thread);
}

static void run_job(void *data)
{
    StoreThread *thread = data;
    Job *job = thread->running;
    thread->store->focus = job->focus;
    job->run(job, thread->store);
    node_work_after(thread->node, latency(), finish_job, thread);
}

static void go_on(StoreThread *thread)
{
    if (thread->running != NULL || thread->waiting.length == 0)
        return;
    thread->running = queue_take(&thread->waiting);
    node_work_after(thread->node, latency(), run_job, thread);
}

StoreThread *store_thread_new(Store *store, G_GNUC_UNUSED void (*wake)(void *context), void *context)
{
    return KEPT(StoreThread, .store = store, .node = context);
}

void store_thread_free(StoreThread *thread)
{
    g_assert(thread->unfinished == 0);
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
    for (GList *link; (link = g_queue_pop_head_link(&thread->posted)) != NULL;)
        g_queue_push_tail_link(&thread->waiting, link);
    go_on(thread);
}

bool store_thread_keep(G_GNUC_UNUSED StoreThread *thread)
{
    return false;
}

bool store_thread_collect(StoreThread *thread)
{
    bool has_any = thread->finished.length > 0;
    for (Job *job; (job = queue_take(&thread->finished)) != NULL;) {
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
    return thread->waiting.length > 0;
}

bool store_thread_is_failing(const StoreThread *thread)
{
    return thread->is_failing;
}

void store_thread_note_write(StoreThread *thread, const GError *error)
{
    thread->is_failing = error != NULL;
}
