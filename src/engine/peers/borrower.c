/* The borrower's side of a loan. A copy that has been given back stays in the cache, so that the next loan brings only
 * the entries that it lacks. */
#include "base/log.h"
#include "base/packed_write.h"
#include "core/body.h"
#include "engine/internal.h"
#include "engine/queries.h"

/* Reads the large values of a record that has just been lent. */
typedef struct {
    Job job;
    Engine *engine;
    Slot *slot;
    Record *record;
    GPtrArray *stubs;
} Filling;

void borrower_ask(Peer *peer, Slot *slot)
{
    slot->lender = peer->id;
    peer->engine->awaited_answers++;
    pack_int(peer_begin_about(peer, PEER_BORROW, &slot->address, 1), slot_revision(slot));
}

void borrower_return(Engine *engine, const Slot *slot)
{
    Peer *peer = peer_find(engine, slot->lender);
    if (peer != NULL)
        peer_begin_about(peer, PEER_RETURN, &slot->address, 0);
}

bool borrower_is_idle(const Engine *engine)
{
    return engine->awaited_answers == 0 && engine->to_forward.length == 0;
}

static void run_filling(Job *job, Store *store)
{
    Filling *filling = (Filling *)job;
    query_fill_all(store, &filling->record->write.address, filling->stubs, &job->error);
}

static void finish_filling(Job *job)
{
    Filling *filling = (Filling *)job;
    Slot *slot = filling->slot;
    if (job->error != NULL) {
        record_free(filling->record);
        slot_fail(filling->engine, slot, job->error);
    } else if (slot->lane == NULL && slot->lender == 0) {
        slot->record = filling->record;
        slot_acquire(filling->engine, slot, false);
    } else {
        slot_arrive(filling->engine, slot, filling->record);
    }
    g_clear_error(&job->error);
    g_ptr_array_unref(filling->stubs);
    g_free(filling);
}

void borrower_take(Engine *engine, Slot *slot, const Grant *grant)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) stubs = query_stubs_new();
    Record *record =
        grant->is_addition
            ? record_catch_up(g_steal_pointer(&slot->record), grant->revision, grant->bytes, grant->size, stubs, &error)
            : record_decode(&slot->address, grant->revision, grant->bytes, grant->size, stubs, &error);
    slot->is_recalled = grant->is_recalled || (slot->is_recalled && slot->lender != 0);
    if (record == NULL) {
        log_event(LOG_ERROR, "record.unreadable", NULL, "%s", error->message);
        slot_fail(engine, slot, error);
    } else if (stubs->len == 0) {
        slot_arrive(engine, slot, record);
    } else {
        g_clear_pointer(&slot->record, record_free);
        slot->state = SLOT_FILLING;
        Filling filling = {{.run = run_filling, .done = finish_filling}, engine, slot, record, g_steal_pointer(&stubs)};
        Job *job = g_memdup2(&filling, sizeof filling);
        if (slot->lane != NULL)
            lane_run(slot->lane, job);
        else
            engine_run(engine, job);
    }
}

/* NULL if the message has crossed one that ended the loan. */
static Slot *take_slot(const Peer *peer, Reading *fields)
{
    Address address = take_address(fields);
    Slot *slot = cache_find(&peer->engine->cache, &address);
    return slot != NULL && slot->lender == peer->id ? slot : NULL;
}

void receive_grant(Peer *peer, Reading *fields)
{
    Slot *slot = take_slot(peer, fields);
    Grant grant = {.revision = take_int(fields)};
    grant.is_addition = take_int(fields) != 0;
    grant.is_recalled = take_int(fields) != 0;
    msgpack_object_bin bytes = take_bytes(fields);
    grant.bytes = bytes.ptr;
    grant.size = bytes.size;
    *fields->is_bad |= slot == NULL || slot->state != SLOT_ASKED || (grant.is_addition && slot->record == NULL);
    if (*fields->is_bad)
        return;
    peer->engine->awaited_answers--;
    borrower_take(peer->engine, slot, &grant);
}

void receive_deny(Peer *peer, Reading *fields)
{
    Slot *slot = take_slot(peer, fields);
    msgpack_object_bin why = take_bytes(fields);
    *fields->is_bad |= slot == NULL || slot->state != SLOT_ASKED;
    if (*fields->is_bad)
        return;
    peer->engine->awaited_answers--;
    slot->lender = 0;
    if (why.size == 0) {
        slot_strand(peer->engine, slot);
        return;
    }
    g_autoptr(GError) error = NULL;
    fail(&error, PAWL_ERROR_STORAGE, "%.*s", (int)why.size, why.ptr);
    slot_fail(peer->engine, slot, error);
}

void receive_recall(Peer *peer, Reading *fields)
{
    Slot *slot = take_slot(peer, fields);
    if (!*fields->is_bad && slot != NULL && slot->state != SLOT_ASKED)
        slot_recall(peer->engine, slot);
}

void borrower_forward_writes(Engine *engine)
{
    for (Slot *slot; (slot = queue_take(&engine->to_forward)) != NULL;) {
        Write write;
        bool has_write = slot_begin_write(engine, slot, engine_now(engine), &write);
        GString *out = peer_begin(peer_find(engine, slot->lender), PEER_COMMIT, 2);
        pack_int(out, slot->written_news);
        if (has_write)
            pack_write(out, &write);
        else
            pack_bytes(out, &slot->address, sizeof slot->address);
        slot->forwarded = has_write ? g_memdup2(&write, sizeof write) : NULL;
        engine->awaited_answers++;
        /* The lender then need not recall it first, as it would for a new run's first turn. */
        if (!slot->is_kept && (slot->is_recalled || (has_write && write.revision == 0))) {
            borrower_return(engine, slot);
            slot->is_recalled = slot->is_returned = true;
        }
    }
}

static void finish_write(Engine *engine, Slot *slot, WriteOutcome outcome, const char *unknown)
{
    g_autofree Write *write = g_steal_pointer(&slot->forwarded);
    engine->awaited_answers--;
    if (outcome == WRITE_COMMITTED) {
        for (guint i = 0; write != NULL && i < array_size(write->hints); i++)
            engine_note_forwarded_hint(engine, &g_array_index(write->hints, HintChange, i));
        slot_accept_write(engine, slot, write);
    } else {
        slot_reject_write(engine, slot, write, unknown);
    }
    if (write != NULL)
        write_clear(write);
}

void receive_outcome(Peer *peer, Reading *fields)
{
    Slot *slot = take_slot(peer, fields);
    int64_t outcome = take_int(fields);
    g_autoptr(Text) unknown = outcome == WRITE_UNKNOWN ? take_text(fields) : NULL;
    *fields->is_bad |= slot == NULL || !slot->is_writing ||
                       (outcome != WRITE_COMMITTED && outcome != WRITE_CONFLICT && unknown == NULL);
    if (!*fields->is_bad)
        finish_write(peer->engine, slot, (WriteOutcome)outcome, text_string(unknown));
}

static void end_loan(Engine *engine, Slot *slot)
{
    if (slot->state == SLOT_ASKED) {
        engine->awaited_answers--;
        slot_strand(engine, slot);
    } else if (slot->state == SLOT_FILLING) {
        slot->lender = 0;
    } else if (slot->is_writing) {
        finish_write(engine, slot, WRITE_UNKNOWN, "the link to the node that holds the instance has closed");
    } else if (slot->is_dirty) {
        g_queue_unlink(&engine->to_forward, &slot->link);
        slot_reject_write(engine, slot, NULL, NULL);
    } else {
        stepping_withdraw(engine, slot);
        slot_recall(engine, slot);
        slot_rest(engine, slot);
    }
}

void borrower_note_closed(Engine *engine, NodeId node)
{
    /* Ending one loan changes the cache. */
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(Address));
    GHashTableIter iterator;
    Slot *slot;
    g_hash_table_iter_init(&iterator, engine->cache.slots);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&slot)) {
        if (slot->lender == node)
            g_array_append_val(addresses, slot->address);
    }
    for (guint i = 0; i < addresses->len; i++) {
        slot = cache_find(&engine->cache, &g_array_index(addresses, Address, i));
        if (slot != NULL && slot->lender == node)
            end_loan(engine, slot);
    }
}
