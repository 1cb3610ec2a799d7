#include "core/body.h"
#include "core/hints.h"
#include "core/removal.h"
#include "core/rules.h"
#include "core/tallies.h"

static void abort_clear(void *abort)
{
    text_unref(((Abort *)abort)->agent);
}

void effects_init(Effects *effects)
{
    *effects = (Effects){
        .queued = g_array_new(FALSE, FALSE, sizeof(int64_t)),
        .aborts = g_array_new(FALSE, FALSE, sizeof(Abort)),
    };
    g_array_set_clear_func(effects->aborts, abort_clear);
}

void effects_reset(Effects *effects)
{
    if (effects->queued->len > 0)
        g_array_set_size(effects->queued, 0);
    if (effects->aborts->len > 0)
        g_array_set_size(effects->aborts, 0);
    effects->finished = effects->answered = false;
    effects->successor = 0;
    effects->has_arrival = false;
    effects->attempted = NULL;
    g_clear_pointer(&effects->failure, text_unref);
}

void effects_clear(Effects *effects)
{
    g_array_unref(effects->queued);
    g_array_unref(effects->aborts);
    text_unref(effects->failure);
}

const char *send_status_name(SendStatus status)
{
    static const char *const NAMES[] = {"accepted", "started", "held", "undeliverable"};
    return NAMES[status];
}

void emit(Stepping *stepping, Entry *entry)
{
    /* A delivery always follows its turn's entry, which has the time. */
    if (entry->type != ENTRY_DELIVERED)
        entry->time = stepping->now;
    if (entry->type == ENTRY_STARTED || entry->type == ENTRY_TASK_SCHEDULED) {
        entry->sequence = stepping->surroundings->sequence;
        stepping->effects->has_arrival = true;
    }
    tally_entry(stepping->record, entry);
    record_append(stepping->record, entry);
    const Step *step = entry->step > 0 ? record_step(stepping->record, entry->step) : NULL;
    if (step != NULL && step->phase == PHASE_QUEUED)
        g_array_append_val(stepping->effects->queued, step->number);
}

static void do_what_is_due(Stepping *stepping)
{
    if (stepping->record->run.start_at <= stepping->now)
        begin_delayed_run(stepping);
    for (const Step *step; (step = tree_first_value(stepping->record->timers)) && step_due(step) <= stepping->now;) {
        if (step->kind == STEP_WAIT && step->phase == PHASE_WAITING)
            EMIT(stepping, ENTRY_TIMER_FIRED, .step = step->number);
        else
            task_fall_due(stepping, step);
    }
    expire_held_events(stepping);
}

static bool apply_rule(Stepping *stepping)
{
    switch (stepping->command->kind) {
    case COMMAND_READ:
        return true;
    case COMMAND_WAKE:
        do_what_is_due(stepping);
        stepping->record->has_expired |=
            stepping->record->expires_at != 0 && stepping->record->expires_at <= stepping->now;
        return true;
    /* A deadline that passed while the server was down comes before whatever arrives now. */
    case COMMAND_START:
        do_what_is_due(stepping);
        return rule_start(stepping);
    case COMMAND_SEND:
        do_what_is_due(stepping);
        return rule_send(stepping);
    case COMMAND_PAUSE:
    case COMMAND_RESUME:
    case COMMAND_KILL:
    case COMMAND_CANCEL:
        return rule_control(stepping);
    case COMMAND_RETRY:
        return rule_retry(stepping);
    case COMMAND_SKIP:
        return rule_skip(stepping);
    case COMMAND_DEADLINE:
        if (!rule_deadline(stepping))
            return false;
        do_what_is_due(stepping);
        return true;
    case COMMAND_RESTART:
        return rule_restart(stepping);
    case COMMAND_PROGRESS:
        EMIT(stepping, ENTRY_PROGRESSED, .number = stepping->command->step, .detail = stepping->command->value);
        return true;
    case COMMAND_MARK:
        rule_mark(stepping);
        return true;
    case COMMAND_ERASE:
        return rule_erase(stepping);
    case COMMAND_NOTE:
        if (!text_equal(stepping->command->value, stepping->record->run.input)) {
            create_record(stepping);
            EMIT(stepping, ENTRY_NOTED, .value = stepping->command->value, .number = stepping->command->step);
        }
        stepping->record->has_expired = stepping->command->value == NULL && stepping->record->write.revision != 0;
        return true;
    case COMMAND_SWITCH:
        return rule_switch(stepping);
    case COMMAND_DECIDE:
        return rule_decide(stepping);
    case COMMAND_RAISE:
        return rule_raise(stepping);
    case COMMAND_CLAIM:
        return rule_claim(stepping);
    case COMMAND_ADMIT:
        return rule_admit(stepping);
    case COMMAND_JUDGE:
        return rule_judge(stepping);
    case COMMAND_REVIEW:
        return rule_review(stepping);
    case COMMAND_BEGIN:
        if (!check_open(stepping))
            return false;
        begin_delayed_run(stepping);
        return true;
    case COMMAND_RETURN:
        return rule_return(stepping);
    case COMMAND_ACT:
        return stepping->surroundings->decider->act(stepping);
    case COMMAND_SETTLE:
        return rule_settle(stepping);
    default:
        return rule_report(stepping);
    }
}

/* A name leads to the newest run that is left, for a user who does not start one. */
static uint32_t target_ordinal(const Record *record, const Command *command)
{
    if (command->target.ordinal != 0)
        return follow_continuations(record, command);
    return (uint32_t)(command->space == NULL ? record->run.ordinal : record_run_before(record, INT64_MAX));
}

bool core_refuse_absent(const Command *command, GError **error)
{
    const char *space = command->space == NULL ? "" : command->space->data;
    if (command->target.ordinal == 0 && command->key != NULL)
        return fail(error, PAWL_ERROR_NOT_FOUND, "%s has no instance with the key \"%s\" in the namespace %s",
                    command->workflow->data, command->key->data, space);
    return fail(error, PAWL_ERROR_NOT_FOUND, "there is no instance %s in the namespace %s",
                id_format(&command->target).text, space);
}

static bool find_target(Stepping *stepping)
{
    const Record *record = stepping->record;
    const Command *command = stepping->command;
    bool is_by_name = command->target.ordinal == 0;
    bool may_create =
        is_by_name && (command->kind == COMMAND_START || command->kind == COMMAND_SEND ||
                       command->kind == COMMAND_SWITCH || command->kind == COMMAND_MARK ||
                       command->kind == COMMAND_NOTE || (command->kind == COMMAND_ACT && command->starts));
    bool is_internal = command->space == NULL && record->space != NULL &&
                       (record->kind != RECORD_CATALOG || command->kind != COMMAND_KILL);
    if (may_create || is_internal || (record->kind == RECORD_SCHEDULE && command->kind == COMMAND_RETURN))
        return true;
    /* The ids of its jobs give a catalog's own away, but it is no instance that could be paused or killed. */
    bool is_hidden = record->kind == RECORD_CATALOG && command->kind != COMMAND_READ && command->kind != COMMAND_ACT &&
                     command->kind != COMMAND_RETRY;
    bool is_there = record_has_run(record, target_ordinal(record, command)) || record_has_receipt(record, command->id);
    if (text_equal(command->space, record->space) && is_there && !is_hidden)
        return true;
    return core_refuse_absent(command, stepping->error);
}

bool record_has_receipt(const Record *record, const Text *id)
{
    return id != NULL && record->receipts != NULL &&
           tree_find(record->receipts, &(int64_t){digest(id->data, id->size)}) != NULL;
}

static bool apply_once(Stepping *stepping)
{
    const Command *command = stepping->command;
    Verdict *verdict = stepping->verdict;
    if (command->id == NULL)
        return apply_rule(stepping);
    int64_t number = digest(command->id->data, command->id->size);
    const Receipt *receipt = tree_find(stepping->record->receipts, &number);
    if (receipt != NULL) {
        verdict->ordinal = (uint32_t)receipt->ordinal;
        verdict->status = (SendStatus)receipt->status;
        verdict->count = receipt->count;
        return receipt->fingerprint == command->fingerprint ||
               fail(stepping->error, PAWL_ERROR_IDEMPOTENCY, "the Idempotency-Key \"%s\" was used for another request",
                    command->id->data);
    }
    if (!apply_rule(stepping))
        return false;
    EMIT(stepping, ENTRY_RECEIPT, .number = number, .fingerprint = command->fingerprint, .ordinal = verdict->ordinal,
         .status = verdict->status, .count = verdict->count);
    return true;
}

/* Hints are otherwise compared once for each write, so one that goes and comes back in between is not touched. But
 * the engine may have just used a hint up, and then needs to see it come back. */
static bool may_have_used_hint(const Command *command, const Verdict *verdict)
{
    return verdict->error != NULL || command->kind == COMMAND_READ || command->kind == COMMAND_WAKE ||
           command->kind == COMMAND_RAISE || command->kind == COMMAND_RELEASE ||
           (command->kind == COMMAND_CLAIM && command->name != NULL);
}

Verdict core_step(Record *record, const Command *command, const Surroundings *surroundings, Effects *effects)
{
    Verdict verdict = {.count = command->count};
    Stepping stepping = {record, command, surroundings, surroundings->now, effects, &verdict, &verdict.error};
    if (!find_target(&stepping))
        return verdict;
    verdict.ordinal = target_ordinal(record, command);
    bool was_halted = record_is_halted(record);
    follow_workflow_pause(&stepping);
    apply_once(&stepping);
    follow_cancellation(&stepping);
    follow_policies(&stepping, was_halted);
    if (command->kind != COMMAND_READ && record_wants_delivery(record)) {
        /* The decider may set a timer for the very time that has just come. */
        if (command->kind == COMMAND_WAKE)
            record_sync_hints(record);
        surroundings->decider->deliver(&stepping);
        follow_cancellation(&stepping);
        follow_policies(&stepping, record_is_halted(record));
    }
    if (command->kind != COMMAND_READ)
        watch_for_deadlock(&stepping);
    if (may_have_used_hint(command, &verdict))
        record_sync_hints(record);
    return verdict;
}
