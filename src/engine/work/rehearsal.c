#include "engine/work/rehearsal.h"

#include "core/signature.h"
#include "engine/queries.h"
#include "engine/work/queues.h"

#define TIME_LIMIT (5 * SECOND)
#define BATCH_INSTANCES 128
#define BATCHES_AT_ONCE 4
#define CAUSES_MAX 1000

typedef struct {
    Engine *engine;
    GArray *incidents; /* Of workflow code that an agent serves. */
    guint next;
    int64_t unserved; /* Of those, the ones that turn out to be in a queue that none serves. */
    GQueue batches;
    RehearsalReport report;
    GHashTable *causes;                                      /* Kind and signature, to RehearsalFailure. */
    void (*done)(void *data, const RehearsalReport *report); /* NULL once it has been called. */
    void *data;
    bool is_late;
} Rehearsal;

typedef struct {
    Job job;
    Rehearsal *rehearsal;
    guint first;
    guint count;
    Text *queue;       /* It has only the instances in this one, which is that of its first. */
    GPtrArray *others; /* The other queues that it has met, each of which gets a batch of its own. */
    GArray *ids;
    int64_t number;
    uint64_t worker; /* 0 until it is sent. */
    Text *build;
    guint answered;
} Batch;

static void failure_free(void *data)
{
    RehearsalFailure *failure = data;
    text_unref(failure->kind);
    text_unref(failure->message);
    text_unref(failure->build);
    g_free(failure);
}

static int compare_most_first(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(RehearsalFailure *const *)b)->count, (*(RehearsalFailure *const *)a)->count);
}

static void report(Rehearsal *rehearsal)
{
    if (rehearsal->done == NULL)
        return;
    RehearsalReport *counts = &rehearsal->report;
    counts->unchecked = rehearsal->incidents->len - counts->clean - counts->failing - rehearsal->unserved;
    counts->unserved += rehearsal->unserved;
    g_ptr_array_sort(counts->failures, compare_most_first);
    rehearsal->done(rehearsal->data, counts);
    rehearsal->done = NULL;
}

static void drop_batch(Batch *batch)
{
    g_hash_table_remove(batch->rehearsal->engine->rehearsing, &batch->number);
    g_queue_remove(&batch->rehearsal->batches, batch);
    g_clear_error(&batch->job.error);
    g_array_unref(batch->ids);
    text_unref(batch->queue);
    g_ptr_array_unref(batch->others);
    text_unref(batch->build);
    g_free(batch);
}

static gboolean is_same_text(gconstpointer a, gconstpointer b)
{
    return text_equal(a, b);
}

static const Hint *first_incident(const Batch *batch)
{
    return &g_array_index(batch->rehearsal->incidents, Hint, batch->first);
}

/* A hint has no ordinal and no queue, so those come from the records. */
static void read_ids(Job *job, Store *store)
{
    Batch *batch = (Batch *)job;
    bool is_first_read = batch->queue == NULL;
    for (guint i = 0; i < batch->count && job->error == NULL; i++) {
        g_autoptr(Record) record = query_record(store, &first_incident(batch)[i].key.address, false, &job->error);
        query_pass_over_unreadable(&job->error);
        if (record == NULL || !record_is_open(record))
            continue;
        const Text *name = record->run.placement.queue;
        g_autoptr(Text) queue = text_from(name != NULL ? name->data : DEFAULT_QUEUE);
        if (batch->queue == NULL)
            batch->queue = text_ref(queue);
        if (text_equal(queue, batch->queue))
            g_array_append_vals(batch->ids, (InstanceId[]){record_id(record)}, 1);
        else if (is_first_read && !g_ptr_array_find_with_equal_func(batch->others, queue, is_same_text, NULL))
            g_ptr_array_add(batch->others, g_steal_pointer(&queue));
    }
}

/* One of the agents in the cluster that serve the queue and rehearse, picked by `turn`, or NULL. */
static Worker *find_rehearser(const Engine *engine, const Text *group, uint64_t turn)
{
    const Queue *queue = queue_find(engine, group);
    g_autoptr(GPtrArray) agents = g_ptr_array_new();
    FOR_EACH_VALUE (Holder, holder, engine->holders) {
        Worker *agent = holder_agent(holder);
        if (queue != NULL && agent != NULL && agent->rehearses && worker_is_reachable(agent) &&
            agent_serves(agent, queue))
            g_ptr_array_add(agents, agent);
    }
    return agents->len == 0 ? NULL : agents->pdata[turn % agents->len];
}

static void go_on(Rehearsal *rehearsal);
static void read_batch(Rehearsal *rehearsal, guint first, guint count, Text *queue);

static void send_batch(Job *job)
{
    Batch *batch = (Batch *)job;
    Rehearsal *rehearsal = batch->rehearsal;
    const Text *group = first_incident(batch)->group;
    while (batch->others->len > 0 && !rehearsal->is_late)
        read_batch(rehearsal, batch->first, batch->count, g_ptr_array_steal_index_fast(batch->others, 0));
    g_autoptr(Text) family = incident_queue(first_incident(batch));
    g_autoptr(Text) queue = queue_group(family, batch->queue);
    if (!engine_serves(rehearsal->engine, queue))
        rehearsal->unserved += batch->ids->len;
    Worker *worker = rehearsal->is_late ? NULL : find_rehearser(rehearsal->engine, queue, (uint64_t)batch->number);
    if (worker == NULL || batch->ids->len == 0) {
        drop_batch(batch);
        go_on(rehearsal);
        return;
    }
    g_autoptr(Text) workflow = group_name(group, 1);
    g_autoptr(Text) version = group_name(group, 3);
    batch->worker = worker->id;
    text_set(&batch->build, worker->build);
    g_hash_table_insert(rehearsal->engine->rehearsing, &batch->number, batch);
    worker->ops->rehearse(worker->owner, batch->number, batch->ids, workflow, version);
}

/* Takes `queue`, which is NULL for a first read. */
static void read_batch(Rehearsal *rehearsal, guint first, guint count, Text *queue)
{
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){
        .job = {.run = read_ids, .done = send_batch},
        .rehearsal = rehearsal,
        .first = first,
        .count = count,
        .queue = queue,
        .others = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref),
        .ids = g_array_new(FALSE, FALSE, sizeof(InstanceId)),
        .number = ++rehearsal->engine->last_rehearsal,
    };
    g_queue_push_tail(&rehearsal->batches, batch);
    engine_run(rehearsal->engine, &batch->job);
}

static void begin_batch(Rehearsal *rehearsal)
{
    guint first = rehearsal->next;
    const Hint *incidents = &g_array_index(rehearsal->incidents, Hint, 0);
    while (rehearsal->next - first < BATCH_INSTANCES && rehearsal->next < rehearsal->incidents->len &&
           incidents[rehearsal->next].group == incidents[first].group)
        rehearsal->next++;
    read_batch(rehearsal, first, rehearsal->next - first, NULL);
}

/* The rehearsal lasts until its time is up and no batch of it is being read. */
static void go_on(Rehearsal *rehearsal)
{
    while (!rehearsal->is_late && rehearsal->next < rehearsal->incidents->len &&
           rehearsal->batches.length < BATCHES_AT_ONCE)
        begin_batch(rehearsal);
    if (rehearsal->batches.length > 0)
        return;
    report(rehearsal);
    if (rehearsal->is_late) {
        g_array_unref(rehearsal->incidents);
        g_ptr_array_unref(rehearsal->report.failures);
        g_hash_table_unref(rehearsal->causes);
        g_free(rehearsal);
    }
}

static void run_out(void *data)
{
    Rehearsal *rehearsal = data;
    rehearsal->is_late = true;
    for (GList *link = rehearsal->batches.head; link != NULL;) {
        Batch *batch = link->data;
        link = link->next;
        if (batch->worker != 0)
            drop_batch(batch);
    }
    go_on(rehearsal);
}

static void begin(void *rehearsal)
{
    go_on(rehearsal);
    engine_after(((Rehearsal *)rehearsal)->engine, TIME_LIMIT, run_out, rehearsal);
}

void engine_rehearse(Engine *engine, GArray *incidents, void (*done)(void *data, const RehearsalReport *report),
                     void *data)
{
    Rehearsal *rehearsal = g_new(Rehearsal, 1);
    *rehearsal = (Rehearsal){
        .engine = engine,
        .incidents = hint_array_new(),
        .report.failures = g_ptr_array_new_with_free_func(failure_free),
        .causes = text_table_new(NULL),
        .done = done,
        .data = data,
    };
    bool is_served = false;
    bool is_the_servers = false;
    bool is_paused = false;
    for (guint i = 0; i < incidents->len; i++) {
        const Hint *incident = &g_array_index(incidents, Hint, i);
        if (i == 0 || incident->group != incident[-1].group) {
            g_autoptr(Text) queue = incident_queue(incident);
            g_autoptr(Text) space = group_name(incident->group, 0);
            g_autoptr(Text) workflow = group_name(incident->group, 1);
            is_the_servers = queue == NULL;
            g_autoptr(GPtrArray) served = queues_of_family(engine, queue);
            is_served = is_the_servers || served->len > 0;
            is_paused = engine_is_paused(engine, space, workflow);
        }
        rehearsal->report.paused += is_paused;
        if (!is_served)
            rehearsal->report.unserved++;
        else if (is_the_servers || incident->key.item != 0)
            rehearsal->report.steps++;
        else
            g_array_append_vals(rehearsal->incidents, &(Hint){text_ref(incident->group), incident->key}, 1);
    }
    g_array_unref(incidents);
    engine_after(engine, 0, begin, rehearsal);
}

static gboolean take_back(G_GNUC_UNUSED gpointer number, gpointer data, gpointer worker)
{
    Batch *batch = data;
    if (batch->worker != ((const Worker *)worker)->id)
        return FALSE;
    batch->worker = 0;
    g_array_set_size(batch->ids, 0);
    engine_run(batch->rehearsal->engine, &batch->job);
    return TRUE;
}

void rehearsals_note_closed(Worker *worker)
{
    if (worker->rehearses)
        g_hash_table_foreach_remove(worker->engine->rehearsing, take_back, worker);
}

static Batch *find_batch(const Engine *engine, uint64_t worker, int64_t number)
{
    Batch *batch = g_hash_table_lookup(engine->rehearsing, &number);
    return batch != NULL && batch->worker == worker ? batch : NULL;
}

void rehearsal_note_verdict(Engine *engine, uint64_t worker, int64_t number, Text *kind, Text *message)
{
    Batch *batch = find_batch(engine, worker, number);
    if (batch == NULL || batch->answered == batch->ids->len)
        return;
    Rehearsal *rehearsal = batch->rehearsal;
    InstanceId id = g_array_index(batch->ids, InstanceId, batch->answered++);
    if (kind == NULL) {
        rehearsal->report.clean++;
        return;
    }
    rehearsal->report.failing++;
    g_autoptr(Text) signature = incident_signature(message, NULL);
    g_autoptr(Text) cause = GROUP("", kind, signature, batch->build);
    RehearsalFailure *failure = g_hash_table_lookup(rehearsal->causes, cause);
    if (failure != NULL) {
        failure->count++;
    } else if (rehearsal->report.failures->len < CAUSES_MAX) {
        failure = g_new(RehearsalFailure, 1);
        *failure = (RehearsalFailure){text_ref(kind), text_ref(message), id, 1, text_ref(batch->build)};
        g_ptr_array_add(rehearsal->report.failures, failure);
        g_hash_table_insert(rehearsal->causes, text_ref(cause), failure);
    }
}

void rehearsal_note_end(Engine *engine, uint64_t worker, int64_t number)
{
    Batch *batch = find_batch(engine, worker, number);
    if (batch == NULL)
        return;
    Rehearsal *rehearsal = batch->rehearsal;
    drop_batch(batch);
    go_on(rehearsal);
}

void worker_note_rehearsed(Worker *worker, int64_t number, Text *kind, Text *message)
{
    if (!proxies_relay(worker, number, false, kind, message))
        rehearsal_note_verdict(worker->engine, worker->id, number, kind, message);
}

void worker_end_rehearsed(Worker *worker, int64_t number)
{
    if (!proxies_relay(worker, number, true, NULL, NULL))
        rehearsal_note_end(worker->engine, worker->id, number);
}
