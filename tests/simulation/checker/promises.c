#include "promises.h"

#include "../world/world.h"

#define NAME(account) address_name(&(account)->address)

typedef struct {
    Address address;
    Text *value;
} Accepted;

static GHashTable *handed_out;       /* A set of "ID.STEP.ATTEMPT". */
static GHashTable *idempotency_keys; /* By what a task is to do. */
static GPtrArray *accepted_events;

void promises_begin(void)
{
    handed_out = kept(text_table_new(NULL), (GDestroyNotify)g_hash_table_unref);
    idempotency_keys = kept(text_table_new((GDestroyNotify)text_unref), (GDestroyNotify)g_hash_table_unref);
    accepted_events = kept(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

static const Account *account_named(const Text *id)
{
    InstanceId parsed = {0};
    id_parse(id->data, id->size, &parsed);
    return truth_account(&parsed.address);
}

static bool has_outcome(const Account *account, int64_t step)
{
    FOR_EACH_OF_HISTORY (entry, account) {
        if (entry->step == step && entry_outcome(entry) != OUTCOME_NONE)
            return true;
    }
    return false;
}

static bool has_attempt(const Account *account, EntryType type, int64_t step, int64_t attempt, const Text *worker)
{
    if (account == NULL)
        return false;
    FOR_EACH_OF_HISTORY (entry, account) {
        if (entry->type == type && entry->step == step && entry->attempt == attempt &&
            (worker == NULL || text_equal(entry->agent, worker)))
            return true;
    }
    return false;
}

static bool is_arrival(const Entry *entry)
{
    return entry->type == ENTRY_EVENT_RECEIVED || entry->type == ENTRY_EVENT_HELD;
}

/* A workflow's events come in the order of its steps, and only once it has recorded them. */
static void check_sent_event(const Account *account, const Entry *arrival)
{
    const Account *sender = account_named(account->record->run.parent);
    const Entry *sent = account_find(sender, ENTRY_EVENT_SENT, 1 + arrival->event);
    REQUIRE(sent != NULL && text_equal(sent->value, arrival->value),
            "event %" PRId64 " of %s is not what its sender has stored", arrival->event, NAME(account));
}

void check_entry(const Account *account, const Entry *entry)
{
    if (entry_outcome(entry) != OUTCOME_NONE || entry->type == ENTRY_TASK_STARTED)
        REQUIRE(!has_outcome(account, entry->step), "step %" PRId64 " of %s runs again after its result was recorded",
                entry->step, NAME(account));
    if (entry->type == ENTRY_STARTED && entry->instance != NULL)
        REQUIRE(account_find(account_named(entry->instance), ENTRY_CHILD_REQUESTED, entry->number) != NULL,
                "%s has started before its parent's request was stored", NAME(account));
    if (entry->type == ENTRY_CHILD_COMPLETED) {
        const Account *child = account_named(entry->instance);
        REQUIRE(child != NULL && child->record->run.end == STATE_COMPLETED &&
                    text_equal(child->record->run.result, entry->value),
                "%s has a result that its child has not stored", NAME(account));
    }
    if (is_arrival(entry) && account->record->run.parent != NULL)
        check_sent_event(account, entry);
    if (entry->type == ENTRY_TIMER_FIRED)
        REQUIRE(entry->time >= account_find(account, ENTRY_WAIT_STARTED, entry->step)->until,
                "the timer at step %" PRId64 " of %s is early", entry->step, NAME(account));
    world.counts[HAPPENED_FINISH] += entry->type == ENTRY_COMPLETED;
    world.counts[HAPPENED_CANCELLATION] += entry->type == ENTRY_CANCELLED || entry->type == ENTRY_KILLED;
    world.counts[HAPPENED_INCIDENT] += entry->type == ENTRY_INCIDENT_RAISED;
    world.counts[HAPPENED_UNDELIVERABLE] += entry->type == ENTRY_EVENT_UNDELIVERABLE;
}

static int count_limited(const Record *record)
{
    int running = 0;
    FOR_EACH_NODE (node, record->steps) {
        const Step *step = g_tree_node_value(node);
        running += step->phase == PHASE_RUNNING && text_is(step->name, LIMITED_TASK);
    }
    return running;
}

void check_record(const Account *account)
{
    REQUIRE(account->record->kind > RECORD_TASK || account->record->run.ordinal <= 1, "%s has been started twice",
            NAME(account));
    if (count_limited(account->record) == 0)
        return;
    int running = 0;
    FOR_EACH_NODE (node, truth_accounts())
        running += count_limited(((const Account *)g_tree_node_value(node))->record);
    REQUIRE(running <= LIMIT, "%d tasks run under a limit of %d", running, LIMIT);
}

void check_receipt(const Address *address, const Text *id)
{
    const Record *record = truth_record(address);
    REQUIRE(record != NULL && tree_find(record->receipts, &(int64_t){digest(id->data, id->size)}) != NULL,
            "%s is acknowledged, and %s has no receipt for it in the store", id->data, address_name(address));
}

static bool is_stored(const Command *command, const Account *account)
{
    const Run *run = &account->record->run;
    switch (command->kind) {
    case COMMAND_START:
        return text_equal(run->input, command->input) || run->definition != NULL;
    case COMMAND_DECIDE:
        return run->position > command->decision.position;
    case COMMAND_COMPLETE:
        return has_attempt(account, ENTRY_TASK_COMPLETED, command->step, command->attempt, NULL);
    case COMMAND_FAIL:
        return has_attempt(account, ENTRY_TASK_FAILED, command->step, command->attempt, NULL);
    case COMMAND_CANCEL:
        return account_find(account, ENTRY_CANCEL_REQUESTED, 0) != NULL;
    case COMMAND_KILL:
        return run->end == STATE_KILLED;
    default:
        return true;
    }
}

void check_reply(const Request *request)
{
    const Command *command = &request->command;
    const Address *address = &command->target.address;
    if (request->verdict.error != NULL) {
        TRACE("a command for %s is refused: %s", address_name(address), request->verdict.error->message);
        return;
    }
    const Account *account = truth_account(address);
    REQUIRE(account != NULL && is_stored(command, account), "a command for %s is acknowledged, and is not stored",
            address_name(address));
    if (command->id != NULL)
        check_receipt(address, command->id);
    if (command->kind == COMMAND_SEND) {
        check_event(address, command->value);
        g_ptr_array_add(accepted_events, KEPT(Accepted, *address, kept_text(command->value->data)));
    }
}

void check_assignment(const Assignment *assignment, const Text *worker)
{
    const AttemptId *attempt = &assignment->attempt;
    Text *name = text_printf("%s.%" PRId64 ".%" PRId64, id_format(&attempt->id).text, attempt->step, attempt->attempt);
    TRACE("the attempt %s goes to %s", name->data, worker->data);
    REQUIRE(
        has_attempt(truth_account(&attempt->id.address), ENTRY_TASK_STARTED, attempt->step, attempt->attempt, worker),
        "the attempt %s is handed out, and its claim is not stored", name->data);
    REQUIRE(g_hash_table_add(handed_out, name), "the attempt %s is handed out twice", name->data);
}

void check_turn(const InstanceId *id, int64_t position, const Outcome *outcomes, size_t count)
{
    const Account *account = truth_account(&id->address);
    bool is_sound = account != NULL && account->record->run.ordinal > 0 && account->record->run.position >= position;
    for (size_t i = 0; i < count && is_sound; i++)
        is_sound = has_outcome(account, outcomes[i].step);
    REQUIRE(is_sound, "a turn of %s is offered, and what it rests on is not stored", id_format(id).text);
}

void check_execution(const AttemptId *attempt, const Text *name, const Text *input)
{
    /* A model's task has its process's variables for an input, and those change. */
    Text *work = input->data[0] == '{' ? text_printf("%s %" PRId64, name->data, number_in(input))
                                       : text_printf("%s %s", name->data, input->data);
    Text *key = text_printf("%s.%" PRId64, id_format(&attempt->id).text, attempt->step);
    const Text *earlier = g_hash_table_lookup(idempotency_keys, work);
    world.counts[earlier == NULL ? HAPPENED_TASK : HAPPENED_RERUN]++;
    REQUIRE(earlier == NULL || text_equal(earlier, key), "the task %s runs under the keys %s and %s", work->data,
            earlier->data, key->data);
    REQUIRE(earlier == NULL || !text_is(name, ONCE_TASK), "the at-most-once task %s runs twice", key->data);
    g_hash_table_insert(idempotency_keys, work, key);
}

static int count_undeliverable(const Address *address, const Text *value)
{
    int count = 0;
    const Row *row = g_tree_lookup(truth_image()->rows, address);
    FOR_EACH_IN (Chunk, chunk, row->chunks) {
        if (chunk->name.kind != CHUNK_UNDELIVERABLE)
            continue;
        g_auto(Entry) lost;
        query_undeliverable(&truth_image()->store, &(HintKey){0, *address, chunk->name.number}, &lost, NULL);
        query_fill_if_stub(&truth_image()->store, address, lost.value, NULL);
        count += text_equal(lost.value, value);
    }
    return count;
}

void check_event(const Address *address, const Text *value)
{
    const Account *account = truth_account(address);
    REQUIRE(account != NULL, "the event %.20s has vanished with its receiver", value->data);
    int places = count_undeliverable(address, value);
    FOR_EACH_NODE (node, account->record->inbox.events)
        places += text_equal(((const Event *)g_tree_node_value(node))->value, value);
    FOR_EACH_OF_HISTORY (entry, account)
        places += entry->type == ENTRY_EVENT_MATCHED && text_equal(entry->value, value) &&
                  account_find(account, ENTRY_DELIVERED, entry->step) != NULL;
    REQUIRE(places == 1, "the event %.20s for %s %s", value->data, NAME(account),
            places == 0 ? "has vanished" : "is there twice");
}

void check_accepted_events(void)
{
    for (guint i = 0; i < accepted_events->len; i++) {
        const Accepted *event = accepted_events->pdata[i];
        check_event(&event->address, event->value);
    }
}

Sighting sighting_begin(const Address *address)
{
    return (Sighting){.least_revision = image_revision(truth_image(), address)};
}

void sighting_note(Sighting *sighting, const Record *record)
{
    *sighting = (Sighting){sighting->least_revision, record->write.revision, record->run.position, record->last_event,
                           record->run.end};
}

void check_sighting(const Address *address, const Sighting *sighting, bool must_have_ended)
{
    const Record *record = truth_record(address);
    REQUIRE(sighting->revision >= sighting->least_revision, "a read of %s shows revision %u, after %u was stored",
            address_name(address), (uint32_t)sighting->revision, (uint32_t)sighting->least_revision);
    REQUIRE(sighting->position <= record->run.position && sighting->last_event <= record->last_event &&
                (sighting->end == 0 || sighting->end == record->run.end),
            "a read of %s shows what is not stored", address_name(address));
    REQUIRE(sighting->end != 0 || !must_have_ended, "%s gives a result, and has not ended", address_name(address));
}
