#include "core/body.h"

#include "base/error.h"
#include "core/apply.h"
#include "core/hints.h"
#include "core/inbox.h"
#include "core/removal.h"
#include "core/seal.h"
#include "core/soundness.h"
#include "core/tokens.h"
#include "core/updates.h"

/* A tail below this is never worth a snapshot. */
#define TAIL_BYTES_MIN (16 * KIB)

ChunkName history_chunk_name(int64_t ordinal, int64_t page)
{
    return (ChunkName){CHUNK_HISTORY, (int64_t)((uint64_t)ordinal << 32U | (uint64_t)page)};
}

static bool read_section(Record *record, int64_t section, const msgpack_object *map, bool is_sealed, GPtrArray *stubs)
{
    bool is_sound = false;
    if (section == SECTION_RECORD) {
        is_sound = schema_unpack(&RECORD_SCHEMA, map, record, stubs) && (is_sealed || head_is_sound(record));
    } else if (section == SECTION_STEP) {
        Step *step = g_new0(Step, 1);
        is_sound = schema_unpack(&STEP_SCHEMA, map, step, stubs) && (is_sealed || step_is_sound(step)) &&
                   record_step(record, step->number) == NULL;
        if (!is_sound) {
            step_free(step);
            return false;
        }
        record_add_step(record, step);
        record_close_step(record, step);
    } else if (section == SECTION_EVENT) {
        Event event = {0};
        is_sound = schema_unpack(&EVENT_SCHEMA, map, &event, stubs) && (is_sealed || event_is_sound(&event)) &&
                   inbox_event(&record->inbox, event.number) == NULL;
        if (is_sound)
            inbox_add(&record->inbox, g_memdup2(&event, sizeof event));
        else
            schema_clear(&EVENT_SCHEMA, &event);
    } else if (section == SECTION_MESSAGE) {
        Entry *message = g_new0(Entry, 1);
        is_sound = schema_unpack(&ENTRY_SCHEMA, map, message, stubs) && (is_sealed || entry_is_sound(message)) &&
                   message->type >= ENTRY_CREATED && message->type < ENTRY_TYPES &&
                   ENTRY_TRAITS[message->type].is_message;
        numbered_insert(&record->outbox, &message->number, message, (GDestroyNotify)entry_free);
    } else if (section == SECTION_RECEIPT) {
        Receipt *receipt = g_new0(Receipt, 1);
        is_sound = schema_unpack(&RECEIPT_SCHEMA, map, receipt, stubs);
        numbered_insert(&record->receipts, &receipt->number, receipt, g_free);
    } else if (section == SECTION_TOKEN) {
        Token *token = g_new0(Token, 1);
        is_sound = schema_unpack(&TOKEN_SCHEMA, map, token, stubs) && token->definition != NULL;
        tokens_add(record, token);
    } else if (section == SECTION_VARIABLE) {
        Variable *variable = g_new0(Variable, 1);
        is_sound = schema_unpack(&VARIABLE_SCHEMA, map, variable, stubs) && text_string(variable->name) != NULL &&
                   variable->value != NULL;
        tokens_add_variable(record, variable);
    } else if (section == SECTION_GAP) {
        Gap *gap = g_new0(Gap, 1);
        is_sound = schema_unpack(&GAP_SCHEMA, map, gap, stubs) && (is_sealed || gap_is_sound(gap));
        numbered_insert(&record->gaps, &gap->last, gap, g_free);
    }
    return is_sound;
}

static Seal read_snapshot(Record *record, const msgpack_object *snapshot, GPtrArray *stubs)
{
    if (snapshot->type != MSGPACK_OBJECT_BIN)
        return SEAL_BAD;
    size_t size = record->snapshot_size = snapshot->via.bin.size;
    Seal seal = size == 0 ? SEAL_GOOD : seal_check(snapshot->via.bin.ptr + 1, size - 1, 0);
    if (seal == SEAL_BAD)
        return SEAL_BAD;
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, snapshot->via.bin.ptr, size);
    while (unpacker_has_more(&unpacker)) {
        msgpack_object value;
        int64_t section;
        if (!unpacker_next(&unpacker, &value) || !unpack_int(&value, &section) || !unpacker_next(&unpacker, &value) ||
            !read_section(record, section, &value, seal == SEAL_GOOD, stubs))
            return SEAL_BAD;
    }
    record->snapshot_ordinal = record->run.ordinal;
    return seal;
}

static Seal read_entries(Record *record, const char *entries, size_t size, GPtrArray *stubs)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, entries, size);
    size_t start = record->tail->len;
    g_string_append_len(record->tail, entries, (gssize)size);
    record->tail_stored = record->tail->len;
    Seal least = SEAL_GOOD;
    while (unpacker_has_more(&unpacker)) {
        size_t offset = start + unpacker.offset;
        g_auto(Entry) entry;
        Seal seal = entry_unseal(&unpacker, &entry, stubs);
        if (seal == SEAL_BAD || (seal == SEAL_ABSENT && !entry_is_sound(&entry)) || !record_apply(record, &entry))
            return SEAL_BAD;
        least = MIN(least, seal);
        if (entry.type == ENTRY_STARTED)
            record->page_start = offset;
    }
    return record->space != NULL && record->workflow != NULL ? least : SEAL_BAD;
}

static bool read_body(Record *record, const char *body, size_t size, GPtrArray *stubs)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, body, size);
    msgpack_object value;
    int64_t format;
    if (!unpacker_next(&unpacker, &value) || !unpack_int(&value, &format) || format != BODY_FORMAT ||
        !unpacker_next(&unpacker, &value))
        return false;
    Seal snapshot = read_snapshot(record, &value, stubs);
    if (snapshot == SEAL_BAD)
        return false;
    Seal entries = read_entries(record, body + unpacker.offset, size - unpacker.offset, stubs);
    return entries != SEAL_BAD && (MIN(snapshot, entries) == SEAL_GOOD || record_is_sound(record));
}

static int64_t highest_number(GTree *tree, int64_t least)
{
    return tree_size(tree) == 0 ? least : MAX(*(const int64_t *)g_tree_node_key(g_tree_node_last(tree)), least);
}

/* A model's steps and tokens past its counters count as new, so damage to those must not leave them behind. */
static void mend_counters(Record *record)
{
    if (record->run.definition == NULL)
        return;
    record->run.last_step = highest_number(record->steps, record->run.last_step);
    record->run.last_token = highest_number(record->tokens.all, record->run.last_token);
}

static Record *finish_reading(Record *record, bool is_sound, GPtrArray *stubs, GError **error)
{
    if (!is_sound) {
        fail(error, PAWL_ERROR_DAMAGED, "the stored record of %s cannot be read",
             id_format(&(InstanceId){record->write.address, (uint32_t)MAX(record->run.ordinal, 1)}).text);
        record_free(record);
        return NULL;
    }
    mend_counters(record);
    /* The store has these hints already. */
    record_sync_hints(record);
    write_clear(&record->write);
    for (guint i = stubs == NULL ? 0 : stubs->len; i-- > 0;) {
        Text *stub = stubs->pdata[i];
        if (text_is_unshared(stub))
            g_ptr_array_remove_index_fast(stubs, i);
        else
            record->large_bytes += stub->size;
    }
    return record;
}

Record *record_decode(const Address *address, int64_t revision, const char *body, size_t size, GPtrArray *stubs,
                      GError **error)
{
    Record *record = record_new(address);
    record->write.revision = revision;
    return revision == 0 ? record : finish_reading(record, read_body(record, body, size, stubs), stubs, error);
}

Record *record_catch_up(Record *record, int64_t revision, const char *entries, size_t size, GPtrArray *stubs,
                        GError **error)
{
    record->write.revision = revision;
    return finish_reading(record, read_entries(record, entries, size, stubs) != SEAL_BAD, stubs, error);
}

bool body_is_newer(const char *body, size_t size)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, body, size);
    msgpack_object value;
    return unpacker_next(&unpacker, &value) && value.type == MSGPACK_OBJECT_POSITIVE_INTEGER &&
           value.via.u64 > BODY_FORMAT && unpacker_next(&unpacker, &value) && value.type == MSGPACK_OBJECT_BIN;
}

bool body_may_have_chunks(const char *body, size_t size)
{
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, body, size);
    msgpack_object format;
    msgpack_object snapshot;
    if (!unpacker_next(&unpacker, &format) || !unpacker_next(&unpacker, &snapshot) ||
        snapshot.type != MSGPACK_OBJECT_BIN || snapshot.via.bin.size > 0)
        return true;
    g_autoptr(GPtrArray) stubs = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    for (int runs = 0; unpacker_has_more(&unpacker);) {
        g_auto(Entry) entry;
        if (!entry_read(&unpacker, &entry, stubs) || stubs->len > 0 || (entry.type == ENTRY_STARTED && runs++ > 0) ||
            entry.type == ENTRY_EVENT_UNDELIVERABLE || entry.type == ENTRY_EVENT_DISCARDED)
            return true;
    }
    return false;
}

void record_append(Record *record, const Entry *entry)
{
    if (entry->type == ENTRY_STARTED)
        record->page_start = record->tail->len;
    record->large_bytes += entry_pack(entry, record->tail, &record->write);
    bool fits = record_apply(record, entry);
    g_assert(fits);
}

static void write_section(Record *record, GString *out, Section section, const Schema *schema, const void *object)
{
    pack_int(out, section);
    record->large_bytes += schema_pack(schema, object, out, &record->write);
}

/* Returns the place of a seal, which is to cover all that follows the section's number. */
static size_t begin_snapshot(Record *record, GString *out)
{
    size_t seal = 0;
    pack_int(out, SECTION_RECORD);
    record->large_bytes += schema_pack_sealed(&RECORD_SCHEMA, record, out, &record->write, 0, &seal);
    return seal;
}

static void write_tree(Record *record, GString *out, Section section, const Schema *schema, GTree *tree)
{
    FOR_EACH_NODE (node, tree)
        write_section(record, out, section, schema, g_tree_node_value(node));
}

static Text *make_body(const GString *snapshot, const GString *entries)
{
    g_autoptr(GString) body = g_string_sized_new(snapshot->len + entries->len + 8);
    pack_int(body, BODY_FORMAT);
    pack_bytes(body, snapshot->str, snapshot->len);
    g_string_append_len(body, entries->str, (gssize)entries->len);
    return text_new(body->str, body->len);
}

/* Nobody reads a catalog's history, which its timers would add to for ever. */
static void seal_page(Record *record)
{
    if (!record_has_latest_run(record) || record->kind == RECORD_CATALOG)
        return;
    g_autoptr(Text) page = text_new(record->tail->str + record->page_start, record->tail->len - record->page_start);
    write_add_chunk(&record->write, history_chunk_name(record->run.ordinal, record->run.pages++), page);
}

void record_archive_run(Record *record)
{
    record_sync_hints(record);
    seal_page(record);
    g_autoptr(GString) snapshot = g_string_new(NULL);
    seal_close(snapshot, 1, begin_snapshot(record, snapshot));
    g_autoptr(Text) body = make_body(snapshot, &(GString){.str = ""});
    write_add_chunk(&record->write, (ChunkName){CHUNK_RUN, record->run.ordinal}, body);
}

static void forget_old_receipts(Record *record, int64_t now)
{
    g_autoptr(GPtrArray) old = g_ptr_array_new();
    FOR_EACH_NODE (node, record->receipts) {
        Receipt *receipt = g_tree_node_value(node);
        if (receipt->time < now - RECEIPT_LIFE && receipt->status != UPDATE_PENDING)
            g_ptr_array_add(old, &receipt->number);
    }
    for (guint i = 0; i < old->len; i++)
        g_tree_remove(record->receipts, old->pdata[i]);
}

static Text *take_snapshot(Record *record, int64_t now)
{
    seal_page(record);
    forget_old_receipts(record, now);
    g_string_free(record->tail, TRUE);
    record->tail = g_string_new(NULL);
    record->page_start = 0;
    record->large_bytes = 0;

    g_autoptr(GString) snapshot = g_string_new(NULL);
    size_t seal = begin_snapshot(record, snapshot);
    FOR_EACH_NODE (node, record->steps) {
        if (((const Step *)g_tree_node_value(node))->phase != PHASE_DONE)
            write_section(record, snapshot, SECTION_STEP, &STEP_SCHEMA, g_tree_node_value(node));
    }
    FOR_EACH_LINK (link, &record->pending)
        write_section(record, snapshot, SECTION_STEP, &STEP_SCHEMA, link->data);
    write_tree(record, snapshot, SECTION_EVENT, &EVENT_SCHEMA, record->inbox.events);
    write_tree(record, snapshot, SECTION_MESSAGE, &ENTRY_SCHEMA, record->outbox);
    write_tree(record, snapshot, SECTION_RECEIPT, &RECEIPT_SCHEMA, record->receipts);
    write_tree(record, snapshot, SECTION_TOKEN, &TOKEN_SCHEMA, record->tokens.all);
    write_tree(record, snapshot, SECTION_VARIABLE, &VARIABLE_SCHEMA, record->tokens.variables);
    write_tree(record, snapshot, SECTION_GAP, &GAP_SCHEMA, record->gaps);
    seal_close(snapshot, 1, seal);
    record->snapshot_size = snapshot->len;
    record->snapshot_ordinal = record->run.ordinal;
    record->has_traces = false;
    return make_body(snapshot, record->tail);
}

/* A snapshot pays when the tail outweighs the old one, or when most of what the old one held is gone. */
static bool needs_snapshot(const Record *record)
{
    size_t elements = (size_t)tree_size(record->steps) + (size_t)tree_size(record->inbox.events) +
                      (size_t)tree_size(record->outbox) + (size_t)tree_size(record->receipts);
    bool has_shrunk = !record_is_open(record) && record->inbox.bytes == 0 && tree_size(record->outbox) == 0 &&
                      record->snapshot_size > 3 * INLINE_BYTES_MAX + elements * 512;
    return has_shrunk || record->has_traces || record->kind == RECORD_NOTE ||
           record->tail->len > MAX(TAIL_BYTES_MIN, record->snapshot_size);
}

bool record_has_changes(const Record *record)
{
    return record->tail->len > record->tail_stored || record->has_expired;
}

static Write take_removal(Record *record)
{
    record->expires_at = 0;
    record_sync_hints(record);
    record_change_route_hints(record, &record->write, false);
    Write write = record->write;
    record->write = (Write){0};
    write.removes = true;
    write.bytes = text_from("");
    g_clear_pointer(&write.chunks, g_array_unref);
    Record *fresh = record_new(&write.address);
    Record gone = *record;
    *record = *fresh;
    *fresh = gone;
    record_free(fresh);
    return write;
}

Write record_take_write(Record *record, int64_t now)
{
    if (record->has_expired)
        return take_removal(record);
    record_sync_hints(record);
    record->write.replaces = needs_snapshot(record);
    if (record->write.replaces)
        record->write.bytes = take_snapshot(record, now);
    else if (record->write.revision == 0)
        record->write.bytes = make_body(&(GString){.str = ""}, record->tail);
    else
        record->write.bytes =
            text_new(record->tail->str + record->tail_stored, record->tail->len - record->tail_stored);
    record->tail_stored = record->tail->len;
    Write write = record->write;
    record->write = (Write){.address = write.address, .revision = write.revision + 1};
    return write;
}

size_t record_weight(const Record *record)
{
    return 2 * sizeof *record + record->tail->allocated_len + record->tail->len + record->snapshot_size +
           record->large_bytes + (size_t)tree_size(record->steps) * (sizeof(Step) + 256) +
           (size_t)tree_size(record->outbox) * sizeof(Entry) +
           (size_t)(tree_size(record->inbox.events) + tree_size(record->receipts)) * 128 +
           (size_t)(tree_size(record->tokens.all) + tree_size(record->tokens.variables)) * 320;
}
