/* A request's way: wait for the load, step, wait for the write or for the run's end, and be answered. */
#include "bpmn/catalog/changes.h"
#include "bpmn/catalog/decider.h"
#include "bpmn/flow/decider.h"
#include "core/body.h"
#include "core/hints.h"
#include "core/removal.h"
#include "core/schedule/schedule.h"
#include "engine/damage/damage.h"
#include "engine/gates/keepers.h"
#include "engine/internal.h"
#include "engine/models/catalogs.h"
#include "engine/queries.h"

typedef struct {
    Job job;
    Request *request;
    Record *record;
} ArchiveRead;

void requests_init(Engine *engine)
{
    for (size_t i = 0; i < G_N_ELEMENTS(engine->effects); i++)
        effects_init(&engine->effects[i]);
}

void requests_clear(Engine *engine)
{
    for (size_t i = 0; i < G_N_ELEMENTS(engine->effects); i++)
        effects_clear(&engine->effects[i]);
}

void request_clear(Request *request)
{
    command_clear(&request->command);
    g_clear_error(&request->verdict.error);
}

void requests_attach(Engine *engine, Slot *slot, Request *request)
{
    request->link = (GList){.data = request};
    slot->needs_proof |= !request->trusts_memory && (slot->lane == NULL || slot->lane->is_shared);
    slot_line_up(engine, slot);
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
    /* The job only makes it later. */
    Barrier *barrier = g_new(Barrier, 1);
    *barrier = (Barrier){{.run = do_nothing, .done = pass_barrier}, 1, done, data};
    GHashTableIter iterator;
    Slot *slot;
    g_hash_table_iter_init(&iterator, engine->cache.slots);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&slot)) {
        if (!slot->is_dirty && !slot->is_writing)
            continue;
        barrier->writes++;
        BarrierPost *post = g_new(BarrierPost, 1);
        *post = (BarrierPost){{.trusts_memory = true, .done = pass_post}, barrier};
        requests_attach(engine, slot, &post->request);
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
        if (request->command.kind == COMMAND_DECIDE || request->command.kind == COMMAND_RAISE)
            dispatch_note_failed_turn(engine, &request->command.target.address);
    }
}

static void refuse_as_busy(Request *request, const char *why)
{
    fail(&request->verdict.error, PAWL_ERROR_BUSY, "%s", why);
}

static int compare_priorities(gconstpointer left, gconstpointer right, gpointer record)
{
    const Step *a = record_step(record, *(const int64_t *)left);
    const Step *b = record_step(record, *(const int64_t *)right);
    return COMPARE(b == NULL ? 0 : task_priority(b), a == NULL ? 0 : task_priority(a));
}

static bool has_priorities(const Record *record, const GArray *steps)
{
    FOR_EACH_IN (int64_t, number, steps) {
        const Step *task = record_step(record, *number);
        if (task != NULL && task_priority(task) != 0)
            return true;
    }
    return false;
}

static void act_on_effects(Engine *engine, Slot *slot, const Request *request, const Effects *effects)
{
    if (effects->finished || effects->answered) {
        slot->news |= NEWS_FINISHED;
        watches_answer(engine, slot);
    }
    if (effects->finished)
        damages_note_end(engine->damages, slot->record);
    for (guint i = 0; i < effects->aborts->len; i++)
        leases_abort(engine, slot, &g_array_index(effects->aborts, Abort, i));
    if (effects->attempted != NULL)
        gates_note_attempt(engine, slot->record->space, effects->attempted, effects->failure);
    if (effects->successor != 0)
        outbox_start_successor(engine, slot->record, effects->successor);
    if (effects->queued->len > 1 && has_priorities(slot->record, effects->queued))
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
        bool is_live = request->command.kind == COMMAND_DECIDE && request->verdict.ordinal == slot->record->run.ordinal;
        slot->decider = is_live ? request->worker : 0;
        slot->news |= NEWS_DECIDED;
        return;
    }
    /* The agent drops its live function, and with it the activation. */
    if (slot->decider == request->worker)
        slot->decider = 0;
    dispatch_note_refused_turn(engine, slot->record);
}

/* Returns whether the request now waits for its run's end. */
static bool show_run(Engine *engine, Request *request, const Slot *slot)
{
    const Record *record = slot->record;
    if (request->verdict.error != NULL || request->inspect == NULL)
        return false;
    InstanceId id = {slot->address, request->verdict.ordinal};
    bool is_about_run = request->command.space != NULL || request->command.target.ordinal != 0;
    if (id.ordinal != 0 && is_about_run && !record_has_run(record, id.ordinal)) {
        fail(&request->verdict.error, PAWL_ERROR_NOT_FOUND, "the instance %s has finished and been removed",
             id_format(&id).text);
    } else if (id.ordinal != 0 && id.ordinal < record->run.ordinal) {
        request->needs_archive = true;
    } else if (!watches_must_wait(request, record)) {
        request->inspect(request, record);
    } else if (engine->is_stopping) {
        refuse_as_busy(request, "the server is stopping");
    } else {
        watches_park(engine, slot, request);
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

static void measure_lateness(Engine *engine, const Record *record, int64_t now)
{
    const Step *first = tree_first_value(record->timers);
    if (first != NULL && step_due(first) <= now)
        histogram_add(&engine->meters.lateness, (double)(now - step_due(first)) / SECOND, 1);
}

static bool is_stranger(const Request *request, const Record *record)
{
    return request->command.space != NULL && record->space != NULL &&
           !text_equal(request->command.space, record->space);
}

/* It fares just as if there were no such record, and none of its callbacks sees that. */
static void refuse_stranger(Request *request)
{
    g_autoptr(Record) none = record_new(&request->command.target.address);
    if (request->vet == NULL || request->vet(request, none, &request->verdict.error))
        core_refuse_absent(&request->command, &request->verdict.error);
}

static void step(Engine *engine, Slot *slot, Request *request)
{
    if (request->admit != NULL && !request->admit(request)) {
        refuse_as_busy(request, "the request cannot be taken now");
        requests_attach(engine, slot, request);
        return;
    }
    if (is_stranger(request, slot->record)) {
        refuse_stranger(request);
        requests_attach(engine, slot, request);
        return;
    }
    if (request->vet != NULL && !request->vet(request, slot->record, &request->verdict.error)) {
        requests_attach(engine, slot, request);
        return;
    }
    g_assert(engine->depth < G_N_ELEMENTS(engine->effects));
    Effects *effects = &engine->effects[engine->depth++];
    Surroundings surroundings = {
        .now = engine_now(engine), .event_hold = engine->host.event_hold, .receipt_life = engine->host.receipt_life};
    bool is_new = slot->record->space == NULL;
    const Text *space = is_new ? request->command.space : slot->record->space;
    Knowledge knowledge = {engine_catalog(engine, space), engine->code_workflows, engine->retiring};
    surroundings.knowledge = &knowledge;
    surroundings.policies = catalog_policies(knowledge.catalog);
    surroundings.sequence = surroundings.now == engine->arrival_time ? engine->arrivals : 0;
    surroundings.may_be_reused = slot->record->run.ordinal == 0 && engine_may_remove(engine, space);
    int64_t kind = is_new ? request->command.record_kind : slot->record->kind;
    surroundings.decider = kind == RECORD_CATALOG    ? &CATALOG_DECIDER
                           : kind == RECORD_SCHEDULE ? &SCHEDULE_DECIDER
                                                     : &FLOW_DECIDER;
    surroundings.is_workflow_paused = is_workflow_paused(engine, slot->record, &request->command);
    engine->host.random(engine->host.context, surroundings.random, sizeof surroundings.random);
    if (request->command.kind == COMMAND_WAKE)
        measure_lateness(engine, slot->record, surroundings.now);
    int64_t last_message = slot->record->last_message;
    int64_t edition = slot->record->kind == RECORD_CATALOG ? record_edition(slot->record) : 0;
    request->verdict = core_step(slot->record, &request->command, &surroundings, effects);
    if (effects->has_arrival) {
        engine->arrival_time = surroundings.now;
        engine->arrivals = MIN(surroundings.sequence + 1, (1 << SEQUENCE_BITS) - 1);
    }
    /* A migration may have taken it into a workflow's pause, or out of one. */
    if (slot->record->run.process_key != NULL) {
        surroundings.is_workflow_paused = is_workflow_paused(engine, slot->record, &request->command);
        core_step(slot->record, &(Command){.kind = COMMAND_READ}, &surroundings, effects);
    }
    /* Even a repeat, since the node that took the first may have told nobody. A timer can change a catalog too. */
    request->needs_spreading =
        record_is_common(slot->record) && !catalog_change_is_old_news(&request->command) &&
        (request->command.record_kind == slot->record->kind || record_edition(slot->record) != edition);
    if (request->errand != NULL && slot->record->last_message > last_message)
        errands_follow(engine, request->errand, slot->record, last_message);
    if (request->command.kind == COMMAND_DECIDE || request->command.kind == COMMAND_RAISE)
        note_decider(engine, slot, request);
    slot->is_kept |= request->keeps_record || request->worker != 0;
    if (request->command.kind == COMMAND_CLAIM && engine->depth == 1)
        slot->served_at = surroundings.now;
    if (show_run(engine, request, slot))
        slot_line_up(engine, slot);
    else
        requests_attach(engine, slot, request);
    act_on_effects(engine, slot, request, effects);
    effects_reset(effects);
    engine->depth--;
}

void requests_step_waiting(Engine *engine, Slot *slot)
{
    slot->is_stepping = true;
    for (Request *request; (request = queue_take(&slot->unstepped)) != NULL;)
        step(engine, slot, request);
    slot->is_stepping = false;
    slot_rest(engine, slot);
}

void engine_submit(Engine *engine, Request *request)
{
    request->link = (GList){.data = request};
    request->verdict = (Verdict){0};
    Slot *slot = cache_use(&engine->cache, &request->command.target.address);
    if (slot->is_stepping) {
        step(engine, slot, request);
        return;
    }
    if (request->watches && watches_park_on_copy(engine, slot, request)) {
        cache_rest(&engine->cache, slot);
        return;
    }
    /* What arrives together with a step shares its write, even if the record must then be given up. */
    bool is_open = slot->unstepped.length == 0 && (!slot->is_recalled || (slot->is_dirty && !slot->is_writing));
    g_queue_push_tail_link(&slot->unstepped, &request->link);
    if (slot->state == SLOT_HELD && is_open)
        requests_step_waiting(engine, slot);
    else if (slot->state == SLOT_LACKING)
        slot_acquire(engine, slot, request->is_unused);
}

static void read_archive(Job *job, Store *store)
{
    ArchiveRead *read = (ArchiveRead *)job;
    InstanceId id = {read->request->command.target.address, read->request->verdict.ordinal};
    read->record = query_archived_run(store, &id, true, &job->error);
    if (read->record != NULL && read->record->run.has_continued && read->request->command.follows) {
        g_autoptr(Record) continued = read->record;
        read->record = query_last_continuation(store, continued, &job->error);
    }
}

static void finish_archive_read(Job *job)
{
    ArchiveRead *read = (ArchiveRead *)job;
    Request *request = read->request;
    request->verdict.error = job->error;
    if (read->record != NULL) {
        request->verdict.ordinal = (uint32_t)read->record->run.ordinal;
        request->inspect(request, read->record);
    }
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
        if (request->needs_spreading && request->verdict.error == NULL && knowledge_is_shared(engine)) {
            knowledge_spread_request(engine, request);
            continue;
        }
        meters_note_answer(&engine->meters, request);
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
