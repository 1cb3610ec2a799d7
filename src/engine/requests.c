/* A request's way: wait for the load, step, wait for the write or for the run's end, and be answered. */
#include "bpmn/catalog/decider.h"
#include "bpmn/flow/decider.h"
#include "core/body.h"
#include "engine/internal.h"
#include "engine/models/catalogs.h"
#include "engine/queries.h"

typedef struct {
    Address address;
    GQueue requests;
} Watch;

typedef struct {
    Job job;
    Request *request;
    Record *record;
} ArchiveRead;

void requests_init(Engine *engine)
{
    cache_init(&engine->cache);
    engine->watches = address_table_new(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(engine->effects); i++)
        effects_init(&engine->effects[i]);
}

void requests_clear(Engine *engine)
{
    cache_clear(&engine->cache);
    g_hash_table_unref(engine->watches);
    for (size_t i = 0; i < G_N_ELEMENTS(engine->effects); i++)
        effects_clear(&engine->effects[i]);
}

void request_clear(Request *request)
{
    command_clear(&request->command);
    g_clear_error(&request->verdict.error);
}

static void line_up(Engine *engine, Slot *slot)
{
    if (!slot->is_dirty && (slot->is_writing || record_has_changes(slot->record))) {
        slot->is_dirty = true;
        g_queue_push_tail_link(&engine->dirty, &slot->link);
    }
}

void requests_attach(Engine *engine, Slot *slot, Request *request)
{
    request->link = (GList){.data = request};
    line_up(engine, slot);
    g_queue_push_tail_link(slot->is_dirty ? &slot->stepped : &engine->ready, &request->link);
}

typedef struct {
    Job job;
    size_t writes;
    void (*done)(void *data);
    void *data;
} Barrier;

typedef struct {
    Request request;
    Barrier *barrier;
} BarrierPost;

static void do_nothing(G_GNUC_UNUSED Job *job, G_GNUC_UNUSED Store *store)
{
}

static void pass_barrier(Job *job)
{
    Barrier *barrier = (Barrier *)job;
    if (--barrier->writes > 0)
        return;
    barrier->done(barrier->data);
    g_free(barrier);
}

static void pass_post(Request *request)
{
    pass_barrier(&((BarrierPost *)request)->barrier->job);
    request_clear(request);
    g_free(request);
}

void requests_await_writes(Engine *engine, void (*done)(void *data), void *data)
{
    /* The job comes after the commit that is under way, and each post after one that is to come. */
    Barrier *barrier = g_new(Barrier, 1);
    *barrier = (Barrier){{.run = do_nothing, .done = pass_barrier}, 1 + engine->dirty.length, done, data};
    FOR_EACH_LINK (link, &engine->dirty) {
        BarrierPost *post = g_new(BarrierPost, 1);
        *post = (BarrierPost){{.done = pass_post}, barrier};
        requests_attach(engine, link->data, &post->request);
    }
    engine_run(engine, &barrier->job);
}

void requests_fail(Engine *engine, GQueue *requests, const GError *error)
{
    for (Request *request; (request = queue_take(requests)) != NULL;) {
        g_clear_error(&request->verdict.error);
        request->verdict = (Verdict){.error = g_error_copy(error)};
        request->needs_archive = false;
        g_queue_push_tail_link(&engine->ready, &request->link);
    }
}

static void park(Engine *engine, Request *request)
{
    Watch *watch = g_hash_table_lookup(engine->watches, &request->command.target.address);
    if (watch == NULL) {
        watch = g_new(Watch, 1);
        *watch = (Watch){.address = request->command.target.address};
        g_hash_table_insert(engine->watches, &watch->address, watch);
    }
    request->is_parked = true;
    g_queue_push_tail_link(&watch->requests, &request->link);
}

static void answer_watches(Engine *engine, Slot *slot)
{
    Watch *watch = g_hash_table_lookup(engine->watches, &slot->address);
    if (watch == NULL)
        return;
    for (Request *request; (request = queue_take(&watch->requests)) != NULL;) {
        request->is_parked = false;
        request->inspect(request, slot->record);
        requests_attach(engine, slot, request);
    }
    g_hash_table_remove(engine->watches, &slot->address);
}

static void refuse_as_busy(Request *request, const char *why)
{
    fail(&request->verdict.error, PAWL_ERROR_BUSY, "%s", why);
}

void engine_end_watch(Engine *engine, Request *request, bool wants_answer)
{
    request->watches = false;
    if (!request->is_parked)
        return;
    Watch *watch = g_hash_table_lookup(engine->watches, &request->command.target.address);
    g_queue_unlink(&watch->requests, &request->link);
    if (watch->requests.length == 0)
        g_hash_table_remove(engine->watches, &watch->address);
    request->is_parked = false;
    if (wants_answer) {
        engine_submit(engine, request);
    } else {
        refuse_as_busy(request, "the server has stopped waiting for the instance");
        g_queue_push_tail_link(&engine->ready, &request->link);
    }
}

void requests_end_watches(Engine *engine)
{
    g_autoptr(GList) watches = g_hash_table_get_values(engine->watches);
    for (GList *link = watches; link != NULL; link = link->next) {
        Watch *watch = link->data;
        for (guint left = watch->requests.length; left > 0; left--)
            engine_end_watch(engine, watch->requests.head->data, false);
    }
}

static int compare_priorities(gconstpointer left, gconstpointer right, gpointer record)
{
    const Step *a = record_step(record, *(const int64_t *)left);
    const Step *b = record_step(record, *(const int64_t *)right);
    return COMPARE(b == NULL ? 0 : b->priority, a == NULL ? 0 : a->priority);
}

static void act_on_effects(Engine *engine, Slot *slot, const Request *request, const Effects *effects)
{
    if (effects->finished)
        answer_watches(engine, slot);
    for (guint i = 0; i < effects->aborts->len; i++)
        leases_abort(engine, slot, &g_array_index(effects->aborts, Abort, i));
    if (effects->successor != 0)
        outbox_start_successor(engine, slot->record, effects->successor);
    if (effects->queued->len > 1 && slot->record->run.definition != NULL)
        g_array_sort_with_data(effects->queued, compare_priorities, slot->record);
    for (guint i = 0; i < effects->queued->len && !effects->finished; i++) {
        const Step *task = record_step(slot->record, g_array_index(effects->queued, int64_t, i));
        if (task != NULL && task->phase == PHASE_QUEUED)
            dispatch_at_once(engine, slot, task, i == 0 ? request->worker : 0);
    }
}

static void note_decider(Engine *engine, Slot *slot, const Request *request)
{
    if (request->verdict.error == NULL) {
        slot->decider = request->command.kind == COMMAND_DECIDE ? request->worker : 0;
        return;
    }
    /* The agent drops its live function, and with it the activation. */
    if (slot->decider == request->worker)
        slot->decider = 0;
    if (slot->record->hints[HINT_DECISION].group != NULL)
        dispatch_note_hint(engine, &slot->record->hints[HINT_DECISION], true);
}

/* Returns whether the request now waits for its run's end. */
static bool show_run(Engine *engine, Request *request, const Record *record)
{
    if (request->verdict.error != NULL || request->inspect == NULL)
        return false;
    if (request->verdict.ordinal != 0 && request->verdict.ordinal < record->run.ordinal) {
        request->needs_archive = true;
    } else if (!request->watches || !record_is_open(record)) {
        request->inspect(request, record);
    } else if (engine->is_stopping) {
        refuse_as_busy(request, "the server is stopping");
    } else {
        park(engine, request);
    }
    return request->is_parked;
}

/* Only an open run can be listed under another name than its record's. */
static bool is_workflow_paused(const Engine *engine, const Record *record, const Command *command)
{
    if (record->space == NULL)
        return engine_is_paused(engine, command->space, command->workflow);
    return engine_is_paused(engine, record->space, record_is_open(record) ? record_workflow(record) : record->workflow);
}

static void step(Engine *engine, Slot *slot, Request *request)
{
    if (request->admit != NULL && !request->admit(request)) {
        refuse_as_busy(request, "the request cannot be taken now");
        requests_attach(engine, slot, request);
        return;
    }
    if (request->vet != NULL && !request->vet(request, slot->record, &request->verdict.error)) {
        requests_attach(engine, slot, request);
        return;
    }
    g_assert(engine->depth < G_N_ELEMENTS(engine->effects));
    Effects *effects = &engine->effects[engine->depth++];
    Surroundings surroundings = {.now = engine_now(engine), .event_hold = engine->host.event_hold};
    bool is_new = slot->record->space == NULL;
    const Text *space = is_new ? request->command.space : slot->record->space;
    Knowledge knowledge = {engine_catalog(engine, space), engine->code_workflows, engine->retiring};
    surroundings.knowledge = &knowledge;
    surroundings.decider = (is_new ? request->command.record_kind : slot->record->kind) == RECORD_CATALOG
                               ? &CATALOG_DECIDER
                               : &FLOW_DECIDER;
    surroundings.is_workflow_paused = is_workflow_paused(engine, slot->record, &request->command);
    engine->host.random(engine->host.context, surroundings.random, sizeof surroundings.random);
    int64_t last_message = slot->record->last_message;
    request->verdict = core_step(slot->record, &request->command, &surroundings, effects);
    /* A migration may have taken it into a workflow's pause, or out of one. */
    if (slot->record->run.process_key != NULL) {
        surroundings.is_workflow_paused = is_workflow_paused(engine, slot->record, &request->command);
        core_step(slot->record, &(Command){.kind = COMMAND_READ}, &surroundings, effects);
    }
    if (request->errand != NULL && slot->record->last_message > last_message)
        errands_follow(engine, request->errand, slot->record, last_message);
    if (request->command.kind == COMMAND_DECIDE || request->command.kind == COMMAND_RAISE)
        note_decider(engine, slot, request);
    if (request->command.kind == COMMAND_CLAIM && engine->depth == 1)
        slot->served_at = surroundings.now;
    if (show_run(engine, request, slot->record))
        line_up(engine, slot);
    else
        requests_attach(engine, slot, request);
    act_on_effects(engine, slot, request, effects);
    effects_reset(effects);
    engine->depth--;
}

void requests_step_waiting(Engine *engine, Slot *slot)
{
    for (Request *request; (request = queue_take(&slot->unstepped)) != NULL;)
        step(engine, slot, request);
    cache_rest(&engine->cache, slot);
}

void engine_submit(Engine *engine, Request *request)
{
    request->link = (GList){.data = request};
    request->verdict = (Verdict){0};
    Slot *slot = cache_use(&engine->cache, &request->command.target.address);
    if (slot->record == NULL && request->is_unused && engine->knows_pauses && engine->knows_catalogs)
        slot->record = record_new(&slot->address);
    if (slot->record != NULL) {
        step(engine, slot, request);
        cache_rest(&engine->cache, slot);
        return;
    }
    if (slot->unstepped.length == 0)
        g_queue_push_tail_link(&engine->to_load, &slot->link);
    g_queue_push_tail_link(&slot->unstepped, &request->link);
}

static void read_archive(Job *job, Store *store)
{
    ArchiveRead *read = (ArchiveRead *)job;
    InstanceId id = {read->request->command.target.address, read->request->verdict.ordinal};
    read->record = query_archived_run(store, &id, true, &job->error);
}

static void finish_archive_read(Job *job)
{
    ArchiveRead *read = (ArchiveRead *)job;
    Request *request = read->request;
    request->verdict.error = job->error;
    if (read->record != NULL)
        request->inspect(request, read->record);
    record_free(read->record);
    g_free(read);
    request->done(request);
}

bool requests_release(Engine *engine)
{
    bool has_any = engine->ready.length > 0;
    for (Request *request; (request = queue_take(&engine->ready)) != NULL;) {
        if (request->may_move && starts_move(engine, request))
            continue;
        if (!request->needs_archive) {
            request->done(request);
            continue;
        }
        request->needs_archive = false;
        ArchiveRead *read = g_new(ArchiveRead, 1);
        *read = (ArchiveRead){.job = {.run = read_archive, .done = finish_archive_read}, .request = request};
        engine_run(engine, &read->job);
    }
    return has_any;
}
