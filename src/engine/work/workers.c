/* A worker's life, its credit and its backlog. */
#include "engine/work/asks.h"
#include "engine/work/queues.h"

#define BACKLOG_BYTES_MAX (8 * MIB)
#define CREDIT_MAX 1000000

static void served_version_clear(void *served)
{
    text_unref(((ServedVersion *)served)->workflow);
    text_unref(((ServedVersion *)served)->version);
}

/* Not by address, so that a worker's queues are gone through in the same order in every run of a simulation. */
static guint queue_hash(gconstpointer queue)
{
    return ((const Queue *)queue)->hash;
}

Worker *worker_new(Engine *engine, const WorkerOps *ops, void *owner, Text *space, Text *name, int64_t lease)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){
        .engine = engine,
        .ops = ops,
        .owner = owner,
        .id = ++engine->last_worker,
        .node = engine->host.node,
        .space = text_ref(space),
        .name = text_ref(name),
        .lease = lease,
        .connected_at = engine_now(engine),
        .versions = g_array_new(FALSE, FALSE, sizeof(ServedVersion)),
        .tasks = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref),
        .queue_names = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref),
        .ranks = lease == 0 ? text_table_new(NULL) : NULL,
        .queues = g_hash_table_new_full(queue_hash, NULL, NULL, g_free),
    };
    g_ptr_array_add(worker->queue_names, text_from(DEFAULT_QUEUE));
    g_array_set_clear_func(worker->versions, served_version_clear);
    g_ref_count_init(&worker->references);
    return worker;
}

Worker *worker_ref(Worker *worker)
{
    g_ref_count_inc(&worker->references);
    return worker;
}

void worker_unref(Worker *worker)
{
    if (!g_ref_count_dec(&worker->references))
        return;
    text_unref(worker->space);
    text_unref(worker->name);
    text_unref(worker->label);
    text_unref(worker->build);
    g_array_unref(worker->versions);
    g_ptr_array_unref(worker->tasks);
    g_ptr_array_unref(worker->queue_names);
    g_clear_pointer(&worker->ranks, g_hash_table_unref);
    g_hash_table_unref(worker->queues);
    g_clear_pointer(&worker->search, search_free);
    g_clear_pointer(&worker->look, look_free);
    g_clear_pointer(&worker->reconciliation, reconciliation_free);
    g_clear_pointer(&worker->relays, g_array_unref);
    g_free(worker);
}

void worker_describe(Worker *worker, Text *label, Text *build, bool rehearses)
{
    text_set(&worker->label, label);
    text_set(&worker->build, build);
    worker->rehearses = rehearses;
}

void worker_set_queues(Worker *worker, GPtrArray *names)
{
    if (names->len == 0)
        return;
    g_ptr_array_unref(worker->queue_names);
    worker->queue_names = g_ptr_array_ref(names);
}

void worker_serve_task(Worker *worker, Text *name, const TaskOptions *options)
{
    g_ptr_array_add(worker->tasks, text_ref(name));
    worker_serve_task_group(worker, name, (Terms){options != NULL ? *options : (TaskOptions){0}, worker->lease});
}

/* Polls come and go too often to be news. */
static void note_presence(const Worker *worker)
{
    if (worker->lease == 0)
        engine_note_change(worker->engine, worker->space);
}

void worker_start(Worker *worker)
{
    if (worker->is_closed)
        return;
    worker->is_taking = true;
    note_presence(worker);
    if (worker->ops->settled != NULL && engine_has_peers(worker->engine))
        worker_look_again(worker);
    if (worker->ops->settled != NULL)
        worker_be_new(worker);
}

void worker_be_thorough(Worker *worker)
{
    worker->is_thorough = true;
}

void worker_look_again(Worker *worker)
{
    worker->is_taking = false;
    if (worker->is_closed || worker->engine->is_stopping)
        return;
    if (worker->look == NULL && engine_has_peers(worker->engine))
        worker->look = look_new(worker);
    worker_be_new(worker);
}

void worker_add_credit(Worker *worker, CreditKind kind, int64_t count)
{
    worker->credit[kind] = MIN(worker->credit[kind] + count, CREDIT_MAX);
    spreading_note_change(worker);
}

static void set_draining(Worker *worker, bool is_draining)
{
    worker->is_draining = is_draining;
    note_presence(worker);
    if (worker->holder == NULL)
        return;
    queues_note_draining(worker);
    spreading_note_change(worker);
    presence_tell(worker->engine, worker->holder);
}

void worker_drain(Worker *worker)
{
    worker->is_leaving = true;
    set_draining(worker, true);
}

void worker_stay_drained(Worker *worker)
{
    set_draining(worker, true);
}

void worker_follow_drain(Worker *worker)
{
    set_draining(worker, worker->is_leaving || worker->holder->is_drained);
    worker->ops->drained(worker->owner, worker->holder->is_drained);
}

void worker_be_new(Worker *worker)
{
    if (worker->new_link.data == NULL)
        g_queue_push_tail_link(&worker->engine->new_workers, &worker->new_link);
    worker->new_link.data = worker;
}

void worker_stop_being_new(Worker *worker)
{
    if (worker->new_link.data != NULL)
        g_queue_unlink(&worker->engine->new_workers, &worker->new_link);
    worker->new_link.data = NULL;
}

void worker_close(Worker *worker)
{
    worker->is_closed = true;
    note_presence(worker);
    worker_stop_being_new(worker);
    queues_note_closed(worker);
    suspects_note_closed(worker);
    rehearsals_note_closed(worker);
    asks_note_closed(worker);
    leases_note_closed(worker);
    worker_unref(worker);
}

uint64_t worker_id(const Worker *worker)
{
    return worker->id;
}

bool worker_has_offers(const Worker *worker)
{
    return worker->offers > 0;
}

bool worker_is_reachable(const Worker *worker)
{
    return !worker->is_closed && !worker->is_draining &&
           worker->promised_bytes + (worker->ops->backlog == NULL ? 0 : worker->ops->backlog(worker->owner)) <
               BACKLOG_BYTES_MAX;
}

bool worker_has_room(const Worker *worker)
{
    return worker->credit[CREDIT_TASKS] > 0 && worker_is_reachable(worker);
}

int64_t worker_free_slots(const Worker *worker)
{
    return worker->is_draining ? 0 : worker->credit[CREDIT_TASKS] + worker->reserved[CREDIT_TASKS];
}

void worker_note_settled(Worker *worker)
{
    if (!worker->is_closed && worker->offers == 0 && worker->new_link.data == NULL && worker->ops->settled != NULL)
        worker->ops->settled(worker->owner);
}
