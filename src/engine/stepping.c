/* Steps requests in rounds. A round has one request each of many records. The engine's thread prepares each step and
 * acts on its effects, in order. In between, the crew runs the core for all of them at once. */
#include "bpmn/catalog/changes.h"
#include "bpmn/catalog/decider.h"
#include "bpmn/flow/decider.h"
#include "core/body.h"
#include "core/hints.h"
#include "core/removal.h"
#include "core/schedule/schedule.h"
#include "engine/crew.h"
#include "engine/damage/damage.h"
#include "engine/gates/keepers.h"
#include "engine/internal.h"
#include "engine/models/catalogs.h"

#define ROUND_MAX 128
/* A step may lead to a claim, or to a successor's start, which is one more step inside it. */
#define DEPTH_MAX 2

typedef struct {
    Slot *slot;
    Request *request;
    Knowledge knowledge;
    Surroundings surroundings;
    Effects effects;
    /* As they were before. */
    int64_t last_message;
    int64_t edition;
} Stride;

struct Stepper {
    Crew *crew;
    GQueue due;           /* Slots whose first request waits for a round. */
    Slot *current;        /* The one whose effects are being acted on. */
    int64_t arrival_time; /* The latest millisecond in which something arrived, and how many did. */
    int64_t arrivals;
    size_t depth;
    Stride singles[DEPTH_MAX];
    Stride round[ROUND_MAX];
};

void stepping_init(Engine *engine)
{
    Stepper *stepper = engine->stepper = g_new0(Stepper, 1);
    stepper->crew = crew_new(engine->host.threads);
    for (size_t i = 0; i < DEPTH_MAX; i++)
        effects_init(&stepper->singles[i].effects);
    for (size_t i = 0; i < ROUND_MAX; i++)
        effects_init(&stepper->round[i].effects);
}

void stepping_clear(Engine *engine)
{
    Stepper *stepper = engine->stepper;
    for (size_t i = 0; i < DEPTH_MAX; i++)
        effects_clear(&stepper->singles[i].effects);
    for (size_t i = 0; i < ROUND_MAX; i++)
        effects_clear(&stepper->round[i].effects);
    crew_free(stepper->crew);
    g_free(stepper);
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

static bool is_admitted(Request *request, const Record *record)
{
    if (request->admit != NULL && !request->admit(request))
        refuse_as_busy(request, "the request cannot be taken now");
    else if (is_stranger(request, record))
        refuse_stranger(request);
    else
        return request->vet == NULL || request->vet(request, record, &request->verdict.error);
    return false;
}

static RecordKind kind_after(const Record *record, const Command *command)
{
    return record->space == NULL ? command->record_kind : (RecordKind)record->kind;
}

/* Returns false if the request is refused. `ahead` steps have been prepared before it, and not yet concluded. */
static bool prepare(Engine *engine, Stride *stride, Slot *slot, Request *request, size_t ahead)
{
    const Record *record = slot->record;
    if (!is_admitted(request, record)) {
        requests_attach(engine, slot, request);
        return false;
    }
    const Stepper *stepper = engine->stepper;
    const Text *space = record->space == NULL ? request->command.space : record->space;
    RecordKind kind = kind_after(record, &request->command);
    int64_t now = engine_now(engine);
    stride->slot = slot;
    stride->request = request;
    stride->knowledge = (Knowledge){engine_catalog(engine, space), engine->code_workflows, engine->retiring};
    stride->surroundings = (Surroundings){
        .decider = kind == RECORD_CATALOG    ? &CATALOG_DECIDER
                   : kind == RECORD_SCHEDULE ? &SCHEDULE_DECIDER
                                             : &FLOW_DECIDER,
        .knowledge = &stride->knowledge,
        .policies = catalog_policies(stride->knowledge.catalog),
        .now = now,
        .sequence =
            MIN((now == stepper->arrival_time ? stepper->arrivals : 0) + (int64_t)ahead, (1 << SEQUENCE_BITS) - 1),
        .event_hold = engine->host.event_hold,
        .receipt_life = engine->host.receipt_life,
        .is_workflow_paused = is_workflow_paused(engine, record, &request->command),
        .may_be_reused = record->run.ordinal == 0 && engine_may_remove(engine, space),
    };
    engine->host.random(engine->host.context, stride->surroundings.random, sizeof stride->surroundings.random);
    if (request->command.kind == COMMAND_WAKE)
        measure_lateness(engine, record, now);
    stride->last_message = record->last_message;
    stride->edition = record->kind == RECORD_CATALOG ? record_edition(record) : 0;
    return true;
}

/* On any thread. */
static void run_core(void *strides, size_t index)
{
    Stride *stride = (Stride *)strides + index;
    stride->request->verdict =
        core_step(stride->slot->record, &stride->request->command, &stride->surroundings, &stride->effects);
}

static void note_arrival(Stepper *stepper, const Surroundings *surroundings)
{
    int64_t before = surroundings->now == stepper->arrival_time ? stepper->arrivals : 0;
    stepper->arrival_time = surroundings->now;
    stepper->arrivals = MAX(before, surroundings->sequence + 1);
}

static void conclude(Engine *engine, Stride *stride)
{
    Stepper *stepper = engine->stepper;
    Slot *slot = stride->slot;
    Request *request = stride->request;
    Slot *outer = stepper->current;
    stepper->current = slot;
    if (stride->effects.has_arrival)
        note_arrival(stepper, &stride->surroundings);
    /* A migration may have taken it into a workflow's pause, or out of one. */
    if (slot->record->run.process_key != NULL) {
        stride->surroundings.is_workflow_paused = is_workflow_paused(engine, slot->record, &request->command);
        core_step(slot->record, &(Command){.kind = COMMAND_READ}, &stride->surroundings, &stride->effects);
    }
    /* Even a repeat, since the node that took the first may have told nobody. A timer can change a catalog too. */
    request->needs_spreading =
        record_is_common(slot->record) && !catalog_change_is_old_news(&request->command) &&
        (request->command.record_kind == slot->record->kind || record_edition(slot->record) != stride->edition);
    if (request->errand != NULL && slot->record->last_message > stride->last_message)
        errands_follow(engine, request->errand, slot->record, stride->last_message);
    if (request->command.kind == COMMAND_DECIDE || request->command.kind == COMMAND_RAISE)
        note_decider(engine, slot, request);
    slot->is_kept |= request->keeps_record || request->worker != 0;
    if (request->command.kind == COMMAND_CLAIM && outer != slot)
        slot->served_at = stride->surroundings.now;
    if (show_run(engine, request, slot))
        slot_line_up(engine, slot);
    else
        requests_attach(engine, slot, request);
    act_on_effects(engine, slot, request, &stride->effects);
    effects_reset(&stride->effects);
    stepper->current = outer;
}

static void step_alone(Engine *engine, Slot *slot, Request *request)
{
    Stepper *stepper = engine->stepper;
    g_assert(stepper->depth < DEPTH_MAX);
    Stride *stride = &stepper->singles[stepper->depth++];
    if (prepare(engine, stride, slot, request, 0)) {
        run_core(stride, 0);
        conclude(engine, stride);
    }
    stepper->depth--;
}

bool stepping_take_nested(Engine *engine, Slot *slot, Request *request)
{
    bool is_nested = slot == engine->stepper->current;
    if (is_nested)
        step_alone(engine, slot, request);
    return is_nested;
}

/* A read or a claim is little work, and each must see what the one before has promised to its worker. Records other
 * than instances are few, and share things with the engine. */
static bool belongs_in_round(const Slot *slot, const Request *request)
{
    RecordKind kind = kind_after(slot->record, &request->command);
    return request->command.kind != COMMAND_READ && request->command.kind != COMMAND_CLAIM &&
           (kind == RECORD_WORKFLOW || kind == RECORD_TASK);
}

void stepping_begin(Engine *engine, Slot *slot)
{
    if (slot->is_stepping)
        return;
    slot->is_stepping = true;
    while (slot->unstepped.length > 0 && !belongs_in_round(slot, slot->unstepped.head->data))
        step_alone(engine, slot, queue_take(&slot->unstepped));
    if (slot->unstepped.length > 0) {
        slot->round_link.data = slot;
        g_queue_push_tail_link(&engine->stepper->due, &slot->round_link);
    } else {
        slot->is_stepping = false;
        slot_rest(engine, slot);
    }
}

void stepping_withdraw(Engine *engine, Slot *slot)
{
    if (slot->round_link.data != NULL)
        g_queue_unlink(&engine->stepper->due, &slot->round_link);
    slot->round_link.data = NULL;
    slot->is_stepping = false;
}

static void go_on(Engine *engine, Slot *slot)
{
    slot->is_stepping = false;
    stepping_begin(engine, slot);
}

static void run_round(Engine *engine)
{
    Stepper *stepper = engine->stepper;
    size_t count = 0;
    for (Slot *slot; count < ROUND_MAX && (slot = queue_take(&stepper->due)) != NULL;) {
        slot->round_link.data = NULL;
        if (prepare(engine, &stepper->round[count], slot, queue_take(&slot->unstepped), count))
            count++;
        else
            go_on(engine, slot);
    }
    crew_run(stepper->crew, run_core, stepper->round, count);
    for (size_t i = 0; i < count; i++) {
        conclude(engine, &stepper->round[i]);
        go_on(engine, stepper->round[i].slot);
    }
}

bool stepping_is_due(const Engine *engine)
{
    return engine->stepper->due.length > 0;
}

bool stepping_work(Engine *engine)
{
    bool has_any = stepping_is_due(engine);
    while (stepping_is_due(engine))
        run_round(engine);
    return has_any;
}
