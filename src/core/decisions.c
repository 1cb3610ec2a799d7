/* A turn of the workflow's code: the outcomes that it used and the commands that it gave, accepted or refused whole. */
#include "core/inbox.h"
#include "core/rules.h"

static bool check_turn(Stepping *stepping)
{
    const Record *record = stepping->record;
    /* Its workflow may have got a gate since it was started. */
    if (targets_open_run(stepping) && record->run.position == 0 && record->run.definition == NULL)
        place_new_run(stepping);
    if (!targets_open_run(stepping) || !record_can_decide(record))
        return fail(stepping->error, PAWL_ERROR_STALE_DECISION, "the instance takes no decision now");
    return stepping->command->decision.position == record->run.position ||
           fail(stepping->error, PAWL_ERROR_STALE_DECISION, "the instance has moved on to position %" PRId64,
                record->run.position);
}

/* Also finds the time that this turn's waits count from. An agent that uses a result of its own knows nothing of a
 * cancellation, which it must see together with that. */
static bool check_deliveries(Stepping *stepping, int64_t *base_time)
{
    const Decision *decision = &stepping->command->decision;
    g_autoptr(GHashTable) seen = decision->delivery_count > 1 ? g_hash_table_new(NULL, NULL) : NULL;
    *base_time = stepping->record->run.base_time;
    for (size_t i = 0; i < decision->delivery_count; i++) {
        const Delivery *delivery = &decision->deliveries[i];
        if (delivery->update != NULL) {
            if (!check_update_is_new(stepping, delivery, seen))
                return false;
            *base_time = MAX(*base_time, stepping->now);
            continue;
        }
        Step *step = record_step(stepping->record, delivery->step);
        if (step == NULL || step->phase != PHASE_DONE ||
            (delivery->attempt != 0 &&
             (delivery->attempt != step->attempt || record_is_winding_down(stepping->record))) ||
            (seen != NULL && !g_hash_table_add(seen, step)))
            return fail(stepping->error, PAWL_ERROR_STALE_DECISION, "step %" PRId64 " has no such outcome to deliver",
                        delivery->step);
        *base_time = MAX(*base_time, step->since);
    }
    return true;
}

static bool is_ending(const Entry *entry)
{
    return entry->type == ENTRY_COMPLETED || entry->type == ENTRY_FAILED || entry->type == ENTRY_CANCELLED ||
           entry->type == ENTRY_CONTINUED;
}

static bool find_deadline(const Instruction *wait, int64_t base_time, int64_t *deadline, GError **error)
{
    *deadline = 0;
    if (wait->moves == NULL)
        return true;
    if (!calendar_resolve((const CalendarMove *)(void *)wait->moves->data, wait->moves->len, wait->zone,
                          wait->since != 0 ? wait->since : base_time, deadline, error))
        return false;
    *deadline = MAX(*deadline, 1);
    return true;
}

static bool check_instructions(Stepping *stepping, int64_t base_time)
{
    const Record *record = stepping->record;
    const Decision *decision = &stepping->command->decision;
    const Text *version = record->run.version;
    if (decision->version != NULL && version != NULL && !text_equal(version, record->workflow) &&
        !text_equal(version, decision->version))
        return fail(stepping->error, PAWL_ERROR_INVALID, "the instance keeps its version, %s", version->data);
    for (size_t i = 0; i < decision->instruction_count; i++) {
        const Instruction *instruction = &decision->instructions[i];
        int64_t step = record->run.last_step + 1 + (int64_t)i;
        int64_t deadline;
        if (is_ending(&instruction->entry) && i + 1 < decision->instruction_count)
            return fail(stepping->error, PAWL_ERROR_INVALID, "step %" PRId64 " ends the workflow but is not last",
                        step);
        if (!find_deadline(instruction, base_time, &deadline, stepping->error)) {
            g_prefix_error(stepping->error, "the wait at step %" PRId64 ": ", step);
            return false;
        }
    }
    return true;
}

void withdraw_step(Stepping *stepping, Entry *entry)
{
    const Step *step = record_step(stepping->record, entry->number);
    int64_t returned = step == NULL ? 0 : step->event;
    if (step != NULL)
        abort_task(stepping, step, "cancelled");
    emit(stepping, entry);
    const Event *event = returned == 0 ? NULL : inbox_event(&stepping->record->inbox, returned);
    if (event != NULL)
        match_event(stepping, event);
}

static void follow(Stepping *stepping, const Instruction *instruction)
{
    Record *record = stepping->record;
    Entry entry = instruction->entry;
    entry.step = record->run.last_step + 1;
    if (entry.type == ENTRY_CONTINUED) {
        continue_run(stepping, &entry);
    } else if (is_ending(&entry)) {
        finish_run(stepping, &entry);
    } else if (entry.type == ENTRY_STEP_CANCELLED) {
        withdraw_step(stepping, &entry);
    } else if (entry.type == ENTRY_UPDATE_COMPLETED || entry.type == ENTRY_UPDATE_FAILED) {
        answer_update(stepping, &entry);
    } else if (entry.type == ENTRY_WAIT_STARTED) {
        find_deadline(instruction, record->run.base_time, &entry.until, NULL);
        emit(stepping, &entry);
        if (!interrupt_new_step(stepping, entry.step))
            match_wait(stepping, record_step(record, entry.step));
    } else {
        emit(stepping, &entry);
        interrupt_new_step(stepping, entry.step);
    }
}

bool rule_decide(Stepping *stepping)
{
    Record *record = stepping->record;
    const Decision *decision = &stepping->command->decision;
    int64_t base_time;
    if (!check_turn(stepping) || !check_deliveries(stepping, &base_time))
        return false;
    meet_agent(stepping);
    if (!check_instructions(stepping, base_time) || !attributes_fit(record, decision->attributes, stepping->error)) {
        g_autoptr(Text) message = text_from((*stepping->error)->message);
        /* The history will lack the update, so a retry would find nothing wrong. Its caller is told instead. */
        if (!decision_accepts_updates(decision))
            raise_incident(stepping, NULL, "WorkflowError", (Incident){.message = message});
        return false;
    }
    Text *version = decision->version != NULL ? decision->version : record->run.version ? NULL : record->workflow;
    if (text_equal(record->run.version, record->workflow) && version != NULL && !text_equal(version, record->workflow))
        EMIT(stepping, ENTRY_VERSION_CHOSEN, .version = version, .incident.message = decision->note);
    int64_t last_message = record->last_message;
    bool listened = record->run.listens;
    bool was_winding_down = record_is_winding_down(record);
    EMIT(stepping, ENTRY_DECIDED, .clock = decision->clock, .status = decision->listens,
         .version = text_equal(version, record->run.version) ? NULL : version);
    for (size_t i = 0; i < decision->delivery_count; i++) {
        const Delivery *delivery = &decision->deliveries[i];
        int64_t step = delivery->update != NULL ? accept_update(stepping, delivery) : delivery->step;
        EMIT(stepping, ENTRY_DELIVERED, .step = step);
    }
    if (was_winding_down && !record_is_winding_down(record))
        interrupt_earlier_steps(stepping);
    set_attributes(stepping, decision->attributes);
    follow_listening(stepping, listened);
    for (size_t i = 0; i < decision->instruction_count; i++)
        follow(stepping, &decision->instructions[i]);
    if (!record_is_open(record) && record->last_message > last_message)
        stepping->effects->successor = outbox_find_successor(record, last_message);
    return true;
}

bool rule_raise(Stepping *stepping)
{
    if (!check_turn(stepping))
        return false;
    meet_agent(stepping);
    raise_incident(stepping, NULL, stepping->command->incident.kind->data, stepping->command->incident);
    return true;
}
