/* Events: each is delivered, held for later, or listed as undeliverable. */
#include "core/inbox.h"
#include "core/rules.h"

#define OFFERS_AT_FIRST 16U
#define OFFER_DOUBLINGS 8

static Entry entry_about(EntryType type, const Event *event)
{
    return (Entry){.type = type, .event = event->number, .name = event->name, .value = event->value};
}

static void offer(Stepping *stepping, const Event *event)
{
    Entry entry = entry_about(ENTRY_EVENT_OFFERED, event);
    entry.step = -event->number;
    if (!event->handled && record_step(stepping->record, entry.step) == NULL)
        emit(stepping, &entry);
}

/* Offers the events up to the number `least`, and some more. A run that continues another may find a long backlog and
 * read little of it, so it is offered only as much as it has shown that it takes. */
static void offer_in_turn(Stepping *stepping, int64_t least)
{
    const Record *record = stepping->record;
    guint room = OFFERS_AT_FIRST << (guint)MIN(record->run.position - 1, OFFER_DOUBLINGS);
    for (const Event *event = tree_value_after(record->inbox.events, &record->run.last_offered);
         event != NULL && (event->number <= least || record->pending.length < room);
         event = tree_value_after(record->inbox.events, &event->number))
        offer(stepping, event);
}

static void match(Stepping *stepping, int64_t wait, const Event *event)
{
    if (stepping->record->run.listens && stepping->record->run.origin != 0)
        offer_in_turn(stepping, event->number);
    Entry entry = entry_about(ENTRY_EVENT_MATCHED, event);
    entry.step = wait;
    emit(stepping, &entry);
}

void match_event(Stepping *stepping, const Event *event)
{
    int64_t wait = inbox_first_listener(&stepping->record->inbox, event->name);
    if (wait != 0)
        match(stepping, wait, event);
}

void match_wait(Stepping *stepping, const Step *wait)
{
    const Event *event = wait->events == NULL ? NULL : inbox_first_for(&stepping->record->inbox, wait);
    if (event != NULL)
        match(stepping, wait->number, event);
}

static void withdraw_offers(Stepping *stepping)
{
    int64_t number = CANCELLATION_STEP;
    for (const Step *step; (step = tree_value_after(stepping->record->steps, &number)) != NULL && step->number < 0;) {
        number = step->number;
        if (step->kind == STEP_EVENT)
            EMIT(stepping, ENTRY_STEP_INTERRUPTED, .step = number);
    }
}

void follow_listening(Stepping *stepping, bool listened)
{
    const Run *run = &stepping->record->run;
    if (run->listens && run->origin != 0) {
        offer_in_turn(stepping, 0);
    } else if (run->listens && !listened) {
        FOR_EACH_NODE (node, stepping->record->inbox.events)
            offer(stepping, g_tree_node_value(node));
    } else if (!run->listens && listened) {
        withdraw_offers(stepping);
    }
}

/* Records each event in the inbox anew, as `type`. */
static void restate_events(Stepping *stepping, EntryType type, int64_t until)
{
    GTree *events = stepping->record->inbox.events;
    for (GTreeNode *node = tree_first(events); node != NULL;) {
        g_auto(Entry) entry = entry_about(type, g_tree_node_value(node));
        schema_retain(&ENTRY_SCHEMA, &entry);
        entry.until = until;
        emit(stepping, &entry);
        node = g_tree_upper_bound(events, &entry.event);
    }
}

void adopt_held_events(Stepping *stepping)
{
    restate_events(stepping, ENTRY_EVENT_RECEIVED, 0);
}

void give_up(Stepping *stepping, EntryType type, Entry lost, const char *reason)
{
    Record *record = stepping->record;
    g_autoptr(Text) message = text_from(reason);
    lost.type = type;
    lost.time = lost.time != 0 ? lost.time : stepping->now;
    lost.event = lost.event != 0 ? lost.event : record->last_event + 1;
    lost.incident.message = message;
    lost.clock = stepping->now; /* The order of its hint. */
    /* Kept in a chunk, so that it costs the record nothing from here on. */
    g_autoptr(GString) packed = g_string_new(NULL);
    entry_pack(&lost, packed, &record->write);
    g_autoptr(Text) bytes = text_new(packed->str, packed->len);
    write_add_chunk(&record->write, (ChunkName){CHUNK_UNDELIVERABLE, lost.event}, bytes);
    EMIT(stepping, type, .event = lost.event, .name = lost.name, .incident.message = message);
}

/* `ordinal` is the run that the event was meant for, or 0. */
static void give_up_own(Stepping *stepping, EntryType type, const Event *event, uint32_t ordinal, const char *reason)
{
    const Record *record = stepping->record;
    g_autoptr(Text) id = ordinal == 0 ? NULL : text_from(id_format(&(InstanceId){record->write.address, ordinal}).text);
    Entry lost = entry_about(type, event);
    lost.time = event->time;
    lost.target = record->workflow;
    lost.key = record->key;
    lost.instance = id;
    give_up(stepping, type, lost, reason);
}

/* It passes over a damaged one with the number 0, which cannot be given up. */
static const Event *oldest_event(const Stepping *stepping)
{
    return tree_value_after(stepping->record->inbox.events, &(int64_t){0});
}

void expire_held_events(Stepping *stepping)
{
    for (const Event *event;
         (event = oldest_event(stepping)) != NULL && event->held_until != 0 && event->held_until <= stepping->now;)
        give_up_own(stepping, ENTRY_EVENT_DISCARDED, event, 0, "no instance with that key started in time");
}

void release_unread_events(Stepping *stepping, bool has_successor)
{
    if (has_successor) {
        restate_events(stepping, ENTRY_EVENT_HELD, stepping->now + MAX(stepping->surroundings->event_hold, HOUR));
        return;
    }
    for (const Event *event; (event = oldest_event(stepping)) != NULL;)
        give_up_own(stepping, ENTRY_EVENT_UNDELIVERABLE, event, (uint32_t)stepping->record->run.ordinal,
                    "the instance ended without reading it");
}

static bool check_room(Stepping *stepping)
{
    const Inbox *inbox = &stepping->record->inbox;
    size_t count = (size_t)tree_size(inbox->events) - inbox->handled;
    size_t bytes = inbox->bytes - inbox->handled_bytes + text_size(stepping->command->value);
    return (count < INBOX_EVENTS_MAX && bytes <= INBOX_BYTES_MAX) ||
           fail(stepping->error, PAWL_ERROR_INBOX_FULL, "%zu events wait unread there, and the limit is %d or %zu MiB",
                count, INBOX_EVENTS_MAX, INBOX_BYTES_MAX / MIB);
}

bool rule_send(Stepping *stepping)
{
    Record *record = stepping->record;
    const Command *command = stepping->command;
    Verdict *verdict = stepping->verdict;
    if (record->kind != RECORD_WORKFLOW)
        return fail(stepping->error, PAWL_ERROR_INVALID, "that instance is a task, and tasks take no events");
    if (command->target.ordinal != 0 && !targets_open_run(stepping)) {
        verdict->status = SEND_UNDELIVERABLE;
        give_up_own(stepping, ENTRY_EVENT_DISCARDED, &(Event){.name = command->name, .value = command->value},
                    verdict->ordinal, "the instance had ended");
        return true;
    }
    if (!check_room(stepping))
        return false;
    create_record(stepping);
    if (command->starts && !record_is_open(record)) {
        start_run(stepping);
        if (*stepping->error != NULL)
            return false;
        verdict->status = SEND_STARTED;
    }
    Entry entry = {.event = record->last_event + 1, .name = command->name, .value = command->value};
    if (!record_is_open(record)) {
        verdict->status = SEND_HELD;
        verdict->ordinal = 0;
        entry.type = ENTRY_EVENT_HELD;
        entry.until = stepping->now + stepping->surroundings->event_hold;
        emit(stepping, &entry);
        return true;
    }
    entry.type = ENTRY_EVENT_RECEIVED;
    emit(stepping, &entry);
    const Event *event = inbox_event(&record->inbox, entry.event);
    if (record->run.listens && record->run.origin != 0)
        offer_in_turn(stepping, 0);
    else if (record->run.listens)
        offer(stepping, event);
    match_event(stepping, event);
    return true;
}
