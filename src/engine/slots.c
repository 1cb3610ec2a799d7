/* The right to step a record: getting it from a lane or from a peer, the outcomes of its writes, and giving it up. */
#include "core/body.h"
#include "engine/damage/damage.h"
#include "engine/internal.h"
#include "engine/models/catalogs.h"

/* A peer that has denied a loan is asked again this often, until the routes say better. */
#define ASKING_PAUSE 50
#define ABSENCE_MAX_WHILE_STOPPING SECOND
#define REPEATS_MAX 3

static void use_lane(Engine *engine, Slot *slot, Lane *lane)
{
    slot->lane = lane;
    engine->uses[address_partition(&slot->address)]++;
}

static void give_up(void *context, Slot *slot)
{
    Engine *engine = context;
    stepping_withdraw(engine, slot);
    if (slot->lane != NULL) {
        engine->uses[address_partition(&slot->address)]--;
        lender_note_free(engine, &slot->address);
    } else if (slot->lender != 0 && !slot->is_returned) {
        borrower_return(engine, slot);
    }
    slot->lane = NULL;
    slot->lender = 0;
    slot->state = SLOT_LACKING;
    slot->is_recalled = slot->is_returned = slot->is_kept = false;
}

void slots_init(Engine *engine)
{
    cache_init(&engine->cache, give_up, engine);
    engine->host.random(engine->host.context, &engine->last_life, sizeof engine->last_life);
}

static void refuse_absence(Engine *engine, Slot *slot, bool is_down)
{
    g_autoptr(GError) error = NULL;
    fail(&error, PAWL_ERROR_STORAGE,
         is_down ? "the shard of partition %u is down" : "no node serves partition %u just now",
         address_partition(&slot->address));
    slot_fail(engine, slot, error);
}

void slot_strand(Engine *engine, Slot *slot)
{
    int64_t now = engine_steady(engine);
    slot->lender = 0;
    slot->state = SLOT_ASKED;
    slot->stranded_at = slot->stranded_at != 0 ? slot->stranded_at : now;
    if (now - slot->stranded_at > (engine->is_stopping ? ABSENCE_MAX_WHILE_STOPPING : ABSENCE_MAX)) {
        refuse_absence(engine, slot, false);
        return;
    }
    if (engine->stranded.length == 0)
        engine->next_asking = now + ASKING_PAUSE;
    g_queue_push_tail_link(&engine->stranded, &slot->link);
}

void slot_acquire(Engine *engine, Slot *slot, bool is_unused)
{
    Whereabouts where = lanes_locate(engine, address_partition(&slot->address));
    slot->state = SLOT_ASKED;
    if (where.node != 0) {
        borrower_ask(peer_find(engine, where.node), slot);
    } else if (where.is_down) {
        refuse_absence(engine, slot, true);
    } else if (where.lane == NULL) {
        slot_strand(engine, slot);
    } else if (!lender_ask_for_self(engine, slot)) {
        use_lane(engine, slot, where.lane);
        if (is_unused)
            slot_arrive(engine, slot, record_new(&slot->address));
        else
            g_queue_push_tail_link(&where.lane->to_load, &slot->link);
    }
}

void slot_take_own_loan(Engine *engine, Slot *slot, Lane *lane, const Grant *grant)
{
    use_lane(engine, slot, lane);
    borrower_take(engine, slot, grant);
}

void slot_fail(Engine *engine, Slot *slot, const GError *error)
{
    if (slot->lane != NULL && error_is_passing(error))
        lane_recover(slot->lane);
    damage_note_if(&slot->address, error);
    requests_fail(engine, &slot->unstepped, error);
    cache_drop(&engine->cache, slot);
}

void slot_arrive(Engine *engine, Slot *slot, Record *record)
{
    record_free(slot->record);
    slot->record = record;
    g_autoptr(GError) error = NULL;
    /* Stepping it would resume what may be paused. */
    if (!engine_check_catalogs(engine, &error)) {
        slot_fail(engine, slot, error);
        return;
    }
    /* It is given up meanwhile, or a release of its partition and of the catalog's would wait for each other. */
    if (definitions_are_lacking(engine, slot)) {
        give_up(engine, slot);
        definitions_await(engine, slot);
        return;
    }
    slot->state = SLOT_HELD;
    slot->stranded_at = 0;
    catalogs_note(engine, record->space, catalogs_look(engine, record));
    stepping_begin(engine, slot);
}

void slot_rest(Engine *engine, Slot *slot)
{
    if (slot->state == SLOT_HELD && !slot->is_dirty && !slot->is_writing && !slot->is_stepping &&
        (slot->is_recalled || (slot->lender != 0 && !slot->is_kept)))
        give_up(engine, slot);
    if (slot->state == SLOT_LACKING && slot->unstepped.length > 0)
        slot_acquire(engine, slot, false);
    else
        cache_rest(&engine->cache, slot);
}

void slot_recall(Engine *engine, Slot *slot)
{
    slot->is_recalled = true;
    /* One that is shelved stays there, so that nothing is evicted under a caller who goes through the cache. */
    if (slot->shelf != NULL)
        give_up(engine, slot);
}

static void join_line(Engine *engine, Slot *slot)
{
    g_queue_push_tail_link(slot->lane != NULL ? &slot->lane->dirty : &engine->to_forward, &slot->link);
}

void slot_line_up(Engine *engine, Slot *slot)
{
    if (slot->is_dirty || !(slot->is_writing || slot->needs_proof || record_has_changes(slot->record)))
        return;
    slot->is_dirty = true;
    if (!slot->is_writing)
        join_line(engine, slot);
}

/* Life 0 is that of the records from before there were removals. */
static void begin_life(Engine *engine, Record *record, Write *write)
{
    engine->last_life = engine->last_life % (LIVES - 1) + 1;
    write->skips = life_start(engine->last_life);
    record->write.revision = write_next_revision(write);
}

bool slot_begin_write(Engine *engine, Slot *slot, int64_t now, Write *write)
{
    bool has_changes = record_has_changes(slot->record);
    if (has_changes) {
        slot->next_catalog = catalogs_look(engine, slot->record);
        *write = record_take_write(slot->record, now);
        if (slot->record->run.definition == NULL)
            step_names_limit(&engine->step_names, write);
        if (write->revision == 0 && !write->removes)
            begin_life(engine, slot->record, write);
    }
    slot->writing = slot->stepped;
    g_queue_init(&slot->stepped);
    slot->written_news = slot->news;
    slot->news = 0;
    slot->is_dirty = slot->needs_proof = false;
    slot->is_writing = true;
    return has_changes;
}

static void release_requests(Engine *engine, GQueue *requests)
{
    for (GList *link; (link = g_queue_pop_head_link(requests)) != NULL;)
        g_queue_push_tail_link(&engine->ready, link);
}

void slot_accept_write(Engine *engine, Slot *slot, const Write *write)
{
    if (write != NULL) {
        catalogs_note(engine, slot->record->space, g_steal_pointer(&slot->next_catalog));
        engine_note_change(engine, slot->record->space);
        meters_note_write(&engine->meters, slot->record, write);
    }
    release_requests(engine, &slot->writing);
    slot->is_writing = false;
    /* What only read the record meanwhile has waited for nothing but this write. */
    if (slot->is_dirty && !slot->needs_proof && !record_has_changes(slot->record)) {
        release_requests(engine, &slot->stepped);
        slot->is_dirty = false;
    }
    if (slot->is_dirty)
        join_line(engine, slot);
    slot_rest(engine, slot);
}

static void sort_out(Engine *engine, GQueue *requests, GQueue *again, const GError *error, bool may_repeat)
{
    GQueue refused = G_QUEUE_INIT;
    for (Request *request; (request = queue_take(requests)) != NULL;) {
        bool is_repeated = may_repeat && request->may_repeat && request->repeats++ < REPEATS_MAX;
        g_queue_push_tail_link(is_repeated ? again : &refused, &request->link);
    }
    requests_fail(engine, &refused, error);
}

void slot_reject_write(Engine *engine, Slot *slot, const Write *write, const char *unknown)
{
    /* A command that is repeated brings the very same values again. */
    if (write != NULL)
        write_disown_chunks(write, 0);
    write_disown_chunks(&slot->record->write, 0);
    g_autoptr(GError) error = NULL;
    fail(&error, PAWL_ERROR_STORAGE, "%s. The request was not acknowledged, and may or may not have applied",
         unknown != NULL ? unknown : "another writer changed the record");
    GQueue again = G_QUEUE_INIT;
    sort_out(engine, &slot->writing, &again, error, unknown == NULL);
    sort_out(engine, &slot->stepped, &again, error, unknown == NULL);
    for (GList *link; (link = g_queue_pop_head_link(&slot->unstepped)) != NULL;)
        g_queue_push_tail_link(&again, link);
    if (record_is_common(slot->record))
        knowledge_spread(engine, address_partition(&slot->address), NULL, NULL);
    if (slot->lane != NULL)
        lane_recover(slot->lane);
    engine->will_abandon_errands = true;
    g_clear_pointer(&slot->next_catalog, catalog_unref);
    cache_drop(&engine->cache, slot);
    for (Request *request; (request = queue_take(&again)) != NULL;) {
        g_clear_error(&request->verdict.error);
        request->needs_archive = false;
        engine_submit(engine, request);
    }
}

int64_t slots_ask_again(Engine *engine)
{
    if (engine->stranded.length > 0 && engine->next_asking <= engine_steady(engine)) {
        GQueue stranded = engine->stranded;
        g_queue_init(&engine->stranded);
        for (Slot *slot; (slot = queue_take(&stranded)) != NULL;)
            slot_acquire(engine, slot, false);
    }
    return engine->stranded.length > 0 ? engine->next_asking : 0;
}

void slots_note_moves(Engine *engine)
{
    GHashTableIter iterator;
    Slot *slot;
    g_hash_table_iter_init(&iterator, engine->cache.slots);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&slot)) {
        Whereabouts where = lanes_locate(engine, address_partition(&slot->address));
        if (slot->lane != NULL ? slot->lane != where.lane : slot->lender != 0 && slot->lender != where.node)
            slot_recall(engine, slot);
    }
    engine->next_asking = engine_steady(engine);
}
