/* One task or turn on its way to a worker: from taking the hint, over the commit, to handing it over. */
#include "bpmn/flow/places.h"
#include "core/hints.h"
#include "core/schedule/schedule.h"
#include "engine/models/catalogs.h"
#include "engine/work/worker_internal.h"

typedef struct {
    Request request;
    Worker *worker;
    CreditKind kind;
    Hint hint;
    size_t bytes;
    Assignment assignment; /* Its name is set if there is one. */
    GString *turn;
} Offer;

static bool admit_offer(Request *request)
{
    Offer *offer = (Offer *)request;
    if (worker_is_reachable(offer->worker))
        return true;
    if (offer->hint.group != NULL)
        hint_give_back(offer->worker->engine, &offer->hint, REFUSAL_UNUSED);
    g_clear_pointer(&offer->hint.group, text_unref);
    return false;
}

static void promise(Offer *offer, size_t bytes)
{
    offer->bytes = bytes;
    offer->worker->promised_bytes += bytes;
}

/* A model's task gets the variables as they are now, so that the record holds them once. */
static Text *task_input(const Worker *worker, const Record *record, const Step *task)
{
    if (worker->ops->describe_task != NULL)
        return worker->ops->describe_task(worker->owner, record, task);
    if (task->role == ROLE_NONE)
        return text_ref(task->value);
    return task_plain_input(engine_catalog(worker->engine, record->space), record, task);
}

static void prepare_task(Request *request, const Record *record)
{
    Offer *offer = (Offer *)request;
    const Step *task = record_step(record, offer->hint.key.item);
    if (task == NULL || task->phase != PHASE_RUNNING || !text_equal(task->agent, offer->worker->name))
        return;
    offer->assignment = (Assignment){
        .attempt = {record_id(record), task->number, task->attempt},
        .failures = task->failures,
        .priority = task_priority(task),
        .time = task_order_time(offer->hint.key.order),
        .claimed_at = task->since,
        .name = text_ref(task->name),
        .input = task_input(offer->worker, record, task),
        .trace = text_ref(record->run.trace),
        .schedule = record->kind == RECORD_TASK ? schedule_origin(record->run.attributes) : NULL,
    };
    promise(offer, text_size(offer->assignment.input));
    if (offer->worker->reconciliation != NULL)
        holds_note_claim(offer->worker->reconciliation, &offer->assignment.attempt);
}

static void prepare_turn(Request *request, const Record *record)
{
    Offer *offer = (Offer *)request;
    Worker *worker = offer->worker;
    /* If it differs, the right hint has been offered or will be. */
    if (!hint_equal(&record->hints[HINT_DECISION], &offer->hint)) {
        suspects_forget(worker->engine, &offer->hint.key);
        return;
    }
    const Slot *slot = cache_find(&worker->engine->cache, &offer->hint.key.address);
    offer->turn = worker->ops->describe_turn(worker->owner, record, slot->decider == worker->id);
    promise(offer, offer->turn->len);
}

/* A claim whose commit is unknown may be gone, and then a later one has its number. Its time tells them apart, and
 * so does its holder, since that may be on a node whose clock is behind. */
void worker_give_back(const Worker *worker, const Assignment *assignment)
{
    const AttemptId *attempt = &assignment->attempt;
    engine_insist(worker->engine, (Command){.kind = COMMAND_RELEASE,
                                            .target = attempt->id,
                                            .step = attempt->step,
                                            .attempt = attempt->attempt,
                                            .agent = text_ref(worker->name),
                                            .not_after = assignment->claimed_at});
}

/* The turn of a worker that has closed has gone back already. */
static void give_hint_back(const Offer *offer)
{
    const GError *error = offer->request.verdict.error;
    if (error != NULL && error_is_passing(error))
        hint_give_back_later(offer->worker->engine, &offer->hint);
    else if (offer->turn == NULL && offer->assignment.name == NULL)
        hint_give_back(offer->worker->engine, &offer->hint, REFUSAL_STALE);
}

static void finish_offer(Request *request)
{
    Offer *offer = (Offer *)request;
    Worker *worker = offer->worker;
    bool is_deliverable = request->verdict.error == NULL && !worker->is_closed;
    worker->offers--;
    worker->promised_bytes -= offer->bytes;
    if (is_deliverable && offer->turn != NULL) {
        worker->ops->offer_turn(worker->owner, offer->turn);
    } else if (is_deliverable && offer->assignment.name != NULL) {
        worker->has_tasks = true;
        worker->is_taking = worker->is_taking && worker->ops->settled == NULL;
        worker->ops->assign(worker->owner, &offer->assignment);
    } else {
        worker_add_credit(worker, offer->kind, 1);
        if (offer->assignment.name != NULL && request->command.kind == COMMAND_CLAIM)
            worker_give_back(worker, &offer->assignment);
        if (offer->hint.group != NULL)
            give_hint_back(offer);
        if (worker->is_fetch || worker->look != NULL)
            worker_look_again(worker);
    }
    worker_note_settled(worker);
    worker_unref(worker);
    text_unref(offer->hint.group);
    text_unref(offer->assignment.name);
    text_unref(offer->assignment.input);
    text_unref(offer->assignment.trace);
    text_unref(offer->assignment.schedule);
    if (offer->turn != NULL)
        g_string_free(offer->turn, TRUE);
    request_clear(request);
    g_free(offer);
}

static Offer *offer_new(Worker *worker, CreditKind kind, const Text *group, const HintKey *key)
{
    Offer *offer = g_new(Offer, 1);
    *offer = (Offer){
        .request = {.command.target.address = key->address,
                    .trusts_memory = true,
                    .keeps_record = true,
                    .admit = admit_offer,
                    .inspect = kind == CREDIT_TASKS ? prepare_task : prepare_turn,
                    .done = finish_offer},
        .worker = worker_ref(worker),
        .kind = kind,
        .hint = {text_ref((Text *)group), *key},
    };
    worker->credit[kind]--;
    worker->offers++;
    worker->last_offer = ++worker->engine->last_offer;
    spreading_note_offer(worker);
    return offer;
}

void offer_task(Worker *worker, const Text *group, const HintKey *key, const Terms *terms)
{
    Offer *offer = offer_new(worker, CREDIT_TASKS, group, key);
    Command *claim = &offer->request.command;
    claim->kind = COMMAND_CLAIM;
    claim->step = key->item;
    claim->name = text_ref((Text *)group);
    claim->agent = text_ref(worker->name);
    claim->agent_name = text_ref(worker->label);
    claim->build = text_ref(worker->build);
    claim->duration = terms->lease;
    claim->options = terms->options;
    engine_submit(worker->engine, &offer->request);
}

void offer_turn(Worker *worker, const Text *group, const HintKey *key)
{
    suspects_note_offer(worker, &(Hint){(Text *)group, *key});
    engine_submit(worker->engine, &offer_new(worker, CREDIT_TURNS, group, key)->request);
}

void offer_task_again(Worker *worker, const HintKey *key)
{
    Offer *offer = offer_new(worker, CREDIT_TASKS, NULL, key);
    offer->request.admit = NULL;
    engine_submit(worker->engine, &offer->request);
}
