#include "core/all_hints.h"

#include "core/attributes.h"
#include "core/body.h"
#include "core/hints.h"
#include "core/removal.h"

typedef struct {
    ChunkReader read;
    void *context;
    Write *write;
    bool added;
} Deriving;

static void change(const Deriving *deriving, const Hint *hint)
{
    if (hint->group != NULL)
        write_change_hint(deriving->write, hint, deriving->added);
}

static void change_current(const Deriving *deriving, const Record *record)
{
    for (size_t i = 0; i < RECORD_HINTS; i++) {
        if (i != HINT_LISTING)
            change(deriving, &record->hints[i]);
    }
    record_change_route_hints(record, deriving->write, deriving->added);
    FOR_EACH_NODE (node, record->steps) {
        change(deriving, &((const Step *)g_tree_node_value(node))->hint);
        change(deriving, &((const Step *)g_tree_node_value(node))->gate_hint);
    }
    FOR_EACH_NODE (node, record->tokens.all)
        change(deriving, &((const Token *)g_tree_node_value(node))->hint);
    g_autoptr(Text) held = record->inbox.events == NULL ? NULL : GROUP(GROUP_HELD, record->space);
    FOR_EACH_NODE (node, record->inbox.events) {
        const Event *event = g_tree_node_value(node);
        if (event->held_until != 0)
            change(deriving, &(Hint){held, {event->time, record->write.address, event->number}});
    }
}

static bool replay_tokens(Record *replica, const char *entries, size_t size)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, entries, size);
    while (unpacker_has_more(&unpacker)) {
        g_auto(Entry) entry;
        if (!entry_read(&unpacker, &entry, NULL))
            return false;
        if (entry.type >= ENTRY_PROCESS_STARTED && entry.type <= ENTRY_KEY_CHANGED && entry.type != ENTRY_VARIABLE_SET)
            tokens_apply(replica, &entry);
    }
    return true;
}

/* The hints of processes that have ended are only in the history, so this applies it to an empty record again. */
static bool change_processes(const Deriving *deriving, const Record *record)
{
    if (record->run.definition == NULL)
        return true;
    g_autoptr(Record) replica = record_new(&record->write.address);
    replica->space = text_ref(record->space);
    replica->run.ordinal = record->run.ordinal;
    bool is_sound = true;
    for (int64_t page = 0; is_sound && page < record->run.pages; page++) {
        g_autoptr(Text) entries = deriving->read(deriving->context, history_chunk_name(record->run.ordinal, page));
        is_sound = entries != NULL && replay_tokens(replica, entries->data, entries->size);
    }
    is_sound = is_sound &&
               replay_tokens(replica, record->tail->str + record->page_start, record->tail->len - record->page_start);
    write_net_hints(&replica->write);
    for (guint i = 0; i < array_size(replica->write.hints); i++)
        change(deriving, &g_array_index(replica->write.hints, HintChange, i).hint);
    return is_sound;
}

/* Those that last as long as the run is stored. */
static bool change_run(const Deriving *deriving, const Record *record)
{
    change(deriving, &record->hints[HINT_LISTING]);
    record_change_attribute_hints(record, deriving->write, deriving->added);
    return change_processes(deriving, record);
}

bool record_change_run_hints(const Record *run, ChunkReader read, void *context, Write *write, bool added)
{
    return change_run(&(Deriving){read, context, write, added}, run);
}

Record *record_read_run(const Record *record, int64_t ordinal, ChunkReader read, void *context)
{
    g_autoptr(Text) body = read(context, (ChunkName){CHUNK_RUN, ordinal});
    return body == NULL ? NULL : record_decode(&record->write.address, 1, body->data, body->size, NULL, NULL);
}

bool record_change_all_hints(const Record *record, int64_t first_run, ChunkReader read, void *context, Write *write,
                             bool added)
{
    Deriving deriving = {read, context, write, added};
    change_current(&deriving, record);
    bool is_sound = change_run(&deriving, record);
    for (int64_t ordinal = first_run - 1, unreadable = 0; unreadable < UNREADABLE_RUNS_MAX &&
                                                          (ordinal = record_run_after(record, ordinal)) != 0 &&
                                                          ordinal < record->run.ordinal;) {
        g_autoptr(Record) run = record_read_run(record, ordinal, read, context);
        unreadable = run == NULL ? unreadable + 1 : 0;
        is_sound = run != NULL && change_run(&deriving, run) && is_sound;
    }
    return is_sound;
}

Hint undeliverable_hint(const Record *record, const Chunk *chunk)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, chunk->bytes->data, chunk->bytes->size);
    g_auto(Entry) lost;
    int64_t order = entry_read(&unpacker, &lost, NULL) ? lost.clock : 0;
    return (Hint){GROUP(GROUP_UNDELIVERABLE, record->space), {order, record->write.address, chunk->name.number}};
}
